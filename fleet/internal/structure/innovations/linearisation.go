package innovations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// linearisation is equations in the making. They are still in the entries of the system.
type linearisation struct {
	Problem
	Equations
	room     *linalg.Room
	sweep    *sweep
	inDetail bool
	// A row is multiplied by its lead's weight and its output's scale.
	weights linalg.Matrix
	scales  []float64

	// sum is [Information Gradient; Gradientᵀ ·].
	sum linalg.Matrix
	// squares sums the errors, with a row per lead, of which there were counts.
	squares linalg.Matrix
	counts  []float64
	// The earlier runs had so many rows.
	spanRows, earlier int
}

func newLinearisation(room *linalg.Room, p Problem, s *sweep, variances []float64, inDetail bool) *linearisation {
	l := &linearisation{
		Problem: p, room: room, sweep: s, inDetail: inDetail, weights: p.leadWeights(),
		sum: room.New(len(s.places)+1, len(s.places)+1), squares: linalg.New(p.Leads, len(variances)),
		counts:   make([]float64, p.Leads),
		spanRows: p.SpanRows(p.Rows()),
	}
	for _, variance := range variances {
		l.scales = append(l.scales, 1/math.Sqrt(p.Inflation*variance))
	}
	if inDetail {
		l.BySpan, l.Normal.Starts = room.New((p.Rows()-1)/l.spanRows+1, len(s.places)), newStarts(s.system.Dims)
	}
	return l
}

func (l *linearisation) add(r int, origin []float64) {
	s, run, room := l.sweep, l.Runs[r], l.room
	defer room.Rewind(room.Mark())
	entries, rows := len(s.places), run.Rows.Rows-run.skipped
	firstSpan := l.earlier / l.spanRows
	bySpan, logged := room.New((l.earlier+rows-1)/l.spanRows+1-firstSpan, s.cols), room.New(s.cols, s.cols)
	var watch func(*probes, int)
	var ofStart bearing
	if l.inDetail {
		watch = l.watcher(r)
	}
	s.over(run, origin, func(b *block) {
		l.count(b)
		weight := b.weighed(&l.weights) * l.scales[b.output]
		logged.AddSymTMul(weight*weight, b.errors, b.errors)
		if l.inDetail {
			l.addBySpan(bySpan, b, weight)
			l.addBearing(&ofStart, b, weight)
		}
	}, watch)
	l.earlier += rows
	expected := l.expectations(run, origin, l.Starts[r])
	l.Cost += linalg.Dot(expected.ColRange(s.cols-1, s.cols), expected.ColRange(s.cols-1, s.cols)) / 2
	own, follows, precision := eliminateOrigin(room, room.Gram(expected).Add(1, logged), entries)
	l.sum.Add(1, own)
	if !l.inDetail {
		return
	}
	l.BySpan.RowRange(firstSpan, firstSpan+bySpan.Rows).Add(1, bySpan.ColRange(0, entries)).
		AddMul(-1, bySpan.ColRange(entries, s.cols-1), follows.ColRange(0, entries))
	uncertainty := precision.Inverse()
	for i, wander := range l.Form.Wander {
		level := make([]float64, len(origin))
		if level[s.system.firstOffset()+i] = 1; l.Form.Trend {
			level[s.system.Order+i] = 1
		}
		l.Normal.Starts.Offsets[i] += math.Pow(floats.Dot(level, origin), 2)
		l.Normal.Starts.Known[i] += 1 - floats.Dot(level, uncertainty.MulVec(level))/(wander*wander)
	}
	for _, start := range run.starts {
		if start != l.Starts[r] {
			other, _, _ := eliminateOrigin(room, room.Gram(l.expectations(run, origin, start)).Add(1, logged), entries)
			noisiness := ofStart.borne / ofStart.total * l.Problem.Inflation * float64(s.overlap) / l.Spacing
			l.Alternatives = append(l.Alternatives, Alternative{r, start, other.Clone().Add(-1, own), noisiness})
		}
	}
}

// addBySpan adds a block's gradient to the spans of its run.
func (l *linearisation) addBySpan(bySpan linalg.Matrix, b *block, weight float64) {
	firstSpan, cols := l.earlier/l.spanRows, l.sweep.cols
	for from, to := 0, 0; from < len(b.stale); from = to {
		span := (l.earlier + b.first + from) / l.spanRows
		to = min((span+1)*l.spanRows-l.earlier-b.first, len(b.stale))
		own := b.errors.RowRange(from, to)
		bySpan.RowRange(span-firstSpan, span-firstSpan+1).AddTMul(weight*weight, own.ColRange(cols-1, cols), own)
	}
}

// bearing sums how much a run's start bears on each error, alone and times that error's square.
type bearing struct{ total, borne float64 }

func (l *linearisation) addBearing(sum *bearing, b *block, weight float64) {
	s := l.sweep
	entries, last := len(s.places), s.cols-1
	for k := range b.stale {
		row, own := b.errors.Data[k*b.errors.Stride:][:s.cols], 0.0
		for _, v := range row[entries:][:s.system.Order] {
			own += v * v
		}
		for _, v := range row[entries+s.system.firstEarly() : last] {
			own += v * v
		}
		if b.leads != nil {
			own /= math.Pow(l.weights.At(b.leads[k], b.output), 2)
		}
		sum.total, sum.borne = sum.total+own, sum.borne+own*weight*weight*row[last]*row[last]
	}
}

// addSlowness gives it the curvature that it has where one pole is near the unit circle.
func (l *linearisation) addSlowness() {
	cost, gradient := l.sweep.system.slowness()
	l.Cost += cost
	if math.IsInf(cost, 1) {
		return
	}
	row := make([]float64, l.sum.Rows)
	for j, place := range l.sweep.places[:l.sweep.inM] {
		row[j] = math.Sqrt2 * gradient.Data[place]
	}
	row[len(row)-1] = 1 / math.Sqrt2
	l.sum.AddOuter(1, row, row)
}

// watcher keeps a run's e, and tallies its origins.
func (l *linearisation) watcher(r int) func(*probes, int) {
	t, n, run := &l.Normal.Starts, l.Form.Order, l.Runs[r]
	t.Runs++
	if l.Starts[r] != Moving {
		t.Rested++
	}
	kept, moves := linalg.New(run.Rows.Rows-run.skipped, l.Form.Outputs), l.room.Unset(blockRows, n)
	l.Errors = append(l.Errors, kept)
	return func(p *probes, rows int) {
		for i := range kept.Cols {
			kept.SetCol(i, math.Sqrt(l.Spacing), p.Series(p.Output(i)+p.own, rows))
			for k := range rows {
				e, d := kept.Data[k*kept.Stride+i], p.From(k + 1)[p.State(n+i)+p.own]
				t.Errors[i], t.Drifts[i] = t.Errors[i]+e*e, t.Drifts[i]+d*d
			}
		}
		for i := range n {
			for k, at := 0, p.State(i)+p.own; k < rows; k++ {
				moves.Data[k*n+i] = p.From(k + 1)[at] - p.From(k)[at]
			}
		}
		t.Moves.AddSymTMul(1, moves.RowRange(0, rows), moves.RowRange(0, rows))
		kept, t.Rows = kept.RowRange(rows, kept.Rows), t.Rows+rows
	}
}

// expectations returns those of an origin, as rows like the errors'.
func (l *linearisation) expectations(run Run, origin []float64, start Start) linalg.Matrix {
	s, system, pace := l.sweep, &l.sweep.system, start.pace()
	n, width, first := system.Order, system.Width(), s.firstDrives(run)
	own, before := l.Form.expectations(l.room, system, first, start, pace), system.before(first, start)
	rows := l.room.New(own.Rows, s.cols)
	rows.ColRange(len(s.places), s.cols).Copy(own)
	for i := range own.Rows {
		rows.Row(i)[s.cols-1] += linalg.Inner(own.Row(i)[:len(origin)], origin)
	}
	signals, moves := l.room.Floats(width), l.room.New(n, len(s.places))
	copy(signals, origin[:n])
	for j, d := range before {
		signals[n+j] = d.value + d.early*origin[system.firstEarly()+j]
	}
	signals[system.Constant()] = 1
	copy(signals[system.Constant()+1:], origin[n:])
	for j, place := range s.places {
		if state := place / width; state < n {
			moves.Data[state*moves.Stride+j] = signals[place%width]
		} else if drive, entry := system.frictionAt(place); place >= system.FirstFriction() {
			moves.SetCol(j, before[drive].derivative(entry), system.B().ColRange(drive, drive+1))
			rows.Set(n+system.firstEarly()+drive, j, (first[drive].derivative(entry)-before[drive].derivative(entry))/pace)
		}
	}
	rows.Block(0, 0, n, len(s.places)).AddMul(1/pace, l.Form.Pace, moves)
	return rows
}

// eliminateOrigin reduces a quadratic form of [entries; origin; 1] to one of [entries; 1], at the best origin. That
// changes by −follows times those. It overwrites the form.
func eliminateOrigin(room *linalg.Room, form linalg.Matrix,
	entries int) (reduced, follows linalg.Matrix, precision linalg.Cholesky) {
	last := form.Rows - 1
	kept := room.Beside(form.ColRange(0, entries), form.ColRange(last, last+1))
	cross := kept.RowRange(entries, last)
	precision = linalg.FactorSemidefinite(form.Block(entries, entries, cross.Rows, cross.Rows))
	follows = precision.Solve(room.Clone(cross))
	return room.Stacked(kept.RowRange(0, entries), kept.RowRange(last, last+1)).AddSymTMul(-1, cross, follows),
		follows, precision
}

// equations puts the sums in terms of θ.
func (l *linearisation) equations(derivatives linalg.Matrix) Equations {
	e, size := l.Equations, derivatives.Cols
	toTheta := l.room.New(derivatives.Rows+1, size+1)
	toTheta.Block(0, 0, derivatives.Rows, size).Copy(derivatives)
	toTheta.Set(derivatives.Rows, size, 1)
	sum := l.room.Congruence(toTheta, l.sum)
	e.Information, e.Gradient = sum.Block(0, 0, size, size).Clone(), slices.Clone(sum.Row(size)[:size])
	for i, other := range e.Alternatives {
		e.Alternatives[i].Change = linalg.Congruence(toTheta, other.Change)
	}
	if l.inDetail {
		e.BySpan = linalg.Mul(e.BySpan, derivatives)
	}
	squares := make([]float64, l.squares.Cols)
	for at, sum := range l.squares.Data {
		squares[at%len(squares)] += l.weights.Data[at] * l.weights.Data[at] * sum
	}
	e.Cost += l.CostOfNoise(l.variances(squares), l.Rows())
	floats.Scale(1/float64(l.squares.Cols), l.counts)
	e.Variances = structure.ByLead(l.squares, l.counts, l.Spacing != 1)
	return e
}

// count adds a block to the squares and the counts.
func (l *linearisation) count(b *block) {
	errors, lead := b.errors.Data[b.errors.Cols-1:], 0
	for k, isStale := range b.stale {
		if b.leads != nil {
			lead = b.leads[k]
		}
		if e := errors[k*b.errors.Stride]; !isStale {
			l.squares.Data[lead*l.squares.Cols+b.output] += e * e
			l.counts[lead]++
		}
	}
}
