package innovations

import (
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

const (
	// headRows is how many of a run's first rows are asked where a valve with a rate limit was.
	headRows = 200
	// grain is the step in which a fit chooses that, in standard units.
	grain = 1.0 / 4096
	// unplaced stands for a run's Behind until that is chosen.
	unplaced structure.Choice = math.MinInt32
)

// head is a run's first rows. A log, or the stretch after a gap, may begin while such a valve is on its way. When that
// catches up is not linear in where it was, so the filter runs the rows again as they tell more.
type head struct {
	isOpen bool
	// rows has those that were seen, and one more of which only the drives are known.
	rows linalg.Matrix
	// behind is as in a [stem], and was chosen on so many rows.
	behind   float64
	chosenOn int
}

// remember adds to the head what has just been seen.
func (f *Filter) remember(y, drives, next []float64) {
	h, width := &f.head, len(y)+len(drives)
	seen := max(h.rows.Rows-1, 0)
	h.rows = linalg.Shaped(seen+2, width, append(h.rows.Data[:seen*width], slices.Concat(y, drives, y, next)...))
	if h.rows.Rows == headRows {
		f.placeValve()
		h.isOpen = false
	}
}

// placeValve chooses again if the rows have grown by half.
func (f *Filter) placeValve() {
	if h := &f.head; h.isOpen && 2*h.rows.Rows >= 3*h.chosenOn {
		h.behind, h.chosenOn = f.likeliestBehind(h.rows), h.rows.Rows
		f.replay(h.rows, 0)
	}
}

// replay starts a run again, and sees all its rows but the last. So many of the first only lead up to it.
func (f *Filter) replay(rows linalg.Matrix, leadUp int) {
	for k, outputs := 0, f.system.Outputs; k+1 < rows.Rows; k++ {
		if f.see(rows.Row(k)[:outputs], rows.Row(k)[outputs:], rows.Row(k + 1)[outputs:], k > 0); k+1 == leadUp {
			f.restart()
		}
	}
}

// likeliestBehind tries a few distances each way, and corrects the best by the origin's departure. The valve is taken
// to have arrived unless the rows are clearly against that. It overwrites the filter's run.
func (f *Filter) likeliestBehind(rows linalg.Matrix) (best float64) {
	// No valve is further from its drive than widest, in standard units. A needless search adds less than byChance to
	// the logarithm of the evidence.
	const widest, ratio, corrections, byChance = 8, 3, 6, 5
	if rows = rows.RowRange(0, min(rows.Rows, headRows)); rows.Rows <= f.form.longestDelayRows()+1 {
		return 0
	}
	origin, departure, least, variance := make([]float64, f.system.originSize()), 0.0, math.Inf(1), 1.0
	try := func(behind float64) float64 {
		f.head.behind = behind
		f.replay(rows, f.form.longestDelayRows())
		f.catchUp()
		cost := -weigh(origin, f.starts, f.errors, nil)
		if cost < least {
			best, least, departure = behind, cost, origin[f.system.firstEarly()]
			variance = max(quadratic(f.errors, origin)/float64(f.readings), 1)
		}
		return cost
	}
	arrived := try(0)
	for behind := float64(widest); behind > max(f.system.Valves[0].Rate, grain); behind /= ratio {
		try(behind)
		try(-behind)
	}
	for i := 0; i < corrections && best != 0; i++ {
		// The rows hardly tell one distance from another while the valve is still on its way.
		least = math.Inf(1)
		try(min(max(best-departure, -widest), widest))
	}
	if !(arrived-least > byChance*variance) {
		return 0
	}
	return best
}

// placeValves chooses how far behind the valve is at the start of each run, and reports whether that changed.
func (r *runs) placeValves(theta []float64) (changed bool) {
	if !r.Form.System(theta).isBounded() {
		return false
	}
	filter := r.Form.NewFilter(theta, r.Form.noiseVariances())
	for i, run := range r.Runs {
		behind := structure.Choice(math.Round(filter.likeliestBehind(run.Rows) / grain))
		r.Behind[i], changed = behind, changed || behind != r.Behind[i]
	}
	return changed
}
