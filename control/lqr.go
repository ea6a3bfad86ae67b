package control

import (
	"cmp"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/argument"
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
	s, err := controlled(plant)
	if err != nil {
		return Regulator{}, err
	}
	return s.regulator(cost)
}

// LQR designs the regulator that minimises the integral of the cost. R must be invertible.
func (c Continuous) LQR(cost Cost) (Regulator, error) {
	s, err := controlled(c)
	if err != nil {
		return Regulator{}, err
	}
	return s.regulator(cost)
}

// LQI designs a regulator with integral action, which takes y to a constant reference r
// whatever constant disturbs it. With q[k+1] = q[k] + Dt·(r − y[k]), the gain acts as
// u = −K [x; q], and Q weighs x and q together. It needs an input for each output.
func LQI(plant System, cost Cost) (Regulator, error) {
	s, err := controlled(plant)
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
	solve := riccati.Discrete
	if s.isContinuous() {
		solve = riccati.Continuous
	}
	solution, err := solve(riccati.Problem{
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

// Stage is the feedback u = −K x at one step of a finite horizon. From a state x there, the cost that remains is xᵀX x.
type Stage struct {
	K *mat.Dense
	X *mat.SymDense
}

// FiniteLQR minimises the cost summed over some steps, plus xᵀ·terminal·x after the last.
// It returns a stage for each, from the first. A nil terminal is zero. The plant need not be stabilisable.
//
// Going backward, each X is the cost of its K plus (A − BK)ᵀX (A − BK) of the next, which keeps it semidefinite.
func FiniteLQR(plant System, cost Cost, terminal mat.Matrix, steps int) ([]Stage, error) {
	s, err := controlled(plant)
	if err != nil {
		return nil, err
	}
	n, m := s.states(), s.inputs()
	weights, err := cost.joined(n, m)
	read, x := argument.Reader{Err: err}, linalg.New(n, n)
	if !linalg.Absent(terminal) {
		x = read.Semidefinite("the terminal weight", terminal, n)
	}
	// A stage's two matrices take the room of some more entries.
	const overhead = 16
	if err := cmp.Or(read.Err, checkSteps(steps, n*(n+m)+overhead)); err != nil {
		return nil, err
	}
	stages, both := make([]Stage, steps), linalg.Beside(s.a, s.b)
	for k := steps - 1; k >= 0; k-- {
		w := linalg.Congruence(both, x).Add(1, weights)
		if !w.Finite() {
			return nil, overflow("the cost")
		}
		curvature, _ := linalg.Correlation(w.Block(n, n, m, m))
		gain, ok := linalg.Solve(w.Block(n, n, m, m), w.Block(n, 0, m, n))
		_, definite := linalg.FactorCholesky(curvature.AddDiagonal(-rankRoundings * linalg.Epsilon * float64(m)))
		if !ok || !definite {
			return nil, fmt.Errorf("%w: at step %d some input costs nothing, so no gain is the best; give it a weight in R",
				ErrUndefined, k)
		}
		law := linalg.Stacked(linalg.Identity(n), gain.Clone().Scale(-1))
		x = linalg.Congruence(linalg.Mul(both, law), x).Add(1, linalg.Congruence(law, weights))
		stages[k] = Stage{gain.Dense(), x.Sym()}
	}
	return stages, nil
}
