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
	Leads  int
	// Usual holds the fleet's variances, with a row per lead and a column per output, or is empty.
	// It sets the weights of the leads, and counts as Borrowed rows beside the plant's own.
	Usual    linalg.Matrix
	Borrowed float64
	// Inflation is how many rows count as one, since errors have memory.
	Inflation float64
	// Spacing is how many rows go to one reading. Each reading stands for so many, and the Inflation takes that back.
	Spacing float64
}

// Equations are a problem near some θ: Cost + Gradientᵀδ + δᵀ·Information·δ/2, with each run's origin at its best.
type Equations struct {
	Cost        float64
	Gradient    []float64
	Information linalg.Matrix
	// Variances are those of the errors, as in Usual.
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
			weights.Set(lead, i, structure.Objective{Variances: p.Usual}.LeadWeight(lead, i)*math.Sqrt(p.Spacing/float64(p.branching().overlap)))
		}
	}
	return weights
}

// variances returns each output's, given its sum of weighted squares.
func (p Problem) variances(squares []float64) []float64 {
	variances := make([]float64, len(squares))
	for i, sum := range squares {
		if p.Borrowed > 0 {
			sum += p.Borrowed * p.Usual.At(0, i)
		}
		variances[i] = max(sum, 0)/(float64(p.Rows())+p.Borrowed) + leastVariance
	}
	return variances
}

// origins returns each run's, and the variances that go with them.
func (p Problem) origins(system System) (origins [][]float64, variances []float64) {
	const rounds = 3
	s, weights := newSweep(p.Form, system, nil, p.branching()), p.leadWeights()
	sums, expected := make([][]linalg.Matrix, len(p.Runs)), make([]linalg.Matrix, len(p.Runs))
	grams := make([]*gram, system.Outputs)
	for i := range grams {
		grams[i] = newGram(s.cols)
	}
	for r, run := range p.Runs {
		s.over(run, make([]float64, system.originSize()), func(_, lead, output int, row []float64) {
			grams[output].add(weights.Data[lead*weights.Cols+output], row)
		}, nil)
		for _, g := range grams {
			sums[r] = append(sums[r], g.take())
		}
		expected[r] = linalg.Gram(p.Form.expectations(system, s.firstDrives(run), p.Starts[r], p.Starts[r].pace()))
	}
	origins, variances = make([][]float64, len(p.Runs)), floats.MulTo(make([]float64, system.Outputs), p.Form.Noise, p.Form.Noise)
	for range rounds {
		squares := make([]float64, system.Outputs)
		for r := range p.Runs {
			form := expected[r].Clone()
			for i, sum := range sums[r] {
				form.Add(1/(p.Inflation*variances[i]), sum)
			}
			origins[r], _ = likeliest(form)
			whole := append(origins[r], 1)
			for i, sum := range sums[r] {
				squares[i] += floats.Dot(whole, sum.MulVec(whole))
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
	origins, variances := p.origins(system)
	places, derivatives := p.Form.Map.(FittedMap).Moving(theta)
	l := newLinearisation(p, newSweep(p.Form, system, places, p.branching()), variances, inDetail)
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
	sweep    *sweep
	inDetail bool
	// A row is multiplied by its lead's weight and its output's scale.
	weights linalg.Matrix
	scales  []float64
	gram    *gram
	// sum is [Information Gradient; Gradientᵀ ·].
	sum linalg.Matrix
	// squares sums the errors, with a row per lead, of which there were counts.
	squares linalg.Matrix
	counts  []float64
	// Errors in different spans are about independent. The earlier runs had so many rows.
	spanRows, earlier int
}

func newLinearisation(p Problem, s *sweep, variances []float64, inDetail bool) *linearisation {
	const mostSpans, shortestSpan = 24, 8
	l := &linearisation{
		Problem: p, sweep: s, inDetail: inDetail, weights: p.leadWeights(), gram: newGram(s.cols),
		sum: linalg.New(len(s.places)+1, len(s.places)+1), squares: linalg.New(p.Leads, len(variances)), counts: make([]float64, p.Leads),
		spanRows: max(2*p.Leads, shortestSpan, p.Rows()/mostSpans),
	}
	for _, variance := range variances {
		l.scales = append(l.scales, 1/math.Sqrt(p.Inflation*variance))
	}
	l.BySpan, l.Tally = linalg.New((p.Rows()-1)/l.spanRows+1, len(s.places)), newStarts(s.system.Dims)
	return l
}

func (l *linearisation) add(r int, origin []float64) {
	s, run := l.sweep, l.Runs[r]
	entries, rows := len(s.places), run.Rows.Rows-run.skipped
	firstSpan := l.earlier / l.spanRows
	bySpan := linalg.New((l.earlier+rows-1)/l.spanRows+1-firstSpan, s.cols)
	var watch func(*probes, linalg.Matrix, drifts)
	var bearing, borne float64
	if l.inDetail {
		watch = l.watcher(r)
	}
	s.over(run, origin, func(k, lead, output int, row []float64) {
		at, e := lead*l.weights.Cols+output, row[len(row)-1]
		weight := l.weights.Data[at] * l.scales[output]
		l.gram.add(weight, row)
		l.squares.Data[at] += e * e
		l.counts[lead]++
		if l.inDetail {
			floats.AddScaled(bySpan.Row((l.earlier+k)/l.spanRows-firstSpan), weight*weight*e, row)
			state, early := row[entries:][:s.system.Order], row[entries+s.system.firstEarly():len(row)-1]
			own := floats.Dot(state, state) + floats.Dot(early, early)
			bearing, borne = bearing+own, borne+own*weight*weight*e*e
		}
	}, watch)
	l.earlier += rows
	logged, expected := l.gram.take(), l.expectations(run, origin, l.Starts[r])
	l.Cost += linalg.Dot(expected.ColRange(s.cols-1, s.cols), expected.ColRange(s.cols-1, s.cols)) / 2
	own, follows, precision := eliminateOrigin(linalg.Gram(expected).Add(1, logged), entries)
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
			other, _, _ := eliminateOrigin(linalg.Gram(l.expectations(run, origin, start)).Add(1, logged), entries)
			l.Alternatives = append(l.Alternatives, Alternative{r, start, other.Add(-1, own), borne / bearing * l.Inflation * float64(s.overlap) / l.Spacing})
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
	for j, place := range l.sweep.places[:len(l.sweep.sources)] {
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
func (l *linearisation) watcher(r int) func(*probes, linalg.Matrix, drifts) {
	t := &l.Tally
	t.Runs++
	if l.Starts[r] != Moving {
		t.Rested++
	}
	l.Errors = append(l.Errors, linalg.Shaped(0, l.Form.Outputs, nil))
	move := make([]float64, l.Form.Order)
	return func(p *probes, errors linalg.Matrix, drift drifts) {
		kept := &l.Errors[r]
		for i := range errors.Rows {
			e, d := errors.At(i, errors.Cols-1)*math.Sqrt(l.Spacing), drift.At(i, drift.Cols-1)
			kept.Data, t.Errors[i], t.Drifts[i] = append(kept.Data, e), t.Errors[i]+e*e, t.Drifts[i]+d*d
		}
		for i := range move {
			move[i] = p.out.At(i, p.own) - p.in.At(i, p.own)
		}
		t.Moves.AddOuter(1, move, move)
		kept.Rows, t.Rows = kept.Rows+1, t.Rows+1
	}
}

// expectations returns those of an origin, as rows like the errors'.
func (l *linearisation) expectations(run Run, origin []float64, start Start) linalg.Matrix {
	s, system, pace := l.sweep, l.sweep.system, start.pace()
	first := s.firstDrives(run)
	own, before := l.Form.expectations(system, first, start, pace), system.before(first, start)
	rows := linalg.New(own.Rows, s.cols)
	rows.ColRange(len(s.places), s.cols).Copy(own)
	rows.ColRange(s.cols-1, s.cols).Copy(linalg.Shaped(own.Rows, 1, own.MulVec(append(slices.Clone(origin), 1))))
	signals := slices.Concat(origin[:system.Order], before.value, []float64{1}, origin[system.Order:system.firstOffset()])
	for j, early := range before.early {
		signals[system.Order+j] += early * origin[system.firstEarly()+j]
	}
	for j, place := range s.places {
		move := rows.Block(0, j, system.Order, 1)
		if state := place / system.Width(); state < system.Order {
			move.Add(signals[place%system.Width()]/pace, l.Form.Pace.ColRange(state, state+1))
		} else if drive := place - system.FirstFriction(); drive >= 0 {
			move.AddMul(before.drag[drive]/pace, l.Form.Pace, system.B().ColRange(drive, drive+1))
			rows.Set(system.Order+system.firstEarly()+drive, j, (first.drag[drive]-before.drag[drive])/pace)
		}
	}
	return rows
}

// eliminateOrigin reduces a quadratic form of [entries; origin; 1] to one of [entries; 1], at the best origin. That
// changes by −follows times those.
func eliminateOrigin(form linalg.Matrix, entries int) (reduced, follows linalg.Matrix, precision linalg.Cholesky) {
	all := linalg.Indices(form.Rows)
	kept, origin := append(slices.Clone(all[:entries]), form.Rows-1), all[entries:form.Rows-1]
	precision = linalg.FactorSemidefinite(form.Pick(origin, origin))
	cross := form.Pick(origin, kept)
	follows = precision.Solve(cross.Clone())
	return form.Pick(kept, kept).AddSymTMul(-1, cross, follows), follows, precision
}

// equations puts the sums in terms of θ.
func (l *linearisation) equations(derivatives linalg.Matrix) Equations {
	e, size := l.Equations, derivatives.Cols
	inTheta := func(form linalg.Matrix) linalg.Matrix {

		return linalg.Congruence(linalg.BlockDiagonal(derivatives, linalg.Identity(1)), form)
	}
	sum := inTheta(l.sum)
	e.Information, e.Gradient = sum.Block(0, 0, size, size).Clone(), slices.Clone(sum.Row(size)[:size])
	for i, other := range e.Alternatives {
		e.Alternatives[i].Change = inTheta(other.Change)
	}
	e.BySpan = linalg.Mul(e.BySpan, derivatives)
	squares := make([]float64, l.squares.Cols)
	for at, sum := range l.squares.Data {
		squares[at%len(squares)] += l.weights.Data[at] * l.weights.Data[at] * sum
	}
	for _, variance := range l.variances(squares) {
		e.Cost += (float64(l.Rows()) + l.Borrowed) * math.Log(variance) / (2 * l.Inflation)
	}
	floats.Scale(1/float64(l.squares.Cols), l.counts)
	e.Variances = structure.ByLead(l.squares, l.counts, l.Spacing != 1)
	return e
}
