package control

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
)

// Continuous is dx/dt = A x + B u, y = C x + D u. Nil matrices mean what they do in a [System].
type Continuous struct{ A, B, C, D *mat.Dense }

// Sample returns the system seen every dt seconds, with each input held until the next sample.
func (c Continuous) Sample(dt float64) (System, error) {
	if !(dt > 0) {
		return System{}, fmt.Errorf("%w: the sample time is %g", ErrSetting, dt)
	}
	s, err := System{c.A, c.B, c.C, c.D, dt}.withStates()
	if err != nil {
		return System{}, err
	}
	held := linalg.Exp(s.withHeldInputs(0).Scale(dt))
	if !held.Finite() {
		return System{}, overflow("the sampled system")
	}
	return s.fromHeldInputs(held).public(), nil
}

// Continuous undoes [Continuous.Sample], with every natural frequency under π/Dt.
// A pole at zero or on the negative real axis has no such origin, and gives [ErrUndefined].
func (s System) Continuous() (Continuous, error) {
	checked, err := s.withStates()
	if err != nil {
		return Continuous{}, err
	}
	held, ok := linalg.Log(checked.withHeldInputs(1))
	if !ok {
		return Continuous{}, fmt.Errorf("%w: no continuous system samples to this one, "+
			"which has a pole at or near zero or the negative real axis", ErrUndefined)
	}
	s = checked.fromHeldInputs(held.Scale(1 / checked.period())).public()
	return Continuous{s.A, s.B, s.C, s.D}, nil
}

// withHeldInputs returns [A B; 0 hold·I], the dynamics of the state joined to a constant input.
func (s system) withHeldInputs(hold float64) linalg.Matrix {
	m := s.inputs()
	return linalg.Stacked(linalg.Beside(s.a, s.b), linalg.Beside(linalg.New(m, s.states()), linalg.Identity(m).Scale(hold)))
}

func (s system) fromHeldInputs(joined linalg.Matrix) system {
	n := s.states()
	s.a, s.b = joined.Block(0, 0, n, n), joined.Block(0, n, n, s.inputs())
	return s
}
