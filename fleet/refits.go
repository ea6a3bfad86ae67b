package fleet

import (
	"context"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/linalg"
)

// refits tracks a plant that was fitted by PEM. It fits the latest rows again and again, on top of what the older rows
// said.
type refits struct {
	// base is the plant after the rows that have been let go, or nil for a newcomer that has not had so many.
	base *Plant
	// watch is nil until there is a fit to watch. The forecast comes from the latest fit.
	watch    *estimate.DriftWatch
	forecast structure.Forecast
	// warming counts the pairs that still only set the forecasts' state.
	warming int
	// mixed counts the oldest of the recent rows, among which the plant has changed. They are not to be kept.
	mixed int
}

// refit returns a model of the plant after so many of the rows that are not yet folded.
func (t *Tracker) refit(rows int, how estimate.Continuation) (*Model, error) {
	first := t.recent.Rows() - t.unfolded
	logs, err := datasets.Open(t.recent.Log(t.name, first, first+rows))
	if err != nil {
		return nil, err
	}
	defer logs.Close()
	// One or two blocks are at hand, and the older ones make up the rest of the memory.
	// A plant that stands idle forgets nothing.
	if memory, block := float64(t.history.Memory), float64(t.block); memory > 0 && t.sinceTelling <= t.block {
		how.Forgotten = block / (max(memory, 2*block) - block/2)
	}
	how.Quick = true
	how.Earlier = func(string) *estimate.Plant {
		if t.refits.base == nil {
			return nil
		}
		return new(t.model.estimateOf(t.refits.base))
	}
	return t.model.fitted(context.Background(), estimate.Job{Source: estimate.Logs{Logs: logs}, Continuation: how})
}

// fold puts the oldest block into the base, unless the block shows a fault. Its other warnings are dropped, as a newer
// block's will be.
func (t *Tracker) fold() {
	if t.refits.mixed > 0 {
		t.refits.mixed -= t.block
		return
	}
	model, err := t.refit(t.block, estimate.Continuation{})
	if err != nil || t.latest.Fault != "" || model.Plants[0].Has(Stuck) {
		return
	}
	r, p := t.refits, &model.Plants[0]
	if r.base != nil {
		p.Warnings = slices.DeleteFunc(p.Warnings, func(w Warning) bool { return !r.base.Has(w) })
	}
	// Marks of each block would grow without end.
	r.base, p.past.Runs = p, nil
	r.follow(&t.model, p)
}

// follow takes the forecast from a fit, and watches that fit if it is the first.
func (r *refits) follow(m *Model, p *Plant) {
	// A gain that was fitted on its loop is not meant to match each action.
	if p.Has(Replayed) {
		if oneStep, err := m.oneStepFit(context.Background(), *p); err == nil {
			p = &oneStep
		}
	}
	r.forecast, r.warming = m.forecastFromHere(p), m.warmUp()
	if r.watch == nil {
		_, spreads := m.Prior.Spreads()
		start := m.forecastFromHere(p)
		r.watch = estimate.NewDriftWatch(func(pair datasets.Pair) ([]float64, float64) {
			return start(pair), 1
		}, linalg.From(p.Noise).Diag(), spreads)
	}
}

// forecastFromHere returns a one-step forecast that can join a run at any pair.
func (m *Model) forecastFromHere(p *Plant) structure.Forecast {
	next, hasBegun := m.fitOf(p).Forecast(1, 0), false
	return func(pair datasets.Pair) []float64 {
		pair.Follows, hasBegun = pair.Follows && hasBegun, true
		return next(pair)
	}
}

func (r *refits) see(m *Model, pair datasets.Pair, limits actuator.Limits) {
	if r.watch == nil {
		return
	}
	if !pair.Follows {
		r.warming = m.warmUp()
	}
	predicted := r.forecast(pair)
	if r.warming > 0 {
		r.warming, predicted = r.warming-1, nil
	}
	r.watch.See(pair, predicted, limits)
}

// warmUp counts the pairs that set a hidden state.
func (m *Model) warmUp() int {
	if m.Order() == 0 {
		return 0
	}
	return m.methods.WarmUp - 1
}
