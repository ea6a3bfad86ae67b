package innovations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// linearisation is equations in the making.
type linearisation struct {
	Equations
	*sweep
	problem  *Problem
	inDetail bool
	// scales has what each output's errors are multiplied by, beside their leads' weights.
	scales []float64

	// sum is [Information Gradient; Gradientᵀ ·].
	sum linalg.Matrix
	// squares sums the squared errors, with a row per lead, and counts has their number at each lead.
	squares linalg.Matrix
	counts  []float64
	// spanRows is the length of a span, and earlier counts the rows of the runs so far.
	spanRows, earlier int
}

func newLinearisation(p *Problem, s *sweep, variances []float64, inDetail bool) *linearisation {
	l := &linearisation{
		sweep: s, problem: p, inDetail: inDetail, scales: s.room.Floats(s.Outputs),
		sum: s.room.New(s.thetas()+1, s.thetas()+1), squares: s.room.New(p.Leads, s.Outputs),
		counts: s.room.New(1, p.Leads).Data, spanRows: p.SpanRows(p.Rows()),
	}
	for i, variance := range variances {
		l.scales[i] = 1 / math.Sqrt(p.Inflation*variance)
	}
	if inDetail {
		l.BySpan, l.Starts = linalg.New((p.Rows()-1)/l.spanRows+1, s.thetas()), newStarts(s.Dims)
	}
	return l
}

// add takes a run's signals, which it overwrites.
func (l *linearisation) add(r int, table linalg.Matrix, origin []float64) {
	p, run, room := l.problem, &l.problem.Runs[r], l.room
	defer room.Rewind(room.Mark())
	thetas, own, rows := l.thetas(), l.own(), table.Rows-run.skipped
	firstSpan, first := l.earlier/l.spanRows, room.Clone(table.RowRange(run.skipped, run.skipped+1)).Data
	logged := room.New(own+1, own+1)
	var watch func(*probes, int)
	var bySpan linalg.Matrix
	var ofStart bearing
	if l.inDetail {
		watch, bySpan = l.watcher(r), room.New((l.earlier+rows-1)/l.spanRows+1-firstSpan, own+1)
	}
	l.settle(table, origin)
	l.over(run, table, origin, func(b *block) {
		l.count(b)
		weight := l.weigh(b) * l.scales[b.output]
		logged.AddToLower(weight*weight, b.errors, b.errors)
		if l.inDetail {
			l.addBySpan(bySpan, b, weight)
			l.addBearing(&ofStart, b, weight)
		}
	}, watch)
	logged.MirrorLower()
	l.earlier += rows
	expected := room.Gram(l.expectations(first, origin, p.Starts[r]))
	l.Cost += expected.At(own, own) / 2
	reduced, follows, precision := eliminateOrigin(room, expected.Add(1, logged), thetas)
	l.sum.Add(1, reduced)
	if !l.inDetail {
		return
	}
	l.BySpan.RowRange(firstSpan, firstSpan+bySpan.Rows).Add(1, bySpan.ColRange(0, thetas)).
		AddMul(-1, bySpan.ColRange(thetas, own), follows.ColRange(0, thetas))
	l.addOffsets(origin, precision.Inverse())
	for _, start := range run.starts {
		if start != p.Starts[r] {
			other, _, _ := eliminateOrigin(room, room.Gram(l.expectations(first, origin, start)).Add(1, logged), thetas)
			noisiness := ofStart.borne / ofStart.total * p.Inflation * float64(p.overlap()) / p.Spacing
			l.Alternatives = append(l.Alternatives, Alternative{r, start, other.Clone().Add(-1, reduced), noisiness})
		}
	}
}

// addSlowness adds that cost, with the curvature that it has where one pole is near the unit circle.
func (l *linearisation) addSlowness(cost float64, gradient linalg.Matrix) {
	l.Cost += cost
	row := l.room.New(1, l.sum.Cols)
	row.ColRange(0, l.thetas()).AddMul(math.Sqrt2, linalg.Shaped(1, l.FirstDelay(), gradient.Data),
		l.derivatives.RowRange(0, l.FirstDelay()))
	row.Data[l.thetas()] = 1 / math.Sqrt2
	l.sum.AddTMul(1, row, row)
}

// expectations returns the prior on an origin, as rows like those of the errors. It takes the signals of the run's
// first row.
func (l *linearisation) expectations(first signals, origin []float64, start Start) linalg.Matrix {
	n, width, thetas, pace := l.Order, l.Width(), l.thetas(), paceOf(start)
	own, before := l.problem.Form.expectations(l.room, l.System, first, start, pace), l.before(l.room, first, start)
	rows := l.room.New(own.Rows, l.own()+1)
	rows.ColRange(thetas, rows.Cols).Copy(own)
	for i := range own.Rows {
		rows.Row(i)[l.own()] += linalg.Inner(own.Row(i)[:len(origin)], origin)
	}
	// The first move is M times ofM, so its derivatives come both from M and from ofM.
	ofM, inTheta, moves := l.room.Unset(1, width), l.room.New(l.Drives, thetas), l.room.New(n, thetas)
	copy(ofM.Data, origin[:n])
	for j := range l.Drives {
		ofM.Data[n+j] = before[l.signalAt(j, valueField)] + before[l.signalAt(j, earlyField)]*origin[l.firstEarly()+j]
		for field := actuatorField; field < l.fields(); field++ {
			at, slopes := l.signalAt(j, field), l.derivatives.Row(l.placeOf(j, field))
			floats.AddScaled(inTheta.Row(j), before[at], slopes)
			floats.AddScaled(rows.Row(n + l.firstEarly() + j)[:thetas], (first[at]-before[at])/pace, slopes)
		}
	}
	ofM.Data[l.Constant()] = 1
	copy(ofM.Data[l.Constant()+1:], origin[n:])
	for i := range n {
		moves.RowRange(i, i+1).AddMul(1, ofM, l.derivatives.RowRange(i*width, (i+1)*width))
	}
	rows.Block(0, 0, n, thetas).AddMul(1/pace, l.problem.Form.MoveWhitener, moves.AddMul(1, l.B(), inTheta))
	return rows
}

// eliminateOrigin reduces a quadratic form of [θ; origin; 1] to one of [θ; 1], at the best origin, which is
// −follows·[θ; 1]. It overwrites the form.
func eliminateOrigin(room *linalg.Room, form linalg.Matrix,
	thetas int) (reduced, follows linalg.Matrix, precision linalg.Cholesky) {
	last := form.Rows - 1
	kept := room.Beside(form.ColRange(0, thetas), form.ColRange(last, last+1))
	cross := kept.RowRange(thetas, last)
	precision = linalg.FactorSemidefinite(form.Block(thetas, thetas, cross.Rows, cross.Rows))
	follows = precision.Solve(room.Clone(cross))
	return room.Stacked(kept.RowRange(0, thetas), kept.RowRange(last, last+1)).AddSymTMul(-1, cross, follows),
		follows, precision
}

// equations returns the finished equations.
func (l *linearisation) equations() Equations {
	e, p, size := l.Equations, l.problem, l.thetas()
	e.Information, e.Gradient = l.sum.Block(0, 0, size, size).Clone(), slices.Clone(l.sum.Row(size)[:size])
	squares := make([]float64, l.squares.Cols)
	for at, sum := range l.squares.Data {
		squares[at%len(squares)] += l.weights.Data[at] * l.weights.Data[at] * sum
	}
	e.Cost += p.CostOfNoise(p.variances(squares), p.Rows())
	floats.Scale(1/float64(l.squares.Cols), l.counts)
	e.Variances = structure.ByLead(l.squares, l.counts, p.Spacing != 1)
	return e
}

// count adds a block to the squares and the counts.
func (l *linearisation) count(b *block) {
	errors, step, squares := b.errors.Data[b.errors.Cols-1:], b.errors.Stride, l.squares.Data[b.output:]
	if b.leads == nil {
		sum, readings := 0.0, 0
		for k, isStale := range b.stale {
			if e := errors[k*step]; !isStale {
				sum, readings = sum+e*e, readings+1
			}
		}
		squares[0], l.counts[0] = squares[0]+sum, l.counts[0]+float64(readings)
	}
	for k, lead := range b.leads {
		if e := errors[k*step]; !b.stale[k] {
			squares[lead*l.squares.Cols] += e * e
			l.counts[lead]++
		}
	}
}
