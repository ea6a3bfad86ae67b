package design

import (
	"fmt"
	"math"
	"math/cmplx"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/linalg"
)

// Lagged is a regression. It is linear in its coefficients, so its verdict comes from draws of them.
type Lagged struct {
	lagged.Fit
	// Unmodelled is nil if the fleet's residuals showed none.
	Unmodelled *lagged.Unmodelled
}

const (
	// posteriorDraws resolves a probability to about half of a percent near vouchedStability.
	posteriorDraws   = 1000
	vouchedStability = 0.99
	// With the unmodelled dynamics put back, at most unmodelledFailures of unmodelledDraws may be unstable.
	unmodelledDraws, unmodelledFailures = 100, 2
	// unmodelledMargin is how many times over those go into the fit itself, since the longer history is cut short too.
	unmodelledMargin = 2
)

func (f Lagged) dynamics() dynamics {
	s, n := f.StateSpace(), f.M.Rows
	return dynamics{
		a: s.A, b: s.B, bd: s.Bd, c: linalg.New(n, s.A.Rows).AddDiagonal(1), d: linalg.New(n, s.B.Cols), dd: linalg.New(n, s.Bd.Cols),
		known: f.Layout.Entries()[:s.A.Rows],
	}
}

func (f Lagged) balance() (linalg.Matrix, []float64) {
	return linalg.Mul(f.M, f.Layout.Steady()).AddDiagonal(-1), f.Offset
}

func (f Lagged) observers(_, _ []float64) []linalg.Matrix {
	return []linalg.Matrix{linalg.New(0, f.M.Rows)}
}

// response carries an error in the coefficients, times the regressors' own response, through the plant to the output.
func (f Lagged) response(output, input int, angles []float64) (gains []complex128, deviations []float64, _ error) {
	const draws = 64
	s, n := f.StateSpace(), f.M.Rows
	states, err := control.System{A: s.A.Dense(), B: s.B.ColRange(input, input+1).Dense()}.FrequencyResponse(angles)
	if err != nil {
		return nil, nil, err
	}
	picked := linalg.Identity(s.A.Rows).ColRange(output, output+1)
	passed, err := control.System{A: s.A.T().Dense(), B: picked.Dense()}.FrequencyResponse(angles)
	if err != nil {
		return nil, nil, err
	}
	// z has the real parts of the regressors at each angle, and then the imaginary ones.
	z := linalg.New(2*len(angles), f.M.Cols)
	for k, response := range states {
		for i, v := range response.RawCMatrix().Data {
			z.Set(k, i, real(v))
			z.Set(len(angles)+k, i, imag(v))
		}
		z.Set(k, s.A.Rows+input, 1)
		gains = append(gains, response.At(output, 0))
	}
	deviations = make([]float64, len(angles))
	for drawn := range f.Draws(draws) {
		errors := linalg.MulT(z, drawn.M.Add(-1, f.M))
		for k := range angles {
			var change complex128
			for i := range n {
				change += passed[k].At(i, 0) * complex(errors.At(k, i), errors.At(len(angles)+k, i))
			}
			deviations[k] = math.Hypot(deviations[k], cmplx.Abs(change)/math.Sqrt(draws))
		}
	}
	return gains, deviations, nil
}

func (f Lagged) judge(p Plant, controller control.System) Verdict {
	own, err := newTrial(f.Fit, controller)
	if err != nil {
		return Verdict{Doubts: []string{fmt.Sprintf("%s: %v", p.Name, err)}}
	}
	var longer trial
	if f.Unmodelled != nil {
		longer, err = newTrial(f.With(f.Unmodelled, 1), controller)
		if err != nil || own.isStable(f.Fit) && !longer.isStable(f.With(f.Unmodelled, unmodelledMargin)) {
			return p.upsetByUnmodelled()
		}
	}
	stable := float64(f.countDraws(posteriorDraws, own.isStable)) / posteriorDraws
	if stable < vouchedStability {
		return Verdict{&stable, []string{fmt.Sprintf("%s: the loop is stable on only %.0f%% of the plants that its logs allow; "+
			"log more rows with larger inputs, or try other weights", p.Name, math.Floor(100*stable))}}
	}
	// The unmodelled dynamics and the fit's uncertainty may do together what neither does alone.
	isUpset := func(drawn lagged.Fit) bool { return !longer.isStable(drawn.With(f.Unmodelled, 1)) }
	if f.Unmodelled != nil && f.countDraws(unmodelledDraws, isUpset) > unmodelledFailures {
		return p.upsetByUnmodelled()
	}
	doubts := f.unseenEffects(p, controller)
	if f.Unmodelled != nil {
		doubts = append(doubts, f.thinMargin(p, controller)...)
	}
	if doubts != nil {
		return Verdict{Doubts: doubts}
	}
	return Verdict{Stability: &stable}
}

func (f Lagged) countDraws(draws int, passes func(lagged.Fit) bool) int {
	var count atomic.Int64
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for drawn := range f.Draws(draws) {
		workers.Go(func() error {
			if passes(drawn) {
				count.Add(1)
			}
			return nil
		})
	}
	_ = workers.Wait() // No job fails.
	return int(count.Load())
}

func (p Plant) upsetByUnmodelled() Verdict {
	return Verdict{Doubts: []string{fmt.Sprintf("%s: the loop is stable on the fitted model, but may not be once the memory that its lags "+
		"leave out is put back; fit the fleet with more, such as [Settings.Lags] %d, or log with more dither or quieter sensors",
		p.Name, 2*p.Layout.Lags)}}
}

// trial is a closed loop in which other coefficients can be tried. They change only its first rows.
type trial struct {
	loop linalg.Companion
	// regressors maps the loop's state to z, on which the coefficients m act.
	m, regressors linalg.Matrix
}

func newTrial(fit lagged.Fit, controller control.System) (trial, error) {
	s, err := inputSensitivity(fit.System(0), controller)
	if err != nil {
		return trial{}, err
	}
	a, n, size := linalg.From(s.A), fit.M.Rows, fit.Layout.StateSize()
	z := linalg.Stacked(linalg.New(size, a.Cols).AddDiagonal(1), linalg.From(s.C), linalg.New(len(fit.Layout.Disturbances), a.Cols))
	a, _, z = linalg.WithoutCopies(a, linalg.New(a.Rows, n).AddDiagonal(1), z)
	return trial{linalg.NewCompanion(a, n), fit.M, z}, nil
}

func (t trial) isStable(fit lagged.Fit) bool {
	return t.loop.Plus(linalg.Mul(fit.M.Clone().Add(-1, t.m), t.regressors)).Decays()
}

// SettlesWithin returns how far from its equilibrium a regulator with no states of its own leaves each state, in 95% of the
// posterior. It has no integral action, so the fit's error stays.
func (f Lagged) SettlesWithin(k linalg.Matrix, point []float64) (within []float64) {
	const draws = 400
	steady, n, free := f.Layout.Steady(), len(f.Layout.States), len(f.Layout.States)+len(f.Layout.Inputs)
	// The columns' distance from the point balances the drawn plant, and obeys u = −K z.
	obeyed := linalg.Mul(k, steady.RowRange(0, k.Cols)).ColRange(0, free)
	obeyed.ColRange(n, free).AddDiagonal(1)
	misses := make([][]float64, n)
	for drawn := range f.Draws(draws) {
		rows, constant := Lagged{Fit: drawn}.balance()
		drift := linalg.Shaped(free, 1, slices.Concat(rows.MulVec(point), make([]float64, free-n)))
		drift.RowRange(0, n).Add(1, linalg.Shaped(n, 1, constant))
		if miss, ok := linalg.Solve(linalg.Stacked(rows.ColRange(0, free), obeyed), drift); ok {
			for i := range misses {
				misses[i] = append(misses[i], math.Abs(miss.At(i, 0)))
			}
		}
	}
	for _, miss := range misses {
		if len(miss) > 0 {
			within = append(within, lagged.MostWithin(miss))
		}
	}
	return within
}
