package timebase

import (
	"cmp"
	"math"
	"slices"

	"github.com/kindred/kindred/internal/fault"
)

// sparse reports whether the signals come in rows of their own, so that whole rows hardly ever follow one another.
func sparse(rows []Row) bool {
	const fewestRows, rarely = 20, 50
	pairs, varied := 0, false
	var last Row
	for _, r := range rows {
		if empty(r) {
			continue
		}
		if last.Values != nil {
			if whole(r) && whole(last) {
				pairs++
			}
			varied = varied || !slices.EqualFunc(r.Values, last.Values, func(a, b float64) bool {
				return math.IsNaN(a) == math.IsNaN(b)
			})
		}
		last = r
	}
	return len(rows) >= fewestRows && varied && rarely*pairs < len(rows)
}

// reading is one signal's value at one time.
type reading struct {
	time, value float64
	line        int
}

// signal is a channel's readings, from the last that the grid has passed.
type signal struct {
	readings []reading
	// longest is the silence across which a sampled signal is still interpolated.
	longest float64
}

// passTo drops the readings that are of no use from a time on.
func (s *signal) passTo(time float64) {
	for len(s.readings) > 1 && s.readings[1].time <= time {
		s.readings = s.readings[1:]
	}
}

func (s *signal) sample(time, slack float64) float64 {
	switch before := s.readings[0]; {
	case time-before.time <= slack:
		return before.value
	case len(s.readings) == 1 || s.readings[1].time-before.time > s.longest:
		return math.NaN()
	default:
		after := s.readings[1]
		return before.value + (after.value-before.value)*(time-before.time)/(after.time-before.time)
	}
}

// mean returns that of the signal over a step, each reading being held until the next.
func (s *signal) mean(from, step float64) float64 {
	mean := s.readings[0].value
	for i := 1; i < len(s.readings) && s.readings[i].time < from+step; i++ {
		mean += (s.readings[i].value - s.readings[i-1].value) * (from + step - s.readings[i].time) / step
	}
	return mean
}

// Aligner makes whole, evenly spaced rows of sparse ones, for a [Resampler]. It interpolates the leading channels
// between their readings, and holds the others from each reading to the next.
type Aligner struct {
	dt      float64
	sampled int
	names   []string
	emit    func(Row) error

	signals []signal
	rows    int
	// step divides dt, and is 0 until the signals' rates are known. Each stretch starts at a reading of the slowest.
	step, lookahead float64
	slowest         int
	start, now      float64
	index           int
	running, broken bool
	values          []float64
}

// NewAligner returns an aligner for a grid of dt seconds. So many of its channels are sampled, and the rest are held.
func NewAligner(dt float64, sampled int, channels []string, emit func(Row) error) *Aligner {
	return &Aligner{
		dt: dt, sampled: sampled, names: channels, emit: emit, signals: make([]signal, len(channels)),
		values: make([]float64, len(channels)),
		start:  math.Inf(-1), now: math.Inf(-1),
	}
}

// Add takes the next row from a [Clock].
func (a *Aligner) Add(r Row) error {
	if r.step == 0 {
		return errUntimed
	}
	restarted := r.AfterGap
	for i, v := range r.Values {
		if earlier := a.signals[i].readings; !math.IsNaN(v) && len(earlier) > 0 && r.Time < earlier[len(earlier)-1].time {
			restarted = true
		}
	}
	if restarted {
		if err := a.Finish(); err != nil {
			return err
		}
	}
	for i, v := range r.Values {
		if !math.IsNaN(v) && !math.IsNaN(r.Time) {
			a.signals[i].readings, a.now = append(a.signals[i].readings, reading{r.Time, v, r.Line}), max(a.now, r.Time)
		}
	}
	a.rows++
	if a.rows < usualSteps {
		return nil
	}
	return a.advance(false)
}

// findRates sets the step by the fastest sampled signal, so that the resampler's filter sees all of it.
func (a *Aligner) findRates() error {
	const finest = 1000
	fastest, slowest := a.dt, 0.0
	for i := range a.sampled {
		times := make([]float64, len(a.signals[i].readings))
		for j, r := range a.signals[i].readings {
			times[j] = r.time
		}
		usual, _ := usualOf(stepsOf(times))
		if usual > (1+onGrid)*a.dt {
			return fault.Of(fault.ErrSampleTime, "[Files.Resample] %g would invent readings of %q, which are %.6g s apart; "+
				"choose at least that", a.dt, a.names[i], usual)
		}
		usual = cmp.Or(usual, a.dt)
		if usual > slowest {
			a.slowest, slowest = i, usual
		}
		a.signals[i].longest, fastest = gapRatio*max(usual, a.dt), min(fastest, usual)
		a.lookahead = max(a.lookahead, a.signals[i].longest)
	}
	a.step = a.dt / min(math.Round(a.dt/fastest), finest)
	return nil
}

// advance emits the rows that no later reading can change, or at the end all that are left.
func (a *Aligner) advance(atEnd bool) error {
	if a.step == 0 {
		if err := a.findRates(); err != nil {
			return err
		}
	}
	horizon := a.now - a.lookahead
	if atEnd {
		horizon = a.now + onGrid*a.step
	}
	for a.running || a.restart(horizon) {
		time := a.start + float64(a.index)*a.step
		if time > horizon {
			break
		}
		if !a.fill(time) {
			a.start, a.running, a.broken = time, false, a.broken || a.index > 0
			continue
		}
		r := Row{a.values, Place{Line: a.signals[a.slowest].readings[0].line, Time: time, AfterGap: a.broken, step: a.step}}
		a.index, a.broken = a.index+1, false
		if err := a.emit(r); err != nil {
			return err
		}
	}
	return nil
}

// restart begins a stretch at the slowest signal's next reading, and reports whether there is one.
func (a *Aligner) restart(horizon float64) bool {
	for _, r := range a.signals[a.slowest].readings {
		if r.time > a.start {
			a.start, a.index, a.running = r.time, 0, true
			return true
		}
	}
	for i := range a.signals {
		a.signals[i].passTo(horizon)
	}
	return false
}

// fill reports whether every signal has a value at a time.
func (a *Aligner) fill(time float64) bool {
	// Unix time in a float64 is good to a quarter of a microsecond.
	slack := max(stampRounding*a.step, 2*(math.Nextafter(time, math.Inf(1))-time))
	for i := range a.signals {
		s := &a.signals[i]
		if s.passTo(time + slack); len(s.readings) == 0 || s.readings[0].time > time+slack {
			return false
		}
		if i < a.sampled {
			a.values[i] = s.sample(time, slack)
		} else {
			a.values[i] = s.mean(time, a.step)
		}
	}
	return !slices.ContainsFunc(a.values, math.IsNaN)
}

// Finish ends a stretch. No reading is held beyond it.
func (a *Aligner) Finish() error {
	err := a.advance(true)
	for i := range a.signals {
		a.signals[i].readings = nil
	}
	a.start, a.now, a.running, a.broken = math.Inf(-1), math.Inf(-1), false, true
	return err
}
