package control

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/stein"
)

// HankelSingularValues returns √λ(Wc·Wo) of the two Gramians, largest first: how much each balanced state carries from
// the inputs to the outputs. A mode that does not decay has +Inf.
//
// They come from factors of the Gramians, so they are good to the rounding of the largest unless the basis is poor.
// Where the balanced states fail to give the response back, the error is [ErrIllConditioned].
func (s System) HankelSingularValues() ([]float64, error) { return withInputs(s, system.hankel) }

// HankelSingularValues is as [System.HankelSingularValues].
func (c Continuous) HankelSingularValues() ([]float64, error) { return withInputs(c, system.hankel) }

// Truncate returns the balanced truncation to at most some states, and a bound on the H∞ norm of its error: twice the
// sum of the Hankel singular values left out. Modes that do not decay, such as a controller's integrator, are all kept
// and count in the order. States that carry only rounding go in any case. D stays as it is, and the DC gain may move by
// up to the bound.
func (s System) Truncate(order int) (reduced System, bound float64, _ error) {
	return truncate(s, order)
}

// Truncate is as [System.Truncate].
func (c Continuous) Truncate(order int) (reduced Continuous, bound float64, _ error) {
	return truncate(c, order)
}

// balancing is a system as the sum of a lasting part and a stable one, which has a state for each Hankel singular value
// that is clear of rounding.
type balancing struct {
	lasting, balanced system
	values            []float64
}

func (s system) hankel() ([]float64, error) {
	b, err := s.balancing()
	if err != nil {
		return nil, err
	}
	values := slices.Concat(slices.Repeat([]float64{math.Inf(1)}, b.lasting.states()), b.values)
	return append(values, make([]float64, s.states()-len(values))...), nil
}

func truncate[S Linear](public S, order int) (none S, bound float64, _ error) {
	b, err := withInputs(public, system.balancing)
	if err != nil {
		return none, 0, err
	}
	if order < b.lasting.states() {
		return none, 0, fmt.Errorf("%w: the order is %d, and %d modes that do not decay must be kept", ErrSetting,
			order, b.lasting.states())
	}
	s := b.balanced
	kept := min(order-b.lasting.states(), s.states())
	s.a, s.b, s.c = s.a.Block(0, 0, kept, kept), s.b.RowRange(0, kept), s.c.ColRange(0, kept)
	if s.checkDecay("", s.modes(s.a)) != nil {
		return none, 0,
			fmt.Errorf("%w: the cut falls between equal Hankel singular values, which leaves a mode undamped; try another order",
				ErrIllConditioned)
	}
	reduced, err := result[S](b.lasting.plus(s), nil)
	return reduced, 2 * floats.Sum(b.values[kept:]), err
}

func (s system) balancing() (b balancing, err error) {
	const tolerance = 1e-6
	s, rate := s.inOwnTime()
	if b.lasting, s, err = s.balancedStates().split(); err != nil {
		return b, err
	}
	moved, movedErr := s.gramianFactor()
	seen, seenErr := s.dual().gramianFactor()
	if err := cmp.Or(movedErr, seenErr); err != nil {
		return b, err
	}
	u, values, v, ok := linalg.FactorSVD(linalg.TMul(seen, moved))
	if !ok {
		return b, overflow("a Hankel singular value")
	}
	var roots []float64
	for _, value := range values {
		if value > rankRoundings*linalg.Epsilon*float64(s.states())*values[0] {
			roots = append(roots, 1/math.Sqrt(value))
		}
	}
	left := linalg.Mul(seen, u.ColRange(0, len(roots))).ScaleCols(roots)
	right := linalg.Mul(moved, v.ColRange(0, len(roots))).ScaleCols(roots)
	b.values, b.balanced = values, system{
		linalg.TMul(left, linalg.Mul(s.a, right)), linalg.TMul(left, s.b), linalg.Mul(s.c, right), s.d, s.clock,
	}
	if len(roots) > 0 && !s.isWithin(tolerance*values[0], b.balanced) {
		return b, fmt.Errorf("%w: rounding in this basis hides a state that carries some of the response; "+
			"build the system from its zeros and poles, or sample more slowly", ErrIllConditioned)
	}
	for _, m := range []linalg.Matrix{b.lasting.a, b.lasting.b, b.balanced.a, b.balanced.b} {
		m.Scale(rate)
	}
	return b, nil
}

// isWithin reports whether another system's response is within a distance of its own, at the frequencies of its poles.
func (s system) isWithin(distance float64, other system) bool {
	own, ownErr := s.transfer()
	others, othersErr := other.transfer()
	return ownErr == nil && othersErr == nil && !slices.ContainsFunc(own.testPoints(), func(point complex128) bool {
		re, im := own.response(point)
		otherRe, otherIm := others.response(point)
		return !(math.Hypot(re.Add(-1, otherRe).MaxAbs(), im.Add(-1, otherIm).MaxAbs()) <= distance)
	})
}

// split returns the modes that do not decay, and the others with D. The two sum to the system.
func (s system) split() (lasting, stable system, _ error) {
	// Rounding scatters a double integrator by the root of its own size, to both sides of the edge.
	const scatter = 1e-6
	lasting = static(linalg.New(s.outputs(), s.inputs()), s.clock)
	poles, err := s.eigenvalues(s.a)
	if err != nil || s.checkDecay("", poles) == nil {
		return lasting, s, err
	}
	edge := s.growth(s.point(0)) - scatter
	schur, ok := linalg.FactorSchur(s.a)
	k, n := 0, s.states()
	if ok {
		k, ok = schur.LeadWith(func(pole complex128) bool {
			return s.growth(pole) > edge || !s.decays(pole, largestOf(poles))
		})
	}
	if !ok {
		return lasting, s, fmt.Errorf("%w: the modes that decay cannot be told from the others", ErrIllConditioned)
	}
	// T₁₁Y − Y T₂₂ + T₁₂ = 0 uncouples them.
	// With its rows and columns reversed, the transpose of T₁₁ is upper triangular too.
	t, reversed := schur.T, linalg.Indices(k)
	slices.Reverse(reversed)
	y := t.Block(0, k, k, n-k).Pick(reversed, linalg.Indices(n-k))
	if k > 0 && k < n {
		stein.Continuous.Substitute(t.Pick(reversed, reversed).T(), t.Block(k, k, n-k, n-k).Clone().Scale(-1), y)
	}
	y = y.Pick(reversed, linalg.Indices(n-k))
	b, c := linalg.TMul(schur.Z, s.b), linalg.Mul(s.c, schur.Z)
	stable = system{
		t.Block(k, k, n-k, n-k), b.RowRange(k, n), c.ColRange(k, n).AddMul(1, c.ColRange(0, k), y), s.d, s.clock,
	}
	lasting = system{t.Block(0, 0, k, k), b.RowRange(0, k).AddMul(-1, y, stable.b), c.ColRange(0, k), lasting.d, s.clock}
	if !s.agreesWith(lasting.plus(stable)) {
		return lasting, s, fmt.Errorf("%w: the modes that decay lie too near the others to be set apart", ErrIllConditioned)
	}
	return lasting, stable, nil
}

// gramianFactor returns Z with Z Zᵀ the controllability Gramian. Doubling the horizon, Z ← [Z, AZ] and A ← A², keeps
// the small directions that a factor of the Gramian itself would lose. That factor serves where doubling is not
// accurate.
func (s system) gramianFactor() (linalg.Matrix, error) {
	const mostDoublings, tolerance = 64, 1e-6
	w, err := s.gramian()
	if err != nil || s.states() == 0 {
		return w, err
	}
	power, z := s.a, s.b
	if s.isContinuous() {
		twin, _ := s.bilinear(1, clock{}) // It is stable.
		power, z = twin.a, twin.b.Scale(math.Sqrt(0.5))
	}
	for doubling := 0; doubling < mostDoublings && power.Norm() > linalg.Epsilon && power.Finite(); doubling++ {
		z, power = linalg.Narrowed(linalg.Beside(z, linalg.Mul(power, z))), linalg.Mul(power, power)
	}
	if linalg.Outer(z).Add(-1, w).MaxAbs() <= tolerance*w.MaxAbs() {
		return z, nil
	}
	_, colour := linalg.Whitening(w)
	return colour, nil
}
