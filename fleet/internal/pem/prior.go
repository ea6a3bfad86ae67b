package pem

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// Prior is a normal distribution of θ.
type Prior struct {
	Mean linalg.Vector `json:"mean"`
	// Precision is empty for a prior that allows nothing but its mean.
	Precision linalg.Matrix `json:"precision"`
}

// vague is a precision so low that any data overrule it.
const vague = 1e-6

// Vague returns a prior that says nothing of so many parameters. A fit under it starts from its structure's guess.
func Vague(parameters int) Prior {
	return Prior{Mean: make([]float64, parameters), Precision: linalg.New(parameters, parameters).AddDiagonal(vague)}
}

// isVague also holds for a vague prior whose optional parameters are shrunk. The first parameter is never optional.
func (p Prior) isVague() bool {
	return p.Precision.Rows > 0 && p.Precision.At(0, 0) <= vague &&
		(p.Precision.MaxAbs() <= vague || floats.Norm(p.Mean, 1) == 0)
}

// Shrunk returns the prior with some coefficients also drawn toward zero, by a precision on them.
func (p Prior) Shrunk(places []int, precision linalg.Matrix) Prior {
	both := p.Precision.Clone()
	for i, row := range places {
		for j, col := range places {
			both.Set(row, col, both.At(row, col)+precision.At(i, j))
		}
	}
	pull := linalg.Shaped(len(p.Mean), 1, p.Precision.MulVec(p.Mean))
	return Prior{Mean: linalg.FactorSemidefinite(both.Clone()).Solve(pull).Data, Precision: both}
}

// Cost is the negative logarithm of the prior's density, but for a constant.
func (p Prior) Cost(theta []float64) float64 {
	if p.Precision.Rows == 0 {
		return 0
	}
	gap := floats.SubTo(make([]float64, len(theta)), theta, p.Mean)
	return floats.Dot(gap, p.Precision.MulVec(gap)) / 2
}

// posterior returns the factored precision of θ after data with some information.
func (p Prior) posterior(information linalg.Matrix) linalg.Cholesky {
	return linalg.FactorSemidefinite(information.Clone().Add(1, p.Precision))
}

// Step returns the Gauss–Newton step from the θ of some normal equations, and the fall in cost that they predict.
func (p Prior) Step(n structure.Normal, theta []float64) (step []float64, fall float64) {
	downhill := p.Precision.MulVec(floats.SubTo(make([]float64, len(theta)), p.Mean, theta))
	floats.Sub(downhill, n.Gradient)
	step = p.posterior(n.Information).Solve(linalg.Shaped(len(theta), 1, slices.Clone(downhill))).Data
	return step, floats.Dot(step, downhill) / 2
}

// Minimise is Gauss–Newton within a trust region. Where the cost is far from a parabola, a line search would shorten
// the well-determined part of a step along with the rest. It returns the last θ and its equations. The search is
// unsettled if it ran out of steps while it still predicted a fall larger than θ's sampling error.
func (p Prior) Minimise(theta []float64, iterations int,
	linearise func(theta []float64) structure.Normal) (_ []float64, _ structure.Normal, unsettled bool) {
	// Sampling error is worth about a half of cost for each parameter, and settled is small beside that. So many
	// slightGains in a row end a crawl along a valley.
	const settled, slightGains, leastRadius, leastDamping = 0.01, 3, 1e-9, 0.1
	n, radius, damping, slight := linearise(theta), math.Inf(1), 0.0, 0
	enough := settled * n.RemainingInflation * float64(len(theta))
	for range iterations {
		step, fall := p.Step(n, theta)
		if !(fall > enough) || slight == slightGains || radius < leastRadius || math.IsInf(n.Cost, 1) {
			return theta, n, false
		}
		for damping = max(damping/16, leastDamping); floats.Norm(step, 2) > radius; damping *= 3 {
			step, fall = p.Step(structure.Normal{
				Gradient: n.Gradient, Information: n.Information.Clone().AddDiagonal(damping),
			}, theta)
			fall += damping * floats.Dot(step, step) / 2
		}
		next, length := floats.AddTo(make([]float64, len(theta)), theta, step), floats.Norm(step, 2)
		there := linearise(next)
		gain := n.Cost + p.Cost(theta) - there.Cost - p.Cost(next)
		switch {
		case !(gain > 0):
			radius = length / 4
			continue
		case gain < fall/4:
			radius = length / 2
		case gain > fall/2:
			radius = max(radius, 2*length)
		}
		if slight++; gain > enough {
			slight = 0
		}
		theta, n = next, there
	}
	_, fall := p.Step(n, theta)
	return theta, n, slight == 0 && fall > n.RemainingInflation*float64(len(theta))
}

// NegLogEvidence is the negative logarithm of the marginal likelihood of a fit's rows, by Laplace's method.
func (p Prior) NegLogEvidence(e Estimate) float64 {
	if p.Precision.Rows == 0 {
		return e.Cost / e.RemainingInflation
	}
	volume := p.posterior(e.Information).LogDet() - linalg.FactorSemidefinite(p.Precision.Clone()).LogDet()
	return (e.Cost+p.Cost(e.Theta))/e.RemainingInflation + volume/2
}
