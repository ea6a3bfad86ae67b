package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/atomicfile"
	"github.com/kindred/kindred/internal/linalg"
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
	} else {
		flags.BoolVar(&freeRun, "free-run", false,
			"replay each run with the gain in the expert's place, and write the states too")
	}
	judge := flags.dynamics()
	flags.BoolVar(&settings.ErrorBars, "error-bars", false, "add the standard deviation of each prediction's error")
	path := flags.String("out", "", "the `FILE` to write (default: standard output)")

	return func(ctx context.Context, out *console) error {
		if freeRun {
			if flags.Changed("horizon") {
				return wrongCall("give --horizon or --free-run, not both")
			}
			settings.Horizon = fleet.FreeRun
		}
		if flags.kind == datasets.Imitation && (freeRun && settings.ErrorBars || !freeRun && judge.path != "") {
			return wrongCall("--dynamics is for --free-run, which has no --error-bars")
		}
		if flags.Changed("out") {
			if err := checkOutput(atomicfile.Predictions, *path, logs, given.path, judge.path); err != nil {
				return err
			}
			settings.Progress = out.progress
		}
		model, err := given.load()
		if err != nil {
			return err
		}
		if settings.Dynamics, err = judge.load(); err != nil {
			return err
		}
		write := func(to io.Writer) error { return out.predict(ctx, to, model, *logs, settings) }
		if flags.Changed("out") {
			return atomicfile.Predictions.Stream(*path, write)
		}
		return write(out)
	}
}

func (c *console) predict(ctx context.Context, to io.Writer, model *fleet.Model, logs datasets.Files,
	settings fleet.PredictSettings) error {
	writer := newPredictionWriter(to, model.Outputs(), c.json)
	if writer.errorBars = settings.ErrorBars; model.Kind == datasets.Imitation && settings.Horizon == fleet.FreeRun {
		writer.outputs = slices.Concat(model.Inputs, model.States)
	}
	reading, err := fleet.Predict(ctx, model, logs, settings, writer.write)
	switch {
	case err != nil:
		return err
	case writer.rows > 0:
	case settings.Horizon != fleet.FreeRun:
		return fmt.Errorf("no run is long enough for a horizon of %d", settings.Horizon)
	case settings.WarmUp == 0:
		return errors.New("no run is longer than the model's warm-up; give a shorter one with --warm-up")
	default:
		return fmt.Errorf("no run is longer than its warm-up of %d rows", settings.WarmUp)
	}
	if err := cmp.Or(writer.buffer.Flush(), ctx.Err()); err != nil {
		return err
	}
	c.warnAboutReading(reading)
	if writer.withheld {
		c.warn("error bars are left empty where the model has a warning under which they do not hold, " +
			"such as residuals that are not white")
	}
	if writer.diverged {
		c.warn("the simulation diverged; values that overflowed are left empty")
	}
	return nil
}

// predictionWriter writes predictions as CSV, or as a line of JSON each.
type predictionWriter struct {
	buffer         *bufio.Writer
	table          *csv.Writer
	json           bool
	outputs, cells []string
	rows           int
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

func (w *predictionWriter) writeJSON(p fleet.Prediction) error {
	line := predictionLine{
		p.Plant, p.Name, p.Line, linalg.FiniteOrNil(p.Time), map[string]*float64{}, map[string]*float64{},
	}
	for i, std := range p.Std {
		line.Std[w.outputs[i]] = linalg.FiniteOrNil(std)
	}
	for i, name := range w.outputs {
		line.Predicted[name] = linalg.FiniteOrNil(p.Predicted[i])
	}
	return json.NewEncoder(w.buffer).Encode(line)
}

func (w *predictionWriter) write(p fleet.Prediction) error {
	if p.States != nil {
		p.Predicted = slices.Concat(p.Predicted, p.States)
	}
	w.withheld = w.withheld || w.errorBars && p.Std == nil
	w.diverged = w.diverged || !linalg.Shaped(1, len(p.Predicted), p.Predicted).Finite()
	w.rows++
	if w.json {
		return w.writeJSON(p)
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
	w.cells = append(w.cells[:0], words.Cell(p.Plant), words.Cell(p.Name), strconv.Itoa(p.Line), numberCell(p.Time, 15))
	for i, value := range p.Predicted {
		w.cells = append(w.cells, numberCell(value, -1))
		if p.Std != nil {
			w.cells = append(w.cells, numberCell(p.Std[i], 4))
		} else if w.errorBars {
			w.cells = append(w.cells, "")
		}
	}
	return w.table.Write(w.cells)
}

func numberCell(v float64, digits int) string {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return ""
	}
	return strconv.FormatFloat(v, 'g', digits, 64)
}
