package repr

import (
	"fmt"

	"gonum.org/v1/gonum/mat"
)

// Pairs are one task's samples, a row of Z and of Y for each.
type Pairs struct {
	Z, Y *mat.Dense
}

// Batches supplies a round of [DFW] with size pairs of every task. Rounds count
// from 0 and come in order. To use fresh data, draw them here.
type Batches func(round, size int) ([]Pairs, error)

// Reuse gives every round the first pairs of a fixed set. That suits a small set,
// but the noise of its pairs does not average out, as the paper's guarantees require.
func Reuse(tasks []Pairs) Batches {
	return func(_, size int) ([]Pairs, error) { return rowsOf(tasks, size) }
}

func rowsOf(tasks []Pairs, to int) ([]Pairs, error) {
	batch := make([]Pairs, len(tasks))
	for t, task := range tasks {
		count, err := task.count()
		if err != nil {
			return nil, fmt.Errorf("task %d: %w", t, err)
		}
		if count < to {
			return nil, fmt.Errorf("%w: task %d has %d pairs, and a batch needs %d", ErrTooFewSamples, t, count, to)
		}
		rows := func(m *mat.Dense) *mat.Dense { return m.Slice(0, to, 0, m.RawMatrix().Cols).(*mat.Dense) }
		batch[t] = Pairs{rows(task.Z), rows(task.Y)}
	}
	return batch, nil
}

func (p Pairs) count() (int, error) {
	if p.Z == nil || p.Y == nil {
		return 0, fmt.Errorf("%w: Z or Y is nil", ErrShape)
	}
	zRows, yRows := p.Z.RawMatrix().Rows, p.Y.RawMatrix().Rows
	if zRows != yRows {
		return 0, fmt.Errorf("%w: Z has %d rows and Y has %d", ErrShape, zRows, yRows)
	}
	return zRows, nil
}
