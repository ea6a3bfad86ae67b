package design

import (
	"math"

	"github.com/kindred/kindred/internal/law"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// blankLaw returns a law with no gains about an equilibrium. Its history has the measurements and then some earlier
// values.
func (p Plant) blankLaw(point []float64, controlled []int, history []regressor.Entry) *law.Law {
	l := &law.Law{
		States: len(p.Layout.States), Inputs: len(p.Layout.Inputs), Disturbances: len(p.Layout.Disturbances),
		Point: point, Controlled: controlled,
	}
	for column := range l.States {
		l.History = append(l.History, regressor.Entry{Column: column})
	}
	for _, entry := range history {
		if entry.Lag > 0 {
			l.History = append(l.History, entry)
		}
	}
	return l
}

// complete takes a law with its K and Next, and gives it all that follows from the plant's equilibria.
// The moving inputs then go at once to the equilibrium of any disturbances and setpoints.
func (p Plant) complete(l *law.Law, integrals int, moving []int) {
	n, own := l.States, len(l.Own)-integrals
	slopes, steady := p.slopes(l.Controlled, moving), l.Steady()
	for _, j := range p.ignored {
		for _, column := range append(weightsOn(l, j), slopes.ColRange(j, j+1)) {
			column.Zero()
		}
	}
	l.Follows = slopes.ColRange(l.Disturbances, slopes.Cols)
	l.Offset = l.K.MulVec(steady.MulVec(l.Point)[:l.K.Cols])
	for i := range l.Offset {
		l.Offset[i] += l.Point[n+i]
	}
	l.Settled = linalg.New(len(l.Own), len(l.Point))
	if own > 0 {
		next := l.Next.RowRange(0, own)
		// An observer or a filter is stable, so it settles.
		settled, _ := linalg.Solve(linalg.Identity(own).Add(-1, next.ColRange(l.FirstOwn(), l.FirstOwn()+own)),
			linalg.Mul(next, steady))
		l.Settled.RowRange(0, own).Copy(settled)
		steady.RowRange(l.FirstOwn(), l.FirstOwn()+own).Copy(settled)
	}
	inputs := slopes.RowRange(n, n+l.Inputs)
	l.Feed = inputs.Clone().AddMul(1, l.K, linalg.Mul(steady.RowRange(0, l.K.Cols), slopes))
	l.Resting = linalg.Mul(inputs, steady.RowRange(l.FirstDisturbance(), l.Signals()))
	if integrals > 0 {
		// Each input counts in its own spread, and each integral by its whole effect.
		perSpread := linalg.Reciprocals(p.Spreads[n : n+l.Inputs])
		effect := l.K.ColRange(l.K.Cols-integrals, l.K.Cols).Clone().Scale(-1).ScaleRows(perSpread)
		perEffect := linalg.Reciprocals(linalg.Gram(effect).Diag())
		for i, square := range perEffect {
			perEffect[i] = math.Sqrt(square)
		}
		unwind, _ := linalg.LeastNorm(effect.ScaleCols(perEffect), linalg.Diagonal(perSpread), singular)
		l.Unwind, l.Spare = unwind.ScaleRows(perEffect), len(moving)-integrals
	}
}

// settleIntegrals sets the integrals' values for a bumpless start: those at which the controller asks for the inputs in
// force, with each setpoint at its measurement.
func settleIntegrals(l *law.Law) {
	steady := l.Steady()
	steady.RowRange(l.FirstOwn(), l.FirstInput()).Copy(l.Settled)
	lacking := steady.RowRange(l.FirstInput(), l.FirstDisturbance()).Clone().AddMul(1, l.K, steady.RowRange(0, l.K.Cols)).
		AddMul(-1, l.Feed, steady.RowRange(l.FirstDisturbance(), l.Signals()))
	l.Settled.RowRange(l.FirstIntegral()-l.FirstOwn(), len(l.Own)).AddMul(1, l.Unwind, lacking)
}

// Plain returns the law u = −K z + offset on a lagged model's stacked state. Its only feedforward is from the
// setpoints. Those are the controlled columns, or if that is nil, as many as the inputs can hold.
func (p Plant) Plain(k linalg.Matrix, offset, point []float64, controlled []int) *law.Law {
	if controlled == nil {
		controlled = p.holdable(nil)
	}
	l := p.blankLaw(point, controlled, p.Fit.StateSpace().Known)
	l.K = k
	p.complete(l, 0, linalg.Indices(l.Inputs))
	l.Feed.ColRange(0, l.Disturbances).Zero()
	l.Resting = linalg.Matrix{}
	if offset != nil {
		l.Offset = offset
	}
	return l
}

// setpointWeight is the largest share of a law's feedforward with which no step overshoots much.
// The integrals do the rest, and the feedforward in fixed passes whole.
func (p Plant) setpointWeight(l *law.Law, fixed linalg.Matrix) float64 {
	const slightOvershoot, steps = 3, 10
	try := func(share float64) float64 {
		weighed := *l
		weighed.Feed = l.Feed.Clone()
		overshoot, _ := p.stepWith(&weighed, fixed, share)
		return overshoot
	}
	least, low := try(0), 0
	for high := steps + 1; high-low > 1; {
		if middle := (low + high) / 2; try(float64(middle)/steps) <= max(least, slightOvershoot) {
			low = middle
		} else {
			high = middle
		}
	}
	return float64(low) / steps
}

// stepWith lets a share of a law's feedforward through, and returns the worst overshoot and rise of its steps.
func (p Plant) stepWith(l *law.Law, fixed linalg.Matrix, share float64) (overshoot, rise float64) {
	l.Feed.ColRange(l.Disturbances, l.Feed.Cols).Scale(share).Add(1, fixed)
	closed, err := p.Tracking(l)
	closed.Dt = 0
	infos, failed := closed.StepInfo()
	for i := 0; i < len(l.Controlled) && err == nil && failed == nil; i++ {
		overshoot, rise = max(overshoot, infos[i][i].Overshoot), max(rise, infos[i][i].Rise)
	}
	return overshoot, rise
}

// weigh sets a law's setpoint weight, and completes its integrals.
func (p Plant) weigh(l *law.Law, fixed linalg.Matrix, weight float64) {
	const trackingOverRise = 4
	if _, rise := p.stepWith(l, fixed, weight); l.Unwind.Rows > 0 {
		l.Tracking = min(trackingOverRise/rise, 1)
		settleIntegrals(l)
	}
}
