package screen

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Effect is what an input does in a run, to the state that shows it most clearly. Push is the change in a step that a steady
// unit of it makes. Gain is that over the rate at which the state returns, or 0 if other states have a part in it.
type Effect struct {
	State int     `json:"state"`
	Input int     `json:"input"`
	Push  float64 `json:"push"`
	Gain  float64 `json:"gain"`
}

// memories are those of the averages of each drive, which stand in for a dead time or a filter of any length up to about the last.
var memories = [...]float64{1, 4, 16, 64}

// effects regresses the states' changes on the states and those averages, over a run's first rows.
type effects struct {
	states, inputs int
	// origin is the first whole row, which keeps the sums' digits. The regressors are the latest row's, or nil after a gap.
	origin, regressors []float64
	sums               linalg.Matrix
	rows               int
}

// newEffects returns nil for a layout whose runs may differ by design, or that is too wide for the work to be small.
func newEffects(layout regressor.Layout) *effects {
	const widest = 80
	if layout.Imitation || layout.HasTerms() || len(layout.Inputs) == 0 || len(layout.States)+len(memories)*layout.Drives() > widest {
		return nil
	}
	return &effects{states: len(layout.States), inputs: len(layout.Inputs)}
}

func (e *effects) add(rows linalg.Matrix, afterGap, wild []bool) {
	const mostRows = 4096
	if e == nil || e.rows >= mostRows {
		return
	}
	n, width := e.states, 1+e.states+len(memories)*(rows.Cols-e.states)
	pairs := linalg.Shaped(0, width+n, make([]float64, 0, rows.Rows*(width+n)))
	for k := range rows.Rows {
		row := rows.Row(k)
		if wild[k] || floats.HasNaN(row) {
			e.regressors = nil
			continue
		}
		if e.origin == nil {
			e.origin, e.sums = slices.Clone(row), linalg.New(pairs.Cols, pairs.Cols)
		}
		isFirst := e.regressors == nil || afterGap[k]
		if isFirst {
			e.regressors = append(make([]float64, width-1), 1)
		} else {
			pairs.Rows, pairs.Data = pairs.Rows+1, append(pairs.Data, e.regressors...)
			for i, before := range e.regressors[:n] {
				pairs.Data = append(pairs.Data, row[i]-e.origin[i]-before)
			}
		}
		floats.SubTo(e.regressors[:n], row[:n], e.origin[:n])
		for drive, value := range row[n:] {
			for i, memory := range memories {
				if isFirst {
					memory = 1
				}
				average := &e.regressors[n+drive*len(memories)+i]
				*average += (value - e.origin[n+drive] - *average) / memory
			}
		}
	}
	if e.rows += pairs.Rows; pairs.Rows > 0 {
		e.sums.Add(1, linalg.Gram(pairs))
	}
}

// clear returns those that are so far from zero that no memory in the errors explains it.
func (e *effects) clear() (all []Effect) {
	const rowsPerWeight, deviations, ridge = 5, 6, 1e-9
	if e == nil || e.rows == 0 || e.rows < rowsPerWeight*(e.sums.Rows-e.states) {
		return nil
	}
	n, width := e.states, e.sums.Rows-e.states
	scatter, cross := e.sums.Block(0, 0, width, width).Clone(), e.sums.Block(0, width, width, n)
	inverse := linalg.FactorSemidefinite(scatter.Add(ridge, linalg.Diagonal(scatter.Diag())).AddDiagonal(1e-100)).Inverse()
	weights := linalg.TMul(cross, inverse)
	for input := range e.inputs {
		first, clearest, best := n+input*len(memories), float64(deviations), Effect{}
		spread := floats.Sum(inverse.Block(first, first, len(memories), len(memories)).Clone().Data)
		for state := range n {
			squares, push := e.sums.At(width+state, width+state), floats.Sum(weights.Row(state)[first:][:len(memories)])
			noise := max(squares-floats.Dot(weights.Row(state), cross.Col(state)), ridge*squares) / float64(e.rows-width)
			if own := math.Abs(push) / math.Sqrt(noise*spread); own > clearest && own < math.MaxFloat64 {
				clearest, best = own, Effect{State: state, Input: input, Push: push}
			}
		}
		if rate := -weights.At(0, 0); n == 1 && rate > ridge {
			best.Gain = best.Push / rate
		}
		if best.Push != 0 {
			all = append(all, best)
		}
	}
	return all
}

// Contradiction is an effect in one run that another of the same plant's denies.
type Contradiction struct {
	Run, Other int
	Effect
	// Ratio is that of the effect to the other's, and is negative if they are opposite.
	Ratio float64
}

// against returns the first in which two runs are opposite, or differ by more than a plant does over its range.
func against(own, other []Effect) (_ Effect, ratio float64, found bool) {
	const mostRatio = 5
	for _, a := range own {
		for _, b := range other {
			if a.State != b.State || a.Input != b.Input {
				continue
			}
			push, gain := a.Push/b.Push, a.Gain/b.Gain
			if push < 0 {
				return a, push, true
			} else if a.Gain*b.Gain > 0 && (min(push, gain) > mostRatio || max(push, gain) < 1.0/mostRatio) {
				return a, gain, true
			}
		}
	}
	return Effect{}, 0, false
}

// Contradictions returns the runs that contradict the one of their plant's with which the most rows agree.
func Contradictions(runs []Run) (all []Contradiction) {
	const mostCompared = 16
	byPlant := map[string][]int{}
	for i, run := range runs {
		if run.Effects != nil {
			byPlant[run.Plant] = append(byPlant[run.Plant], i)
		}
	}
	for _, own := range byPlant {
		slices.SortFunc(own, func(a, b int) int { return cmp.Compare(runs[a].Name, runs[b].Name) })
		var fewest []Contradiction
		least := math.MaxInt
		for _, reference := range linalg.EvenlySpaced(own, mostCompared) {
			var found []Contradiction
			pairs := 0
			for _, i := range own {
				if effect, ratio, differs := against(runs[i].Effects, runs[reference].Effects); differs {
					found, pairs = append(found, Contradiction{i, reference, effect, ratio}), pairs+runs[i].Pairs
				}
			}
			// A run that shows other effects than the rest agrees with them all, and settles nothing.
			if found != nil && pairs < least {
				fewest, least = found, pairs
			}
		}
		all = append(all, fewest...)
	}
	slices.SortFunc(all, func(a, b Contradiction) int { return a.Run - b.Run })
	return all
}

// Unused reports, for each run, whether a fit leaves it out: as a repeat, or since it contradicts its plant's others.
func Unused(runs []Run) []bool {
	unused := make([]bool, len(runs))
	for i, original := range Repeats(runs) {
		unused[i] = original >= 0
	}
	for _, c := range Contradictions(runs) {
		unused[c.Run] = true
	}
	return unused
}
