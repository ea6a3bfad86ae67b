package control

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/argument"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/stein"
)

// System is x[k+1] = A x[k] + B u[k], y[k] = C x[k] + D u[k].
//
// A nil B means no inputs, a nil C that y is the whole state, and a nil D zero.
// With D alone it is a gain without states.
type System struct {
	A, B, C, D *mat.Dense
	// Dt is the sample time in seconds. If it is 0, results are per sample.
	Dt float64
}

// Gain returns the controller u = −K y, which has no states and suits any sample time.
func Gain(k mat.Matrix) System { return System{D: linalg.From(k).Dense()} }

// Continuous is dx/dt = A x + B u, y = C x + D u. Nil matrices mean what they do in a [System].
type Continuous struct{ A, B, C, D *mat.Dense }

// Linear is either kind of system.
type Linear interface {
	System | Continuous
	checked() (system, error)
}

// system is a checked copy of either.
type system struct {
	a, b, c, d linalg.Matrix
	clock
}

// clock is a sample time, or continuous time.
type clock struct {
	dt   float64
	time stein.Time
}

func (c clock) isContinuous() bool { return c.time == stein.Continuous }

var continuousTime = clock{time: stein.Continuous}

func (s system) states() int  { return s.a.Rows }
func (s system) inputs() int  { return s.d.Cols }
func (s system) outputs() int { return s.d.Rows }

// period is the length of a sample in the unit of results.
func (c clock) period() float64 { return cmp.Or(c.dt, 1) }

func (s system) public() System {
	return System{s.a.Dense(), s.b.Dense(), s.c.Dense(), s.d.Dense(), s.dt}
}

// result returns a system as its caller's kind, unless there is an error or it has overflowed.
func result[S Linear](s system, err error) (own S, _ error) {
	if err == nil && !(s.a.Finite() && s.b.Finite() && s.c.Finite() && s.d.Finite()) {
		err = overflow("the system")
	}
	if err != nil {
		return own, err
	}
	switch p := any(&own).(type) {
	case *System:
		*p = s.public()
	case *Continuous:
		*p = Continuous{s.a.Dense(), s.b.Dense(), s.c.Dense(), s.d.Dense()}
	}
	return own, nil
}

// with runs some work on a system, once that has been checked.
func with[S Linear, R any](s S, work func(system) (R, error)) (none R, _ error) {
	checked, err := s.checked()
	if err != nil {
		return none, err
	}
	return work(checked)
}

// withInputs is with for work that needs a B or a D.
func withInputs[S Linear, R any](s S, work func(system) (R, error)) (none R, _ error) {
	checked, err := driven(s)
	if err != nil {
		return none, err
	}
	return work(checked)
}

func (s system) clone() system {
	return system{s.a.Clone(), s.b.Clone(), s.c.Clone(), s.d.Clone(), s.clock}
}

// dual swaps inputs and outputs, which turns observing into controlling.
func (s system) dual() system { return system{s.a.T(), s.c.T(), s.b.T(), s.d.T(), s.clock} }

func static(d linalg.Matrix, own clock) system {
	return system{linalg.New(0, 0), linalg.New(0, d.Cols), linalg.New(d.Rows, 0), d, own}
}

func (s System) checked() (system, error) {
	if !(s.Dt >= 0) || math.IsInf(s.Dt, 0) {
		return system{}, fmt.Errorf("%w: the sample time is %g", ErrSetting, s.Dt)
	}
	var read argument.Reader
	if linalg.Absent(s.A) && linalg.Absent(s.B) && linalg.Absent(s.C) && !linalg.Absent(s.D) {
		return static(read.Matrix("D", s.D, argument.Free, argument.Free), clock{dt: s.Dt}), read.Err
	}
	a := read.Square("A", s.A)
	b, c := read.Optional("B", s.B, a.Rows, argument.Free), linalg.Identity(a.Rows)
	if !linalg.Absent(s.C) {
		c = read.Matrix("C", s.C, argument.Free, a.Rows)
	}
	return system{a, b, c, read.Optional("D", s.D, c.Rows, b.Cols), clock{dt: s.Dt}}, read.Err
}

func (c Continuous) checked() (system, error) {
	s, err := System{A: c.A, B: c.B, C: c.C, D: c.D}.checked()
	s.clock = continuousTime
	return s, err
}

// dynamic is checked for work that needs an A.
func dynamic[S Linear](s S) (system, error) {
	checked, err := s.checked()
	if err == nil && checked.states() == 0 {
		err = fmt.Errorf("%w: A is nil or empty", ErrShape)
	}
	return checked, err
}

// driven is checked for work that needs a B or a D.
func driven[S Linear](s S) (system, error) {
	checked, err := s.checked()
	if err == nil && checked.inputs() == 0 {
		err = fmt.Errorf("%w: B is nil or empty", ErrShape)
	}
	return checked, err
}

// controlled is checked for a design, which needs states and inputs.
func controlled[S Linear](s S) (system, error) {
	if _, err := dynamic(s); err != nil {
		return system{}, err
	}
	return driven(s)
}

func overflow(what string) error { return fmt.Errorf("%w: %s overflows", ErrNotFinite, what) }
