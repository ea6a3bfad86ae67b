package pem

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// underSlowNoise returns the information of a one-step fit under as much slow noise as the rows allow, and no less than
// the fleet has. A log holds few slow swings, and the plant's parameters absorb some, so a fit underestimates that
// noise. Its likelihood is far from normal, so the limit is found by bisection.
func (p *problem) underSlowNoise(noise structure.SlowNoise, prior Prior, theta []float64) linalg.Matrix {
	// The log-likelihood falls by intervalsEnd at the end of a 95% interval.
	const furthest, bisections, intervalsEnd = 8.0, 4, 2
	if !prior.isVague() {
		theta = noise.WithSlowerNoise(theta, prior.Mean, structure.Pairs(p.rows.Stretches))
	}
	best := p.at(theta)
	// With θ integrated out, the likelihood no longer favours the noise that leaves θ the surest.
	restricted := func(n structure.Normal, theta []float64) float64 {
		return n.Cost + prior.Cost(theta) + prior.posterior(n.Information).LogDet()/2
	}
	change := noise.TowardSlowNoise(theta, prior.posterior(best.Information).Inverse(), best.Pairs)
	most, allowed := restricted(best, theta)+intervalsEnd, 0.0
	for halvings := 0; halvings < bisections && !floats.HasNaN(change); halvings++ {
		length := allowed + furthest/float64(int(2)<<halvings)
		there := floats.AddScaledTo(slices.Clone(theta), theta, length, change)
		if n := p.at(there); restricted(n, there) <= most {
			allowed, best = length, n
		}
	}
	return best.OfRows().Information
}
