package fleet

import (
	"context"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/linalg"
)

// refits tracks a plant that was fitted on rows. It fits the latest ones again and again, on top of what the older ones said.
type refits struct {
	// base is the plant after the rows that have been let go, or nil for a newcomer that has not had so many.
	base *Plant
	// watch is nil until there is a fit to watch. The forecast is that of the latest.
	watch    *estimate.DriftWatch
	forecast structure.Forecast
	// warming counts the pairs that still only set the forecasts' state.
	warming int
}

// refit returns a model of the plant after some of the recent rows.
func (t *Tracker) refit(rows int, sequel estimate.Sequel) (*Model, error) {
	logs, err := datasets.Open(t.recent.Log(t.name, t.model.Dt, 0, rows))
	if err != nil {
		return nil, err
	}
	defer logs.Close()
	// One or two blocks are at hand, and the older ones make up the rest of the memory.
	if memory := float64(t.model.Tracking.Memory); memory > 0 {
		sequel.Forgotten = float64(t.block) / max(memory-float64(t.block)/2, float64(t.block))
	}
	sequel.Earlier = func(string) *estimate.Plant {
		if t.refits.base == nil {
			return nil
		}
		return new(t.model.estimateOf(t.refits.base))
	}
	model, err := t.model.fitted(context.Background(), estimate.Job{Source: estimate.Logs{Logs: logs}, Sequel: sequel})
	if err == nil {
		// A stream is never read again, and marks of its blocks would grow without end.
		p := &model.Plants[0]
		if p.past.Runs = nil; t.refits.base != nil {
			p.past.Runs = t.refits.base.past.Runs
		}
	}
	return model, err
}

// fold puts the oldest block into the base. One that would bring a new doubt with it, as a dead sensor's does, is only let go.
func (t *Tracker) fold() {
	model, err := t.refit(t.block, estimate.Sequel{})
	if err != nil {
		return
	}
	r, p := t.refits, &model.Plants[0]
	if r.base == nil || p.doubtsBut(r.base.Warnings...) == nil {
		r.base = p
		r.follow(&t.model, p)
	}
}

// follow has the forecast be a fit's, and watches that fit if it is the first.
func (r *refits) follow(m *Model, p *Plant) {
	r.forecast, r.warming = m.fitOf(p).Forecast(1, 0), m.warmUp()
	if r.watch == nil {
		_, spreads := m.Prior.Spreads()
		start := m.fitOf(p).Forecast(1, 0)
		r.watch = estimate.NewDriftWatch(func(pair datasets.Pair) ([]float64, float64) { return start(pair), 1 }, linalg.From(p.Noise).Diag(), spreads)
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
