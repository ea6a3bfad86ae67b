package pem

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// freedom is that of Student's t.
const freedom = 4

// tails make a prior Student's t along each of its own directions. A normal one pulls hardest on the plant that is least
// like its fleet, which is the one that it harms.
type tails struct {
	// whiten takes a gap from the mean to those directions, each as near to one parameter as the correlations allow.
	whiten, colour linalg.Matrix
	// reach is the square of the gap at which a direction has lost half its weight.
	reach []float64
}

// GivingWay returns the prior with heavy tails. They start where a plant lies beyond a fleet with some covariance about the mean.
func (p Prior) GivingWay(spread linalg.Matrix) Prior {
	const singular = 1e-14
	if p.Precision.Rows == 0 || p.isVague() {
		return p
	}
	correlation, scales := linalg.Correlation(p.Precision)
	root := func(power float64) linalg.Matrix {
		return linalg.MapEigenvalues(correlation.Clone(), func(v float64) float64 { return math.Pow(max(v, singular), power) })
	}
	t := &tails{whiten: root(0.5).ScaleCols(scales), colour: root(-0.5).ScaleRows(linalg.Reciprocals(scales))}
	for _, variance := range linalg.Congruence(t.whiten.T(), spread).Diag() {
		t.reach = append(t.reach, (freedom+1)*max(variance, 1))
	}
	p.tails = t
	return p
}

// weights has each direction's share of its normal precision at a θ.
func (p Prior) weights(theta []float64) []float64 {
	weights := p.tails.whiten.MulVec(floats.SubTo(make([]float64, len(theta)), theta, p.Mean))
	for i, gap := range weights {
		weights[i] = 1 / (1 + gap*gap/p.tails.reach[i])
	}
	return weights
}

// near returns the normal prior that has the same gradient at a θ, and nowhere a lower cost.
func (p Prior) near(theta []float64) Prior {
	if p.tails == nil {
		return p
	}
	weighted := p.tails.whiten.Clone().ScaleRows(p.weights(theta))
	return Prior{Mean: p.Mean, Precision: linalg.TMul(weighted, p.tails.whiten).Symmetrize()}
}

// widened returns a fleet's covariance with what the prior has given way by at a θ.
func (p Prior) widened(spread linalg.Matrix, theta []float64) linalg.Matrix {
	if p.tails == nil {
		return spread
	}
	more := p.weights(theta)
	for i, weight := range more {
		more[i] = math.Sqrt((1/weight - 1) * p.tails.reach[i] / (freedom + 1))
	}
	return linalg.Outer(p.tails.colour.Clone().ScaleCols(more)).Add(1, spread)
}
