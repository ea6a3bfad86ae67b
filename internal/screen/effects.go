package screen

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Effect is what an input does in a run, to the state that shows it most clearly. Push is the change in a row soon
// after a unit step of it. Gain is where the state settles, or 0 if other states have a part in that.
type Effect struct {
	State int `json:"state"`
	Input int `json:"input"`
	// Rows is how many were averaged into one.
	Rows int     `json:"rows"`
	Push float64 `json:"push"`
	Gain float64 `json:"gain"`
}

// memories are those of the averages of each drive, which stand in for a dead time or a filter.
// More would hide a single step's effect.
var memories = [...]float64{2, 20}

// early has the mean of each over the first 32 rows of a unit step.
// A ramp cannot tell that, and friction or gravity hardly bends it.
var early = []float64{0.97, 0.5}

// effects regresses the states' changes on the states and those averages, over a run's first rows.
type effects struct {
	states, inputs int
	// origin is the first whole row, which keeps the sums' digits.
	// The regressors are the latest row's, or nil after a gap.
	origin, regressors []float64
	sums               linalg.Matrix
	rows               int
	motions            []motion
	// Each of its rows is the mean of so many averaged ones of the log.
	// Means of its own go to the coarser, unless that is nil.
	averaged int
	coarser  *effects
}

// motion is a drive's range, its latest value and its largest jump.
type motion struct{ low, high, latest, jump float64 }

// hasSteps is false for a slow ramp, along which friction or gravity may outweigh the drive.
func (m motion) hasSteps() bool { return 5*m.jump > m.high-m.low }

// A slow plant moves less in one row than its sensor's noise, so means of coarsening rows are tried too, and means of
// those.
const coarsening, coarsest = 5, 25

// newEffects returns nil for a layout whose runs may differ by design, or that is too wide for the work to be small.
func newEffects(layout regressor.Layout) *effects {
	const widest = 80
	if layout.Imitation || layout.HasTerms() || len(layout.Inputs) == 0 ||
		len(layout.States)+len(memories)*layout.Drives() > widest {
		return nil
	}
	var e *effects
	for averaged := coarsest; averaged > 0; averaged /= coarsening {
		// Several states move one another, and a mean of rows would mix their effects.
		if averaged == 1 || len(layout.States) == 1 {
			e = &effects{states: len(layout.States), inputs: len(layout.Inputs), averaged: averaged, coarser: e}
			e.motions = slices.Repeat([]motion{{low: math.Inf(1), high: math.Inf(-1)}}, layout.Drives())
		}
	}
	return e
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
			m := &e.motions[drive]
			if !isFirst {
				m.jump = max(m.jump, math.Abs(value-m.latest))
			}
			m.low, m.high, m.latest = min(m.low, value), max(m.high, value), value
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
	means := linalg.New(rows.Rows/coarsening, rows.Cols)
	isBroken := make([]bool, means.Rows)
	for i := 0; i < means.Rows && e.coarser != nil; i++ {
		from, to := i*coarsening, (i+1)*coarsening
		copy(means.Row(i), rows.RowRange(from, to).Means())
		isBroken[i] = slices.Contains(afterGap[from:to], true) || slices.Contains(wild[from:to], true)
	}
	// Rows that are left over make a gap before the next.
	e.coarser.add(means, make([]bool, means.Rows), isBroken)
	if e.coarser != nil {
		e.coarser.regressors = nil
	}
}

// clear returns the effects that are too far from zero for correlated errors to explain.
func (e *effects) clear() (all []Effect) {
	const rowsPerWeight, deviations, ridge = 5, 6, 1e-9
	if e == nil || e.rows == 0 || e.rows < rowsPerWeight*(e.sums.Rows-e.states) {
		return nil
	}
	n, width := e.states, e.sums.Rows-e.states
	scatter, cross := e.sums.Block(0, 0, width, width).Clone(), e.sums.Block(0, width, width, n)
	inverse := linalg.FactorSemidefinite(scatter.Add(ridge, linalg.Diagonal(scatter.Diag())).AddDiagonal(1e-100)).Inverse()
	weights := linalg.TMul(cross, inverse)
	all = e.coarser.clear()
	for input := range e.inputs {
		first, clearest, best := n+input*len(memories), float64(deviations), Effect{}
		spread := floats.Dot(early, inverse.Block(first, first, len(memories), len(memories)).MulVec(early))
		for state := range n {
			squares, push := e.sums.At(width+state, width+state), floats.Dot(weights.Row(state)[first:][:len(memories)], early)
			noise := max(squares-floats.Dot(weights.Row(state), cross.Col(state)), ridge*squares) / float64(e.rows-width)
			if own := math.Abs(push) / math.Sqrt(noise*spread); own > clearest && own < math.MaxFloat64 {
				clearest, best = own, Effect{State: state, Input: input, Rows: e.averaged, Push: push}
			}
		}
		if rate := -weights.At(0, 0); n == 1 && rate > ridge {
			best.Gain = floats.Sum(weights.Row(0)[first:][:len(memories)]) / rate
		}
		if best.Push != 0 && e.motions[input].hasSteps() {
			all = append(all, best)
		}
	}
	return all
}

// Contradiction is an effect in one run that another of the same plant's denies.
type Contradiction struct {
	Run, Other int
	Effect
	// Ratio is the effect over the other run's, and is negative if they are opposite.
	Ratio float64
}

// against returns an input's in which two runs are opposite, or differ by more than a plant does over its range,
// however they are averaged.
func against(own, other []Effect) (_ Effect, ratio float64, found bool) {
	const mostRatio = 5
	ratios, agrees := make([]float64, len(own)), map[int]bool{}
	for i, a := range own {
		at := slices.IndexFunc(other, func(b Effect) bool {
			return a.State == b.State && a.Input == b.Input && a.Rows == b.Rows
		})
		if at < 0 {
			continue
		}
		switch push, gain := a.Push/other[at].Push, a.Gain/other[at].Gain; {
		case push < 0:
			ratios[i] = push
		case a.Gain*other[at].Gain > 0 && (min(push, gain) > mostRatio || max(push, gain) < 1.0/mostRatio):
			ratios[i] = gain
		default:
			agrees[a.Input] = true
		}
	}
	for i, a := range own {
		if ratios[i] != 0 && !agrees[a.Input] {
			return a, ratios[i], true
		}
	}
	return Effect{}, 0, false
}

// Contradictions returns the runs that contradict their plant's main run: the one with which the most rows agree.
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
