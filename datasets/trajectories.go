package datasets

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets/internal/timebase"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
)

// Trajectory is one run in memory: a row per instant and a column per channel.
// NaN marks a missing value. Inputs and Disturbances may be nil, and may lack the last row.
type Trajectory struct {
	// Plant names the plant. Trajectories with the same name are its runs, in the order given.
	Plant                        string
	States, Inputs, Disturbances mat.Matrix
	// Dt is the sample time in seconds, or 0 if it is unknown.
	Dt float64
}

// Trajectories is a [Source] in memory. Its columns go by position: names given
// for them are labels, and default to x1, x2, …, u1, … and d1, ….
type Trajectories []Trajectory

func (t Trajectories) open() (backend, error) {
	if len(t) == 0 {
		return nil, fault.Of(ErrSetting, "there are no trajectories")
	}
	for i, run := range t {
		if run.Plant == "" {
			return nil, fault.Of(ErrGrouping, "trajectory %d has no plant name", i)
		}
		if err := checkDt(run.Dt); err != nil {
			return nil, fmt.Errorf("trajectory %d: %w", i, err)
		}
	}
	return t, nil
}

func dims(m mat.Matrix) (rows, cols int) {
	if linalg.Absent(m) {
		return 0, 0
	}
	return m.Dims()
}

func numbered(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i+1)
	}
	return names
}

func (t Trajectories) selectColumns(wanted Columns) (Columns, error) {
	labels := func(given []string, prefix string, m mat.Matrix) []string {
		if len(given) > 0 {
			return append([]string{}, given...)
		}
		_, cols := dims(m)
		return numbered(prefix, cols)
	}
	return Columns{labels(wanted.States, "x", t[0].States), labels(wanted.Inputs, "u", t[0].Inputs),
		labels(wanted.Disturbances, "d", t[0].Disturbances)}, nil
}

func (t Trajectories) sizes() []int64 {
	sizes := make([]int64, len(t))
	for i, run := range t {
		rows, _ := dims(run.States)
		sizes[i] = int64(rows)
	}
	return sizes
}

func (Trajectories) givenDt() float64 { return 0 }
func (Trajectories) shard() shard     { return shard{} }
func (Trajectories) close() error     { return nil }

func (t Trajectories) read(ctx context.Context, part int, job job) ([]*runReport, error) {
	run := t[part]
	report := &runReport{
		first: true, Run: Run{run.Plant, fmt.Sprintf("trajectory %d", part)}, step: timebase.Step{Size: run.Dt},
	}
	if err := run.fits(job.layout.Columns); err != nil {
		return nil, fmt.Errorf("%s: %w", report.Name, err)
	}
	consumer, err := job.start(report.Run)
	if err != nil {
		return nil, err
	}
	report.intake = newIntake(job.layout, nil, 0, consumer)
	names := job.layout.All()
	rows, _ := dims(run.States)
	current := &timebase.Row{Place: timebase.Place{Time: math.NaN()}}
	for k := range rows {
		current.Values, current.Line = run.appendRow(current.Values[:0], k), k+1
		if run.Dt > 0 {
			current.Time = float64(k) * run.Dt
		}
		for c, v := range current.Values {
			if math.Abs(v) > largestValue {
				return nil, fault.Of(ErrData, "%s: row %d, column %q: %g is too large to be a measurement",
					report.Name, k+1, names[c], v)
			}
		}
		if err := cmp.Or(ctx.Err(), report.add(current)); err != nil {
			return nil, err
		}
	}
	job.advance(int64(rows))
	return []*runReport{report}, report.finish()
}

func (t Trajectory) fits(columns Columns) error {
	length, _ := dims(t.States)
	for _, part := range []struct {
		role   string
		values mat.Matrix
		names  []string
	}{{
		"States", t.States, columns.States,
	}, {"Inputs", t.Inputs, columns.Inputs}, {"Disturbances", t.Disturbances, columns.Disturbances}} {
		if rows, cols := dims(part.values); cols != len(part.names) || cols > 0 && rows != length && rows != length-1 {
			return fault.Of(ErrColumn, "%s is %d×%d, want %d×%d: a row per instant and a column per channel",
				part.role, rows, cols, length, len(part.names))
		}
	}
	return nil
}

func (t Trajectory) appendRow(values []float64, k int) []float64 {
	for _, m := range [...]mat.Matrix{t.States, t.Inputs, t.Disturbances} {
		rows, cols := dims(m)
		for c := range cols {
			if k < rows {
				values = append(values, m.At(k, c))
			} else {
				values = append(values, math.NaN())
			}
		}
	}
	return values
}
