package control

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
)

// Zeros returns the z at which [A − zI, B; C, D] loses rank, in descending order of magnitude. For a minimal system
// these are the transmission zeros, where some input leaves no output. Otherwise some of the modes that are not moved
// or not seen join them.
//
// The pencil is cut down by orthogonal steps until D is square and invertible (Emami-Naeini and Van Dooren, 1982),
// so zeros at infinity never pass for large ones. The zeros are verified against the pencil's determinant. Where
// rounding hides a part of the response, as in a chain of lags that is sampled fast in a dense basis, the error is
// [ErrIllConditioned].
func (s System) Zeros() ([]complex128, error) { return withInputs(s, system.zeros) }

// Zeros returns the s at which [A − sI, B; C, D] loses rank, rightmost first, as [System.Zeros] finds them.
func (c Continuous) Zeros() ([]complex128, error) { return withInputs(c, system.zeros) }

func (s system) zeros() ([]complex128, error) {
	// These bound a doubt, which at worst is about the relative error, and mostly a hundred times that.
	const sure, usable = 1e-8, 1e-3
	// Rounding can bring zeros in from infinity, but not to within this factor of the poles.
	const far = 100
	s, rate := s.inOwnTime()
	poles, err := s.eigenvalues(s.a)
	if err != nil {
		return nil, err
	}
	zerosOf := func(deflated system) ([]complex128, error) { return s.eigenvalues(deflated.a.Clone().Scale(rate)) }
	var best system
	isSingular, least, fewest := true, math.Inf(1), s.states()
	for _, inUnits := range []func(system) system{
		system.equilibrated, system.graded, func(s system) system { return s.dual().graded() },
	} {
		own := inUnits(s)
		square := own.squaredDown()
		deflated := square.deflated()
		if deflated.inputs() < square.inputs() {
			continue
		}
		isSingular = false
		zeros := linalg.Eigenvalues(deflated.a)
		if doubt := max(square.doubtOf(zeros, poles), sure); doubt < least || doubt == sure && len(zeros) < fewest {
			if best, least, fewest = deflated, doubt, len(zeros); own.inputs() != own.outputs() {
				best = own.deflated()
			}
		}
		if least == sure && largestOf(zeros) <= far*largestOf(poles) {
			break
		}
	}
	if least < usable {
		return zerosOf(best)
	}
	// A pencil that is singular everywhere, in any units, has no determinant to go by.
	if isSingular {
		return zerosOf(s.equilibrated().deflated())
	}
	return nil, fmt.Errorf("%w: rounding hides the response at some frequencies, and with it any zeros there; "+
		"take the zeros before a change of basis, or sample more slowly", ErrIllConditioned)
}

// graded returns the system in units in which the inputs move each state alike. A chain of lags that is sampled fast
// needs those.
func (s system) graded() system {
	s = s.equilibrated()
	states, inputs := linalg.Reach(s.a, s.b)
	s.c.ScaleCols(states)
	s.d.ScaleCols(inputs)
	for i := range s.outputs() {
		factor := 1 / linalg.PowerOfTwo(max(s.c.RowRange(i, i+1).MaxAbs(), s.d.RowRange(i, i+1).MaxAbs()))
		s.c.RowRange(i, i+1).Scale(factor)
		s.d.RowRange(i, i+1).Scale(factor)
	}
	return s
}

// squaredDown mixes its outputs, or its inputs, down to as many as it has of the other.
// That keeps its zeros, and may add more.
func (s system) squaredDown() system {
	if s.outputs() < s.inputs() {
		s = s.dual()
	}
	if s.outputs() > s.inputs() {
		mix := linalg.Gaussian(rand.New(rand.NewPCG(1, 1)), s.inputs(), s.outputs())
		s.c, s.d = linalg.Mul(mix, s.c), linalg.Mul(mix, s.d)
	}
	return s
}

// pencilAt returns the logarithm of the size of its determinant, and how far rounding may move that.
func (s system) pencilAt(point complex128) (logSize, rounding float64) {
	re := linalg.Stacked(linalg.Beside(s.a.Clone().AddDiagonal(-real(point)), s.b), linalg.Beside(s.c, s.d))
	im := linalg.New(re.Rows, re.Cols)
	im.Block(0, 0, s.states(), s.states()).AddDiagonal(-imag(point))
	var factors mat.LU
	factors.Factorize(linalg.Embedded(re, im).Dense())
	logSquare, _ := factors.LogDet()
	return logSquare / 2, rankRoundings * linalg.Epsilon * factors.Cond()
}

// deflated returns a system whose A has the zeros as its eigenvalues, with as many inputs as the response has rank.
func (s system) deflated() system {
	whole := linalg.Stacked(linalg.Beside(s.a, s.b), linalg.Beside(s.c, s.d))
	tolerance := rankRoundings * linalg.Epsilon * float64(max(whole.Rows, whole.Cols)) * whole.Norm()
	s = s.withFullRowRank(tolerance).dual().withFullRowRank(tolerance)
	if s.states() > 0 && s.inputs() > 0 && s.outputs() > 0 {
		inverse, _ := linalg.LeastNorm(s.d, s.c, 0)
		s.a = s.a.Clone().AddMul(-1, s.b, inverse)
	}
	return s
}

// inOwnTime returns a copy of a continuous system in a unit of time that suits its poles, and the rate that undoes
// that.
func (s system) inOwnTime() (_ system, rate float64) {
	s, rate = s.clone(), 1
	if s.isContinuous() && s.states() > 0 {
		rate = typicalRate(s.modes(s.a))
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
			linalg.Stacked(linalg.Mul(shown, next), linalg.MulT(s.c, others)),
			linalg.Stacked(linalg.Mul(shown, s.b), s.d), s.clock,
		}
	}
}

// doubtOf tests that a square pencil's determinant is in proportion to ∏(z − zero), at frequencies across the poles and
// up to the Nyquist frequency. It returns the relative error that rounding leaves that test, or +Inf if it fails.
func (s system) doubtOf(zeros, poles []complex128) (doubt float64) {
	const tolerance, amongPoles = 1e-6, 3
	points := linalg.EvenlySpaced((&transfer{clock: s.clock, rate: 1, poles: poles}).testPoints(), amongPoles)
	firstFast := len(points)
	if !s.isContinuous() {
		points = append(points, cmplx.Rect(1, 1.1), cmplx.Rect(1, 2.3))
	}
	// The logarithm of the factor lies between low and high.
	// In continuous time, what the fastest frequencies hide is as good as infinite.
	low, high, clearest := math.Inf(-1), math.Inf(1), math.Inf(1)
	for i, point := range points {
		logFactor, rounding := s.pencilAt(point)
		if clearest = min(clearest, rounding); i >= firstFast {
			doubt = max(doubt, rounding)
		}
		for _, zero := range zeros {
			logFactor -= math.Log(cmplx.Abs(point - zero))
		}
		if rounding < 1 {
			low, high = max(low, logFactor-tolerance-rounding), min(high, logFactor+tolerance+rounding)
		}
	}
	if !(low <= high) {
		return math.Inf(1)
	}
	return max(doubt, clearest)
}
