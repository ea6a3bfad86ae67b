package timebase

import (
	"math"
	"slices"
)

// mostStrays bounds the rows that wait between two samples.
const mostStrays = 100

// strays takes out the rows that stand between two samples which are one step apart: those that mark an event, and so
// have no values, and in a steady log those that a tester adds where an input steps.
type strays struct {
	usual  float64
	steady bool
	// sampled counts the leading channels, which are not held between rows.
	sampled int
	emit    func(*Row) error

	// sample is the latest row, and regular says that it came on time.
	sample  Row
	regular bool
	waiting []Row
	extra   int
	// passing is a copy of sample for emit to change.
	passing Row
}

func empty(r Row) bool {
	return !slices.ContainsFunc(r.Values, func(v float64) bool { return !math.IsNaN(v) })
}

func (s *strays) add(r *Row) error {
	step := r.Time - s.sample.Time
	if s.sample.Values != nil && (step < (1-onGrid)*s.usual || math.IsNaN(r.Values[0])) && s.mayStray(*r, step) {
		s.waiting = append(s.waiting, r.clone())
		return nil
	}
	if len(s.waiting) > 0 && !r.AfterGap {
		s.settle(step)
	}
	if err := s.flush(); err != nil {
		return err
	}
	s.regular = s.sample.Values == nil || step < (1+onGrid)*s.usual
	s.sample.Values, s.sample.Place = append(s.sample.Values[:0], r.Values...), r.Place
	return nil
}

func (s *strays) mayStray(r Row, step float64) bool {
	switch {
	case r.AfterGap || !(step >= 0 && step <= gapRatio*s.usual) || len(s.waiting) == mostStrays || empty(s.sample):
		return false
	case empty(r):
		return true
	case step == 0:
		// A clock too coarse for its rows repeats its stamps as well, but with a new measurement.
		return s.steady && slices.Equal(r.Values[:s.sampled], s.sample.Values[:s.sampled])
	}
	return s.steady && s.regular && step < (1-onGrid)*s.usual
}

// settle drops the waiting rows that a sample so long after the last shows to be strays.
func (s *strays) settle(step float64) {
	if step > 0 && step <= gapRatio*s.usual {
		s.waiting = slices.DeleteFunc(s.waiting, empty)
	}
	if !(math.Abs(step-s.usual) < onGrid*s.usual) {
		return
	}
	for _, r := range s.waiting {
		// The input that steps just after a sample is the one applied from it on.
		for i := s.sampled; i < len(r.Values) && r.Time-s.sample.Time < onGrid*s.usual; i++ {
			if !math.IsNaN(r.Values[i]) {
				s.sample.Values[i] = r.Values[i]
			}
		}
	}
	s.extra, s.waiting = s.extra+len(s.waiting), s.waiting[:0]
}

func (s *strays) flush() error {
	if s.sample.Values == nil {
		return nil
	}
	s.passing = s.sample
	err := s.emit(&s.passing)
	for i := range s.waiting {
		if r := &s.waiting[i]; err == nil && (!empty(*r) || math.Abs(r.Time-s.sample.Time-s.usual) < onGrid*s.usual) {
			err = s.emit(r)
		}
	}
	s.waiting = s.waiting[:0]
	return err
}
