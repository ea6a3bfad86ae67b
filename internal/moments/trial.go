package moments

import (
	"github.com/kindred/kindred/internal/linalg"
)

// trial is pairs to fit, and which pairs to score on.
type trial struct {
	pairs
	test int
	// share is the trial's weight among the trials of its length.
	length int
	share  float64
}

// scorer reduces the pairs once for all the candidates of a shape. It returns a function that gives the mean square
// error of a candidate's fit.
func (t trial) scorer(room *linalg.Room, shape Prior, test testSet) func(Candidate) float64 {
	m := t.less(room, shape.Mean).along(room, shape.Basis).moments(room)
	return func(c Candidate) float64 { return test.errorOfRidge(room, m, shape.Scaled(c.Scale)) }
}
