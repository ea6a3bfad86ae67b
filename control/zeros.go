package control

import (
	"math"
	"math/cmplx"

	"github.com/kindred/kindred/internal/linalg"
)

// Zeros returns the z at which [A − zI, B; C, D] loses rank, in descending order of magnitude. For a minimal system these are
// the transmission zeros, where some input leaves no output. Otherwise some of the modes that are not moved or not seen join them.
//
// The pencil is cut down by orthogonal steps until D is square and invertible (Emami-Naeini and Van Dooren, 1982),
// so zeros at infinity never pass for large ones.
func (s System) Zeros() ([]complex128, error) { return withInputs(s, system.zeros) }

// Zeros returns the s at which [A − sI, B; C, D] loses rank, rightmost first, as [System.Zeros] finds them.
func (c Continuous) Zeros() ([]complex128, error) { return withInputs(c, system.zeros) }

func (s system) zeros() ([]complex128, error) {
	s, rate := s.inOwnTime()
	s = s.equilibrated()
	whole := linalg.Stacked(linalg.Beside(s.a, s.b), linalg.Beside(s.c, s.d))
	tolerance := rankRoundings * linalg.Epsilon * float64(max(whole.Rows, whole.Cols)) * whole.Norm()
	s = s.withFullRowRank(tolerance).dual().withFullRowRank(tolerance)
	if s.states() == 0 {
		return []complex128{}, nil
	}
	if s.inputs() > 0 && s.outputs() > 0 {
		inverse, _ := linalg.LeastNorm(s.d, s.c, 0)
		s.a = s.a.Clone().AddMul(-1, s.b, inverse)
	}
	return s.eigenvalues(s.a.Clone().Scale(rate))
}

// inOwnTime returns a copy of a continuous system in a unit of time that suits its poles, and the rate that undoes that.
func (s system) inOwnTime() (_ system, rate float64) {
	s, rate = s.clone(), 1
	if s.isContinuous() && s.states() > 0 {
		rate = typicalRate(linalg.Eigenvalues(s.a))
		s.a.Scale(1 / rate)
		s.b.Scale(1 / rate)
	}
	return s, rate
}

// typicalRate is a power of two near the geometric mean of the poles that are clear of zero.
func typicalRate(poles []complex128) float64 {
	const clear = 1e-7
	sum, count, least := 0.0, 0.0, clear*largestOf(poles)
	for _, pole := range poles {
		if size := cmplx.Abs(pole); size > least {
			sum, count = sum+math.Log(size), count+1
		}
	}
	return linalg.PowerOfTwo(math.Exp(sum / count))
}

// rankRoundings is how many roundings of a matrix's norm, for each of its rows, count as zero.
const rankRoundings = 10

// equilibrated changes the units of the states, inputs and outputs by powers of two, until they are all alike.
func (s system) equilibrated() system {
	const sweeps = 3
	s = s.clone()
	for range sweeps {
		size := linalg.PowerOfTwo(s.a.MaxAbs())
		for j := range s.inputs() {
			factor := size / linalg.PowerOfTwo(max(s.b.ColRange(j, j+1).MaxAbs(), s.d.ColRange(j, j+1).MaxAbs()))
			s.b.ColRange(j, j+1).Scale(factor)
			s.d.ColRange(j, j+1).Scale(factor)
		}
		for i := range s.outputs() {
			factor := size / linalg.PowerOfTwo(max(s.c.RowRange(i, i+1).MaxAbs(), s.d.RowRange(i, i+1).MaxAbs()))
			s.c.RowRange(i, i+1).Scale(factor)
			s.d.RowRange(i, i+1).Scale(factor)
		}
		s = s.balancedStates()
	}
	return s
}

// balancedStates changes the units of the states, in place, so that what flows into each is like what flows out.
func (s system) balancedStates() system {
	driven, observed := make([]float64, s.states()), make([]float64, s.states())
	for i := range driven {
		driven[i], observed[i] = s.b.RowRange(i, i+1).MaxAbs(), s.c.ColRange(i, i+1).MaxAbs()
	}
	scales := linalg.Balance(s.a, driven, observed)
	s.b.ScaleRows(linalg.Reciprocals(scales))
	s.c.ScaleCols(scales)
	return s
}

// withFullRowRank returns a system with the same zeros whose D has independent rows. An output that no input reaches at
// once stays zero only if the states that it shows do, so their next values become outputs in its place.
func (s system) withFullRowRank(tolerance float64) system {
	for {
		reached, apart := linalg.RowSpaces(s.d.T(), tolerance)
		shown, others := linalg.RowSpaces(linalg.Mul(apart, s.c), tolerance)
		s.c, s.d = linalg.Mul(reached, s.c), linalg.Mul(reached, s.d)
		if shown.Rows == 0 {
			return s
		}
		next := linalg.MulT(s.a, others)
		s = system{
			linalg.Mul(others, next), linalg.Mul(others, s.b),
			linalg.Stacked(linalg.Mul(shown, next), linalg.MulT(s.c, others)), linalg.Stacked(linalg.Mul(shown, s.b), s.d), s.clock,
		}
	}
}
