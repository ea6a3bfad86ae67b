package pem

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
)

// tails make a prior Student's t along each of its own directions.
// A normal one pulls hardest on the plant that is least like its fleet, which is the one that it harms.
type tails struct {
	// whiten takes a gap from the mean to those directions, each as near to one parameter as the correlations allow.
	whiten, colour linalg.Matrix
	// variances are the fleet's along them, and no less than the prior's own.
	variances []float64
}

// GivingWay returns the prior with heavy tails.
// They start where a plant lies beyond a fleet with some covariance about the mean.
func (p Prior) GivingWay(spread linalg.Matrix) Prior {
	const singular = 1e-14
	if p.Precision.Rows == 0 || p.isVague() {
		return p
	}
	correlation, scales := linalg.Correlation(p.Precision)
	root := func(power float64) linalg.Matrix {
		return linalg.MapEigenvalues(correlation.Clone(), func(v float64) float64 {
			return math.Pow(max(v, singular), power)
		})
	}
	t := &tails{whiten: root(0.5).ScaleCols(scales), colour: root(-0.5).ScaleRows(linalg.Reciprocals(scales))}
	for _, variance := range linalg.Congruence(t.whiten.T(), spread).Diag() {
		t.variances = append(t.variances, max(variance, 1))
	}
	p.tails = t
	return p
}

// near returns the normal prior that has the same gradient at a θ, and nowhere a lower cost.
func (p Prior) near(theta []float64) Prior {
	if p.tails == nil {
		return p
	}
	_, weights := p.weigh(theta)
	weighted := p.tails.whiten.Clone().ScaleRows(weights)
	return Prior{Mean: p.Mean, Precision: linalg.TMul(weighted, p.tails.whiten).Symmetrize()}
}

// widened returns a fleet's covariance with what the prior has given way by at a θ.
// The fleet's own plants take up to half its weight.
func (p Prior) widened(spread linalg.Matrix, theta []float64) linalg.Matrix {
	if p.tails == nil || spread.Rows == 0 {
		return spread
	}
	_, more := p.weigh(theta)
	for i, weight := range more {
		more[i] = math.Sqrt(max(1/weight-2, 0) * p.tails.variances[i])
	}
	return linalg.Outer(p.tails.colour.Clone().ScaleCols(more)).Add(1, spread)
}

// weigh returns the cost at a θ, and each direction's share of its normal precision there.
func (p Prior) weigh(theta []float64) (total float64, weights []float64) {
	for i, gap := range p.tails.whiten.MulVec(floats.SubTo(make([]float64, len(theta)), theta, p.Mean)) {
		cost, weight := prior.StudentsT(gap*gap, p.tails.variances[i])
		total, weights = total+cost, append(weights, weight)
	}
	return total, weights
}
