package repr

import (
	"fmt"
	"math"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// forgetting discounts a fit's information in every direction, toward that of one usual pair.
// Forgetting only along each new pair would keep for good what an earlier operating point taught.
type forgetting struct {
	memory  float64
	spreads []float64
	// turn is the regressor whose floor is renewed next. One a step keeps an update quadratic.
	turn int
}

func newForgetting(settings RecursiveSettings, regressors int) (*forgetting, error) {
	f := &forgetting{memory: settings.Memory, spreads: slices.Clone(settings.Spreads), turn: settings.Seen % regressors}
	if f.spreads == nil {
		f.spreads = slices.Repeat([]float64{1}, regressors)
	}
	switch {
	case !(f.memory >= float64(2*(regressors+1))):
		return nil, fmt.Errorf("%w: a memory of %g samples is under the %d that %d regressors need",
			ErrSetting, f.memory, 2*(regressors+1), regressors)
	case len(f.spreads) != regressors || !(slices.Min(f.spreads) > 0) || math.IsInf(slices.Max(f.spreads), 0):
		return nil, fmt.Errorf("%w: Spreads must hold a positive number for each of %d regressors", ErrSetting, regressors)
	}
	return f, nil
}

// loosened gives a posterior some variance where it has none, since a plant may drift in directions in which its fleet
// never differed.
func (f *forgetting) loosened(factor linalg.Matrix) linalg.Matrix {
	d := len(f.spreads)
	sizes := linalg.SingularValues(factor.RowRange(0, d).Clone().ScaleRows(f.spreads))
	if factor.Cols > d && slices.Min(sizes) > 1e-5 {
		return factor
	}
	room := linalg.Diagonal(linalg.Reciprocals(f.spreads)).Scale(0.1 / math.Sqrt(f.memory))
	return linalg.Beside(factor, linalg.Stacked(room, linalg.New(1, d)))
}

// step widens a posterior. It writes to projected a made-up pair with no error, which restores the floor.
func (f *forgetting) step(factor linalg.Matrix, projected []float64) {
	factor.Scale(1 / math.Sqrt(1-1/f.memory))
	size := f.spreads[f.turn] * math.Sqrt(float64(len(f.spreads))/f.memory)
	for j, v := range factor.Row(f.turn) {
		projected[j] = size * v
	}
	f.turn = (f.turn + 1) % len(f.spreads)
}
