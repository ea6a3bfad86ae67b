package repr

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
)

// Round is one step of a schedule for [DFW].
type Round struct {
	// Step is the step size η.
	Step float64
	// Batch is the number of pairs taken from each task.
	Batch int
}

// DFWSettings are the choices that the paper leaves open.
type DFWSettings struct {
	// HeadShare is the part of each batch that fits F; the default is a quarter.
	// The rest is whitened, which needs clearly more pairs than regressors.
	HeadShare float64
	// Ridge adds Ridge·‖F‖² to the mean square error that F minimises.
	Ridge float64
	// Progress, if set, sees Φ after each round.
	Progress func(round int, phi *mat.Dense)
}

// DFW learns Φ in y = F Φ z + noise, where each task has its own F, by Algorithm 1
// of the DFW paper. In each round every task fits F on the first part of its batch,
// takes the gradient in Φ on the rest, and multiplies it by that part's inverse
// covariance; the steps are averaged and made orthonormal by thin QR.
//
// It starts from the rows of start, whose number is the rank, and returns Φ with
// orthonormal rows. Pairs are neither centred nor scaled. [Learn] needs no schedule
// or start, and is more accurate on a fixed set.
func DFW(ctx context.Context, batches Batches, start mat.Matrix, schedule []Round,
	settings DFWSettings) (*mat.Dense, error) {
	phi, err := rowSpace("start", start)
	if err != nil {
		return nil, err
	}
	settings.HeadShare = cmp.Or(settings.HeadShare, 0.25)
	if batches == nil || !(settings.HeadShare > 0 && settings.HeadShare < 1) || !(settings.Ridge >= 0) {
		return nil, fmt.Errorf("%w: DFW needs batches, a HeadShare between 0 and 1, and a Ridge of at least 0", ErrSetting)
	}
	for k, round := range schedule {
		if phi, err = settings.step(ctx, batches, phi, k, round); err != nil {
			return nil, fmt.Errorf("round %d: %w", k, err)
		}
		if settings.Progress != nil {
			settings.Progress(k, phi.Dense())
		}
	}
	return phi.Dense(), nil
}

func (s DFWSettings) headPairs(batch int) int { return int(math.Round(s.HeadShare * float64(batch))) }

func (s DFWSettings) step(ctx context.Context, batches Batches, phi linalg.Matrix, k int,
	round Round) (linalg.Matrix, error) {
	if !(round.Step > 0) {
		return phi, fmt.Errorf("%w: a step of %g", ErrSetting, round.Step)
	}
	if first := s.headPairs(round.Batch); first < 1 || first < phi.Rows && s.Ridge == 0 || round.Batch-first < phi.Cols {
		return phi, fmt.Errorf("%w: a batch splits into %d and %d pairs, but F needs %d and whitening needs %d",
			ErrTooFewSamples, first, round.Batch-first, phi.Rows, phi.Cols)
	}
	tasks, err := batches(k, round.Batch)
	if err != nil {
		return phi, err
	}
	if len(tasks) == 0 {
		return phi, fmt.Errorf("%w: no tasks", ErrTooFewSamples)
	}
	gradients, err := parallel.Map(ctx, len(tasks), func(t int) (linalg.Matrix, error) {
		gradient, err := s.gradient(tasks[t], phi, round.Batch)
		if err != nil {
			return gradient, fmt.Errorf("task %d: %w", t, err)
		}
		return gradient, nil
	})
	if err != nil {
		return phi, err
	}
	basis := phi.T()
	for _, gradient := range gradients {
		basis.Add(-round.Step/float64(len(tasks)), gradient)
	}
	if !basis.Finite() {
		return phi, fmt.Errorf("%w: the step overflowed", ErrNotFinite)
	}
	return linalg.OrthonormalRows(basis.T()), nil
}

// gradient returns the transpose of one task's de-biased, whitened gradient.
func (s DFWSettings) gradient(task Pairs, phi linalg.Matrix, batch int) (linalg.Matrix, error) {
	z, zErr := finite("Z", task.Z)
	y, yErr := finite("Y", task.Y)
	if err := cmp.Or(zErr, yErr); err != nil {
		return z, err
	}
	if z.Rows != batch || y.Rows != batch || z.Cols != phi.Cols {
		return z, fmt.Errorf("%w: Z is %d×%d and Y has %d rows, want %d×%d and %[5]d", ErrShape, z.Rows,
			z.Cols, y.Rows, batch, phi.Cols)
	}
	split := s.headPairs(batch)
	head := linalg.LeastSquares(linalg.MulT(z.RowRange(0, split), phi), y.RowRange(0, split), s.Ridge*float64(split))
	weights := linalg.LeastSquares(z.RowRange(split, batch), y.RowRange(split, batch), 0)
	return linalg.MulT(linalg.TMul(phi, head).Add(-1, weights), head), nil
}
