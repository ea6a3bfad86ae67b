package predictor

import (
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/terms"
)

// Lagged is the regression y = M z + offset. A simulation's state is z, followed by a 1.
type Lagged struct {
	// Weights is Mᵀ, with the offset as a last row.
	Weights linalg.Matrix
	// OutputLags says that z starts with this many past values of y, latest first.
	OutputLags int
	// Terms is nil for a linear model. Otherwise the state is its slots, and the terms in a logged z are not used.
	Terms *terms.Tape
}

func (l Lagged) Dims() (state, outputs int) {
	if l.Terms != nil {
		return l.Terms.Slots, l.Weights.Cols
	}
	return l.Weights.Rows, l.Weights.Cols
}

func (l Lagged) Observe(state, z []float64, _ bool) {
	if state == nil {
		return
	}
	if l.Terms == nil {
		state[copy(state, z)] = 1
		return
	}
	copy(state, z[:l.Terms.Inputs])
	l.Terms.Run(state)
}

func (l Lagged) Advance(state, predicted, z []float64) {
	if l.Terms == nil {
		regressor.FeedBack(state, predicted, z, l.OutputLags)
		return
	}
	regressor.FeedBack(state, predicted, z[:l.Terms.Inputs], l.OutputLags)
	l.Terms.Run(state)
}

func (l Lagged) Predict(outputs, states linalg.Matrix) {
	outputs.Zero().AddMul(1, states.ColRange(0, l.Weights.Rows), l.Weights)
}
