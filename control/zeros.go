package control

import "github.com/kindred/kindred/internal/linalg"

// Zeros returns the z at which [A − zI, B; C, D] loses rank, in descending order of magnitude. For a minimal system these are
// the transmission zeros, where some input leaves no output. Otherwise some of the modes that are not moved or not seen join them.
//
// The pencil is cut down by orthogonal steps until D is square and invertible (Emami-Naeini and Van Dooren, 1982),
// so zeros at infinity never pass for large ones.
func (s System) Zeros() ([]complex128, error) {
	checked, err := s.withInputs()
	if err != nil {
		return nil, err
	}
	return checked.zeros()
}

func (s system) zeros() ([]complex128, error) {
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
	poles, err := s.poles()
	zeros := make([]complex128, len(poles))
	for i, pole := range poles {
		zeros[i] = pole.Z
	}
	return zeros, err
}

// rankRoundings is how many roundings of a matrix's norm, for each of its rows, count as zero.
const rankRoundings = 10

// equilibrated changes the units of the states, inputs and outputs by powers of two, until they are all alike.
func (s system) equilibrated() system {
	const sweeps = 3
	s = system{s.a.Clone(), s.b.Clone(), s.c.Clone(), s.d.Clone(), s.dt}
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
			linalg.Stacked(linalg.Mul(shown, next), linalg.MulT(s.c, others)), linalg.Stacked(linalg.Mul(shown, s.b), s.d), s.dt,
		}
	}
}
