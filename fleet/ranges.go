package fleet

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/words"
)

// rangeWatch notes the first row at which each simulation leaves the range of the logs that a model with terms was
// fitted on. Terms are far less to be trusted there than a linear model is.
type rangeWatch struct {
	model *Model
	mutex sync.Mutex
	left  []string
}

// watching returns a forecast that is watched, if it is a simulation with terms.
func (w *rangeWatch) watching(next structure.Forecast, run datasets.Run, horizon int) structure.Forecast {
	// The range comes from the rows that summaries keep, and so is a little short.
	const margin = 0.1
	ranges, isWithin := w.model.ranges, true
	if ranges.Rows == 0 || horizon == 1 {
		return next
	}
	return func(pair datasets.Pair) []float64 {
		predicted := next(pair)
		for i := 0; i < len(predicted) && isWithin; i++ {
			low, high := ranges.At(i, 0), ranges.At(i, 1)
			isWithin = math.Abs(predicted[i]-(low+high)/2) <= (0.5+margin)*(high-low)
			if !isWithin {
				w.mutex.Lock()
				w.left = append(w.left, fmt.Sprintf("%s at line %d, where %s is outside %.4g to %.4g", run.Name,
					pair.Line, w.model.States[i],
					low, high))
				w.mutex.Unlock()
			}
		}
		return predicted
	}
}

func (w *rangeWatch) warnings() []string {
	if w.left == nil {
		return nil
	}
	slices.Sort(w.left)
	return []string{"the simulation leaves the range that the terms were fitted on, and may be far off from there: " +
		words.List(w.left, 3)}
}

func (m *Model) rangesFault() error {
	if m.ranges.Rows == 0 {
		return nil
	}
	return hasShape("ranges", m.ranges.Dense(), len(m.States), 2)
}
