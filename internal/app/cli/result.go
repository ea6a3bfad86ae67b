package cli

import (
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/verdict"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/repr"
)

// fitResult is what --json prints after a model is written.
type fitResult struct {
	Model   string          `json:"model"`
	Verdict verdict.Verdict `json:"verdict"`
	datasets.Layout
	Order         int                  `json:"order,omitzero"`
	Read          datasets.Reading     `json:"read"`
	Structure     repr.Structure       `json:"structure"`
	Rank          int                  `json:"rank"`
	Validation    *repr.Validation     `json:"validation"`
	LagTrials     []fleet.LagTrial     `json:"lag_trials,omitempty"`
	HorizonTrials []fleet.HorizonTrial `json:"horizon_trials,omitempty"`
	TermTrial     *fleet.TermTrial     `json:"term_trial,omitempty"`
	PhysicsTrial  *fleet.PhysicsTrial  `json:"physics_trial,omitempty"`
	Whiteness     fleet.Whiteness      `json:"whiteness"`
	Plants        []plantResult        `json:"plants"`
	Loops         []loopResult         `json:"loops,omitempty"`
}

type plantResult struct {
	Name      string            `json:"name"`
	Samples   int               `json:"samples"`
	Warnings  []fleet.Warning   `json:"warnings"`
	Following []fleet.Following `json:"following,omitempty"`
	Replay    *fleet.Replay     `json:"replay,omitempty"`
	*dynamicsResult
}

type dynamicsResult struct {
	SpectralRadius float64       `json:"spectral_radius"`
	Mixing         *fleet.Mixing `json:"mixing"`
}

func resultOf(model *fleet.Model, path string, loops []fleet.Loop) fitResult {
	result := fitResult{
		Verdict: verdict.On(model, verdict.Evidence{Loops: loops}), Loops: loopResults(model, loops),
		Model: path, Layout: model.Layout, Order: model.Order(), Read: model.Reading,
		Structure: model.Structure, Rank: model.Rank(),
		Validation: model.Validation, TermTrial: model.TermTrial, PhysicsTrial: model.PhysicsTrial(),
		LagTrials: model.LagTrials, Whiteness: model.Whiteness, HorizonTrials: model.HorizonTrials(),
	}
	for _, p := range model.Plants {
		plant := plantResult{Name: p.Name, Samples: p.Samples, Warnings: append([]fleet.Warning{}, p.Warnings...)}
		plant.Following = model.Following(&p)
		if model.Kind == datasets.Imitation {
			plant.Replay = model.ReplayOf(&p)
		} else {
			plant.dynamicsResult = &dynamicsResult{wording.SpectralRadius(model, &p), mixingOf(&p)}
		}
		result.Plants = append(result.Plants, plant)
	}
	return result
}
