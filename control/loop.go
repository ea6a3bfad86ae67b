package control

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/argument"
	"github.com/kindred/kindred/internal/linalg"
)

// StateFeedback returns the plant under u = v − K x, as a system from v to y.
func StateFeedback(plant System, k mat.Matrix) (System, error) {
	s, err := controlled(plant)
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
func Feedback(plant, controller System) (System, error) { return feedback(plant, controller) }

// Feedback returns the plant under u = v − K(s) y, as [Feedback] does.
func (c Continuous) Feedback(controller Continuous) (Continuous, error) {
	return feedback(c, controller)
}

func feedback[S Linear](plant, controller S) (S, error) {
	l, err := closeLoop(plant, controller)
	if err != nil {
		return result[S](system{}, err)
	}
	return result[S](l.fromInput(l.output), nil)
}

// Loop holds the maps of a plant G under u = v + K·(r − y).
// The state of each is the plant's, followed by the controller's.
type Loop[S Linear] struct {
	// Sensitivity is (I + GK)⁻¹, from r to the error, and Complementary is GK(I + GK)⁻¹, from r to y.
	Sensitivity, Complementary S
	// Load is (I + GK)⁻¹G, from v to y, and Effort is K(I + GK)⁻¹, from r to u.
	Load, Effort S
	// InputSensitivity is (I + KG)⁻¹, from v to u, and InputComplementary is KG(I + KG)⁻¹.
	InputSensitivity, InputComplementary S
}

// Sensitivities closes a loop, which need not be stable.
func Sensitivities[S Linear](plant, controller S) (Loop[S], error) {
	l, err := closeLoop(plant, controller)
	if err != nil {
		return Loop[S]{}, err
	}
	own := func(s system) S {
		public, _ := result[S](s, nil) // The loop is finite.
		return public
	}
	// A reference acts as sensor noise does, with the other sign.
	fromReference := func(signal linalg.Matrix) system {
		n, e := l.next.Rows, l.next.Cols-l.plant.outputs()
		return system{l.next.ColRange(0, n), l.next.ColRange(e, l.next.Cols).Clone().Scale(-1), signal.ColRange(0, n),
			signal.ColRange(e, signal.Cols).Clone().Scale(-1), l.plant.clock}
	}
	complement := func(s system) system {
		s.c, s.d = s.c.Clone().Scale(-1), s.d.Clone().Scale(-1).AddDiagonal(1)
		return s
	}
	atOutput, atInput := fromReference(l.output.Clone().Scale(-1)), l.fromInput(l.input)
	return Loop[S]{
		own(atOutput), own(complement(atOutput)), own(l.fromInput(l.output)), own(fromReference(l.input)), own(atInput),
		own(complement(atInput)),
	}, nil
}

// loop holds the signals of a closed loop. Each is a matrix that acts on the plant's
// state, the controller's, and the v, w and e of [Noise], stacked in that order.
type loop struct {
	plant               system
	next, input, output linalg.Matrix
}

func closeLoop[S Linear](plant, controller S) (loop, error) {
	p, err := driven(plant)
	if err != nil {
		return loop{}, fmt.Errorf("the plant: %w", err)
	}
	k, err := driven(controller)
	switch {
	case err != nil:
		return loop{}, fmt.Errorf("the controller: %w", err)
	case k.inputs() != p.outputs() || k.outputs() != p.inputs():
		return loop{}, fmt.Errorf("%w: the controller maps %d signals to %d, want %d to %d; for a gain on the state, "+
			"leave the plant's C nil",
			ErrShape, k.inputs(), k.outputs(), p.outputs(), p.inputs())
	}
	if p.clock, err = p.shared(k.clock); err != nil {
		return loop{}, fmt.Errorf("the plant and the controller: %w", err)
	}
	rest := linalg.Identity(2*p.states() + k.states() + p.inputs() + p.outputs())
	signal := func(size int) (rows linalg.Matrix) {
		rows, rest = rest.RowRange(0, size), rest.RowRange(size, rest.Rows)
		return rows
	}
	x, memory, v := signal(p.states()), signal(k.states()), signal(p.inputs())
	w, e := signal(p.states()), signal(p.outputs())

	y := e.AddMul(1, p.c, x)
	u, ok := linalg.Solve(linalg.Mul(k.d, p.d).AddDiagonal(1), v.AddMul(-1, k.c, memory).AddMul(-1, k.d, y))
	if !ok {
		return loop{}, fmt.Errorf("%w: the two D matrices form an algebraic loop with no solution", ErrUndefined)
	}
	y.AddMul(1, p.d, u)
	next := linalg.Stacked(w.AddMul(1, p.a, x).AddMul(1, p.b, u), linalg.Mul(k.a, memory).AddMul(1, k.b, y))
	if !next.Finite() || !y.Finite() || !u.Finite() {
		return loop{}, overflow("the closed loop")
	}
	return loop{p, next, u, y}, nil
}

// fromInput returns the system from v to one of the loop's signals.
func (l loop) fromInput(signal linalg.Matrix) system {
	n, m := l.next.Rows, l.plant.inputs()
	return system{
		l.next.ColRange(0, n), l.next.ColRange(n, n+m), signal.ColRange(0, n), signal.ColRange(n, n+m), l.plant.clock,
	}
}
