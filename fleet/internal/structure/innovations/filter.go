package innovations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/internal/linalg"
)

// Filter is a system for package predictor, which follows one run at a time.
// Its z is a row, and then the next row's drives. A simulation's state is laid out as an origin is.
//
// It is the exact Kalman filter from the first row on: the steady one, and a regression of its errors on the origin.
type Filter struct {
	form   *Form
	system System
	// scales divide e by its standard deviation.
	scales []float64
	// jitter, unless it is nil, moves the origin by so many of its standard deviations, as a member of an ensemble needs.
	jitter []float64
	// earlier, with a row per drive, then moves each of its values from before the log.
	earlier [][]float64

	lines delayLines
	// before reached the plant at the latest row that was seen, and now does at the next.
	before, now []drive
	// values counts those that each drive has taken, and latest holds the last.
	values       []int
	latest       []float64
	firstReading float64

	sensor sensor
	probes *probes
	// stale has an entry for each row that the probes hold and have not yet run. Of the rest, errors sums the squares.
	stale  []bool
	errors linalg.Matrix
	starts []start
	// origin is the estimate, followed by a 1. Of the rows seen since the probes started, it rests on those estimated.
	origin          []float64
	seen, estimated int
	readings        int
	moved           []float64
}

// filterRows is how many may wait until the state is asked for.
const filterRows = 16

// NewFilter takes the variance of each output's e.
func (f *Form) NewFilter(theta, noise []float64) *Filter {
	system := f.System(theta)
	filter := &Filter{
		form: f, system: system, probes: system.newProbes(linalg.Heap, filterRows, nil), moved: make([]float64, f.Order),
		before: make([]drive, f.Drives), now: make([]drive, f.Drives),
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

// startLines takes them through a run's first row, given its second reading.
func (f *Filter) startLines(second float64) {
	least, most := f.system.speedometer.bounds(f.firstReading, second)
	f.lines.start(f.latest, least, most)
	f.lines.push(f.latest, f.now)
	f.lines.moveEarlier(f.earlier)
}

// See takes a row and the next one's drives, and estimates nothing yet.
func (f *Filter) See(y, drives, next []float64, follows bool) {
	if !follows {
		f.lines, f.values, f.latest = f.system.newDelayLines(), slices.Repeat([]int{1}, len(drives)), slices.Clone(drives)
		f.firstReading, f.sensor = y[0], sensor{hold: f.form.Hold}
		f.startLines(math.NaN())
		f.restart()
	} else if f.system.speedometer.integrates && f.lines[0].pushed == 2 {
		f.startLines(y[0])
		f.lines.push(drives, f.now)
	}
	for j, reach := range f.form.Reach {
		if drives[j] != f.latest[j] {
			f.values[j], f.latest[j] = f.values[j]+1, drives[j]
		}
		// The rows so far answered drives from before the log, which were surely no constant.
		if f.lines[j].pushed == reach && f.values[j] > mostEarlyValues {
			f.restart()
		}
	}
	f.probes.put(len(f.stale), y, f.now)
	isStale := f.sensor.isStale(y)
	if f.stale = append(f.stale, isStale); len(f.stale) == filterRows {
		f.catchUp()
	}
	if !isStale {
		f.readings++
	}
	f.seen++
	f.before, f.now = f.now, f.before
	f.lines.push(next, f.now)
}

// catchUp runs the probes over the rows that wait.
func (f *Filter) catchUp() {
	p, rows := f.probes, len(f.stale)
	p.run(p.Recurrence, f.stale)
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
		f.origin, f.estimated = append(weigh(f.starts, f.errors, f.jitter), 1), f.seen
	}
}

// LogError returns the logarithm of the RMS of the run's e so far, as a mean over the outputs.
func (f *Filter) LogError() float64 {
	f.catchUp()
	squares := max(quadratic(f.errors, weigh(f.starts, f.errors, nil)), 0)
	return math.Log(squares/float64(max(f.readings, 1)*f.system.Outputs)+leastVariance)/2 -
		math.Log(stat.GeometricMean(f.scales, nil))
}

func (f *Filter) writeState(state []float64) {
	f.catchUp()
	f.estimateOrigin()
	copy(state, f.origin)
	f.probes.States(0).MulVecTo(state, f.origin)
}

func (f *Filter) Observe(state, z []float64, follows bool) {
	outputs, drives := f.system.Outputs, f.system.Drives
	f.See(z[:outputs], z[outputs:][:drives], z[outputs+drives:], follows)
	if state != nil {
		f.writeState(state)
	}
}

func (f *Filter) Advance(state, _, _ []float64) { f.advance(state, f.before) }

func (f *Filter) Predict(outputs, states linalg.Matrix) {
	for i := range states.Rows {
		f.predict(outputs.Row(i), states.Row(i), f.now)
	}
}

// signal returns a row of M times [x; ũ; 1; d].
func (f *Filter) signal(row int, state []float64, now []drive) float64 {
	s := &f.system
	n, constant := s.Order, s.Order+s.Drives
	weights := s.M.Data[row*s.M.Stride:][:s.M.Cols]
	sum := weights[constant]
	for j, x := range state[:n] {
		sum += weights[j] * x
	}
	for j, departure := range state[n+2*s.Outputs:] {
		sum += weights[n+j] * (now[j].value + now[j].early*departure)
	}
	for j, weight := range weights[constant+1:] {
		sum += weight * state[n+j]
	}
	return sum
}

func (f *Filter) advance(state []float64, now []drive) {
	for i := range f.moved {
		f.moved[i] = f.signal(i, state, now)
	}
	drift := state[copy(state, f.moved):]
	for i, persistence := range f.system.Persistence {
		drift[i] = persistence*drift[i] + faint
		if f.form.Trend {
			// A slope is trusted for about as many rows as have shown it.
			// What is taken from d goes to the offset, so the level stays.
			settled := drift[i] / float64(max(f.estimated, 1))
			drift[i], drift[f.system.Outputs+i] = drift[i]-settled, drift[f.system.Outputs+i]+settled
		}
	}
}

func (f *Filter) predict(y, state []float64, now []drive) {
	for i := range y {
		y[i] = f.signal(f.system.Order+i, state, now) + state[f.system.Order+f.system.Outputs+i]
	}
}

// Errors simulates the rows that come next, and returns the predictions less y. It leaves the filter where it is.
func (f *Filter) Errors(rows linalg.Matrix) linalg.Matrix {
	outputs := f.system.Outputs
	state, errors := make([]float64, f.system.originSize()), linalg.New(rows.Rows, outputs)
	f.writeState(state)
	lines, now := f.lines.clone(), slices.Clone(f.now)
	for k := range rows.Rows {
		if k > 0 {
			f.advance(state, now)

			lines.push(rows.Row(k)[outputs:], now)
		}
		f.predict(errors.Row(k), state, now)
	}
	return errors.Add(-1, rows.ColRange(0, outputs))
}
