package control

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/riccati"
)

// Regulator is the state feedback u = −K x that minimises a [Cost] summed over all steps.
type Regulator struct {
	K *mat.Dense
	// X gives that sum from a state x as xᵀX x.
	X *mat.SymDense
	// Poles are those of A − BK, which is stable.
	Poles []Pole
}

// LQR designs the linear-quadratic regulator. It ignores C and D.
// The cost is per sample, and is not scaled by the sample time.
func LQR(plant System, cost Cost) (Regulator, error) {
	s, err := plant.controlled()
	if err != nil {
		return Regulator{}, err
	}
	return s.regulator(cost)
}

// LQI designs a regulator with integral action, which takes y to a constant reference r
// whatever constant disturbs it. With q[k+1] = q[k] + Dt·(r − y[k]), the gain acts as
// u = −K [x; q], and Q weighs x and q together. It needs an input for each output.
func LQI(plant System, cost Cost) (Regulator, error) {
	s, err := plant.controlled()
	if err != nil {
		return Regulator{}, err
	}
	n, p := s.states(), s.outputs()
	if p > s.inputs() {
		return Regulator{}, fmt.Errorf("%w: %d inputs cannot hold %d outputs at a reference; choose fewer with C",
			ErrNotStabilizable, s.inputs(), p)
	}
	s.a = linalg.BlockDiagonal(s.a, linalg.Identity(p))
	s.a.Block(n, 0, p, n).Add(-s.period(), s.c)
	s.b = linalg.Stacked(s.b, s.d.Clone().Scale(-s.period()))
	regulator, err := s.regulator(cost)
	if errors.Is(err, ErrShape) {
		err = fmt.Errorf("%w, for %d states and %d integrals", err, n, p)
	}
	return regulator, err
}

func (s system) regulator(cost Cost) (Regulator, error) {
	weights, err := cost.joined(s.states(), s.inputs())
	if err != nil {
		return Regulator{}, err
	}
	return s.optimal(weights)
}

// optimal returns the regulator for the weights [Q S; Sᵀ R].
func (s system) optimal(weights linalg.Matrix) (Regulator, error) {
	n, m := s.b.Rows, s.b.Cols
	solution, err := riccati.Discrete(riccati.Problem{
		A: s.a.Dense(), B: s.b.Dense(), Q: weights.Block(0, 0, n, n).Dense(), S: weights.Block(0, n, n, m).Dense(),
		R: weights.Block(n, n, m, m).Dense(),
	})
	if err != nil {
		return Regulator{}, err
	}
	s.a = s.a.Clone().AddMul(-1, s.b, linalg.From(solution.K))
	poles, err := s.poles()
	return Regulator{solution.K, solution.X, poles}, err
}
