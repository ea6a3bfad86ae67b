package innovations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/internal/linalg"
)

// Filter is a system for package predictor, which follows one run at a time. Its z is a row, and then the next row's drives.
// A simulation's state is laid out as an origin is.
//
// It is the exact Kalman filter from the first row on: the steady one, and a regression of its errors on the origin.
type Filter struct {
	form   *Form
	system System
	filter linalg.Matrix
	// scales divide e by its standard deviation.
	scales []float64
	// jitter, unless it is nil, moves the origin by so many of its standard deviations, as a member of an ensemble needs.
	jitter []float64
	// earlier, with a row per drive, then moves each of its values from before the log.
	earlier [][]float64

	lines delayLines
	// before reached the plant at the latest row that was seen, and now does at the next.
	before, now drives
	// values counts those that each drive has taken, and latest holds the last.
	values []int
	latest []float64

	sensor sensor
	probes *probes
	drift  drifts
	errors *gram
	row    []float64
	starts []start
	// origin is the estimate, followed by a 1. Of the rows seen since the probes started, it rests on those estimated.
	origin          []float64
	seen, estimated int
	readings        int
	moved           []float64
}

// NewFilter takes the variance of each output's e.
func (f *Form) NewFilter(theta, noise []float64) *Filter {
	system := f.System(theta)
	filter := &Filter{
		form: f, system: system, filter: system.filter(), row: make([]float64, system.originSize()+1), moved: make([]float64, f.Order),
		before: newDrives(f.Drives), now: newDrives(f.Drives),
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
	f.probes, f.errors, f.seen = newProbes(s, f.filter, make([]float64, s.originSize()), false), newGram(len(f.row)), 0
	f.drift = drifts{linalg.New(s.Outputs, len(f.row)), s.Tracking, s.Persistence, -1}
	f.drift.ColRange(s.Order, s.firstOffset()).AddDiagonal(1)
	f.starts, f.estimated, f.readings = f.form.starts(s, f.now), 0, 0
}

// See takes a row and the next one's drives, and estimates nothing yet.
func (f *Filter) See(y, drives, next []float64, follows bool) {
	if !follows {
		f.lines, f.values, f.latest = f.system.newDelayLines(), slices.Repeat([]int{1}, len(drives)), slices.Clone(drives)
		f.lines.push(drives, &f.now)
		f.lines.moveEarlier(f.earlier)
		f.sensor = sensor{hold: f.form.Hold}
		f.restart()
	}
	for j, reach := range f.form.Reach {
		if drives[j] != f.latest[j] {
			f.values[j], f.latest[j] = f.values[j]+1, drives[j]
		}
		// The rows so far answered drives from before the log, which were surely no constant.
		if f.lines.pushed == reach && f.values[j] > mostEarlyValues {
			f.restart()
		}
	}
	f.probes.step(y, &f.now)
	isStale := f.sensor.isStale(y)
	for i, scale := range f.scales {
		if isStale {
			clear(f.row)
			f.drift.follow(i, f.row)
			continue
		}
		copy(f.row, f.probes.v(i))
		f.drift.take(i, f.row)
		f.errors.add(scale, f.row)
	}
	if !isStale {
		f.readings++
	}
	f.seen++
	f.before, f.now = f.now, f.before
	f.lines.push(next, &f.now)
}

// estimateOrigin keeps the estimate while the rows since are too few to move it.
func (f *Filter) estimateOrigin() {
	const settledRows, growth = 64, 16
	if f.estimated < settledRows || f.seen-f.estimated > f.estimated/growth {
		f.origin, f.estimated = append(weigh(f.starts, f.errors.total(), f.jitter), 1), f.seen
	}
}

// LogError returns the logarithm of the RMS of the run's e so far, as a mean over the outputs.
func (f *Filter) LogError() float64 {
	logged := f.errors.total()
	squares := max(quadratic(logged, weigh(f.starts, logged, nil)), 0)
	return math.Log(squares/float64(max(f.readings, 1)*f.system.Outputs)+leastVariance)/2 - math.Log(stat.GeometricMean(f.scales, nil))
}

func (f *Filter) writeState(state []float64) {
	s := f.system
	f.estimateOrigin()
	copy(state, f.origin)
	f.probes.out.RowRange(0, s.Order).MulVecTo(state[:s.Order], f.origin)
	f.drift.MulVecTo(state[s.Order:s.firstOffset()], f.origin)
}

func (f *Filter) Observe(state, z []float64, follows bool) {
	outputs, drives := f.system.Outputs, f.system.Drives
	f.See(z[:outputs], z[outputs:][:drives], z[outputs+drives:], follows)
	if state != nil {
		f.writeState(state)
	}
}

func (f *Filter) Advance(state, _, _ []float64) { f.advance(state, &f.before) }

func (f *Filter) Predict(outputs, states linalg.Matrix) {
	for i := range states.Rows {
		f.predict(outputs.Row(i), states.Row(i), &f.now)
	}
}

// signal returns a row of M times [x; ũ; 1; d].
func (f *Filter) signal(row int, state []float64, now *drives) float64 {
	s := &f.system
	n, constant := s.Order, s.Order+s.Drives
	weights := s.M.Data[row*s.M.Stride:][:s.M.Cols]
	sum := weights[constant]
	for j, x := range state[:n] {
		sum += weights[j] * x
	}
	for j, departure := range state[n+2*s.Outputs:] {
		sum += weights[n+j] * (now.value[j] + now.early[j]*departure)
	}
	for j, weight := range weights[constant+1:] {
		sum += weight * state[n+j]
	}
	return sum
}

func (f *Filter) advance(state []float64, now *drives) {
	for i := range f.moved {
		f.moved[i] = f.signal(i, state, now)
	}
	drift := state[copy(state, f.moved):]
	for i, persistence := range f.system.Persistence {
		drift[i] = persistence*drift[i] + faint
	}
}

func (f *Filter) predict(y, state []float64, now *drives) {
	for i := range y {
		y[i] = f.signal(f.system.Order+i, state, now) + state[f.system.Order+f.system.Outputs+i]
	}
}

// Errors simulates the rows that come next, and returns the predictions less y. It leaves the filter where it is.
func (f *Filter) Errors(rows linalg.Matrix) linalg.Matrix {
	outputs := f.system.Outputs
	state, errors := make([]float64, f.system.originSize()), linalg.New(rows.Rows, outputs)
	f.writeState(state)
	lines, next, now := f.lines.clone(), newDrives(f.system.Drives), &f.now
	for k := range rows.Rows {
		if k > 0 {
			f.advance(state, now)
			now = &next
			lines.push(rows.Row(k)[outputs:], now)
		}
		f.predict(errors.Row(k), state, now)
	}
	return errors.Add(-1, rows.ColRange(0, outputs))
}
