package innovations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// runs is a plant's rows as a [structure.Problem].
type runs struct {
	Problem
	rows *structure.Rows
	// choices holds the Starts, and then Behind.
	choices []structure.Choice
	// latest caches the last equations, since a search asks for those at its start and its end more than once.
	latest remembered
}

type remembered struct {
	Equations
	theta     []float64
	choices   []structure.Choice
	objective structure.Objective
	inDetail  bool
}

func (r *runs) linearise(theta []float64, inDetail bool) Equations {
	l, o := r.latest, r.latest.objective
	if !slices.Equal(l.theta, theta) || !slices.Equal(l.choices, r.choices) || inDetail && !l.inDetail ||
		o.Leads != r.Leads || o.Inflation != r.Inflation || o.Pooled != r.Pooled ||
		!slices.Equal(o.Variances.Data, r.Variances.Data) {
		r.latest = remembered{
			r.Problem.Linearise(theta, inDetail), slices.Clone(theta), slices.Clone(r.choices), r.Objective, inDetail,
		}
	}
	return r.latest.Equations
}

// Bind implements [structure.Structure].
func (f *Form) Bind(rows *structure.Rows, _ structure.Objective) structure.Problem {
	r := &runs{Problem: Problem{Form: f}, rows: rows}
	logs := f.logs(rows, f.Feedthrough)
	for i, log := range logs {
		if i > 0 && i == rows.AfterLoad {
			r.Runs = append(r.Runs, f.runAfterLoad(rows.Rejoined(logs)))
		} else {
			r.Runs = append(r.Runs, f.NewRun(log))
		}
	}
	// Runs that all start from zero have the same level.
	if rows.Runs > 1 && slices.ContainsFunc(r.Runs, func(run Run) bool { return !slices.Contains(run.starts, AtRest) }) {
		r.Form = new(*f)
		r.Form.OffsetSpread = f.spreadBetweenRuns()
	}
	r.Spacing = r.spacing()
	r.Restart()
	return r
}

// equations divides out the inflation, since the priors on θ and on the origins must both be weighed against the rows.
func (r *runs) equations(o structure.Objective, theta []float64, inDetail bool) (structure.Normal, Equations) {
	if slices.Contains(r.Behind, unplaced) {
		r.placeValves(theta)
	}
	r.Objective = o
	r.Inflation *= r.Spacing
	e := r.linearise(theta, inDetail)
	n := e.Normal
	n.Pairs, n.RemainingInflation, n.Starts.LaterRuns = r.Rows(), 1, max(r.rows.Runs-1, 0)
	for _, start := range r.Starts {
		if n.Cost -= r.allowance(start); start == Moving {
			n.FreeStarts += r.Form.Driven() + r.Form.Drives
		}
		if r.Form.Valve {
			// That is for where the valve stood, or for the kink that the search had to place.
			n.FreeStarts++
		}
	}
	switch size := len(theta); {
	case e.Gradient == nil:
		n.Gradient, n.Information, n.Scatter = make([]float64, size), linalg.New(size, size), linalg.New(size, size)
	case inDetail:
		n.SetScatter(e.BySpan.Clone())
	}
	return n, e
}

func (r *runs) Linearise(o structure.Objective, theta []float64, inDetail bool) structure.Normal {
	n, _ := r.equations(o, theta, inDetail)
	return n
}

func (r *runs) Guess() []float64 { return r.Form.Centre }

func (r *runs) Retuned() []float64 {
	if m, isTunable := r.Form.Map.(Tunable); isTunable {
		return m.Retuned(r.rows, r.Form)
	}
	return nil
}

func (r *runs) Suggest(theta []float64) []float64 {
	return r.Form.Map.(FittedMap).Suggest(r.rows, theta)
}

// Restart takes every run to start in motion. A fit could then explain an early step by the start, so the starts must
// be reconsidered before the search as well as after it.
func (r *runs) Restart() {
	r.choices = make([]structure.Choice, 2*len(r.Runs))
	r.Starts, r.Behind = r.choices[:len(r.Runs)], r.choices[len(r.Runs):]
	for i := 0; i < len(r.Behind) && r.Form.Slow; i++ {
		r.Behind[i] = unplaced
	}
}

func (r *runs) Choices() []structure.Choice { return r.choices }

// Reconsider judges each start with θ free to follow, since a plant's offset and a run's first state can stand in for
// each other.
func (r *runs) Reconsider(o structure.Objective, theta []float64, least func(structure.Normal) float64) (changed bool) {
	changed = r.Form.Slow && r.placeValves(theta)
	if !slices.ContainsFunc(r.Runs, func(run Run) bool { return len(run.starts) > 1 }) {
		return changed
	}
	now, e := r.equations(o, theta, true)
	size, best, run, base := len(theta), least(now), -1, now
	for _, other := range e.Alternatives {
		if other.Run != run {
			run, base = other.Run, now
		}
		n := structure.Normal{
			Cost:        base.Cost + other.Change.At(size, size)/2,
			Gradient:    floats.AddTo(make([]float64, size), base.Gradient, other.Change.Row(size)[:size]),
			Information: base.Information.Clone().Add(1, other.Change.Block(0, 0, size, size)),
		}
		// A free start can fit errors that are large for any reason, so its gain is measured in the variance of the errors
		// that it bears on.
		if cost := least(n); (cost-best)/max(other.Noisiness, 1) < r.allowance(other.Start)-r.allowance(r.Starts[run]) {
			r.Starts[run], now, best, changed = other.Start, n, cost, true
		}
	}
	return changed
}

// allowance is the rise in cost up to which a run is taken to start steady or at rest. It is twice the BIC's penalty
// for what such a start pins down: no model is exact, and a free start absorbs what the model misses of an early step,
// at the cost of the gain.
func (r *runs) allowance(start Start) float64 {
	if start == Moving {
		return 0
	}
	return float64(r.Form.Driven()+r.Form.Drives)*math.Log(float64(r.Rows())/r.Spacing) +
		math.Log(r.Form.RestShare/(1-r.Form.RestShare))
}

func (r *runs) Residuals(o structure.Objective, theta []float64) (residuals []structure.Residuals) {
	o.Leads = 1
	_, e := r.equations(o, theta, true)
	// A pair's error belongs to the row after its z.
	for i, errors := range e.Errors {
		residuals = append(residuals, structure.Residuals{
			From: r.Runs[i].skipped - r.Runs[i].leadUp, Errors: errors.RowRange(min(1, errors.Rows), errors.Rows),
			FromRest: r.Starts[i] == AtRest,
		})
	}
	return residuals
}

var _ interface {
	structure.Suggesting
	structure.Retuning
	structure.Choosing
} = (*runs)(nil)
