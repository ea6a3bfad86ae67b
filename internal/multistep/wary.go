package multistep

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// waryCost is the fall in log-likelihood at the end of a 95% interval. Up to it, error bars allow for more slow noise than was fitted.
const waryCost = 2

// waryInformation is that of a one-step fit, with as much slow noise as the rows allow, and no less than the fleet has.
// A log holds few slow swings, and the plant's own parameters absorb some, so a fit takes that noise for less than it is.
// Its likelihood is far from normal, and so is searched.
func (r runs) waryInformation(o Objective, prior Prior, theta []float64) linalg.Matrix {
	const furthest, bisections = 8.0, 4
	linearise := func(theta []float64) Normal { return r.linearise(o, theta, false) }
	if !prior.isVague() {
		theta = o.Form.WithSlowerNoise(theta, prior.Mean, r.Rows())
	}
	best := linearise(theta)
	// With θ integrated out, the likelihood no longer favours the noise that leaves θ the surest.
	restricted := func(n Normal, theta []float64) float64 {
		return n.Cost + prior.Cost(theta) + prior.posterior(n.Information).LogDet()/2
	}
	change, most := o.Form.TowardSlowNoise(theta, prior.posterior(best.Information).Inverse(), best.Pairs), restricted(best, theta)+waryCost
	allowed := 0.0
	for halvings := range bisections {
		length := allowed + furthest/float64(int(2)<<halvings)
		there := floats.AddScaledTo(slices.Clone(theta), theta, length, change)
		if !o.Form.Admits(there) {
			continue
		}
		if n := linearise(there); restricted(n, there) <= most {
			allowed, best = length, n
		}
	}
	return best.Information
}

// wider returns the covariance that is, along each axis that two share, the larger of them.
func wider(a, b linalg.Matrix) linalg.Matrix {
	sum := a.Clone().Add(1, b)
	factor := linalg.FactorSemidefinite(sum.Clone())
	// In the basis in which their sum is I, one's eigenvalues are 1 less the other's.
	share := factor.Whiten(factor.Whiten(a.Clone()).T()).Symmetrize()
	larger := linalg.MapEigenvalues(share, func(own float64) float64 { return max(own, 1-own) })
	return linalg.Congruence(factor.Whiten(sum), larger)
}
