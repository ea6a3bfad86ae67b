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
	const draws = 200
	moves := make([][]float64, len(poles))
	for _, drawn := range m.Draws(p, draws) {
		unmatched := linalg.Eigenvalues(linalg.From(drawn.A))
		for i, pole := range poles {
			nearest := slices.MinFunc(unmatched, func(a, b complex128) int { return cmp.Compare(cmplx.Abs(a-pole.Z), cmplx.Abs(b-pole.Z)) })
			at := max(0, slices.Index(unmatched, nearest))
			moves[i], unmatched = append(moves[i], cmplx.Abs(nearest-pole.Z)), slices.Delete(unmatched, at, at+1)
		}
	}
	uncertain := make([]UncertainPole, len(poles))
	for i, pole := range poles {
		uncertain[i].Pole = pole
		if moves[i] != nil {
			uncertain[i].Within = lagged.MostWithin(moves[i])
		}
	}
	return uncertain, nil
}
