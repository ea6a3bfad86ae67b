package innovations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// An origin holds x, d, the run's offset and the drives' earlier departures, in that order.
func (s System) firstOffset() int { return s.Order + s.Outputs }
func (s System) firstEarly() int  { return s.Order + 2*s.Outputs }
func (s System) originSize() int  { return s.firstEarly() + s.Drives }

// Habits are what a fleet's runs say of another's origin.
type Habits struct {
	// Noise, Drift and Wander are standard deviations, with an entry per output: of e, of d, and of a run's own offset.
	Noise  linalg.Vector `json:"noise"`
	Drift  linalg.Vector `json:"drift"`
	Wander linalg.Vector `json:"wander"`
	// Pace whitens the state's usual move in one step.
	Pace linalg.Matrix `json:"pace"`
	// Rest is the share of runs that start at rest.
	Rest float64 `json:"rest"`
	// Reach is about how many rows each drive takes to reach the plant, or 0 if that is too few to matter.
	Reach []int `json:"reach"`
}

const (
	// A run at rest starts at restingPace times the usual, and any other at up to about movingPace.
	restingPace, movingPace = 0.03, 2
	// anyOffset is that of a run of which nothing is known, and leastWander what is left where each plant has just one run.
	anyOffset, leastWander = 0.3, 1e-3
	// anyState bounds an integrator's, which no pace does.
	anyState = 100
)

func blankHabits(order int, noise, delays []float64) Habits {
	h := Habits{Noise: noise, Drift: noise, Wander: slices.Repeat([]float64{anyOffset}, len(noise)), Pace: linalg.Identity(order), Rest: 0.5}
	for _, delay := range delays {
		h.Reach = append(h.Reach, reachOf(delay))
	}
	return h
}

func reachOf(delay float64) int {
	// One earlier value is in the origin.
	if delay <= 1 {
		return 0
	}
	return int(delay) + 2
}

func (h Habits) suits(s System) bool {
	isSpread := func(v linalg.Vector) bool { return len(v) == s.Outputs && slices.Min(v) > 0 }
	return isSpread(h.Noise) && isSpread(h.Drift) && isSpread(h.Wander) && h.Pace.Rows == s.Order && h.Pace.Cols == s.Order &&
		h.Rest > 0 && h.Rest < 1 && len(h.Reach) == s.Drives
}

// expectations returns rows that act on [origin; 1], and should each give about a unit normal. The first are the state's
// first move, given the drives of that step. Stating rest that way needs no equilibrium, which an integrator lacks.
func (h Habits) expectations(s System, first drives, pace float64) linalg.Matrix {
	n, size := s.Order, s.originSize()
	move := linalg.New(n, size+1)
	move.ColRange(0, n).Copy(s.A()).AddDiagonal(-1)
	move.ColRange(n, s.firstOffset()).Copy(s.L())
	move.ColRange(s.firstEarly(), size).Copy(s.B()).ScaleCols(first.early)
	for i := range n {
		move.Set(i, size, floats.Dot(s.M.Row(i)[n:s.constant()], first.value)+s.M.At(i, s.constant()))
	}
	rows := linalg.New(n+size, size+1)
	rows.RowRange(0, n).AddMul(1/pace, h.Pace, move)
	for i, spread := range slices.Concat(slices.Repeat([]float64{anyState}, n), h.Drift, h.Wander, slices.Repeat([]float64{pace}, s.Drives)) {
		rows.Set(n+i, i, 1/spread)
	}
	return rows
}

// likeliest minimises the quadratic form of [origin; 1] that it overwrites. It returns the origin and the factor of its precision.
func likeliest(form linalg.Matrix) (origin []float64, precision linalg.Cholesky) {
	size := form.Rows - 1
	precision = linalg.FactorSemidefinite(form.Block(0, 0, size, size))
	return precision.Solve(linalg.Shaped(size, 1, slices.Clone(form.Row(size)[:size]))).Scale(-1).Data, precision
}

// Tally sums what some fitted runs show of a fleet's habits.
type Tally struct {
	Rows, Runs, Rested int
	// Moves sums the outer products of the state's steps.
	Moves linalg.Matrix
	// These have an entry per output. The first three are sums of squares, and Known counts the offsets that the rows determine.
	Errors, Drifts, Offsets, Known []float64
}

func newTally(s System) Tally {
	sums := linalg.New(4, s.Outputs)
	return Tally{Moves: linalg.New(s.Order, s.Order), Errors: sums.Row(0), Drifts: sums.Row(1), Offsets: sums.Row(2), Known: sums.Row(3)}
}

// Taught returns the form with the habits that some plants' fits show.
func (f Form) Taught(plants []Tally) *Form {
	// leastPace keeps a direction in which no state happened to move from being taken for rigid.
	const leastPace, leastDrift = 1e-4, 0.05
	all := newTally(f.shape())
	for _, t := range plants {
		if t.Rows == 0 || !t.Moves.Finite() {
			continue
		}
		all.Rows, all.Runs, all.Rested = all.Rows+t.Rows, all.Runs+t.Runs, all.Rested+t.Rested
		all.Moves.Add(1, t.Moves)
		floats.Add(all.Errors, t.Errors)
		floats.Add(all.Drifts, t.Drifts)
		floats.Add(all.Offsets, t.Offsets)
		// The plant's own offset takes up one of its runs'.
		floats.AddScaled(all.Known, 1-1/float64(t.Runs), t.Known)
	}
	if all.Rows == 0 {
		return &f
	}
	rows := float64(all.Rows)
	f.Habits = Habits{Rest: float64(all.Rested+1) / float64(all.Runs+2), Reach: f.Reach}
	for i := range f.Outputs {
		noise, wander := math.Sqrt(all.Errors[i]/rows+leastVariance), leastWander
		if all.Known[i] > 0 {
			wander = min(max(math.Sqrt(all.Offsets[i]/all.Known[i]), leastWander), 1)
		}
		f.Noise, f.Wander = append(f.Noise, noise), append(f.Wander, wander)
		f.Drift = append(f.Drift, max(math.Sqrt(all.Drifts[i]/rows), leastDrift*noise))
	}
	moves := all.Moves.Scale(1 / rows)
	f.Pace = linalg.FactorSemidefinite(moves.Add(leastPace, linalg.Diagonal(moves.Diag())).AddDiagonal(leastVariance)).Whitener()
	return &f
}

// Run is consecutive rows, and what they show of their own start.
type Run struct {
	Rows linalg.Matrix
	// skipped rows answer drives from before the log, which were too lively to take for constant.
	skipped int
	// mayRest says that no drive changes at once.
	mayRest bool
}

// NewRun keeps the rows.
func (f *Form) NewRun(rows linalg.Matrix) Run {
	const stillRows = 3
	run := Run{Rows: rows, mayRest: rows.Rows > stillRows}
	for j, reach := range f.Reach {
		values := rows.Block(0, f.Outputs+j, min(max(reach, stillRows), rows.Rows), 1).Col(0)
		run.mayRest = run.mayRest && len(slices.Compact(slices.Clone(values[:min(stillRows, len(values))]))) == 1
		if len(slices.Compact(values)) > mostEarlyValues {
			run.skipped = max(run.skipped, min(reach, rows.Rows/2))
		}
	}
	run.mayRest = run.mayRest && run.skipped == 0
	return run
}

// mostEarlyValues is how many a drive may take while its first is on the way, for its past to be taken for constant.
const mostEarlyValues = 2

// MayRest reports whether the run's drives allow it to start at rest.
func (r Run) MayRest() bool { return r.mayRest }
