package equations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// memory is the number of samples over which a state's effect on the outputs sets its scale.
const memory = 20

// These weigh a column in the search for an equilibrium: one that must be met, one that is only wished for, and one
// that is free.
const met, wished, free = 1e3, 1, 1e-4

// rest is a state and drives, in the user's units.
type rest struct {
	x, u []float64
	// miss is the distance, in standard units, from an equilibrium that meets the required columns.
	miss float64
}

// restNear returns the equilibrium whose outputs and drives come nearest some columns, each with a weight.
// A sign that switches there is 0.
func (s *Structure) restNear(m *machine, columns, weights []float64) rest {
	const mostSteps, settled = 60, 1e-10
	n, p := len(s.Scales), len(s.Outputs)
	at, sizes := slices.Concat(s.Reference, columns[p:]), slices.Concat(s.Scales, s.Units.Scale[p:])
	rowWeights := linalg.Reciprocals(slices.Concat(s.Scales, s.Units.Scale))
	floats.Scale(met*memory*s.Dt, rowWeights[:n])
	floats.Mul(rowWeights[n:], weights)
	found, step := rest{s.Reference, columns[p:], math.Inf(1)}, make([]float64, len(at))
	for count := 0; count < mostSteps && (count == 0 || floats.Norm(step, math.Inf(1)) > settled); count++ {
		x, u := at[:n], at[n:]
		m.drive(u)
		m.settleSigns(x, s.Scales)
		gaps := slices.Concat(m.rate.at(x), m.reading.at(x), u)
		floats.Sub(gaps[n:], columns)
		floats.Mul(gaps, rowWeights)
		slopes := linalg.Stacked(m.rate.slopes(x, len(at)), m.reading.slopes(x, len(at)),
			linalg.Identity(len(at)).RowRange(n, len(at)))
		if floats.HasNaN(gaps) || !slopes.Finite() {
			// Half of the last step is taken back.
			floats.Scale(0.5, step)
			floats.Sub(at, floats.MulTo(make([]float64, len(at)), step, sizes))
			continue
		}
		found = rest{slices.Clone(x), slices.Clone(u), floats.Norm(gaps[:n], 2) / met}
		for i, weight := range weights {
			if weight == met {
				found.miss += math.Abs(gaps[n+i]) / met
			}
		}
		move, _ := linalg.LeastNorm(slopes.ScaleBoth(rowWeights, sizes), linalg.Shaped(len(gaps), 1, gaps), free*free)
		// A step of more than one scale would outrun the tangent.
		step = move.Scale(-1 / max(move.MaxAbs(), 1)).Data
		floats.Add(at, floats.MulTo(make([]float64, len(at)), step, sizes))
	}
	return found
}

// restAt returns the equilibrium with the outputs of some columns, under whatever inputs hold them.
func (s *Structure) restAt(m *machine, columns []float64) rest {
	weights := slices.Repeat([]float64{met}, len(columns))
	for i := range len(s.Outputs) + s.Inputs {
		if weights[i] = free; i < len(s.Outputs) {
			weights[i] = wished
		}
	}
	return s.restNear(m, columns, weights)
}

// sampled returns [A B c] and [C D o] of the tangent at a state and drives, in the user's units.
// It is exact where the tangent is.
func (s *Structure) sampled(m *machine, x, u []float64) (moves, readings linalg.Matrix) {
	m.drive(u)
	m.settleSigns(x, s.Scales)
	at := slices.Concat(x, u)
	affine := func(e evaluator) linalg.Matrix {
		slopes := e.slopes(x, len(at))
		constant := floats.SubTo(make([]float64, e.Outputs), e.at(x), slopes.MulVec(at))
		return linalg.Beside(slopes, linalg.Shaped(e.Outputs, 1, constant))
	}
	rates := affine(m.rate)
	return linalg.Exp(linalg.Stacked(rates, linalg.New(len(u)+1, rates.Cols)).Scale(s.Dt)).RowRange(0, len(x)),
		affine(m.reading)
}

// scalesAt returns the change in each state that moves the outputs by their spread, over the next samples.
func (s *Structure) scalesAt(m *machine, x, u []float64) []float64 {
	moves, readings := s.sampled(m, x, u)
	n := len(x)
	seen, squares := readings.ColRange(0, n).Clone().ScaleRows(linalg.Reciprocals(s.Units.Scale)), make([]float64, n)
	for range memory {
		floats.Add(squares, linalg.Gram(seen).Diag())
		seen = linalg.Mul(seen, moves.ColRange(0, n))
	}
	scales := slices.Clone(s.Scales)
	for i, sum := range squares {
		if sum > 0 && isFinite(sum) {
			scales[i] = math.Sqrt(memory / sum)
		}
	}
	return scales
}

// findReference sets the scales, and the state about which the filter is designed: the equilibrium at the fleet's mean
// outputs. Nothing says where a hidden state lies, and a root has no slope at 0, so it is sought from a few places.
func (s *Structure) findReference() {
	const rounds, found = 3, 1e-6
	m, best, least := s.program().machine(s.Centre), *s, math.Inf(1)
	for _, start := range []float64{0, 1, s.Units.Centre[0], -1} {
		own, at := *s, rest{x: slices.Repeat([]float64{start}, len(s.Scales)), u: s.Units.Centre[len(s.Outputs):]}
		for range rounds {
			own.Reference, own.Scales = at.x, own.scalesAt(m, at.x, at.u)
			at = own.restAt(m, s.Units.Centre)
		}
		m.drive(at.u)
		own.Reference = at.x
		gaps := floats.SubTo(make([]float64, len(s.Outputs)), m.reading.at(at.x), s.Units.Centre[:len(s.Outputs)])
		floats.Div(gaps, s.Units.Scale[:len(gaps)])
		if miss := at.miss + floats.Norm(gaps, 2); miss < least-found {
			best, least = own, miss
		}
	}
	s.Reference, s.Scales = best.Reference, best.Scales
}
