package linalg

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/floats"
)

// UnreachableModes returns the eigenvalues of a that no input through b can move,
// to within rounding, largest first. The units of states and inputs do not matter. The origin is [BalanceAbout]'s.
func UnreachableModes(origin float64, a, b Matrix) []complex128 {
	r := reachOf(origin, a, b, 1)
	modes := append(Eigenvalues(a.Pick(r.apart, r.apart)), r.hidden...)
	slices.SortFunc(modes, func(x, y complex128) int { return cmp.Compare(cmplx.Abs(y), cmplx.Abs(x)) })
	return modes
}

// reach tells the states to which some path leads from an input from those that stand apart.
type reach struct {
	reached, apart []int
	// hidden are the modes among the reached states that still no input moves. Each row of ties has a product of zero
	// with those states, in the units that logScales gives.
	hidden    []complex128
	ties      Matrix
	logScales []float64
}

// reachOf takes a mode for hidden only if it is so in two sets of units. In those of the inputs' reach, the fastest
// rate can swamp slow modes. In balanced ones, a weak path can pass for none.
func reachOf(origin float64, a, b Matrix, slack float64) (r reach) {
	const diagonalShare = 0.01
	for i, size := range logReach(a, b) {
		if math.IsInf(size, -1) {
			r.apart = append(r.apart, i)
		} else {
			r.reached, r.logScales = append(r.reached, i), append(r.logScales, size)
		}
	}
	if r.reached == nil {
		return r
	}
	a, b = a.Pick(r.reached, r.reached), b.Pick(r.reached, Indices(b.Cols))
	in := func(logScales []float64) reach {
		ownA, ownB := inUnits(a.Clone(), b.Clone(), logScales)
		// About the origin, the method's own rounding shrinks with the rates, and that of the diagonal stays.
		size := floats.Norm(ownA.AddDiagonal(-origin).Data, 2) + diagonalShare*origin
		hidden, ties := hiddenModes(slack*reachTolerance(a.Rows), size, ownA, ownB)
		cmplxs.AddConst(complex(origin, 0), hidden)
		return reach{r.reached, r.apart, hidden, ties, logScales}
	}
	if r = in(r.logScales); len(r.hidden) == 0 {
		return r
	}
	scales := BalanceAbout(origin, a.Clone())
	if other := in(Shaped(1, a.Rows, scales).mapped(math.Log2).Data); len(other.hidden) < len(r.hidden) {
		return other
	}
	return r
}

// Reachable returns some of the states, and the matrix that gives all states from those wherever the inputs can take
// them. Since the states that are kept stay as they are, their units do not matter. The entries may be off by slack
// times their rounding.
func Reachable(origin float64, a, b Matrix, slack float64) (kept []int, whole Matrix) {
	r := reachOf(origin, a, b, slack)
	reached, ties, scales, n := r.reached, r.ties, r.logScales, len(r.reached)
	pivots := eliminated(ties, reachTolerance(n))
	free := slices.DeleteFunc(Indices(n), func(state int) bool { return slices.Contains(pivots, state) })
	whole = New(a.Rows, len(free))
	for j, state := range free {
		kept = append(kept, reached[state])
		whole.Set(reached[state], j, 1)
		for i, pivot := range pivots {
			if weight := ties.At(i, state); math.Abs(weight) > reachTolerance(n) {
				whole.Set(reached[pivot], j, -math.Ldexp(weight, int(math.Round(scales[pivot])-math.Round(scales[state]))))
			}
		}
	}
	return kept, whole
}

// Reach changes a and b, in place, to units in which the inputs move each state about as strongly. A state with no path
// from one keeps its unit. It returns the powers of two that turn those states and inputs into the given ones.
func Reach(a, b Matrix) (states, inputs []float64) {
	for _, size := range logReach(a, b) {
		states = append(states, PowerOfTwo(math.Exp2(size)))
	}
	a.ScaleBoth(Reciprocals(states), states)
	for _, size := range b.ScaleRows(Reciprocals(states)).columnSizes() {
		inputs = append(inputs, 1/PowerOfTwo(size))
	}
	b.ScaleCols(inputs)
	return states, inputs
}

// eliminated reduces rows of about unit size in place, until each of the first has a 1 in its pivot's column, and the
// others a 0.
func eliminated(m Matrix, tolerance float64) (pivots []int) {
	for k := range m.Rows {
		rest := m.RowRange(k, m.Rows).Abs()
		at := floats.MaxIdx(rest.Data)
		if rest.Data[at] <= math.Sqrt(tolerance) {
			break
		}
		m.swapRows(k, k+at/m.Cols)
		pivot := at % m.Cols
		floats.Scale(1/m.At(k, pivot), m.Row(k))
		for i := range m.Rows {
			if i != k {
				floats.AddScaled(m.Row(i), -m.At(i, pivot), m.Row(k))
			}
		}
		pivots = append(pivots, pivot)
	}
	return pivots
}

func reachTolerance(states int) float64 { return 1e3 * Epsilon * float64(states) }

// Decays reports whether a mode lies inside the unit circle by more than rounding could explain.
func Decays(mode complex128) bool { return cmplx.Abs(mode) < 1-1e-12 }

// logReach returns log₂ of the strongest path from an input to each state, or −∞ if there is none.
func logReach(a, b Matrix) []float64 {
	logSize := func(v float64) float64 { return math.Log2(math.Abs(v)) }
	// Dividing by this keeps a path from gaining by going round in a circle.
	growth := logSize(cmp.Or(SpectralRadius(a.Abs()), 1)) + 1e-6
	links, starts := a.mapped(func(v float64) float64 { return logSize(v) - growth }), b.mapped(logSize)
	all := slices.Repeat([]float64{math.Inf(-1)}, a.Rows)
	for input := range b.Cols {
		own := starts.Col(input)
		for sweep, changed := 0, true; changed && sweep < a.Rows; sweep++ {
			changed = false
			for i := range own {
				for k, link := range links.Row(i) {
					if own[k]+link > own[i] {
						own[i], changed = own[k]+link, true
					}
				}
			}
		}
		// An input's unit is set by the states that it shares with those before it.
		excess := math.Inf(-1)
		for i := range own {
			if !math.IsInf(all[i], -1) {
				excess = max(excess, own[i]-all[i])
			}
		}
		if math.IsInf(excess, -1) {
			excess = 0
		}
		for i := range all {
			all[i] = max(all[i], own[i]-excess)
		}
	}
	return all
}

func inUnits(a, b Matrix, logScales []float64) (Matrix, Matrix) {
	exponent := func(i int) int { return int(math.Round(logScales[i])) }
	for i := range a.Rows {
		for j, v := range a.Row(i) {
			a.Set(i, j, math.Ldexp(v, exponent(j)-exponent(i)))
		}
	}
	// An input's own unit is taken off in the same step, since along a weak chain the states' alone would overflow.
	for j := range b.Cols {
		largest := math.MinInt32
		for i, v := range b.Col(j) {
			if v != 0 {
				largest = max(largest, math.Ilogb(v)-exponent(i))
			}
		}
		for i, v := range b.Col(j) {
			b.Set(i, j, math.Ldexp(v, -exponent(i)-largest))
		}
	}
	return a, b
}

// hiddenModes peels off the directions that the inputs move, then those that these
// move, and so on. Rounding can carry that through a long chain to a mode that is
// out of reach, so the eigenvectors of what it reached are tested as well.
// It also returns rows that span the left eigenvectors of those modes. The tolerance is relative to a size of a.
func hiddenModes(tolerance, sizeOfA float64, a, b Matrix) (modes []complex128, rows Matrix) {
	n := a.Rows
	basis, done := Identity(n), 0
	for drive, size := b, b.Norm(); done < n; size = sizeOfA {
		turn, values, _, _ := FactorSVD(drive)
		rank := len(slices.DeleteFunc(values, func(s float64) bool { return s <= tolerance*size }))
		if rank == 0 {
			break
		}
		rest := basis.ColRange(done, n)
		rest.Copy(Mul(rest, turn))
		drive = TMul(basis.ColRange(done+rank, n), Mul(a, basis.ColRange(done, done+rank)))
		done += rank
	}
	turned := TMul(basis, Mul(a, basis))
	modes, rows = Eigenvalues(turned.Block(done, done, n-done, n-done)), basis.ColRange(done, n).T()
	reached := basis.ColRange(0, done)
	more, vectors := unexcitedModes(turned.Block(0, 0, done, done), TMul(reached, b), tolerance, sizeOfA)
	return append(modes, more...), Stacked(rows, MulT(vectors, reached))
}

// unexcitedModes returns the eigenvalues whose left eigenvectors are orthogonal to b, and rows that span those.
func unexcitedModes(a, b Matrix, tolerance, size float64) (modes []complex128, rows Matrix) {
	// A defective mode has nearly parallel eigenvectors, so only rounding itself counts as zero here.
	// Rounding scatters one by together.
	const together = 1e-7
	tolerance /= 10
	rows = New(0, a.Rows)
	unit := PowerOfTwo(a.MaxAbs())
	a, size = a.Clone().Scale(1/unit), size/unit
	values, vectors := leftEigenvectors(a)
	isSettled := make([]bool, len(values))
	for k, parts := range vectors {
		// Rounding turns an eigenvector the more, the closer the modes lie.
		isSettled[k] = Mul(parts, b).Norm()*max(a.Norm(), together*size) <= tolerance*b.Norm()*size
		if isSettled[k] {
			modes, rows = append(modes, values[k]), Stacked(rows, parts)
		}
	}
	// Of a repeated mode, any mix of the eigenvectors may be the one.
	for _, value := range values {
		var mean, count complex128
		isOpen := true
		for k, other := range values {
			if cmplx.Abs(other-value) <= together*size {
				mean, count, isOpen, isSettled[k] = mean+other, count+1, isOpen && !isSettled[k], true
			}
		}
		if mean /= count; !isOpen || count == 1 {
			continue
		}
		shifted, drive := a.Clone().AddDiagonal(-real(mean)), b.Clone().Scale(size/b.Norm())
		if math.Abs(imag(mean)) > together*size {
			shifted, drive = Embedded(shifted, Identity(a.Rows).Scale(imag(mean))), BlockDiagonal(drive, drive)
		} else {
			mean = complex(real(mean), 0)
		}
		_, null := RowSpaces(Beside(shifted, drive).T(), tolerance*size)
		modes = append(modes, slices.Repeat([]complex128{mean}, null.Rows*a.Rows/shifted.Rows)...)
		rows = Stacked(rows, null.ColRange(0, a.Rows))
	}
	cmplxs.ScaleReal(unit, modes)
	return modes, rows
}

// Embedded returns [re −im; im re], which acts on real vectors as the complex matrix does on their halves.
func Embedded(re, im Matrix) Matrix { return Stacked(Beside(re, im.Clone().Scale(-1)), Beside(im, re)) }
