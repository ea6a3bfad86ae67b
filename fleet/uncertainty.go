package fleet

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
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
	if p = m.linear(p); !m.suits(p) || p.fitFault(m.Layout) != nil || p.Doubts() != nil {
		return nil
	}
	for drawn := range m.fitOf(p).Draws(max(count, 0)) {
		draws = append(draws, matricesOf(drawn))
	}
	return draws
}

// UncertainPole is a pole of a fitted plant.
type UncertainPole struct {
	control.Pole
	// Within is how far, in the plane of z, it moves in 95% of the posterior. It is 0 where error bars are withheld.
	Within float64
	// Integrates says that the pole is an integrator: a process model's, or a free pole that the logs cannot tell from 1.
	Integrates bool
}

// Poles returns an identified plant's poles, largest first. With hidden states, the poles of the dead times are left
// out.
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
	fit := m.fitOf(p)
	t, err := fit.Traits(nil, intervalDraws)
	uncertain := make([]UncertainPole, len(t.Poles))
	for i, root := range t.Poles {
		within := linalg.Confidence * root.Deviation
		uncertain[i] = UncertainPole{Pole: poles[i], Integrates: fit.Integrates(poles[i].Z, within)}
		if p.Doubts() == nil {
			uncertain[i].Within = within
		}
	}
	return uncertain, err
}
