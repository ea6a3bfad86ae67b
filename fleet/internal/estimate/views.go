package estimate

import (
	"context"
	"encoding/json"

	"github.com/kindred/kindred/fleet/internal/structure/policy"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/repr"
)

// view is a form that a plant's rows can be asked in. The zero value is its summary as it was logged.
type view struct {
	Part part `json:",omitzero"`
	// Load is the kept pair at which an unlogged load arrives.
	Load int `json:",omitzero"`
	// Lags are the trial pairs' lags, or 0 for the pairs as they were read. Linear leaves out their terms.
	Lags   int  `json:",omitzero"`
	Linear bool `json:",omitzero"`
	// The tied pairs have one Action, and only the weights that its Form leaves free.
	Action int         `json:",omitzero"`
	Form   policy.Form `json:",omitzero"`
}

type part int

const (
	loggedPairs part = iota
	correctedPairs
	trialPairs
	tiedPairs
	keptRows
	plantFacts
)

// at returns the place of a plant at a site, in this view.
func (v view) at(place ask.Place) ask.Place {
	text, _ := json.Marshal(v) // It holds nothing that can fail.
	place.View = string(text)
	return place
}

// summaryIn works out a view of a plant whose rows are here.
func (p *pipeline) summaryIn(v view, plant int) *repr.Summary {
	summary := p.plants[plant].Summary
	switch v.Part {
	case correctedPairs:
		return p.corrected[plant]
	case trialPairs:
		return (*repr.Summary)(moments.OfRows(trialRows(p.layout(), summary, v), len(p.layout().Outputs())))
	case tiedPairs:
		return policy.Structure{Layout: p.layout(), Loops: p.Loops}.Restricted(summary, v.Action, v.Form)
	}
	return summary
}

// summariesIn returns a view of some plants. For those at sites, it has their totals and where to ask the rest.
func (p *pipeline) summariesIn(ctx context.Context, v view, plants []int) ([]*repr.Summary, error) {
	if p.sites == nil {
		return parallel.Map(ctx, len(plants), func(i int) (*repr.Summary, error) { return p.summaryIn(v, plants[i]), nil })
	}
	return v.fetch(ctx, linalg.Picked(p.sites.Places, plants))
}

func (v view) fetch(ctx context.Context, places []ask.Place) ([]*repr.Summary, error) {
	plants := make([]*moments.Kept, len(places))
	for i, place := range places {
		plants[i] = moments.Elsewhere(v.at(place), moments.Moments{})
	}
	totals, err := ask.All(ctx, plants, moments.Total{})
	summaries := make([]*repr.Summary, len(totals))
	for i, total := range totals {
		summaries[i] = (*repr.Summary)(moments.Elsewhere(plants[i].Place(), total))
	}
	return summaries, err
}

// asked returns summaries as the plants that questions go to.
func asked(summaries []*repr.Summary) []*moments.Kept {
	plants := make([]*moments.Kept, len(summaries))
	for i, summary := range summaries {
		plants[i] = (*moments.Kept)(summary)
	}
	return plants
}

// logged returns the plants, as they answer questions on the pairs of their logs.
func (p *pipeline) logged() []*moments.Kept { return asked(summariesOf(p.plants)) }

func init() {
	ask.Handle[factsQuestion]()
	ask.Handle[longestStretch]()
	ask.Handle[formTrials]()
	ask.Handle[simulation]()
}
