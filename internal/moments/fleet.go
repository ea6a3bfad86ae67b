package moments

import (
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/prior"
)

// Fleet is some plants, with the moments of each one's pairs in the units of its logs.
type Fleet struct {
	Plants []*Kept
	Totals []Moments
	Units  Units
}

// FleetOf returns a fleet with no units yet.
func FleetOf(plants []*Kept) Fleet {
	f := Fleet{Plants: plants, Totals: make([]Moments, len(plants))}
	parallel.Each(len(plants), func(i int) { f.Totals[i] = plants[i].record.Total() })
	return f
}

// Among returns some of the plants, in their own standard units.
func (f Fleet) Among(places []int) Fleet {
	totals := linalg.Picked(f.Totals, places)
	return Fleet{linalg.Picked(f.Plants, places), totals, standardUnits(totals)}
}

// Total returns the moments of all the fleet's pairs, as if they were one plant's, in standard units.
func (f Fleet) Total() Moments { return f.Units.moments(linalg.Heap, Join(f.Totals...)) }

// Within sums the scatter of z about each plant's own mean, in standard units.
func (f Fleet) Within() linalg.Matrix {
	scatter, perZ := linalg.New(len(f.Units.ZScale), len(f.Units.ZScale)), linalg.Reciprocals(f.Units.ZScale)
	for _, total := range f.Totals {
		scatter.Add(1, total.ZZ)
	}
	return scatter.ScaleBoth(perZ, perZ)
}

// Population returns the plants' normal equations.
func (f Fleet) Population() *prior.Population {
	total := f.Total()
	pooled, count := total.LeastSquares(0).Weights, float64(total.Count)
	p := &prior.Population{
		Own: make([]prior.Equations, len(f.Totals)), Shared: [][]int{linalg.Indices(len(f.Units.ZScale))},
		// The gaps between the plants' means tell nothing, since their own offsets take those up.
		PerPair: linalg.BlockDiagonal(f.Within().Scale(1/count), linalg.Identity(1)).AddDiagonal(1 / prior.Vague),
	}
	parallel.Each(len(p.Own), func(i int) {
		room := linalg.TakeRoom()
		defer room.Release()
		m := f.Units.moments(room, f.Totals[i]).residual(room, pooled).uncentred()
		p.Own[i] = prior.Equations{At: pooled, Downhill: m.ZY, Information: m.ZZ, Squares: m.YY, Pairs: m.Count}
	})
	p.AtPooled = p.Own
	return p
}

// MeanSquares returns each plant's mean square errors under some weights, with an entry per output.
func (f Fleet) MeanSquares(weights linalg.Matrix) [][]float64 {
	all := make([][]float64, len(f.Totals))
	parallel.Each(len(all), func(i int) {
		m := f.Units.moments(linalg.Heap, f.Totals[i])
		all[i] = m.Errors(Regression{Weights: weights, Offset: make([]float64, weights.Cols)}).
			Scale(1 / float64(m.Count)).Diag()
	})
	return all
}

// Weights returns one plant's weights under a prior, in the units of the logs.
func (f Fleet) Weights(plant int, prior Prior) linalg.Matrix {
	return f.Units.Restore(prior.Fit(f.Units.moments(linalg.Heap, f.Totals[plant])))
}
