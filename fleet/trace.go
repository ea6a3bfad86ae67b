package fleet

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/screen"
)

// Trace is the start of a plant's logs, beside its predictions, for a chart.
type Trace struct {
	Runs []string
	// Time is on the first run's clock, and runs on from there.
	// It is in seconds, or in samples if the sample time is unknown.
	Time []float64
	// These have a series per output, with NaN where there is no value, and a row of NaN at each gap. Free is nil for an
	// expert. Std is for Free, or for an expert's OneStep, and may be nil.
	Measured, OneStep, Free, Std [][]float64
	// Alone is the free run of a regression that is fitted without the fleet, or nil.
	Alone [][]float64
	// Drivers has a series per input and disturbance, or per state of an expert.
	// Replayed is nil, or has those states in its replay.
	Drivers, Replayed [][]float64
	// Auto, Cross and Band are as in [Residuals]. The first two are nil if there are too few rows.
	Auto  [][]float64
	Cross [][][]float64
	Band  float64
}

// Traces follows some of a model's plants over up to so many rows each, and leaves out those that have no logs.
// The dynamics are as in [FewShotSettings].
func Traces(ctx context.Context, m *Model, source datasets.Source, plants []string, rows int,
	dynamics *Dynamics) (map[string]*Trace, error) {
	// Error bars cost the cube of the regressors at each row.
	const widestWithErrorBars = 60
	traces, residuals := map[string]*Trace{}, map[string]*residualSums{}
	blank := newRunErrors(arx.LayoutOf(m.Layout))
	warmUp, err := m.warmUpPairs(0, 0)
	if err != nil {
		return nil, err
	}
	_, err = m.readRuns(ctx, source, datasets.ReadSettings{},
		func(run datasets.Run, plant *Plant) (datasets.Consumer, error) {
			if !slices.Contains(plants, plant.Name) {
				return new(tracer), nil
			}
			t := &tracer{room: rows, period: cmp.Or(m.Dt, 1), timed: m.Dt > 0, errors: blank, Bridging: m.bridging()}
			horizon := 1
			t.oneStep = Fitted.forecast(m, plant, 1, 0)
			if m.Kind == datasets.Identification {
				horizon, t.free = FreeRun, Fitted.forecast(m, plant, FreeRun, warmUp)
			}
			if t.free != nil && m.Order() == 0 && !plant.Has(Alone) {
				t.alone = OwnData.forecast(m, plant, FreeRun, warmUp)
			}
			if r, err := m.newReplayer(plant, dynamics); err != nil {
				return nil, err
			} else if r != nil {
				t.replay = r.next
			}
			if len(m.Regressors()) <= widestWithErrorBars {
				t.errorBars = m.errorBars(plant, horizon, warmUp)
			}
			t.done = func() {
				if traces[plant.Name] == nil {
					traces[plant.Name], residuals[plant.Name] = new(Trace), new(residualSums)
				}
				t.appendTo(traces[plant.Name], run.Name, len(m.Outputs()), rows)
				residuals[plant.Name].add(t.errors)
			}
			return t, nil
		})
	for name, sums := range residuals {
		if sums.count > 0 {
			r := sums.residuals(Fitted)
			traces[name].Auto, traces[name].Cross, traces[name].Band = r.Auto, r.Cross, r.Band
		}
	}
	return traces, err
}

// tracedRow has nil for what is not known, and is all nil at a gap.
type tracedRow struct {
	time                                                   float64
	measured, oneStep, free, std, alone, drivers, replayed []float64
}

// tracer keeps the first rows of one run. The zero value keeps none.
type tracer struct {
	screen.Bridging
	room                         int
	period                       float64
	timed                        bool
	oneStep, free, alone, replay structure.Forecast
	errorBars                    func(datasets.Pair, []float64) []float64
	done                         func()

	rows   []tracedRow
	latest datasets.Pair
	errors runErrors
}

func (t *tracer) Add(pair datasets.Pair) error {
	if len(t.rows) >= t.room {
		return nil
	}
	row := tracedRow{measured: slices.Clone(pair.Y), oneStep: slices.Clone(t.oneStep(pair))}
	last := row.oneStep
	if row.drivers = slices.Clone(t.errors.driversIn(pair)); t.timed && !math.IsNaN(pair.Time) {
		row.time = pair.Time
	}
	if t.alone != nil {
		row.alone = slices.Clone(t.alone(pair))
	}
	if t.replay != nil {
		row.replayed = slices.Clone(t.replay(pair)[:len(row.drivers)])
	}
	if t.free != nil {
		row.drivers = slices.Clone(pair.Drives)
		row.free = slices.Clone(t.free(pair))
		last = row.free
	}
	if t.errorBars != nil {
		row.std = slices.Clone(t.errorBars(pair, last))
	}
	if len(t.rows) > 0 {
		before := t.rows[len(t.rows)-1].time
		row.time = before + t.period
		if !pair.Follows {
			t.rows = append(t.rows, tracedRow{time: row.time})
			row.time = before + max(t.silenceBefore(pair), 2*t.period)
		}
	}
	if pair.Filled {
		row.measured, row.oneStep = nil, nil
	}
	t.rows, t.latest = append(t.rows, row), pair
	t.errors.add(pair, row.oneStep)
	return nil
}

// silenceBefore returns the length of a gap. One that would squeeze the rows out of the picture is shortened.
func (t *tracer) silenceBefore(pair datasets.Pair) float64 {
	silence := float64(pair.Line-t.latest.Line) * t.period
	if t.timed && pair.Time > t.latest.Time {
		silence = pair.Time - t.latest.Time
	}
	return min(silence, float64(t.room)*t.period)
}

func (t *tracer) Close() error {
	if len(t.rows) > 0 {
		t.done()
	}
	return nil
}

func (t *tracer) appendTo(trace *Trace, run string, outputs, most int) {
	const pause = 0.03
	rows, start := t.rows, 0.0
	if len(trace.Time) >= most {
		return
	} else if len(trace.Time) > 0 {
		end := trace.Time[len(trace.Time)-1]
		start = end + pause*(end-trace.Time[0]) + 2*t.period - rows[0].time
		rows = slices.Insert(rows, 0, tracedRow{time: rows[0].time - t.period})
	}
	extend := func(series *[][]float64, count int, values []float64) {
		if *series == nil {
			*series = make([][]float64, count)
		}
		for i := range count {
			value := math.NaN()
			if values != nil {
				value = values[i]
			}
			(*series)[i] = append((*series)[i], value)
		}
	}
	trace.Runs = append(trace.Runs, run)
	for _, row := range rows[:min(len(rows), most-len(trace.Time))] {
		trace.Time = append(trace.Time, start+row.time)
		extend(&trace.Measured, outputs, row.measured)
		extend(&trace.OneStep, outputs, row.oneStep)
		extend(&trace.Drivers, len(t.errors.drivers), row.drivers)
		if t.free != nil {
			extend(&trace.Free, outputs, row.free)
		}
		if t.alone != nil {
			extend(&trace.Alone, outputs, row.alone)
		}
		if t.replay != nil {
			extend(&trace.Replayed, len(t.errors.drivers), row.replayed)
		}
		if t.errorBars != nil {
			extend(&trace.Std, outputs, row.std)
		}
	}
}
