package design

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/law"
	"github.com/kindred/kindred/internal/linalg"
)

// unshown returns the disturbances for which the logs leave open which way some inputs must move to hold some columns.
// The fitted effect of such a one is noise, and is the larger the less it moved.
func (p Plant) unshown(controlled, moving []int) (disturbances []int) {
	// All of so many draws agree by chance about once in a hundred times.
	const draws = 200
	if len(p.Layout.Disturbances) == 0 {
		return nil
	}
	n, inputs := len(p.Layout.States), len(p.Layout.Inputs)
	moves := func(p Plant) linalg.Matrix {
		return p.slopes(controlled, moving).RowRange(n, n+inputs).ScaleRows(linalg.Reciprocals(p.Spreads[n : n+inputs]))
	}
	fitted, drawn := moves(p), p
	for drawn.Fit = range p.Fit.Draws(draws) {
		for j, agreement := range linalg.TMul(fitted, moves(drawn)).Diag()[:len(p.Layout.Disturbances)] {
			if !(agreement > 0) && !slices.Contains(disturbances, j) {
				disturbances = append(disturbances, j)
			}
		}
	}
	return disturbances
}

// unseen returns those of the unshown disturbances whose response is lost in its own error too. The others have an
// effect that passes, or that lies on other columns, and an observer needs that.
func (p Plant) unseen(controlled, moving []int) []int {
	const draws, frequencies, slowest = 30, 20, 1e-5
	// A response is seen if it is so many times its RMS error.
	const clearly = 3
	unshown := p.unshown(controlled, moving)
	if unshown == nil {
		return nil
	}
	angles := floats.LogSpan(make([]float64, frequencies), slowest, math.Pi)
	fitted, margins := disturbanceResponses(p.Fit, angles), make([]float64, len(p.Layout.Disturbances))
	for drawn := range p.Fit.Draws(draws) {
		responses := disturbanceResponses(drawn, angles)
		for k := range min(len(fitted), len(responses)) {
			for i, spread := range p.Spreads[:len(p.Layout.States)] {
				for _, j := range unshown {
					own := fitted[k].At(i, j)
					margins[j] += (squared(own) - clearly*clearly*squared(responses[k].At(i, j)-own)) / (spread * spread)
				}
			}
		}
	}
	return slices.DeleteFunc(unshown, func(j int) bool { return margins[j] > 0 })
}

// disturbanceResponses has a matrix for each angle, or is nil if one of them is at a pole.
func disturbanceResponses(fit structure.Plant, angles []float64) []*mat.CDense {
	s := fit.StateSpace()
	s.B, s.D = s.Bd, s.Dd
	responses, err := s.System(0).FrequencyResponse(angles)
	if err != nil {
		return nil
	}
	return responses
}

// weightsOn returns the columns of a law's K and Next that read a disturbance.
func weightsOn(l *law.Law, disturbance int) (columns []linalg.Matrix) {
	add := func(m linalg.Matrix, place int) {
		if m.Rows > 0 && place < m.Cols {
			columns = append(columns, m.ColRange(place, place+1))
		}
	}
	for place, entry := range l.History {
		if entry.Column == l.States+l.Inputs+disturbance {
			add(l.K, place)
			add(l.Next, place)
		}
	}
	add(l.Next, l.FirstDisturbance()+disturbance)
	return columns
}

// ignoredBy returns the disturbances that a law does not read.
func ignoredBy(l *law.Law) []int {
	return slices.DeleteFunc(linalg.Indices(l.Disturbances), func(j int) bool {
		return l.Feed.Rows > 0 && l.Feed.ColRange(j, j+1).MaxAbs() > 0 ||
			slices.ContainsFunc(weightsOn(l, j), func(column linalg.Matrix) bool { return column.MaxAbs() > 0 })
	})
}

// feedforwardShares returns, for each disturbance, how much of the move that cancels it in the steady state is made at
// once. That is the share with the least squared error after a step, since the whole move does harm where the input
// acts sooner than the disturbance. It is 0 where the logs leave the move's sign open.
func (t *tuner) feedforwardShares(tuning Tuning) []float64 {
	shares := make([]float64, len(t.Layout.Disturbances))
	if len(shares) == 0 {
		return nil
	}
	responses := disturbanceResponses(t.Fit, t.angles)
	if responses == nil {
		return shares
	}
	for j, move := range t.cancelling() {
		along, squares := 0.0, 0.0
		for k := 1; k < len(t.angles); k++ {
			plant, back := t.gains[k].Value, t.backs[k]
			loop := plant * complex(tuning.Gain, 0) * tuning.response(back)
			weight, fed := (t.angles[k]-t.angles[k-1])/squared((1+loop)*(1-back)), plant*complex(move, 0)
			along, squares = along-weight*real(cmplx.Conj(fed)*responses[k].At(t.output, j)), squares+weight*squared(fed)
		}
		if along > 0 {
			shares[j] = min(along/squares, 1)
		}
	}
	for _, j := range t.unshown([]int{t.output}, []int{t.input}) {
		shares[j] = 0
	}
	return shares
}

// cancelling returns the move of the input that cancels a unit of each disturbance in the steady state.
func (t *tuner) cancelling() []float64 {
	return t.slopes([]int{t.output}, []int{t.input}).Row(len(t.Layout.States) + t.input)[:len(t.Layout.Disturbances)]
}

// sharesIn returns the shares that a saved law's feedforward has, each from 0 to 1.
func (t *tuner) sharesIn(feed linalg.Matrix) []float64 {
	shares := t.cancelling()
	for j, move := range shares {
		if shares[j] = 0; feed.Rows > 0 && move != 0 {
			shares[j] = min(max(feed.At(t.input, j)/move, 0), 1)
		}
	}
	return shares
}
