package pem

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// OverDeadTimes returns the covariance of the estimate that the question gave, widened to the spread of its profile
// likelihood along each dead time. Where noise wanders, that likelihood has a peak at each turn near the response's
// start, and the curvature of one says nothing of the others. Only longer dead times count: a covariance reaches as far
// both ways, and shorter ones do a loop no harm.
func (q Fit) OverDeadTimes(plant *Plant, e Estimate) linalg.Matrix {
	delays := q.Objective.Structure.Facts().Delays
	if delays == nil || q.Prior.Precision.Rows == 0 {
		return e.Covariance
	}
	p := bind(plant.Rows(q.Units), q.Objective)
	p.past = q.Past
	p.reconsider(q.Prior, e.Theta)
	here, covariance := p.at(e.Theta), e.Covariance.Clone()
	for _, delay := range delays {
		own, along := covariance.At(delay.Place, delay.Place), covariance.Col(delay.Place)
		if added := p.profile(q.Prior, e, here, delay) - own; added > 0 {
			covariance.AddOuter(added/own/own, along, along)
		}
	}
	return covariance
}

// profile returns the mean square of a dead time's excess over an estimate, with the other parameters at their best.
// It is measured along the tangent of its axis, since uncertainty is carried to first order.
func (p *problem) profile(prior Prior, e Estimate, n structure.Normal, delay structure.Delay) float64 {
	// Strides start at about a standard error, and grow. They end where the log-likelihood has fallen by ruledOut.
	const firstStride, growth, mostStrides, ruledOut = 1.2, 1.2, 12, 12
	inflation := e.RemainingInflation * max(e.OwnInflation/e.ObjectiveInflation, 1)
	place, theta, least := delay.Place, e.Theta, n.Cost+prior.Cost(e.Theta)
	stride := firstStride * math.Sqrt(e.Covariance.At(place, place))
	squares, total := 0.0, stride/2
	for range mostStrides {
		step, _ := prior.stepBy(n, theta, place, stride)
		theta = floats.AddTo(step, step, theta)
		n = p.at(theta)
		_, fall := prior.stepBy(n, theta, place, 0)
		rise := (n.Cost + prior.Cost(theta) - fall - least) / inflation
		if !(rise < ruledOut) {
			break
		}
		gap := (delay.Axis.At(theta[place]) - delay.Axis.At(e.Theta[place])) / delay.Axis.Slope(e.Theta[place])
		weight := stride * math.Exp(-max(rise, 0))
		squares, total, stride = squares+weight*gap*gap, total+weight, stride*growth
	}
	return squares / total
}

// stepBy is the best Gauss–Newton step among those that move one parameter by so much.
func (p Prior) stepBy(n structure.Normal, theta []float64, place int, by float64) (step []float64, fall float64) {
	step, fall = p.Step(n, theta)
	along := p.posterior(n.Information).Inverse().Row(place)
	excess := step[place] - by
	floats.AddScaled(step, -excess/along[place], along)
	return step, fall - excess*excess/along[place]/2
}
