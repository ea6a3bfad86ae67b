package control

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/argument"
	"github.com/kindred/kindred/internal/linalg"
)

// StateFeedback returns the plant under u = v − K x, as a system from v to y.
func StateFeedback(plant System, k mat.Matrix) (System, error) {
	s, err := plant.controlled()
	if err != nil {
		return System{}, err
	}
	var read argument.Reader
	gain := read.Matrix("K", k, s.inputs(), s.states())
	if read.Err != nil {
		return System{}, read.Err
	}
	if !s.a.AddMul(-1, s.b, gain).Finite() || !s.c.AddMul(-1, s.d, gain).Finite() {
		return System{}, overflow("the closed loop")
	}
	return s.public(), nil
}

// Feedback returns the plant under u = v − K(z) y, as a system from v to y.
// Its state is the plant's, followed by the controller's.
func Feedback(plant, controller System) (System, error) {
	l, err := closeLoop(plant, controller)
	if err != nil {
		return System{}, err
	}
	return l.fromInput(l.output).public(), nil
}

// controlled is checked for a plant, which needs states and inputs.
func (s System) controlled() (system, error) {
	if _, err := s.withStates(); err != nil {
		return system{}, err
	}
	return s.withInputs()
}

// loop holds the signals of a closed loop. Each is a matrix that acts on the plant's
// state, the controller's, and the v, w and e of [Noise], stacked in that order.
type loop struct {
	plant               system
	next, input, output linalg.Matrix
}

func closeLoop(plant, controller System) (loop, error) {
	p, err := plant.controlled()
	if err != nil {
		return loop{}, fmt.Errorf("the plant: %w", err)
	}
	k, err := controller.withInputs()
	switch {
	case err != nil:
		return loop{}, fmt.Errorf("the controller: %w", err)
	case k.inputs() != p.outputs() || k.outputs() != p.inputs():
		return loop{}, fmt.Errorf("%w: the controller maps %d signals to %d, want %d to %d; for a gain on the state, "+
			"leave the plant's C nil",
			ErrShape, k.inputs(), k.outputs(), p.outputs(), p.inputs())
	case k.dt > 0 && p.dt > 0 && math.Abs(k.dt-p.dt) > 1e-9*p.dt:
		return loop{}, fmt.Errorf("%w: the plant's sample time is %g s, and the controller's %g s", ErrSetting, p.dt, k.dt)
	case p.dt == 0:
		p.dt = k.dt
	}
	rest := linalg.Identity(2*p.states() + k.states() + p.inputs() + p.outputs())
	signal := func(size int) (rows linalg.Matrix) {
		rows, rest = rest.RowRange(0, size), rest.RowRange(size, rest.Rows)
		return rows
	}
	x, memory, v, w, e := signal(p.states()), signal(k.states()), signal(p.inputs()), signal(p.states()), signal(p.outputs())

	y := e.AddMul(1, p.c, x)
	u, ok := linalg.Solve(linalg.Mul(k.d, p.d).AddDiagonal(1), v.AddMul(-1, k.c, memory).AddMul(-1, k.d, y))
	if !ok {
		return loop{}, fmt.Errorf("%w: the two D matrices form an algebraic loop with no solution", ErrUndefined)
	}
	y.AddMul(1, p.d, u)
	next := linalg.Stacked(w.AddMul(1, p.a, x).AddMul(1, p.b, u), linalg.Mul(k.a, memory).AddMul(1, k.b, y))
	if !next.Finite() || !y.Finite() {
		return loop{}, overflow("the closed loop")
	}
	return loop{p, next, u, y}, nil
}

// fromInput returns the system from v to one of the loop's signals.
func (l loop) fromInput(signal linalg.Matrix) system {
	n, m := l.next.Rows, l.plant.inputs()
	return system{l.next.ColRange(0, n), l.next.ColRange(n, n+m), signal.ColRange(0, n), signal.ColRange(n, n+m), l.plant.dt}
}
