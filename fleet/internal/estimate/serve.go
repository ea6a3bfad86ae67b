package estimate

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/kindred/kindred/fleet/internal/sites"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/screen"
)

// Serve reads one site's logs as a job would, and returns them ready to answer its questions.
func Serve(ctx context.Context, job Job, plan sites.Plan) (sites.Held, error) {
	p := &pipeline{Job: job}
	p.Layout.Lags, p.Horizon = cmp.Or(plan.Lags, p.Layout.Lags), cmp.Or(plan.Horizon, p.Horizon)
	p.Layout.InputLags = cmp.Or(plan.InputLags, p.Layout.InputLags)
	if err := p.Layout.Check(); err != nil {
		return sites.Held{}, err
	}
	if err := p.gather(ctx); err != nil {
		return sites.Held{}, err
	}
	for i := 0; i < len(plan.FilledUnder) && p.saturated; i++ {
		p.fleet.Prior = plan.FilledUnder[i]
		if err := p.fillIn(ctx); err != nil {
			return sites.Held{}, err
		}
	}
	runs := map[string][]screen.Run{}
	for _, run := range p.runs {
		runs[run.Plant] = append(runs[run.Plant], run)
	}
	return sites.Held{
		Census: sites.Census{Layout: p.Layout, Reading: p.reading, Plants: len(p.plants)},
		Find:   func(address ask.Address) ask.Plant { return p.find(address, runs) },
	}, CheckUnwrapped(p.Layout, p.reading)
}

// find returns the view of a plant that an address names, or nil. It takes the runs by plant.
func (p *pipeline) find(address ask.Address, runs map[string][]screen.Run) ask.Plant {
	var v view
	if address.Index < 0 || address.Index >= len(p.plants) || json.Unmarshal([]byte(address.View), &v) != nil {
		return nil
	}
	plant := p.plants[address.Index]
	rows := p.windows[plant.Name]
	switch {
	case v.Part == keptRows && rows == nil:
		return nil
	case v.Part == keptRows:
		return rows.WithLoad(v.Load)
	case v.Part != plantFacts:
		return (*moments.Kept)(p.summaryIn(v, address.Index))
	}
	f := facts{
		Name: plant.Name, Profiles: plant.Runs, Runs: runs[plant.Name],
		Total:     recordOf(plant.Summary).Total(),
		NoiseRoom: 1, Extremes: p.extremes[plant.Name], Hidden: p.hidden[plant.Name], Saturated: p.saturated,
		Unsettled: p.unsettled[plant.Name],
	}
	if rows != nil {
		f.KeptPairs = rows.Pairs
	}
	if p.noiseRoom != nil {
		f.NoiseRoom = p.noiseRoom[address.Index]
	}
	return f
}
