package innovations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// leastVariance is that of rounding, in standard units.
const leastVariance = structure.LeastVariance

// Problem is the error that a fit to some runs minimises: that of simulations which branch off the filter.
type Problem struct {
	Form *Form
	Runs []Run
	// Starts has an entry per run.
	Starts []Start
	structure.Objective
	// Spacing is how many rows go to one reading. Each reading stands for so many, and the Inflation takes that back.
	Spacing float64
}

// Equations are a problem near some θ: Cost + Gradientᵀδ + δᵀ·Information·δ/2, with each run's origin at its best.
type Equations struct {
	Cost        float64
	Gradient    []float64
	Information linalg.Matrix
	// Variances are those of the errors, with a row per lead and a column per output.
	Variances linalg.Matrix
	// These are set only in detail. BySpan has the gradient of a stretch of time in each row, and Errors each run's e.
	BySpan linalg.Matrix
	Errors []linalg.Matrix
	Tally  structure.Starts
	// Alternatives are the other starts that runs could have.
	Alternatives []Alternative
}

// Alternative is the change if a run starts otherwise, as [Information Gradient; Gradientᵀ 2·Cost].
type Alternative struct {
	Run    int
	Start  Start
	Change linalg.Matrix
	// Noisiness is the variance of the errors on which the run's start bears, over that of all.
	Noisiness float64
}

// Rows counts those that are scored.
func (p Problem) Rows() (count int) {
	for _, run := range p.Runs {
		count += run.Rows.Rows - run.skipped
	}
	return count
}

func (p Problem) branching() branching {
	// Short logs cannot spare any phase of a response, and long ones have them all anyway.
	const valuesPerPass, mostOverlap = 3000, 4
	return branching{p.Leads, min(max(valuesPerPass/(p.Rows()*p.Form.Outputs), 1), mostOverlap, p.Leads)}
}

// leadWeights has a row per lead, with what each output's error is multiplied by to be like its e.
func (p Problem) leadWeights() linalg.Matrix {
	weights := linalg.New(p.Leads, p.Form.Outputs)
	for lead := range p.Leads {
		for i := range weights.Cols {
			weights.Set(lead, i, p.LeadWeight(lead, i)*math.Sqrt(p.Spacing/float64(p.branching().overlap)))
		}
	}
	return weights
}

// variances returns each output's, given its sum of weighted squares.
func (p Problem) variances(squares []float64) []float64 {
	variances := make([]float64, len(squares))
	for i, sum := range squares {
		variances[i] = p.Variance(i, sum, p.Rows())
	}
	return variances
}

// origins returns each run's, and the variances that go with them.
func (p Problem) origins(room *linalg.Room, system System) (origins [][]float64, variances []float64) {
	const rounds = 3
	defer room.Rewind(room.Mark())
	s, weights, none := newSweep(room, system, nil, p.branching()), p.leadWeights(), room.New(1, system.originSize()).Data
	sums, expected := make([][]linalg.Matrix, len(p.Runs)), make([]linalg.Matrix, len(p.Runs))
	for r, run := range p.Runs {
		for range system.Outputs {
			sums[r] = append(sums[r], room.New(s.cols, s.cols))
		}
		s.over(run, none, func(b *block) {
			weight := b.weighed(&weights)
			sums[r][b.output].AddSymTMul(weight*weight, b.errors, b.errors)
		}, nil)
		expected[r] = room.Gram(p.Form.expectations(room, &system, s.firstDrives(run), p.Starts[r], p.Starts[r].pace()))
	}
	origins, variances = make([][]float64, len(p.Runs)), floats.MulTo(make([]float64, system.Outputs), p.Form.Noise, p.Form.Noise)
	form := room.Unset(s.cols, s.cols)
	for range rounds {
		squares := make([]float64, system.Outputs)
		for r := range p.Runs {
			form.Copy(expected[r])
			for i, sum := range sums[r] {
				form.Add(1/(p.Inflation*variances[i]), sum)
			}
			origin, _ := likeliest(form)
			origins[r] = append(origins[r][:0], origin...)
			for i, sum := range sums[r] {
				squares[i] += quadratic(sum, origins[r])
			}
		}
		variances = p.variances(squares)
	}
	return origins, variances
}

// Linearise gives an infinite Cost, and nothing else, where the filter is unstable or a simulation overflows.
func (p Problem) Linearise(theta []float64, inDetail bool) Equations {
	system := p.Form.System(theta)
	if !system.Forgets() {
		return Equations{Cost: math.Inf(1)}
	}
	room := linalg.TakeRoom()
	defer room.Release()
	origins, variances := p.origins(room, system)
	places, derivatives := p.Form.Map.(FittedMap).Moving(theta)
	l := newLinearisation(room, p, newSweep(room, system, places, p.branching()), variances, inDetail)
	for r, origin := range origins {
		l.add(r, origin)
	}
	l.addSlowness()
	l.addCausality()
	e := l.equations(derivatives)
	// Student's t about the centre holds what no rows determine, and yields to rows that do.
	for i, gap := range floats.SubTo(make([]float64, len(theta)), theta, p.Form.Centre) {
		cost, weight := structure.StudentsT(gap*gap, 1)
		e.Cost, e.Gradient[i] = e.Cost+cost, e.Gradient[i]+weight*gap
		e.Information.Row(i)[i] += weight
	}
	if !e.Information.Finite() || !(e.Cost < math.MaxFloat64) {
		return Equations{Cost: math.Inf(1)}
	}
	return e
}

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
		sum: room.New(len(s.places)+1, len(s.places)+1), squares: linalg.New(p.Leads, len(variances)), counts: make([]float64, p.Leads),
		spanRows: p.SpanRows(p.Rows()),
	}
	for _, variance := range variances {
		l.scales = append(l.scales, 1/math.Sqrt(p.Inflation*variance))
	}
	if inDetail {
		l.BySpan, l.Tally = room.New((p.Rows()-1)/l.spanRows+1, len(s.places)), newStarts(s.system.Dims)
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
	var bearing, borne float64
	if l.inDetail {
		watch = l.watcher(r)
	}
	s.over(run, origin, func(b *block) {
		l.count(b)
		weight := b.weighed(&l.weights) * l.scales[b.output]
		if logged.AddSymTMul(weight*weight, b.errors, b.errors); !l.inDetail {
			return
		}
		last := s.cols - 1
		for from, to := 0, 0; from < len(b.stale); from = to {
			span := (l.earlier + b.first + from) / l.spanRows
			to = min((span+1)*l.spanRows-l.earlier-b.first, len(b.stale))
			own := b.errors.RowRange(from, to)
			bySpan.RowRange(span-firstSpan, span-firstSpan+1).AddTMul(weight*weight, own.ColRange(last, s.cols), own)
		}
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
			bearing, borne = bearing+own, borne+own*weight*weight*row[last]*row[last]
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
		l.Tally.Offsets[i] += math.Pow(floats.Dot(level, origin), 2)
		l.Tally.Known[i] += 1 - floats.Dot(level, uncertainty.MulVec(level))/(wander*wander)
	}
	for _, start := range run.starts {
		if start != l.Starts[r] {
			other, _, _ := eliminateOrigin(room, room.Gram(l.expectations(run, origin, start)).Add(1, logged), entries)
			noisiness := borne / bearing * l.Inflation * float64(s.overlap) / l.Spacing
			l.Alternatives = append(l.Alternatives, Alternative{r, start, other.Clone().Add(-1, own), noisiness})
		}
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

// addCausality holds dead times near 0 from below. A wall there would stop every step that touched it.
func (l *linearisation) addCausality() {
	const slack = 0.2
	for j, place := range l.sweep.places {
		if drive := place - l.Form.FirstDelay(); drive >= 0 && drive < l.Form.Drives && l.sweep.system.Delays[drive] < 0 {
			row := make([]float64, l.sum.Rows)
			row[j], row[len(row)-1] = 1/slack, l.sweep.system.Delays[drive]/slack
			l.sum.AddOuter(1, row, row)
			l.Cost += row[len(row)-1] * row[len(row)-1] / 2
		}
	}
}

// watcher keeps a run's e, and tallies its origins.
func (l *linearisation) watcher(r int) func(*probes, int) {
	t, n, run := &l.Tally, l.Form.Order, l.Runs[r]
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
		} else if drive := place - system.FirstFriction(); drive >= 0 {
			moves.SetCol(j, before[drive].drag, system.B().ColRange(drive, drive+1))
			rows.Set(n+system.firstEarly()+drive, j, (first[drive].drag-before[drive].drag)/pace)
		}
	}
	rows.Block(0, 0, n, len(s.places)).AddMul(1/pace, l.Form.Pace, moves)
	return rows
}

// eliminateOrigin reduces a quadratic form of [entries; origin; 1] to one of [entries; 1], at the best origin. That
// changes by −follows times those. It overwrites the form.
func eliminateOrigin(room *linalg.Room, form linalg.Matrix, entries int) (reduced, follows linalg.Matrix, precision linalg.Cholesky) {
	last := form.Rows - 1
	kept := room.Beside(form.ColRange(0, entries), form.ColRange(last, last+1))
	cross := kept.RowRange(entries, last)
	precision = linalg.FactorSemidefinite(form.Block(entries, entries, cross.Rows, cross.Rows))
	follows = precision.Solve(room.Clone(cross))
	return room.Stacked(kept.RowRange(0, entries), kept.RowRange(last, last+1)).AddSymTMul(-1, cross, follows), follows, precision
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
