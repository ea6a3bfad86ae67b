package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/words"
)

// generated is what --json prints after a fleet is written.
type generated struct {
	Folder   string   `json:"folder"`
	Plants   int      `json:"plants"`
	States   []string `json:"states"`
	Inputs   []string `json:"inputs"`
	Newcomer string   `json:"newcomer"`
	Later    string   `json:"later"`
	Truth    string   `json:"truth"`
}

// A heater takes some hundreds of rows to settle.
const heaterRows, fewHeaterRows = 500, 150

func defineGenerate(flags *flagSet) action {
	kind := flags.kind
	simulation := datasets.Simulation{Kind: kind}
	folder := flags.String("out", "", "the `FOLDER` to write, which must be new or empty")
	flags.require("out")
	family := new(string)
	families, about := []string{"servo", "paper"}, "DC servos with flexible shafts, or the DFW paper's fleet"
	rows, fewRows := 75, 10
	aboutRows, aboutFewRows := "the number `N` of rows in each log", "the number `N` of rows in the newcomer's short log"
	if kind == datasets.Identification {
		families, about = append(families, "heater"), about+", or heaters with hidden states and dead time"
		const forHeaters = "; for heaters the default is "
		rows, fewRows = 200, 20
		aboutRows = fmt.Sprint(aboutRows, forHeaters, heaterRows)
		aboutFewRows = fmt.Sprint(aboutFewRows, forHeaters, fewHeaterRows)
	}
	flags.Var(choice{family, families}, "fleet", about)
	flags.Var(count{&simulation.Plants, true}, "plants", "the number `N` of plants: 12, or the paper's 25")
	flags.Var(count{value: &rows}, "rows", aboutRows)
	flags.Var(count{value: &fewRows}, "newcomer-rows", aboutFewRows)
	flags.Float64Var(&simulation.Diversity, "diversity", 0,
		"the `SCALE` of the differences between plants (default 0.2 for servos, and the paper's own for its fleet)")
	flags.Var(assignments[float64]{values: &simulation.SensorNoise, parse: parseNumber}, "sensor-noise",
		"add sensor noise with these standard deviations: `NAME=STD,...`")
	if kind == datasets.Identification {
		flags.BoolVar(&simulation.Feedback, "feedback", false, "log with a regulator running")
	}
	flags.BoolVar(&simulation.NoDither, "no-dither", false, "add nothing random to the inputs")

	return func(ctx context.Context, out *console) error {
		simulation.Paper, simulation.Seed = *family == "paper", flags.seed
		simulation.Heaters = *family == "heater"
		if simulation.Heaters {
			if !flags.Changed("rows") {
				rows = heaterRows
			}
			if !flags.Changed("newcomer-rows") {
				fewRows = fewHeaterRows
			}
		}
		truth, err := datasets.Simulate(simulation)
		if err != nil {
			return err
		}
		if err := fillFolder(*folder, func() error {
			return writeFleet(ctx, *folder, truth, rows, fewRows, out.progress)
		}); err != nil {
			return err
		}
		newcomer, later, truthPath := generatedPaths(*folder)
		if out.json {
			return printJSON(out, generated{
				*folder, len(truth.Plants) - 1, truth.States, truth.Inputs, newcomer, later, truthPath,
			})
		}
		out.say("Wrote %s of %s to %s, and their truth to %s.",
			words.Count(len(truth.Plants)-1, "log"), words.Count(rows, "row"), *folder, truthPath)
		out.say("A newcomer has %s in %s, and more in %s. Next:", words.Count(fewRows, "row"), newcomer, later)
		columns := fmt.Sprintf(" --states %s --inputs %s", strings.Join(truth.States, ","), strings.Join(truth.Inputs, ","))
		if simulation.Paper {
			columns = ""
		} else if simulation.Heaters {
			columns = strings.Replace(columns, "--states", "--outputs", 1)
		}
		out.say("  %s %s --data %s%s", out.kind, learnVerb(kind), shellWord(*folder), columns)
		return nil
	}
}

func learnVerb(kind datasets.Kind) string {
	if kind == datasets.Imitation {
		return "train"
	}
	return "fit"
}

func generatedPaths(folder string) (newcomer, later, truth string) {
	name := datasets.Newcomer + ".csv"
	return filepath.Join(folder, "new", name), filepath.Join(folder, "later", name), filepath.Join(folder, "truth.json")
}

// fillFolder fills a folder that holds nothing yet, and empties it again if that fails.
func fillFolder(folder string, fill func() error) error {
	entries, err := os.ReadDir(folder)
	if folder == "" || len(entries) > 0 {
		return wrongCall("--out %q is not a new or empty folder, and its logs would mix with the new ones", folder)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err = fill(); err != nil {
		entries, _ = os.ReadDir(folder)
		for _, entry := range entries {
			err = errors.Join(err, os.RemoveAll(filepath.Join(folder, entry.Name())))
		}
	}
	return err
}

func writeFleet(ctx context.Context, folder string, truth *datasets.Truth, rows, fewRows int,
	progress func(string, float64)) error {
	write := func(path string, plant, run, rows int) error {
		parts, err := truth.LogInParts(plant, run, rows)
		if err := cmp.Or(err, ctx.Err(), os.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
			return err
		}
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		return cmp.Or(writeLog(ctx, file, truth, parts), file.Close())
	}
	last := len(truth.Plants) - 1
	for i, plant := range truth.Plants[:last] {
		progress("simulating", float64(i)/float64(last))
		if err := write(filepath.Join(folder, plant.Name+".csv"), i, 0, rows); err != nil {
			return err
		}
	}
	newcomer, later, truthPath := generatedPaths(folder)
	text, err := truth.MarshalJSON()
	if err := cmp.Or(err, write(newcomer, last, 0, fewRows), write(later, last, 1, rows)); err != nil {
		return err
	}
	return os.WriteFile(truthPath, append(text, '\n'), 0o666)
}

func writeLog(ctx context.Context, file io.Writer, truth *datasets.Truth, parts iter.Seq[*mat.Dense]) error {
	columns := truth.All()
	if truth.Dt > 0 {
		columns = slices.Insert(columns, 0, "time_s")
	}
	text, row := []byte(strings.Join(columns, ",")+"\n"), 0
	for dense := range parts {
		part := linalg.From(dense)
		for k := range part.Rows {
			if truth.Dt > 0 {
				text = append(strconv.AppendFloat(text, float64(row+k)*truth.Dt, 'g', 8, 64), ',')
			}
			for _, v := range part.Row(k) {
				text = append(strconv.AppendFloat(text, v, 'g', 8, 64), ',')
			}
			text[len(text)-1] = '\n'
		}
		if _, err := file.Write(text); cmp.Or(err, ctx.Err()) != nil {
			return cmp.Or(err, ctx.Err())
		}
		text, row = text[:0], row+part.Rows
	}
	return nil
}
