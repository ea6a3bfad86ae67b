package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/atomicfile"
	"github.com/kindred/kindred/internal/words"
)

func definePredict(flags *flagSet) action {
	given, logs := flags.model(), flags.logs()
	settings := fleet.PredictSettings{Horizon: 1}
	freeRun := false
	if flags.kind == datasets.Identification {
		flags.Var(count{value: &settings.Horizon}, "horizon", "predict each row from the states measured `N` steps before it")
		flags.BoolVar(&freeRun, "free-run", false, "simulate each run from its first rows, on the logged inputs alone")
		flags.warmUp(&settings.WarmUp)
	}
	flags.BoolVar(&settings.ErrorBars, "error-bars", false, "add the standard deviation of each prediction's error")
	path := flags.String("out", "", "the `FILE` to write (default: standard output)")

	return func(ctx context.Context, out *console) error {
		if freeRun {
			if flags.Changed("horizon") {
				return wrongCall("give --horizon or --free-run, not both")
			}
			settings.Horizon = fleet.FreeRun
		}
		var file bytes.Buffer
		destination := io.Writer(out)
		if flags.Changed("out") {
			if err := checkOutput(*path, logs, given.path); err != nil {
				return err
			}
			destination, settings.Progress = &file, out.progress
		}
		model, err := given.load()
		if err != nil {
			return err
		}
		writer := newPredictionWriter(destination, model.Outputs(), out.json)
		writer.errorBars = settings.ErrorBars
		reading, err := fleet.Predict(ctx, model, *logs, settings, writer.write)
		if err != nil {
			return err
		}
		if writer.rows == 0 && freeRun && settings.WarmUp == 0 {
			return errors.New("no run is longer than the model's warm-up; give a shorter one with --warm-up")
		} else if writer.rows == 0 && freeRun {
			return fmt.Errorf("no run is longer than its warm-up of %d rows", settings.WarmUp)
		} else if writer.rows == 0 {
			return fmt.Errorf("no run is long enough for a horizon of %d", settings.Horizon)
		}
		if err := cmp.Or(writer.buffer.Flush(), ctx.Err()); err != nil {
			return err
		}
		out.warnAboutReading(reading)
		if writer.withheld {
			out.warn("error bars are left empty where the model has a warning under which they do not hold, " +
				"such as residuals that are not white")
		}
		if writer.diverged {
			out.warn("the simulation diverged; values that overflowed are left empty")
		}
		if flags.Changed("out") {
			return atomicfile.Write(*path, file.Bytes())
		}
		return nil
	}
}

// predictionWriter writes predictions as CSV, or as a line of JSON each.
type predictionWriter struct {
	buffer  *bufio.Writer
	table   *csv.Writer
	json    bool
	outputs []string
	rows    int
	// errorBars says that they were asked for, and withheld that some plant has none.
	diverged, errorBars, withheld bool
}

func newPredictionWriter(to io.Writer, outputs []string, asJSON bool) *predictionWriter {
	buffer := bufio.NewWriterSize(to, 64<<10)
	return &predictionWriter{buffer: buffer, table: csv.NewWriter(buffer), json: asJSON, outputs: outputs}
}

type predictionLine struct {
	Plant     string              `json:"plant"`
	Run       string              `json:"run"`
	Line      int                 `json:"line"`
	Time      *float64            `json:"time"`
	Predicted map[string]*float64 `json:"predicted"`
	Std       map[string]*float64 `json:"std,omitempty"`
}

func finiteOrNil(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}

func (w *predictionWriter) write(p fleet.Prediction) error {
	line := predictionLine{p.Plant, p.Name, p.Line, finiteOrNil(p.Time), map[string]*float64{}, map[string]*float64{}}
	w.withheld = w.withheld || w.errorBars && p.Std == nil
	for i, std := range p.Std {
		line.Std[w.outputs[i]] = finiteOrNil(std)
	}
	for i, name := range w.outputs {
		line.Predicted[name] = finiteOrNil(p.Predicted[i])
		w.diverged = w.diverged || line.Predicted[name] == nil
	}
	w.rows++
	if w.json {
		return json.NewEncoder(w.buffer).Encode(line)
	}
	if w.rows == 1 {
		header := []string{"plant", "run", "line", "time"}
		for _, name := range w.outputs {
			header = append(header, "predicted_"+name)
			if w.errorBars {
				header = append(header, "std_"+name)
			}
		}
		if err := w.table.Write(header); err != nil {
			return err
		}
	}
	// Fifteen digits hide the rounding of a stamp that was converted to seconds.
	cells := []string{words.Cell(line.Plant), words.Cell(line.Run), strconv.Itoa(line.Line), numberCell(line.Time, 15)}
	for _, name := range w.outputs {
		cells = append(cells, numberCell(line.Predicted[name], -1))
		if w.errorBars {
			cells = append(cells, numberCell(line.Std[name], 4))
		}
	}
	return w.table.Write(cells)
}

func numberCell(v *float64, digits int) string {
	if v == nil {
		return ""
	}
	return strconv.FormatFloat(*v, 'g', digits, 64)
}
