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
// It is nil if there are none, or the plant has any [Plant.Doubts].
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
// Only their matrices and offsets are set, with any terms linearised.
// It is nil if the plant has any [Plant.Doubts], or does not suit the model.
// With hidden states they may be fewer, and spread further than the intervals of [Model.Describe].
func (m *Model) Draws(p *Plant, count int) (draws []Plant) {
	switch p = m.linear(p); {
	case !m.suits(p) || p.fitFault(m.Layout) != nil || p.Doubts() != nil:
	case p.hidden != nil:
		for drawn := range p.hidden.Draws(max(count, 0)) {
			draws = append(draws, hiddenMatricesOf(drawn))
		}
	default:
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
	// Integrates says that the logs cannot tell it from 1, the pole of an integrator.
	Integrates bool
}

// Poles returns those of an identified plant, largest first. With hidden states, those of the dead times are left out.
func (m *Model) Poles(p *Plant) ([]UncertainPole, error) {
	if err := m.Expect(datasets.Identification); err != nil {
		return nil, err
	}
	p = m.linear(p)
	poles, err := m.System(p).Poles()
	if err != nil {
		return nil, err
	}
	if err := p.fitFault(m.Layout); err != nil {
		return nil, fault.Of(ErrModel, "plant %q: %v", p.Name, err)
	}
	within, err := m.poleMoves(p, poles)
	uncertain := make([]UncertainPole, len(within))
	for i := range within {
		uncertain[i] = UncertainPole{Pole: poles[i], Integrates: m.integrates(p, poles[i].Z, within[i])}
		if p.Doubts() == nil {
			uncertain[i].Within = within[i]
		}
	}
	return uncertain, err
}

// integrates reports whether a pole that moves within so far, in 95% of the posterior, cannot be told from 1.
func (m *Model) integrates(p *Plant, pole complex128, within float64) bool {
	// At an integrator least squares has heavier tails than its posterior, so 1 may lie this many times as far away.
	const unitRootReach, rounding = 2, 1e-9
	// Further off than nearOne, a pole is only unknown.
	// A run's own start and offset blur a hidden time constant that is beyondLogs times as long as any plant's logs.
	const nearOne, beyondLogs = 0.05, 2
	reach := unitRootReach*within + rounding
	if p.hidden != nil {
		// Lags in series are fitted by the logarithms of their time constants, which have no such tails.
		if p.hidden.Form.Chain {
			reach = within
		}
		reach = max(reach, 1/float64(beyondLogs*max(p.Samples, m.ahead.Methods[len(m.ahead.Methods)-1].Rows)))
	}
	return cmplx.Abs(pole-1) <= min(reach, nearOne)
}

// poleMoves returns how far each of the first poles moves. With hidden states it leaves out the rest, which are dead times.
func (m *Model) poleMoves(p *Plant, poles []control.Pole) (within []float64, _ error) {
	const draws = 200
	if p.hidden != nil {
		t, err := p.hidden.Traits(nil)
		for _, pole := range t.Poles {
			within = append(within, confidence*pole.Deviation)
		}
		return within, err
	}
	moves := make([][]float64, len(poles))
	for drawn := range p.fit(m.Layout).Draws(draws) {
		unmatched := linalg.Eigenvalues(drawn.StateSpace().A.Clone())
		for i, pole := range poles {
			nearest := slices.MinFunc(unmatched, func(a, b complex128) int { return cmp.Compare(cmplx.Abs(a-pole.Z), cmplx.Abs(b-pole.Z)) })
			at := max(0, slices.Index(unmatched, nearest))
			moves[i], unmatched = append(moves[i], cmplx.Abs(nearest-pole.Z)), slices.Delete(unmatched, at, at+1)
		}
	}
	for _, own := range moves {
		within = append(within, lagged.MostWithin(own))
	}
	return within, nil
}
