package screen

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/internal/linalg"
)

// Size alone does not make a cell wild: a real impulse or a flood is large too. What tells them apart is
// that the plant answers a real value. So each excursion is tried on a regression of the other rows, once as
// logged and once with an ordinary value in its place.

type verdict int

const (
	// heard means that the plant answered, or that nothing hangs on it.
	heard verdict = iota
	// wild means that the plant went on as if the value had been ordinary, where it should not have.
	wild
	// unheard means that it went on so, but that the other rows do not show what it should have done.
	unheard
)

// Errors here are in standard deviations of the regression's residuals.
const (
	// An error is overwhelming if its square outweighs those of all the other rows together, and it is over
	// leastOverwhelming.
	leastOverwhelming = 20
	// It must also be clearError times what the regression's own uncertainty allows.
	clearError = 8
	// Errors up to ordinaryError say nothing, nor do those under answerShare of the excursion's own.
	ordinaryError, answerShare = 6, 0.2
	// answerRows is how long a plant may take to answer.
	answerRows = 48
)

// judge returns the chunk's excursions, with their verdicts.
func (c *chunk) judge() []excursion {
	found := c.excursions()
	if found == nil {
		return nil
	}
	repaired, away := c.rows.Clone(), make([]bool, c.rows.Rows)
	for _, e := range found {
		for k := e.from; k < e.to; k++ {
			repaired.Set(k, e.column, e.ordinary)
			away[k] = true
		}
	}
	r, ok := c.regress(repaired, away)
	// Inputs come first, since a wild one explains no state.
	for i := range slices.Backward(found) {
		if ok {
			found[i].verdict = c.verdictOn(found[i], found, r)
		} else if found[i].gross {
			found[i].verdict = unheard
		}
	}
	slices.SortStableFunc(found, func(a, b excursion) int { return cmp.Compare(a.from, b.from) })
	return found
}

func (c *chunk) verdictOn(e excursion, all []excursion, r regression) verdict {
	isInput := e.column >= c.states
	// The pair at a row has that row's regressors, and for identification the next row's states.
	last := e.to - 1
	if c.next(last) < 0 {
		last = max(last-1, e.from)
	}
	answer, arrival := r.errorAsLogged(e, last), r.errorAsLogged(e, e.from-1)
	if c.imitation && isInput {
		answer, arrival = miss{}, answer
	}
	// A leap to a value is a real plant's too, unless it is absurd or nothing after it can tell.
	if (e.gross || e.atEnd && !c.imitation) && arrival.sure > answer.sure {
		answer = arrival
	}
	isCause := func(other excursion) bool {
		precedes := other.column >= c.states && other.verdict != wild && other.from < e.from && other.to+answerRows > e.from
		return precedes && (other.gross || arrival.sure < answerShare*r.leap(e))
	}
	if !isInput && !c.imitation && slices.ContainsFunc(all, isCause) {
		return heard
	}
	// An input and the states that answer it can all be excursions, and then it is the whole rows as logged that fit.
	if next := c.next(last); isInput && next >= 0 && answer.size > ordinaryError &&
		r.missOf(c.pair(c.rows.Row(last), c.rows.Row(next))).size < answerShare*answer.size {
		return heard
	}
	isOverwhelming := answer.size > max(leastOverwhelming, math.Sqrt(float64(r.count))) && answer.sure > clearError
	rest := r.largestError(e.from-1, e.to+answerRows)
	if isOverwhelming && rest < max(ordinaryError, answerShare*answer.size) {
		return wild
	}
	if !e.gross || e.atEnd && e.to-e.from > longestSpike || c.departure(e) > ordinaryError {
		return heard
	}
	isQuiet := max(rest, r.largestShift(e.from, e.to+answerRows)) < ordinaryError
	// What follows may be the late answer to a step, unless the excursion itself accounts for it.
	if isQuiet || isInput && !c.imitation && answer.size > answerShare*r.largestError(last, last+1) && r.hasStepNear(e) {
		return unheard
	}
	return heard
}

// departure is how far a state leaves the level at which it rested, in its deviations there, after the pulse of an
// input that never moves otherwise. A regression on such rows takes the answer for the state's own wandering.
func (c *chunk) departure(e excursion) (largest float64) {
	others := c.ranges[e.column]
	if c.imitation || e.column < c.states || others.low < others.high || e.from < fewestRows {
		return 0
	}
	for state := range c.states {
		values := c.rows.Col(state)
		level, deviation := stat.MeanStdDev(values[:e.from], nil)
		for _, v := range values[e.from:min(e.to+answerRows, len(values))] {
			if deviation > 0 && math.Abs(v-level) > largest*deviation {
				largest = math.Abs(v-level) / deviation
			}
		}
	}
	return largest
}

// hasStepNear says that some input takes a step, far larger than its usual ones, within the time that a plant may take
// to answer. The first row may be a step from zero.
func (r regression) hasStepNear(e excursion) bool {
	for column := r.chunk.states; column < r.repaired.Cols; column++ {
		squares, largest, before := 0.0, 0.0, 0.0
		for k, v := range r.repaired.Col(column) {
			if math.IsNaN(v) {
				continue
			}
			squares += (v - before) * (v - before)
			if k > e.from-answerRows && k < e.to+answerRows {
				largest = max(largest, math.Abs(v-before))
			}
			before = v
		}
		if largest > ordinaryError*math.Sqrt(squares/float64(r.repaired.Rows)) {
			return true
		}
	}
	return false
}

// miss is the size of an error, and that over what the regression's own uncertainty allows.
type miss struct{ size, sure float64 }

// regression is a one-lag fit to the rows of a chunk that have no excursion.
type regression struct {
	chunk    *chunk
	repaired linalg.Matrix
	// It rests on count pairs, and uses none of their regressors if those are too few.
	count, used  int
	mean, scales []float64
	information  linalg.Cholesky
	weights      linalg.Matrix
	perDeviation []float64
	// errors has a row for each of the repaired chunk's, of zeros where there is no pair.
	errors linalg.Matrix
}

// pair returns (z, y) from a row and the next. For identification y is the change in the states.
func (c *chunk) pair(row, next []float64) []float64 {
	if c.imitation {
		return slices.Clone(row)
	}
	return append(slices.Clone(row), floats.SubTo(make([]float64, c.states), next[:c.states], row[:c.states])...)
}

func (c *chunk) regressors() int {
	if c.imitation {
		return c.states
	}
	return c.rows.Cols
}

// next returns the row that completes the pair at another, or −1 if there is no such pair.
func (c *chunk) next(k int) int {
	switch {
	case k < 0:
		return -1
	case c.imitation:
		return k
	case k+1 < c.rows.Rows && !c.afterGap[k+1]:
		return k + 1
	}
	return -1
}

func (c *chunk) regress(repaired linalg.Matrix, away []bool) (regression, bool) {
	const ridge, rounding, fewestPairs = 1e-9, 1e-6, 4
	pairs, sound := make([][]float64, repaired.Rows), []float64{}
	r := regression{chunk: c, repaired: repaired}
	for k := range pairs {
		if next := c.next(k); next >= 0 {
			pairs[k] = c.pair(repaired.Row(k), repaired.Row(next))
			if math.IsNaN(floats.Sum(pairs[k])) {
				pairs[k] = nil
			} else if !away[k] && !away[next] {
				sound = append(sound, pairs[k]...)
				r.count++
			}
		}
	}
	if r.count < fewestPairs {
		return r, false
	}
	rows, d := linalg.Shaped(r.count, len(sound)/r.count, sound), c.regressors()
	r.mean = rows.Means()
	correlation, scales := linalg.Correlation(linalg.Gram(rows.Centre()))
	if r.count >= d+max(d/2, fewestPairs) {
		r.used = d
	}
	r.scales, r.weights = scales, linalg.New(d, rows.Cols-d)
	if r.used > 0 {
		r.information = linalg.FactorSemidefinite(correlation.Block(0, 0, d, d).Clone().AddDiagonal(ridge))
		r.weights = r.information.Solve(correlation.Block(0, d, d, rows.Cols-d).Clone()).
			ScaleBoth(linalg.Reciprocals(scales), scales[d:])
	}
	residuals := rows.ColRange(d, rows.Cols).Clone().AddMul(-1, rows.ColRange(0, d), r.weights)
	for i, squares := range linalg.Gram(residuals).Diag() {
		r.perDeviation = append(r.perDeviation, 1/max(math.Sqrt(squares/float64(r.count-r.used-1)), rounding*scales[d+i]))
	}
	r.errors = linalg.New(repaired.Rows, len(r.perDeviation))
	for k, pair := range pairs {
		if pair != nil {
			copy(r.errors.Row(k), r.errorsOf(pair))
		}
	}
	return r, true
}

// errorsOf centres the pair in place.
func (r regression) errorsOf(pair []float64) []float64 {
	floats.Sub(pair, r.mean)
	z, y := pair[:r.weights.Rows], pair[r.weights.Rows:]
	floats.Sub(y, r.weights.TMulVec(z))
	floats.Mul(y, r.perDeviation)
	return y
}

// errorAsLogged is that of the pair at a row with the excursion left in.
func (r regression) errorAsLogged(e excursion, k int) miss {
	next := r.chunk.next(k)
	if next < 0 {
		return miss{}
	}
	logged := func(k int) []float64 {
		row := slices.Clone(r.repaired.Row(k))
		// A real input explains a real state, so the drives of an earlier row stay as they were logged.
		if k < e.from && !r.chunk.imitation {
			copy(row[r.chunk.states:], r.chunk.rows.Row(k)[r.chunk.states:])
		} else if k < e.to && k >= e.from {
			row[e.column] = r.chunk.rows.At(k, e.column)
		}
		return row
	}
	return r.missOf(r.chunk.pair(logged(k), logged(next)))
}

// missOf is zero for a pair with a missing value.
func (r regression) missOf(pair []float64) miss {
	if math.IsNaN(floats.Sum(pair)) {
		return miss{}
	}
	largest, leverage := floats.Norm(r.errorsOf(pair), math.Inf(1)), 0.0
	if z := pair[:r.used]; r.used > 0 {
		floats.Div(z, r.scales[:r.used])
		leverage = r.information.Whiten(linalg.Shaped(r.used, 1, z)).Norm()
	}
	return miss{largest, largest / math.Hypot(1, leverage)}
}

// leap is the size of a state's excursion, as an error.
func (r regression) leap(e excursion) float64 {
	return math.Abs(r.chunk.rows.At(e.from, e.column)-e.ordinary) * r.perDeviation[e.column]
}

func (r regression) errorsIn(from, to int) linalg.Matrix {
	return r.errors.RowRange(max(from, 0), min(to, r.errors.Rows))
}

func (r regression) largestError(from, to int) float64 { return r.errorsIn(from, to).MaxAbs() }

// largestShift finds a slow answer, which shows only in the sum of some errors.
func (r regression) largestShift(from, to int) (largest float64) {
	errors := r.errorsIn(from, to)
	sums := make([]float64, errors.Cols)
	for k := range errors.Rows {
		floats.Add(sums, errors.Row(k))
		largest = max(largest, floats.Norm(sums, math.Inf(1))/math.Sqrt(float64(k+1)))
	}
	return largest
}
