package repr

import (
	"context"
	"math"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/rounds"
)

// group is some of a fleet's plants, seen in standard units.
type group struct {
	plants rounds.Plants
	units  rounds.Units
	among  []int
}

func everyone(plants rounds.Plants, count int) group {
	return group{plants: plants, among: linalg.Indices(count)}
}

func (g group) request(question rounds.Question) rounds.Request {
	return rounds.Request{Among: g.among, Units: g.units, Question: question}
}

// split deals the plants out in turn, and returns those not in the given part, and those in it.
func (g group) split(part, parts int) (kept, leftOut group) {
	kept, leftOut = group{plants: g.plants, units: g.units}, group{plants: g.plants, units: g.units}
	for i, index := range g.among {
		if i%parts == part {
			leftOut.among = append(leftOut.among, index)
		} else {
			kept.among = append(kept.among, index)
		}
	}
	return kept, leftOut
}

// sample returns at most limit of the plants, evenly spaced.
func (g group) sample(limit int) group {
	g.among = linalg.EvenlySpaced(g.among, limit)
	return g
}

// standardUnits centres each channel on the fleet's mean and scales it by its
// spread within plants, which different operating points do not inflate.
func standardUnits(profiles []rounds.Profile, regressors int) rounds.Units {
	channels := len(profiles[0].Mean)
	centre, scale := make([]float64, channels), make([]float64, channels)
	for c := range channels {
		var count, within, between float64
		for _, p := range profiles {
			n, gap := float64(p.Count), p.Mean[c]-centre[c]
			share := n / (count + n)
			centre[c] += share * gap
			between += count * share * gap * gap
			within += p.Scatter[c]
			count += n
		}
		// A channel that never moves falls back on its spread between plants, then on its size.
		scale[c] = 1
		for _, spread := range []float64{math.Sqrt(within / count), math.Sqrt(between / count), math.Abs(centre[c])} {
			if spread > max(1e-13*math.Abs(centre[c]), 1/largestValue) {
				scale[c] = spread
				break
			}
		}
	}
	d := regressors
	return rounds.Units{ZCentre: centre[:d], ZScale: scale[:d], YCentre: centre[d:], YScale: scale[d:]}
}

// pooled is what a group's pairs say when they are taken as one plant's.
type pooled struct {
	// weights are the least-squares fit, and noise the covariance of its errors.
	weights, noise linalg.Matrix
	// covariance is that of z about each plant's mean.
	covariance linalg.Matrix
	// information sums z·zᵀ over all the pairs, but for the gaps between the plants' means, which their own offsets
	// take up.
	information linalg.Matrix
	// isotropic is the factor of the prior that makes a ridge on channels scaled by their whole spread.
	isotropic linalg.Matrix
}

func (g group) pool(ctx context.Context) (pooled, error) {
	sums, err := rounds.Ask[*rounds.PoolSums](ctx, g.plants, g.request(rounds.Pool{}))
	if err != nil {
		return pooled{}, err
	}
	count := float64(sums.Total.Count)
	fit := sums.Total.LeastSquares(0)
	spreads := sums.Total.ZZ.Diag()
	for i, scatter := range spreads {
		spreads[i] = 1 / math.Sqrt(max(scatter/count, 1))
	}
	return pooled{
		weights:     fit.Weights,
		noise:       sums.Total.Errors(fit).Scale(1 / count),
		covariance:  sums.Within.Clone().Scale(1 / count),
		information: sums.Within.Clone().AddOuter(count, sums.Total.ZMean, sums.Total.ZMean),
		isotropic:   linalg.Diagonal(spreads),
	}, nil
}

// noiseModel is a noise covariance with a floor at rounding level, since an exact
// controller or a duplicated channel makes it singular.
type noiseModel struct {
	precision linalg.Matrix
	logDet    float64
	// outputs counts the directions that are above the floor.
	outputs float64
}

func floorNoise(covariance linalg.Matrix) noiseModel {
	floored := linalg.FactorSemidefinite(covariance.Clone().Symmetrize().AddDiagonal(100 * rounds.RoundingFloor))
	precision := floored.Inverse()
	return noiseModel{precision, floored.LogDet(), max(1, linalg.Dot(precision, covariance))}
}
