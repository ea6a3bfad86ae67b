package lyapunov

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/stein"
)

// equation is X = FᵀXF + Q, or FᵀX + XF + Q = 0, with F = Aᵀ.
type equation struct {
	time stein.Time
	f, q linalg.Matrix
	// rate is the unit of F in continuous time.
	rate float64
}

var errOverflow = fmt.Errorf("%w: the solution overflows", ErrNotFinite)

func (e equation) residual(room *linalg.Room, x linalg.Matrix) linalg.Matrix {
	if e.time == stein.Continuous {
		return room.Mul(x, e.f).Scale(2).Add(1, e.q).Symmetrize()
	}
	return room.Congruence(e.f, x).Add(-1, x).Add(1, e.q)
}

func (e equation) wideResidual(x linalg.Matrix) linalg.Matrix {
	if e.time == stein.Continuous {
		product := linalg.WideMul(x, e.f)
		return product.T().AddWide(product).Add(1, e.q).Rounded().Symmetrize()
	}
	return linalg.WideCongruence(e.f, x).Add(-1, x).Add(1, e.q).Rounded().Symmetrize()
}

const (
	// From bandedSize states on, the Hessenberg form repays its cost.
	bandedSize = 200
	// evenScales is the widest ratio of the states' sizes at which refinement in that form's basis serves the smallest
	// too.
	evenScales = 1e3
	mostSteps  = 8
)

func (e equation) byDoubling() (linalg.Matrix, bool) {
	if e.f.Rows >= bandedSize {
		powers, stable := e.time.NewBandedPowers(e.f, linalg.Epsilon)
		if !stable {
			// An orthogonal change of basis keeps the norms of the powers.
			return linalg.Matrix{}, false
		}
		x := powers.Solve(e.q.Clone())
		scales := e.time.Scales(x, e.q)
		if e.trusts(powers, x, scales) ||
			slices.Max(scales) <= evenScales*slices.Min(scales) && e.refine(powers, x, mostSteps) {
			return x, true
		}
	}
	powers, stable := e.time.NewPowers(e.f, linalg.Epsilon)
	if !stable {
		return linalg.Matrix{}, false
	}
	defer powers.Release()
	x := powers.Solve(e.q.Clone())
	return x, e.trusts(powers, x, e.time.Scales(x, e.q)) || e.refine(powers, x, mostSteps)
}

func (e equation) trusts(powers *stein.Powers, x linalg.Matrix, scales []float64) bool {
	room := linalg.RoomFor(x.Rows)
	defer room.Release()
	return powers.Trusts(stein.Relative(powers.Term(e.residual(room, x)), scales)+linalg.Epsilon, x.Rows)
}

func (e equation) bySchurForm() (linalg.Matrix, error) {
	solver, ok := e.time.NewTriangular(e.f)
	if !ok {
		return linalg.Matrix{}, fmt.Errorf("%w: the eigenvalues of A overflow", ErrNotFinite)
	}
	first, second, singular := solver.Closest()
	pair, joined, value := fmt.Sprintf("%.6g and %.6g", first*complex(e.rate, 0), second*complex(e.rate, 0)), "product", 1
	if e.time == stein.Continuous {
		joined, value = "sum", 0
	}
	if singular {
		return linalg.Matrix{}, fmt.Errorf("%w: A has the eigenvalues %s, whose %s is %d",
			ErrNoUniqueSolution, pair, joined, value)
	}
	x := solver.Solve(e.q.Clone())
	if !x.Finite() {
		return x, errOverflow
	}
	if !e.determined(solver) || !e.refine(solver, x, 30) {
		return x, fmt.Errorf("%w: rounding in A alone would change X; of its eigenvalues, %s have the %s nearest %d",
			ErrNoUniqueSolution, pair, joined, value)
	}
	return x, nil
}

// determined reports whether rounding leaves the leading digits of a solution alone.
// It tries an arbitrary Q, since the given one may miss a singular direction.
func (e equation) determined(solver stein.Solver) bool {
	probe := e
	probe.q = linalg.Gaussian(rand.New(rand.NewPCG(1, 1)), e.f.Rows, e.f.Rows).Symmetrize()
	x := solver.Solve(probe.q.Clone())
	return solver.Solve(probe.wideResidual(x)).MaxAbs() <= 0.02*x.MaxAbs()
}

// refine corrects x in place, and reports whether it became accurate.
func (e equation) refine(solver stein.Solver, x linalg.Matrix, maxSteps int) bool {
	var progress stein.Refinement
	for range maxSteps {
		correction := solver.Solve(e.wideResidual(x))
		if progress.Done(correction, x.Add(1, correction), e.q) {
			break
		}
	}
	return progress.Accurate
}
