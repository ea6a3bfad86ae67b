package innovations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// An origin holds x, d, the run's offset and the drives' earlier departures, in that order.
func (s *System) firstOffset() int { return s.Order + s.Outputs }
func (s *System) firstEarly() int  { return s.Order + 2*s.Outputs }
func (s *System) originSize() int  { return s.firstEarly() + s.Drives }

// Origins is the prior on a run's origin, which is learnt from the fleet's runs.
type Origins struct {
	// Noise, Drift and OffsetSpread are standard deviations, with an entry per output: of e, of d, and of a run's own
	// offset.
	Noise        linalg.Vector `json:"noise"`
	Drift        linalg.Vector `json:"drift"`
	OffsetSpread linalg.Vector `json:"wander"`
	// LaterRuns counts the runs that OffsetSpread rests on, beyond each plant's first.
	LaterRuns int `json:"later_runs,omitzero"`
	// Trend says that d starts far from zero and hardly fades, which is a steady slope. OffsetSpread is then for the sum
	// of d and the offset.
	Trend bool `json:"trend,omitzero"`
	// MoveWhitener whitens the state's usual move in one step.
	MoveWhitener linalg.Matrix `json:"pace"`
	// RestShare is the share of runs that start steady or at rest.
	RestShare float64 `json:"rest"`
	// DelayRows is about each drive's dead time in rows, or 0 if that is too short to matter.
	DelayRows []int `json:"reach"`
	// Zero is where each column's logged zero lies. It is nil where that means nothing, and no run then starts at rest.
	Zero linalg.Vector `json:"zero,omitempty"`
}

// Start is how a run begins.
type Start = structure.Choice

const (
	// A Moving run starts in any state. A Steady one has settled under its first drives, and one AtRest has settled with
	// the drives off.
	Moving Start = iota
	Steady
	AtRest
)

func paceOf(s Start) float64 {
	if s == Moving {
		return movingPace
	}
	return restingPace
}

const (
	// The first move of a run at rest is restingPace times the usual one, and that of any other run up to about
	// movingPace times.
	restingPace, movingPace = 0.03, 2
	// steadyDeparture is the spread of a steady run's earlier drives, which is so slight that no gain can make a step of
	// it.
	steadyDeparture = 1e-5
	// anyPlay is the spread of a valve's first position within its backlash.
	anyPlay = 0.3
	// anyOffset is the spread of a run's offset where nothing is known, and leastWander its spread where each plant has
	// just one run.
	anyOffset, leastWander, largestWander = 0.3, 1e-3, 2
	// anyState bounds an integrator's state, which no bound on its moves does.
	anyState = 100
)

// withCycle pads a whitener of the driven states' moves. A cycle turns however its run starts.
func (d Dims) withCycle(whitener linalg.Matrix) linalg.Matrix {
	return linalg.BlockDiagonal(whitener, linalg.New(d.Order-d.Driven(), d.Order-d.Driven()))
}

func blankOrigins(dims Dims, noise, delays []float64) Origins {
	h := Origins{Noise: noise, Drift: noise, OffsetSpread: slices.Repeat([]float64{anyOffset}, len(noise)),
		MoveWhitener: dims.withCycle(linalg.Identity(dims.Driven())), RestShare: 0.5}
	for _, delay := range delays {
		h.DelayRows = append(h.DelayRows, delayRowsOf(delay))
	}
	return h
}

// spreadBetweenRuns is for logs that may be of different days. What few runs show of their offsets is unsure, and none
// may have shown a difference that the gain could stand in for. So one more run is counted, with any offset.
func (h Origins) spreadBetweenRuns() (spreads []float64) {
	for _, learnt := range h.OffsetSpread {
		runs := float64(h.LaterRuns)
		spreads = append(spreads, max(learnt, math.Sqrt((runs*learnt*learnt+anyOffset*anyOffset)/(runs+1))))
	}
	return spreads
}

func delayRowsOf(delay float64) int {
	// The origin holds one earlier value, which covers a dead time of a sample.
	if delay <= 1 {
		return 0
	}
	return int(delay) + 2
}

func (h Origins) noiseVariances() []float64 {
	return floats.MulTo(make([]float64, len(h.Noise)), h.Noise, h.Noise)
}

func (h Origins) suits(s Dims) bool {
	isSpread := func(v linalg.Vector) bool { return len(v) == s.Outputs && slices.Min(v) > 0 }
	return isSpread(h.Noise) && isSpread(h.Drift) && isSpread(h.OffsetSpread) &&
		h.MoveWhitener.Rows == s.Order && h.MoveWhitener.Cols == s.Order && h.RestShare > 0 && h.RestShare < 1 &&
		h.LaterRuns >= 0 && len(h.DelayRows) == s.Drives && (h.Zero == nil || len(h.Zero) == s.Outputs+s.Drives)
}

// before returns the signals under which the state makes its first move, or stands still.
func (s *System) before(room *linalg.Room, first signals, start Start) signals {
	if start != AtRest {
		return first
	}
	off := room.New(1, len(first)).Data
	for j, value := range s.Off {
		if off[s.signalAt(j, valueField)] = value; s.Friction != nil {
			net := s.Friction[j].net(s.Friction[j].steady(value))
			off[s.signalAt(j, valueField)] = net.value
			for entry, slope := range []float64{net.level, net.coast, net.centre} {
				off[s.signalAt(j, actuatorField+entry)] = slope
			}
		}
	}
	return off
}

// expectations returns the prior on an origin, as rows that act on [origin; 1] and should each give about a unit
// normal. The first rows are the state's first move, given the drives of that step. Stating rest that way needs no
// equilibrium, which an integrator lacks. The last rows are the drives' earlier departures.
func (h *Origins) expectations(room *linalg.Room, s *System, first signals, start Start, pace float64) linalg.Matrix {
	n, size, before, firstEarly := s.Order, s.originSize(), s.before(room, first, start), s.firstEarly()
	move, rows := room.New(n, size+1), room.New(n+size, size+1)
	for i := range n {
		from, to := s.M.Row(i), move.Row(i)
		copy(to, from[:n])
		copy(to[n:], from[s.Constant()+1:])
		to[i], to[size] = to[i]-1, from[s.Constant()]
		for j := range s.Drives {
			to[firstEarly+j] = from[n+j] * before[s.signalAt(j, earlyField)]
			to[size] += from[n+j] * before[s.signalAt(j, valueField)]
		}
	}
	rows.RowRange(0, n).AddMul(1/pace, h.MoveWhitener, move)
	own, departure := rows.RowRange(n, n+size), pace
	if start == Steady {
		departure = steadyDeparture
	}
	own.RowRange(0, n).AddDiagonal(1.0 / anyState)
	for i := s.Driven(); i < n; i++ {
		// A cycle is no larger than the output's spread.
		own.Set(i, i, 1)
	}
	for i, wander := range h.OffsetSpread {
		offset := s.firstOffset() + i
		own.Set(n+i, n+i, 1/h.Drift[i])
		if own.Set(offset, offset, 1/wander); h.Trend {
			own.Set(offset, n+i, 1/wander)
		}
	}
	for j := range s.Drives {
		at := s.signalAt(j, valueField)
		if own.Set(firstEarly+j, firstEarly+j, 1/departure); s.Valves != nil && s.Valves[j].Play > 0 {
			own.Set(firstEarly+j, firstEarly+j, 1/max(departure, anyPlay))
		}
		own.Set(firstEarly+j, size, (first[at]-before[at])/pace)
	}
	return rows
}

func newStarts(s Dims) structure.Starts {
	sums := linalg.New(4, s.Outputs)
	return structure.Starts{
		Moves: linalg.New(s.Order, s.Order), Errors: sums.Row(0), Drifts: sums.Row(1),
		Offsets: sums.Row(2), Known: sums.Row(3),
	}
}

// learnt returns the prior on origins that some plants' fits show.
func (h Origins) learnt(dims Dims, plants []structure.Starts) Origins {
	// leastPace keeps a direction in which no state happened to move from being taken for rigid.
	const leastPace, leastDrift = 1e-4, 0.05
	all := newStarts(dims)
	for _, t := range plants {
		if t.Rows == 0 || !t.Moves.Finite() {
			continue
		}
		all.Rows, all.Runs, all.Rested = all.Rows+t.Rows, all.Runs+t.Runs, all.Rested+t.Rested
		all.LaterRuns += t.LaterRuns
		all.Moves.Add(1, t.Moves)
		floats.Add(all.Errors, t.Errors)
		floats.Add(all.Drifts, t.Drifts)
		floats.Add(all.Offsets, t.Offsets)
		// The plant's own offset takes one degree of freedom from its runs' offsets.
		floats.AddScaled(all.Known, 1-1/float64(t.Runs), t.Known)
	}
	if all.Rows == 0 {
		return h
	}
	rows := float64(all.Rows)
	restShare := float64(all.Rested+1) / float64(all.Runs+2)
	h = Origins{RestShare: restShare, DelayRows: h.DelayRows, Zero: h.Zero, Trend: h.Trend, LaterRuns: all.LaterRuns}
	for i := range dims.Outputs {
		noise, wander := math.Sqrt(all.Errors[i]/rows+leastVariance), leastWander
		if all.Known[i] > 0 {
			wander = min(max(math.Sqrt(all.Offsets[i]/all.Known[i]), leastWander), largestWander)
		}
		h.Noise, h.OffsetSpread = append(h.Noise, noise), append(h.OffsetSpread, wander)
		h.Drift = append(h.Drift, max(math.Sqrt(all.Drifts[i]/rows), leastDrift*noise))
	}
	moves := all.Moves.Block(0, 0, dims.Driven(), dims.Driven()).Clone().Scale(1 / rows)
	moves.Add(leastPace, linalg.Diagonal(moves.Diag())).AddDiagonal(leastVariance)
	h.MoveWhitener = dims.withCycle(linalg.FactorSemidefinite(moves).Whitener())
	return h
}

// Run is consecutive rows, and what they show of their own start.
type Run struct {
	Rows linalg.Matrix
	// skipped rows are not scored. The first leadUp of them came before a load. Any others answer drives from before the
	// log, which were too lively to take for constant.
	skipped, leadUp int
	// starts are the ways of starting that the run's first rows allow.
	starts []Start
	// stale marks the rows that only repeat a reading.
	stale []bool
}

// NewRun keeps the rows, and does not copy them.
func (f *Form) NewRun(rows linalg.Matrix) Run {
	const stillRows = 3
	run, isStill := Run{Rows: rows, starts: []Start{Moving}}, rows.Rows > stillRows
	run.stale = f.staleRows(rows)
	if f.Zero != nil && StartsAtZero(rows, f.Zero[:f.Outputs]) {
		run.starts = append(run.starts, AtRest)
	}
	for j, reach := range f.DelayRows {
		holds := structure.HoldsOf(rows, f.Outputs+j)
		isStill = isStill && holds.First >= stillRows && holds.BeginWithTheLog()
		if reach > 0 && !slices.Contains(run.starts, AtRest) && holds.MayEndJustBefore(reach) {
			run.skipped = max(run.skipped, min(reach, rows.Rows/2))
		}
	}
	if isStill {
		run.starts = append(run.starts, Steady)
	}
	return run
}

// runAfterLoad starts anywhere, after so many of the rows.
func (f *Form) runAfterLoad(rows linalg.Matrix, leadUp int) Run {
	run := f.NewRun(rows)
	run.starts, run.skipped, run.leadUp = []Start{Moving}, max(run.skipped, leadUp), leadUp
	return run
}

// StartsAtZero reports whether each output's first value is much nearer its logged zero than the run's mean is.
func StartsAtZero(rows linalg.Matrix, zero []float64) bool {
	const near = 0.1
	for i, off := range zero {
		distances := 0.0
		for k := range rows.Rows {
			distances += math.Abs(rows.Data[k*rows.Stride+i] - off)
		}
		if math.Abs(rows.Data[i]-off) > near*distances/float64(rows.Rows) {
			return false
		}
	}
	return true
}
