package control

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
)

// Place returns a K for which A − BK has the given poles, one for each state.
// Complex ones come in conjugate pairs, and any may be repeated.
// For an observer's L, place the poles of Aᵀ and Cᵀ, and transpose the result.
//
// Several inputs leave a choice of eigenvectors, which are made as nearly orthogonal as they can be, so that errors in
// the plant move the poles little (Kautsky, Nichols and Van Dooren, 1985; Tits and Yang, 1996). Poles that are repeated
// more often than there are inputs are split off one at a time. The poles of A − BK are verified to lie within 1e-4 of
// their size, or the kth root of that where k coincide; otherwise the error is [ErrIllConditioned].
func Place[S Linear](plant S, poles []complex128) (*mat.Dense, error) {
	s, err := controlled(plant)
	if err != nil {
		return nil, err
	}
	if len(poles) != s.states() {
		return nil, fmt.Errorf("%w: there are %d poles for %d states", ErrShape, len(poles), s.states())
	}
	single, pairs, err := paired("pole", poles)
	if err != nil {
		return nil, err
	}
	if unmoved := s.unmoved(); len(unmoved) > 0 {
		return nil, fmt.Errorf("%w: no input moves the mode at %.6g", ErrNotControllable, unmoved[0])
	}
	// The caller's own units come first, since it is in those that the eigenvectors should be orthogonal.
	// Where rates lie far apart, the order in which the poles are placed decides which of them rounding moves.
	given := slices.Concat(pairs, single)
	slowFirst := slices.SortedStableFunc(slices.Values(given), func(a, b complex128) int {
		return cmp.Compare(cmplx.Abs(a-s.point(0)), cmplx.Abs(b-s.point(0)))
	})
	fastFirst := slices.Clone(slowFirst)
	slices.Reverse(fastFirst)
	for _, order := range [][]complex128{given, slowFirst, fastFirst} {
		for _, units := range []func(a, b linalg.Matrix) (states, inputs []float64){balance, linalg.Reach} {
			p := newPlacement(s, order)
			states, inputs := units(p.a, p.b)
			for _, method := range []func() (linalg.Matrix, bool){p.byEigenvectors, p.byDeflation} {
				if k, ok := method(); ok && s.misplacement(k.ScaleBoth(inputs, linalg.Reciprocals(states)), poles) <= 1 {
					return k.Dense(), nil
				}
			}
		}
	}
	return nil, fmt.Errorf("%w: rounding alone moves these poles too far; ask for some nearer the plant's own, or use LQR",
		ErrIllConditioned)
}

// placement is the problem about the DC point, with its poles within 1 of that.
// Of each conjugate pair it has the upper pole.
type placement struct {
	a, b  linalg.Matrix
	poles []complex128
}

func newPlacement(s system, poles []complex128) placement {
	centre, width := s.point(0), 0.0
	for _, pole := range slices.Concat(poles, s.modes(s.a)) {
		width = max(width, cmplx.Abs(pole-centre))
	}
	width = linalg.PowerOfTwo(width)
	p := placement{a: s.a.Clone().AddDiagonal(-real(centre)).Scale(1 / width), b: s.b.Clone().Scale(1 / width)}
	for _, pole := range poles {
		p.poles = append(p.poles, (pole-centre)/complex(width, 0))
	}
	return p
}

// balance changes only units that are far apart.
func balance(a, b linalg.Matrix) (states, inputs []float64) {
	states = linalg.Balance(a, nil, nil)
	b.ScaleRows(linalg.Reciprocals(states))
	for j := range b.Cols {
		inputs = append(inputs, 1/linalg.PowerOfTwo(b.ColRange(j, j+1).MaxAbs()))
	}
	b.ScaleCols(inputs)
	return states, inputs
}

// allowed returns an orthonormal basis of the (x, u) with (A − pole·I) x = B u, as columns.
// For a complex pole each is its real parts and then its imaginary ones.
func allowed(a, b linalg.Matrix, pole complex128) (x, u linalg.Matrix) {
	shifted, inputs := a.Clone().AddDiagonal(-real(pole)), b.Clone().Scale(-1)
	if imag(pole) != 0 {
		shifted = linalg.Embedded(shifted, linalg.Identity(a.Rows).Scale(-imag(pole)))
		inputs = linalg.BlockDiagonal(inputs, inputs)
	}
	n := shifted.Rows
	padded := linalg.Stacked(linalg.Beside(shifted, inputs), linalg.New(inputs.Cols, n+inputs.Cols))
	basis := linalg.OrthonormalRows(padded).RowRange(n, n+inputs.Cols).T()
	return basis.RowRange(0, n), basis.RowRange(n, basis.Rows)
}

// halves returns a vector as a row, or the parts of a complex one as two.
func halves(vector []float64, pole complex128) linalg.Matrix {
	if imag(pole) == 0 {
		return linalg.Shaped(1, len(vector), vector)
	}
	return linalg.Shaped(2, len(vector)/2, vector)
}

// byEigenvectors turns each unit eigenvector in turn so as to make their determinant greatest, and then solves K X = U.
func (p placement) byEigenvectors() (linalg.Matrix, bool) {
	const mostSweeps, gained, singular = 30, 1e-3, 1e-13
	n, rng := p.a.Rows, rand.New(rand.NewPCG(1, 1))
	// The vectors stand in rows.
	xs, us := linalg.New(n, n), linalg.New(n, p.b.Cols)
	type space struct {
		x, u linalg.Matrix
		at   int
	}
	spaces, at := make([]space, len(p.poles)), 0
	choose := func(j int, weights []float64) {
		s, x := spaces[j], halves(spaces[j].x.MulVec(weights), p.poles[j])
		size := x.Norm()
		xs.RowRange(s.at, s.at+x.Rows).Copy(x.Scale(1 / size))
		us.RowRange(s.at, s.at+x.Rows).Copy(halves(s.u.MulVec(weights), p.poles[j]).Scale(1 / size))
	}
	for j, pole := range p.poles {
		x, u := allowed(p.a, p.b, pole)
		left, values, right, ok := linalg.FactorSVD(x)
		values = slices.DeleteFunc(values, func(v float64) bool { return v <= singular*values[0] })
		if !ok || len(values) == 0 {
			return xs, false
		}
		spaces[j] = space{left.ColRange(0, len(values)),
			linalg.Mul(u, right.ColRange(0, len(values))).ScaleCols(linalg.Reciprocals(values)), at}
		choose(j, linalg.Gaussian(rng, 1, len(values)).Data)
		at += x.Rows / n
	}
	for sweep, growth := 0, math.Inf(1); sweep < mostSweeps && growth > gained && p.b.Cols > 1; sweep++ {
		growth = 0
		for j, s := range spaces {
			// These columns of the inverse are orthogonal to all the other vectors.
			normals, ok := linalg.Solve(xs, linalg.Identity(n).ColRange(s.at, s.at+s.x.Rows/n))
			if !ok {
				return xs, false
			}
			weights, factor := widest(s.x, normals)
			choose(j, weights)
			growth += math.Log(factor)
		}
	}
	k, ok := linalg.Solve(xs, us)
	return k.T(), ok
}

// widest returns the unit weights on a space's columns whose vector, or pair of halves, spans most along some normals,
// and how much.
func widest(space, normals linalg.Matrix) (weights []float64, span float64) {
	n := normals.Rows
	re := linalg.TMul(normals, space.RowRange(0, n))
	if normals.Cols == 1 {
		return re.Data, re.Norm()
	}
	// The determinant of the halves along the two normals is a quadratic form in the weights.
	im := linalg.TMul(normals, space.RowRange(n, 2*n))
	area := linalg.New(space.Cols, space.Cols).AddOuter(1, re.Row(0), im.Row(1)).AddOuter(-1, re.Row(1), im.Row(0))
	values, vectors := linalg.EigenSym(area.Symmetrize())
	if last := len(values) - 1; -values[last] > values[0] {
		return vectors.Row(last), -values[last]
	}
	return vectors.Row(0), values[0]
}

// byDeflation gives each pole an invariant subspace, and goes on in what is orthogonal to it.
func (p placement) byDeflation() (linalg.Matrix, bool) {
	const tries = 20
	rng := rand.New(rand.NewPCG(1, 1))
	k, rest := linalg.New(p.b.Cols, p.a.Rows), linalg.Identity(p.a.Rows)
	for _, pole := range p.poles {
		xs, us := allowed(linalg.TMul(rest, linalg.Mul(p.a, rest)), linalg.TMul(rest, p.b), pole)
		// The vector that is widest for its input needs the least gain.
		var x, u linalg.Matrix
		widest := 0.0
		for range tries {
			weights := linalg.Gaussian(rng, 1, xs.Cols).Data
			floats.Scale(1/floats.Norm(weights, 2), weights)
			if own := halves(xs.MulVec(weights), pole); slices.Min(linalg.SingularValues(own)) > widest {
				x, u, widest = own, halves(us.MulVec(weights), pole), slices.Min(linalg.SingularValues(own))
			}
		}
		if widest == 0 {
			return k, false
		}
		own, others := linalg.LeastNorm(x, u, 0)
		k.AddMulT(1, own.T(), rest)
		rest = linalg.Mul(rest, others)
	}
	return k, true
}

// misplacement returns the largest distance of a wanted pole from its match in A − BK, over what is allowed.
func (s system) misplacement(k linalg.Matrix, wanted []complex128) (worst float64) {
	// A pole's size is its distance from the DC point. Those within cluster of that coincide.
	const tolerance, cluster, leastSize = 1e-4, 1e-2, 1e-3
	found, err := s.eigenvalues(s.a.Clone().AddMul(-1, s.b, k))
	if err != nil {
		return math.Inf(1)
	}
	sizes := make([]float64, len(wanted))
	for i, pole := range wanted {
		sizes[i] = cmplx.Abs(pole - s.point(0))
	}
	least := leastSize * cmp.Or(floats.Norm(sizes, math.Inf(1)), largestOf(s.modes(s.a)), 1)
	for i, pole := range wanted {
		size, together := max(sizes[i], least), 0.0
		for _, other := range wanted {
			if cmplx.Abs(other-pole) <= cluster*size {
				together++
			}
		}
		worst = max(worst, cmplx.Abs(takeNearest(&found, pole)-pole)/(size*math.Pow(tolerance, 1/together)))
	}
	return worst
}
