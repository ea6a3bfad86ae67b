package timebase

import (
	"math"
	"slices"

	"github.com/kindred/kindred/internal/fault"
)

const (
	// cutoff is the filter's corner, in cycles per new sample: 80% of the new Nyquist frequency.
	cutoff = 0.4
	// startUp is how many new samples pass before the filter has forgotten how it was started.
	startUp = 4
	// worthFiltering is the ratio of the new step to the old one past which aliasing matters.
	worthFiltering = 1.1
	// stampRounding is the share of a step by which a stamp in seconds may be off.
	stampRounding = 1e-6
)

var errUntimed = fault.Of(fault.ErrSampleTime,
	"[Files.Resample] needs to know the log's own sample time; give [Files.Time], "+
		"[Files.TimeUnit] or [Files.Dt]")

// lowPass is a second-order Butterworth filter on every channel. A filter that is the same for states
// and inputs leaves their dynamics as they are; one on the states alone would ruin B.
type lowPass struct {
	gain, a1, a2 float64
	// origin is taken off before filtering, so that the filter starts at rest.
	origin, first, second []float64
}

func newLowPass(cyclesPerSample float64, origin []float64) *lowPass {
	k := math.Tan(math.Pi * cyclesPerSample)
	scale := 1 + math.Sqrt2*k + k*k
	return &lowPass{
		gain: k * k / scale, a1: 2 * (k*k - 1) / scale, a2: (1 - math.Sqrt2*k + k*k) / scale,
		origin: slices.Clone(origin), first: make([]float64, len(origin)), second: make([]float64, len(origin)),
	}
}

func (f *lowPass) apply(values []float64) {
	for i, v := range values {
		in := f.gain * (v - f.origin[i])
		out := in + f.first[i]
		f.first[i], f.second[i] = 2*in-f.a1*out+f.second[i], in-f.a2*out
		values[i] = out + f.origin[i]
	}
}

// Resampler puts the rows of a run on a grid. It samples the leading channels, and
// averages the others, which are held between rows, over each new step.
type Resampler struct {
	dt      float64
	sampled int
	emit    func(Row) error

	// The rest belongs to the stretch of rows since the last gap or missing value.
	running, broken bool
	filter          *lowPass
	start           float64
	// index is the place on the grid of pending, whose averages are complete up to previous.
	index, unsettled  int
	previous, pending Row
}

// NewResampler returns a resampler that samples so many leading channels every dt seconds, and passes the new rows to
// emit.
func NewResampler(dt float64, sampled int, emit func(Row) error) *Resampler {
	return &Resampler{dt: dt, sampled: sampled, emit: emit}
}

// Add takes the next row from a [Clock].
func (s *Resampler) Add(r Row) error {
	if math.IsNaN(r.Time) || r.step == 0 {
		return errUntimed
	}
	if r.step > (1+rateTolerance)*s.dt {
		return fault.Of(fault.ErrSampleTime,
			"[Files.Resample] %g would invent rows between the log's, which are %.6g s apart; "+
				"choose at least that", s.dt, r.step)
	}
	if r.AfterGap || slices.ContainsFunc(r.Values, math.IsNaN) {
		if err := s.Finish(); err != nil || slices.ContainsFunc(r.Values, math.IsNaN) {
			return err
		}
	}
	if !s.running {
		s.begin(r)
	}
	if s.filter != nil {
		s.filter.apply(r.Values)
	}
	for s.gridTime(s.index+1) <= r.Time+stampRounding*s.dt {
		if err := s.advanceGrid(r); err != nil {
			return err
		}
	}
	s.hold(r.Time)
	copy(s.previous.Values, r.Values)
	return nil
}

func (s *Resampler) begin(r Row) {
	s.running, s.start, s.index, s.filter, s.unsettled = true, r.Time, 0, nil, 0
	if s.dt > worthFiltering*r.step {
		s.filter, s.unsettled = newLowPass(cutoff*r.step/s.dt, r.Values), startUp
	}
	s.previous, s.pending = r, r
	s.previous.Values, s.pending.Values = slices.Clone(r.Values), slices.Clone(r.Values)
	clear(s.pending.Values[s.sampled:])
}

func (s *Resampler) gridTime(index int) float64 { return s.start + float64(index)*s.dt }

// hold adds the held channels up to a time to their averages.
func (s *Resampler) hold(until float64) {
	for i := s.sampled; i < len(s.pending.Values); i++ {
		s.pending.Values[i] += s.previous.Values[i] * (until - s.previous.Time) / s.dt
	}
	s.previous.Time = until
}

// advanceGrid emits the pending Row, and starts the next, which lies between previous and r.
func (s *Resampler) advanceGrid(r Row) error {
	now := s.gridTime(s.index + 1)
	share := min(1, (now-s.previous.Time)/max(r.Time-s.previous.Time, 1e-300))
	for i := range s.sampled {
		s.previous.Values[i] += share * (r.Values[i] - s.previous.Values[i])
	}
	s.hold(now)
	if err := s.emitPending(); err != nil {
		return err
	}
	s.index, s.pending.Time, s.pending.Line, s.pending.Filled = s.index+1, now, r.Line, r.Filled
	clear(s.pending.Values[copy(s.pending.Values, s.previous.Values[:s.sampled]):])
	return nil
}

func (s *Resampler) emitPending() error {
	if s.index < s.unsettled {
		return nil
	}
	s.pending.AfterGap, s.broken = s.broken, false
	return s.emit(s.pending)
}

// Finish ends a stretch. Its last row has states, but no whole step to average over.
func (s *Resampler) Finish() error {
	if !s.running {
		return nil
	}
	for i := s.sampled; i < len(s.pending.Values); i++ {
		s.pending.Values[i] = math.NaN()
	}
	err := s.emitPending()
	s.running, s.broken = false, true
	return err
}
