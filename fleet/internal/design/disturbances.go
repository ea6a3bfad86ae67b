package design

import (
	"math/cmplx"

	"github.com/kindred/kindred/internal/linalg"
)

// feedforwardShares returns, for each disturbance, how much of the move that cancels it in the steady state is made at
// once. That is the share with the least squared error after a step, since the whole move does harm where the input
// acts sooner than the disturbance. It is 0 where the logs leave the move's sign open.
func (t *tuner) feedforwardShares(tuning Tuning) []float64 {
	// All of so many draws agree by chance about once in a hundred times.
	const draws = 200
	shares, s := make([]float64, len(t.Layout.Disturbances)), t.Fit.StateSpace()
	if len(shares) == 0 {
		return nil
	}
	s.B, s.D = s.Bd, s.Dd
	responses, err := s.System(0).FrequencyResponse(t.angles)
	if err != nil {
		return shares
	}
	moves := t.cancelling(t.Plant)
	for j, move := range moves {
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
	drawn := t.Plant
	for drawn.Fit = range t.Fit.Draws(draws) {
		for j, move := range t.cancelling(drawn) {
			if move*moves[j] <= 0 {
				shares[j] = 0
			}
		}
	}
	return shares
}

// cancelling returns the move of the input that cancels a unit of each disturbance in a plant's steady state.
func (t *tuner) cancelling(p Plant) []float64 {
	return p.slopes([]int{t.output}, []int{t.input}).Row(len(p.Layout.States) + t.input)[:len(p.Layout.Disturbances)]
}

// sharesIn returns the shares that a saved law's feedforward has, each from 0 to 1.
func (t *tuner) sharesIn(feed linalg.Matrix) []float64 {
	shares := t.cancelling(t.Plant)
	for j, move := range shares {
		if shares[j] = 0; feed.Rows > 0 && move != 0 {
			shares[j] = min(max(feed.At(t.input, j)/move, 0), 1)
		}
	}
	return shares
}
