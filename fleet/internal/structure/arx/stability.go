package arx

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/loop"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
)

const (
	// posteriorDraws resolves a probability to about half of a percent near vouchedStability.
	posteriorDraws   = 1000
	vouchedStability = 0.99
	// With the unmodelled dynamics put back, at most unmodelledFailures of unmodelledDraws may be unstable.
	unmodelledDraws, unmodelledFailures = 100, 2
	// unmodelledMargin is the factor on the unmodelled dynamics when they are put back in the fit itself, since the
	// longer history is cut short too.
	unmodelledMargin = 2
)

// Judge takes its verdict from draws of the coefficients, in which the plant is linear.
func (p Plant) Judge(controller control.System, dt float64) structure.Verdict {
	own, err := newTrial(p.Fit, controller)
	if err != nil {
		return structure.Doubt("%v", err)
	}
	var longer trial
	if p.Unmodelled != nil {
		longer, err = newTrial(p.With(p.Unmodelled, 1), controller)
		if err != nil || own.isStable(p.Fit) && !longer.isStable(p.With(p.Unmodelled, unmodelledMargin)) {
			return p.upsetByUnmodelled()
		}
	}
	stable := float64(p.countDraws(posteriorDraws, own.isStable)) / posteriorDraws
	if stable < vouchedStability {
		verdict := structure.Doubt("the loop is stable on only %.0f%% of the plants that its logs allow",
			math.Floor(100*stable))
		verdict.Stability = &stable
		return verdict
	}
	// The unmodelled dynamics and the fit's uncertainty may do together what neither does alone.
	isUpset := func(drawn Fit) bool { return !longer.isStable(drawn.With(p.Unmodelled, 1)) }
	if p.Unmodelled != nil && p.countDraws(unmodelledDraws, isUpset) > unmodelledFailures {
		return p.upsetByUnmodelled()
	}
	doubts := p.unseenEffects(controller)
	if p.Unmodelled != nil {
		doubts = append(doubts, p.thinMargin(controller, dt)...)
	}
	if doubts != nil {
		return structure.Verdict{Doubts: doubts}
	}
	return structure.Verdict{Stability: &stable}
}

func (f Fit) upsetByUnmodelled() structure.Verdict {
	return structure.Doubt(
		"the loop is stable on the fitted model, but may not be once the memory that its lags leave out is put back; "+
			"fit the fleet with more, such as [Settings.Lags] %d, or log with more dither or quieter sensors", 2*f.Layout.Lags)
}

func (f Fit) countDraws(draws int, passes func(Fit) bool) int {
	var count atomic.Int64
	parallel.Over(f.Draws(draws), func(drawn Fit) {
		if passes(drawn) {
			count.Add(1)
		}
	})
	return int(count.Load())
}

// trial is a closed loop in which other coefficients can be tried. They change only its first rows.
type trial struct {
	loop linalg.Companion
	// regressors maps the loop's state to z, on which the coefficients m act.
	m, regressors linalg.Matrix
}

func newTrial(fit Fit, controller control.System) (trial, error) {
	s, err := loop.InputSensitivity(fit.System(0), controller)
	if err != nil {
		return trial{}, err
	}
	a, n, size := linalg.From(s.A), fit.M.Rows, fit.Layout.StateSize()
	z := linalg.Stacked(linalg.New(size, a.Cols).AddDiagonal(1), linalg.From(s.C),
		linalg.New(len(fit.Layout.Disturbances), a.Cols))
	a, _, z = linalg.WithoutCopies(a, linalg.New(a.Rows, n).AddDiagonal(1), z)
	return trial{linalg.NewCompanion(a, n), fit.M, z}, nil
}

func (t trial) isStable(fit Fit) bool {
	return t.loop.Plus(linalg.Mul(fit.M.Clone().Add(-1, t.m), t.regressors)).Decays()
}

// SettlesWithin returns how far from its equilibrium a regulator with no states of its own leaves each state, in 95% of
// the posterior. With no integral action, the fit's error stays in the loop.
func (f Fit) SettlesWithin(k linalg.Matrix, point []float64) (within []float64) {
	const draws = 400
	steady, n, free := f.Layout.Steady(), len(f.Layout.States), len(f.Layout.States)+len(f.Layout.Inputs)
	// The columns' distance from the point balances the drawn plant, and obeys u = −K z.
	obeyed := linalg.Mul(k, steady.RowRange(0, k.Cols)).ColRange(0, free)
	obeyed.ColRange(n, free).AddDiagonal(1)
	misses := make([][]float64, n)
	for drawn := range f.Draws(draws) {
		rows, constant := drawn.Balance()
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
			within = append(within, mostWithin(miss))
		}
	}
	return within
}
