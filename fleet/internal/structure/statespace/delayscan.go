package statespace

import (
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/internal/linalg"
)

// DelayScan regresses y on the history of every column, with one drive late by each of some shifts in turn.
// The regression can mimic part of a dead time that is left out, but cannot undo one that is too long.
type DelayScan struct {
	Units structure.Units
	innovations.Timing
	Drive  int
	Shifts []int
}

// Scatters has, for each shift, the scatter of the regressors and then y, over Count rows.
type Scatters struct {
	ByShift []linalg.Matrix
	Count   int
}

// Answer makes it an [ask.Question].
func (d DelayScan) Answer(p *pem.Plant) Scatters { return d.on(p.Rows(d.Units)) }

func (d DelayScan) on(rows *structure.Rows) Scatters {
	var scatters []linalg.Matrix
	const width = structure.HistoryWidth
	runs, count := rows.Logs(d.Feedthrough), 0
	cols := runs[0].Cols
	outputs, size := cols-len(d.Delays), cols*width+cols-len(d.Delays)
	for range d.Shifts {
		scatters = append(scatters, linalg.New(size, size))
	}
	scanned, longest := (outputs+d.Drive)*width, slices.Max(d.Shifts)+1
	for _, rows := range runs {
		scored := rows.Rows - structure.LatestValues
		if scored < 2 {
			continue
		}
		// late returns the rows of a history that are some steps before those scored.
		late := func(history linalg.Matrix, steps int) linalg.Matrix {
			return history.RowRange(history.Rows-scored-steps, history.Rows-steps)
		}
		all := linalg.New(scored, size)
		for col := range cols {
			steps := 1
			if col >= outputs {
				steps = int(d.Delays[col-outputs]) + d.firstStep()
			}
			all.ColRange(col*width, (col+1)*width).Copy(late(structure.HistoryOf(rows.Col(col), steps), steps))
		}
		all.ColRange(size-outputs, size).Copy(rows.Block(structure.LatestValues, 0, scored, outputs))
		fixed, history := linalg.Gram(all.Centre()), structure.HistoryOf(rows.Col(outputs+d.Drive), longest)
		for i, shift := range d.Shifts {
			own := all.ColRange(scanned, scanned+width).Copy(late(history, shift+d.firstStep())).Centre()
			cross := linalg.TMul(own, all)
			fixed.RowRange(scanned, scanned+width).Copy(cross)
			fixed.ColRange(scanned, scanned+width).CopyT(cross)
			scatters[i].Add(1, fixed)
		}
		count += scored
	}
	return Scatters{scatters, count}
}

func (d DelayScan) firstStep() int {
	if d.Feedthrough {
		return 0
	}
	return 1
}

// misfitOf is the negative log-likelihood per row of the regression in a scatter, but for a constant.
func misfitOf(scatter linalg.Matrix, outputs int) (misfit float64) {
	const ridge = 1e-9
	correlation, _ := linalg.Correlation(scatter)
	all, d := linalg.Indices(scatter.Rows), scatter.Rows-outputs
	for _, left := range linalg.ApartFrom(correlation, all[d:], all[:d], ridge).Diag() {
		misfit += math.Log(max(left, 0)+ridge) / 2
	}
	return misfit
}

// Suggest implements [innovations.Map].
func (m *Entries) Suggest(rows *structure.Rows, theta []float64) []float64 {
	return m.retimed(rows, theta, innovations.SuggestedSpan(rows))
}

// retimed scans each dead time that is free, up to a third of a span, and moves one that is clearly elsewhere.
func (m *Entries) retimed(rows *structure.Rows, theta []float64, span int) []float64 {
	const mostRows, rowsPerCoefficient, chance = 2400, 3, 8
	scan := DelayScan{Timing: innovations.Timing{Delays: m.delaysAt(theta, 0)}}
	rows, theta = rows.Within(mostRows), slices.Clone(theta)
	if rows.Longest() < rowsPerCoefficient*structure.HistoryWidth*(m.Outputs+m.Drives) {
		return theta
	}
	misfits := func(at []float64, drive int, shifts []int) (all []float64, _ error) {
		own := scan
		own.Delays, own.Drive, own.Shifts = at, drive, shifts
		found := own.on(rows)
		for _, scatter := range found.ByShift {
			all = append(all, float64(found.Count)*misfitOf(scatter, m.Outputs))
		}
		return all, nil
	}
	scan.Fixed = nil
	for drive := range m.Drives {
		scan.Fixed = append(scan.Fixed, !slices.Contains(m.Free, m.FirstDelay()+drive))
	}
	found, _ := scan.SearchDelays(min(span, innovations.SuggestedSpan(rows)), misfits) // Its own rows always answer.
	for drive, costs := range found.Costs {
		at, best := slices.Index(m.Free, m.FirstDelay()+drive), found.Best[drive]
		if here, _ := misfits(found.Best, drive, []int{int(scan.Delays[drive])}); costs[int(best)]+chance < here[0] {
			theta[at] = m.axis(at).ThetaAt(best)
		}
	}
	return theta
}
