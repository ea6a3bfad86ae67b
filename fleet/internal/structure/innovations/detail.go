package innovations

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// addBySpan adds a block's gradient to the spans of its run.
func (l *linearisation) addBySpan(bySpan linalg.Matrix, b *block, weight float64) {
	firstSpan := l.earlier / l.spanRows
	for from, to := 0, 0; from < len(b.stale); from = to {
		span := (l.earlier + b.first + from) / l.spanRows
		to = min((span+1)*l.spanRows-l.earlier-b.first, len(b.stale))
		own := b.errors.RowRange(from, to)
		bySpan.RowRange(span-firstSpan, span-firstSpan+1).AddTMul(weight*weight, own.ColRange(own.Cols-1, own.Cols), own)
	}
}

// bearing sums how much a run's start bears on each error, alone and times that error's square.
type bearing struct{ total, borne float64 }

func (l *linearisation) addBearing(sum *bearing, b *block, weight float64) {
	n, firstEarly, size, total, borne := l.Driven(), l.firstEarly(), l.originSize(), 0.0, 0.0
	for k := range b.stale {
		row, own := b.errors.Data[k*b.errors.Stride+l.derivatives.Cols:][:size+1], 0.0
		for _, v := range row[:n] {
			own += v * v
		}
		for _, v := range row[firstEarly:size] {
			own += v * v
		}
		if b.leads != nil {
			factor := l.weights.Data[b.leads[k]*l.weights.Cols+b.output]
			own /= factor * factor
		}
		total, borne = total+own, borne+own*row[size]*row[size]
	}
	sum.total, sum.borne = sum.total+total, sum.borne+weight*weight*borne
}

// addOffsets tallies the offsets in a run's origin, given the covariance of its error.
func (l *linearisation) addOffsets(origin []float64, uncertainty linalg.Matrix) {
	for i, wander := range l.problem.Form.OffsetSpread {
		level := make([]float64, len(origin))
		if level[l.firstOffset()+i] = 1; l.problem.Form.Trend {
			level[l.Order+i] = 1
		}
		l.Starts.Offsets[i] += math.Pow(floats.Dot(level, origin), 2)
		l.Starts.Known[i] += 1 - floats.Dot(level, uncertainty.MulVec(level))/(wander*wander)
	}
}

// watcher returns a function that keeps a run's e, and tallies how its state moves.
func (l *linearisation) watcher(r int) func(*probes, int) {
	t, n, own, run := &l.Starts, l.Order, l.own(), l.problem.Runs[r]
	t.Runs++
	if l.problem.Starts[r] != Moving {
		t.Rested++
	}
	kept, moves := linalg.New(run.Rows.Rows-run.skipped, l.Outputs), l.room.Unset(blockRows, n)
	l.Errors = append(l.Errors, kept)
	return func(p *probes, rows int) {
		frames, step, scale := p.Frames.Data[own:], p.Frames.Stride, math.Sqrt(l.problem.Spacing)
		for i := range kept.Cols {
			errors, drifts := 0.0, 0.0
			for k := range rows {
				e, d := scale*frames[k*step+p.Output(i)], frames[(k+1)*step+p.State(n+i)]
				kept.Data[k*kept.Stride+i], errors, drifts = e, errors+e*e, drifts+d*d
			}
			t.Errors[i], t.Drifts[i] = t.Errors[i]+errors, t.Drifts[i]+drifts
		}
		for i := range n {
			for k, state := 0, frames[p.State(i):]; k < rows; k++ {
				moves.Data[k*n+i] = state[(k+1)*step] - state[k*step]
			}
		}
		t.Moves.AddSymTMul(1, moves.RowRange(0, rows), moves.RowRange(0, rows))
		kept, t.Rows = kept.RowRange(rows, kept.Rows), t.Rows+rows
	}
}
