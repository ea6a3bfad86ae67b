package innovations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/kindred/kindred/internal/linalg"
)

// Filter is a system for package predictor, which follows one run at a time. Its z is a row, and then the next row's
// drives. A simulation's state is laid out as an origin is.
//
// It is the exact Kalman filter from the first row on: the steady-state filter, plus a regression of its errors on the
// origin.
type Filter struct {
	form   *Form
	system *System
	// scales divide e by its standard deviation.
	scales []float64
	// jitter, unless it is nil, moves the origin by so many of its standard deviations, as a member of an ensemble needs.
	jitter []float64
	// earlier is nil, or for such a member has a row per drive, with the moves of its values from before the log.
	earlier [][]float64

	// spare lines run ahead for a simulation.
	lines, spare delayLines
	// before has the signals that reached the plant at the latest row seen, and now has those at the next row.
	before, now  signals
	firstDrives  []float64
	firstReading float64
	head         head

	sensor sensor
	probes *probes
	// waiting has the signals of the rows that the probes have not yet run, and stale has an entry for each. errors is
	// the quadratic form of the errors in the rows that they have run.
	waiting linalg.Matrix
	stale   []bool
	errors  linalg.Matrix
	starts  []start
	// origin is the estimated origin, followed by a 1. Since the probes started there have been seen rows, and it rests
	// on the first estimated of them.
	origin          []float64
	seen, estimated int
	readings        int
	// A simulation's [x; ũ; 1; d] is in terms, and M times that in moved.
	terms, moved []float64
}

// filterRows is how many rows may wait until the state is asked for.
const filterRows = 16

// NewFilter takes the variance of each output's e.
func (f *Form) NewFilter(theta, noise []float64) *Filter {
	system := f.System(theta)
	filter := &Filter{
		form: f, system: system, probes: columns{System: system}.newProbes(filterRows, f.Hold),
		terms: make([]float64, f.Width()), moved: make([]float64, f.Order+f.Outputs),
		origin: append(make([]float64, system.originSize()), 1), waiting: linalg.New(filterRows, system.signalCount()),
		before: make(signals, system.signalCount()), now: make(signals, system.signalCount()),
	}
	for _, variance := range noise {
		filter.scales = append(filter.scales, 1/math.Sqrt(variance))
	}
	return filter
}

func (f *Filter) Dims() (state, outputs int) { return f.system.originSize(), f.system.Outputs }

// restart forgets the state, but not the drives that are on their way.
func (f *Filter) restart() {
	s := f.system
	f.probes.start(make([]float64, s.originSize()))
	f.stale, f.errors, f.seen = f.stale[:0], linalg.New(s.originSize()+1, s.originSize()+1), 0
	f.starts, f.estimated, f.readings = f.form.starts(s, f.now), 0, 0
}

// startLines takes the delay lines through a run's first row, given the run's second reading.
func (f *Filter) startLines(second float64) {
	least, most := f.system.speedometer.bounds(f.firstReading, second)
	f.lines.start(f.firstDrives, least, most)
	f.lines.push(1, f.firstDrives, 0, f.now)
	f.lines.moveEarlier(f.earlier)
}

// refutesConstantPast tests, at 0.1%, whether the rows so far reject drives that were constant before the log.
func (f *Filter) refutesConstantPast() bool {
	const size = 0.001
	return f.readings > 0 && f.squares() > distuv.ChiSquared{K: float64(f.readings * f.system.Outputs)}.Quantile(1-size)
}

// See takes a row and the next one's drives.
func (f *Filter) See(y, drives, next []float64, follows bool) {
	if !follows {
		f.head = head{isOpen: f.form.Slow}
	}
	if f.see(y, drives, next, follows); f.head.isOpen {
		f.remember(y, drives, next)
	}
}

// see estimates nothing yet.
func (f *Filter) see(y, drives, next []float64, follows bool) {
	if !follows {
		f.lines, f.firstDrives = f.system.newDelayLines(f.head.behind), slices.Clone(drives)
		f.firstReading, f.sensor = y[0], sensor{hold: f.form.Hold}
		f.startLines(math.NaN())
		f.restart()
	} else if f.system.speedometer.integrates && f.lines[0].pushed == 2 {
		f.startLines(y[0])
		f.lines.push(1, drives, 0, f.now)
	}
	for j, reach := range f.form.DelayRows {
		if f.lines[j].pushed == reach && f.refutesConstantPast() {
			f.restart()
		}
	}
	copy(f.now, y)
	copy(f.waiting.Data[len(f.stale)*len(f.now):], f.now)
	isStale := f.sensor.isStale(y)
	if f.stale = append(f.stale, isStale); len(f.stale) == filterRows {
		f.catchUp()
	}
	if !isStale {
		f.readings++
	}
	f.seen++
	f.before, f.now = f.now, f.before
	f.lines.push(1, next, 0, f.now)
}

// leadUp starts a run at its first row, with the drives of some earlier rows on their way.
func (f *Filter) leadUp(earlier linalg.Matrix, first []float64) {
	outputs := f.system.Outputs
	for k := range earlier.Rows {
		row, next := earlier.Row(k), first
		if k+1 < earlier.Rows {
			next = earlier.Row(k + 1)
		}
		f.See(row[:outputs], row[outputs:], next[outputs:], k > 0)
	}
	f.placeValve()
	f.head.isOpen = false
	f.restart()
}

// catchUp runs the probes over the rows that wait.
func (f *Filter) catchUp() {
	p, rows := f.probes, len(f.stale)
	p.run(f.waiting, f.stale)
	for i, scale := range f.scales {
		f.errors.AddSymTMul(scale*scale, p.errors(i, rows), p.errors(i, rows))
	}
	p.Carry(rows)
	f.stale = f.stale[:0]
}

// estimateOrigin keeps the estimate while the rows since are too few to move it.
func (f *Filter) estimateOrigin() {
	const settledRows, growth = 64, 16
	if f.estimated < settledRows || f.seen-f.estimated > f.estimated/growth {
		weigh(f.origin[:len(f.origin)-1], f.starts, f.errors, f.jitter)
		f.estimated = f.seen
	}
}

// squares sums the squares of the run's e so far, each over its variance.
func (f *Filter) squares() float64 {
	f.catchUp()
	origin := make([]float64, f.errors.Rows-1)
	weigh(origin, f.starts, f.errors, nil)
	return max(quadratic(f.errors, origin), 0)
}

// LogError returns the logarithm of the RMS of the run's e so far, as a mean over the outputs.
func (f *Filter) LogError() float64 {
	return math.Log(f.squares()/float64(max(f.readings, 1)*f.system.Outputs)+leastVariance)/2 -
		math.Log(stat.GeometricMean(f.scales, nil))
}

func (f *Filter) writeState(state []float64) {
	f.placeValve()
	f.catchUp()
	f.estimateOrigin()
	copy(state, f.origin)
	f.probes.States(0).MulVecTo(state, f.origin)
	// A simulation keeps its own first position of a valve, though the filter may choose another while it runs.
	floats.AddConst(-f.head.behind, state[f.system.firstEarly():])
}

func (f *Filter) Observe(state, z []float64, follows bool) {
	outputs, drives := f.system.Outputs, f.system.Drives
	f.See(z[:outputs], z[outputs:][:drives], z[outputs+drives:], follows)
	if state != nil {
		f.writeState(state)
	}
}
