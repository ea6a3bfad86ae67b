package rounds

import (
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// Survey asks each plant for its [Profile]. It needs no units.
type Survey struct{}

// Profile is the size of a plant's channels, z then y, in the plant's own units.
type Profile struct {
	Count int
	Mean  []float64
	// Scatter is the sum of squares about the mean.
	Scatter []float64
}

func (Survey) answer(p *plant) Answer {
	room := linalg.TakeRoom()
	defer room.Release()
	total := p.record.joined(room, p.record.blocks())
	return listOf(Profile{
		total.Count, slices.Concat(total.ZMean, total.YMean), slices.Concat(total.ZZ.Diag(), total.YY.Diag()),
	})
}

// Pool asks for [PoolSums].
type Pool struct{}

// PoolSums describe the plants' pairs taken together.
type PoolSums struct {
	Total Moments
	// Within sums the scatter of z about each plant's own mean.
	Within linalg.Matrix
}

func (Pool) answer(p *plant) Answer {
	return &PoolSums{p.total().clone(linalg.Heap), p.total().ZZ.Clone()}
}

func (s *PoolSums) merge(later Answer) {
	other := later.(*PoolSums)
	s.Total.absorb(other.Total)
	s.Within.Add(1, other.Within)
}

// Misfit asks each plant for its [OutputErrors] under some weights.
type Misfit struct{ Weights linalg.Matrix }

// OutputErrors holds the mean square error of each output.
type OutputErrors []float64

func (q Misfit) answer(p *plant) Answer {
	errors := p.total().Errors(Regression{Weights: q.Weights, Offset: make([]float64, q.Weights.Cols)})
	return listOf(OutputErrors(errors.Scale(1 / float64(p.total().Count)).Diag()))
}
