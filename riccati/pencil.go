package riccati

import (
	"fmt"
	"math"
	"math/cmplx"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/stein"
)

// cayley returns a 2n×2n matrix with the invariant subspace [I; X]. The optimal
// state, costate and input obey L·v[k+1] = M·v[k], with
//
//	M = [A 0 B; −Q I −S; Sᵀ 0 R]  and  L = [I 0 0; 0 Aᵀ 0; 0 −Bᵀ 0].
//
// For a pole p of ±1, (M − pL)⁻¹(M + pL) maps the modes inside the unit circle to the
// left half-plane, and its leading block omits the input. Neither A nor R is inverted.
// It reports false if p is itself a mode.
func (e *equation) cayley(pole float64) (linalg.Matrix, bool) {
	n, m := e.b.Rows, e.b.Cols
	pencil := func(z float64) linalg.Matrix {
		return linalg.Stacked(
			linalg.Beside(e.a.Clone().AddDiagonal(-z), linalg.New(n, n), e.b),
			linalg.Beside(e.q.Clone().Scale(-1), e.a.T().Scale(-z).AddDiagonal(1), e.s.Clone().Scale(-1)),
			linalg.Beside(e.s.T(), e.b.T().Scale(z), e.r))
	}
	mapped, ok := linalg.Solve(pencil(pole), pencil(-pole).Block(0, 0, 2*n+m, 2*n))
	if !ok {
		return mapped, false
	}
	return mapped.RowRange(0, 2*n), true
}

// bySchurForm reads X from the stable invariant subspace. It loses digits on modes near the pole.
func (e *equation) bySchurForm(pole float64) (linalg.Matrix, bool) {
	mapped, ok := e.cayley(pole)
	if !ok {
		return mapped, false
	}
	scales := linalg.Balance(mapped, nil, nil)
	schur, ok := linalg.FactorSchur(mapped)
	if !ok {
		return mapped, false
	}
	n := e.a.Rows
	if stable, ok := schur.LeadWith(func(mode complex128) bool { return real(mode) < 0 }); !ok || stable != n {
		return mapped, false
	}
	subspace := schur.Z.ColRange(0, n).ScaleRows(scales).T()
	x, ok := linalg.Solve(subspace.ColRange(0, n), subspace.ColRange(n, 2*n))
	return x.Symmetrize(), ok
}

// nearCircle allows for rounding, which scatters a fourfold mode by its fourth root.
const nearCircle = 1e-3

// diagnose says why no solution was found.
func (e *equation) diagnose() error {
	if !linalg.Stacked(e.plant, e.weights).Finite() {
		return fmt.Errorf("%w: the problem overflows in any units", ErrNotFinite)
	}
	if e.time == stein.Continuous {
		return e.diagnoseContinuous()
	}
	if modes := linalg.UnreachableModes(e.time.Origin(), e.a, e.b); len(modes) > 0 && !linalg.Decays(modes[0]) {
		return fmt.Errorf("%w: no input moves the mode at %.6g", ErrNotStabilizable, modes[0])
	}
	mapped, ok := e.cayley(-1)
	if _, alsoOK := e.cayley(1); !ok || !alsoOK {
		return fmt.Errorf("%w: the cost does not see a mode at 1 or −1, or R + BᵀXB is singular; "+
			"give more states or inputs a weight",
			ErrNoStabilizingSolution)
	}
	for _, value := range linalg.Eigenvalues(mapped) {
		if mode := (1 + value) / (1 - value); math.Abs(cmplx.Abs(mode)-1) < nearCircle {
			return fmt.Errorf("%w: the best closed loop keeps a pole at %.6g, on the unit circle to within rounding; "+
				"give that mode a positive cost",
				ErrNoStabilizingSolution, mode)
		}
	}
	return fmt.Errorf("%w: no solution could be verified; look for unstable modes that the inputs barely move, "+
		"or a nearly singular R + BᵀXB", ErrIllConditioned)
}
