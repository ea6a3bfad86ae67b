package predictor

import (
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Lagged is the regression y = M z + offset. A simulation's state is z, followed by a 1.
type Lagged struct {
	// Weights is Mᵀ, with the offset as a last row.
	Weights linalg.Matrix
	// OutputLags says that z starts with this many past values of y, latest first.
	OutputLags int
}

func (l Lagged) Dims() (state, outputs int) { return l.Weights.Rows, l.Weights.Cols }

func (l Lagged) Observe(state, z []float64, _ bool) { state[copy(state, z)] = 1 }

func (l Lagged) Advance(state, predicted, z []float64) {
	regressor.FeedBack(state, predicted, z, l.OutputLags)
}

func (l Lagged) Predict(outputs, states linalg.Matrix) { outputs.Zero().AddMul(1, states, l.Weights) }
