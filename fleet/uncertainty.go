package fleet

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
)

// Std returns the standard error of each of [Model.Coefficients].
// It is nil if the plant has any [Plant.Doubts].
func (p *Plant) Std() *mat.Dense {
	if p.Doubts() != nil || p.Posterior == nil {
		return nil
	}
	factor := linalg.From(p.Posterior)
	std := linalg.New(linalg.From(p.Noise).Rows, factor.Rows-1)
	for j := range std.Cols {
		size := factor.RowRange(j, j+1).Norm()
		for i := range std.Rows {
			std.Set(i, j, size*math.Sqrt(max(p.Noise.At(i, i), 0)))
			if at := i*factor.Rows + j; at < p.joint.Rows {
				std.Set(i, j, p.joint.RowRange(at, at+1).Norm())
			}
		}
	}
	return std.Dense()
}

// Draws returns plants or experts drawn from the posterior of a fit, always the same ones.
// Only their matrices and offsets are set. It is nil if the plant has any [Plant.Doubts], or does not suit the model.
func (m *Model) Draws(p *Plant, count int) (draws []Plant) {
	if m.suits(p) && p.fitFault(len(m.Regressors()), len(m.Outputs())) == nil && p.Doubts() == nil {
		for drawn := range p.fit(m.Layout).Draws(count) {
			draws = append(draws, matricesOf(drawn))
		}
	}
	return draws
}

// UncertainPole is a pole of a fitted plant.
type UncertainPole struct {
	control.Pole
	// Within is how far, in the plane of z, it moves in 95% of the posterior. It is 0 where error bars are withheld.
	Within float64
	// Integrating says that the logs cannot tell it from 1, the pole of an integrator.
	Integrating bool
}

// Poles returns those of an identified plant, largest first.
func (m *Model) Poles(p *Plant) ([]UncertainPole, error) {
	if err := m.Expect(datasets.Identification); err != nil {
		return nil, err
	}
	poles, err := m.System(p).Poles()
	if err != nil {
		return nil, err
	}
	if err := p.fitFault(len(m.Regressors()), len(m.Outputs())); err != nil {
		return nil, fault.Of(ErrModel, "plant %q: %v", p.Name, err)
	}
	// At an integrator least squares has heavier tails than its posterior, so 1 may lie this many times Within away.
	const draws, unitRootReach, rounding = 200, 2, 1e-9
	// Further off than this, a pole is only unknown.
	const nearOne = 0.05
	moves := make([][]float64, len(poles))
	for drawn := range p.fit(m.Layout).Draws(draws) {
		unmatched := linalg.Eigenvalues(drawn.StateSpace().A.Clone())
		for i, pole := range poles {
			nearest := slices.MinFunc(unmatched, func(a, b complex128) int { return cmp.Compare(cmplx.Abs(a-pole.Z), cmplx.Abs(b-pole.Z)) })
			at := max(0, slices.Index(unmatched, nearest))
			moves[i], unmatched = append(moves[i], cmplx.Abs(nearest-pole.Z)), slices.Delete(unmatched, at, at+1)
		}
	}
	uncertain := make([]UncertainPole, len(poles))
	for i, pole := range poles {
		within := lagged.MostWithin(moves[i])
		uncertain[i] = UncertainPole{Pole: pole, Integrating: cmplx.Abs(pole.Z-1) <= min(unitRootReach*within+rounding, nearOne)}
		if p.Doubts() == nil {
			uncertain[i].Within = within
		}
	}
	return uncertain, nil
}
