package fleet

import (
	"context"
	"maps"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/screen"
)

// UpdateSettings for [Update].
type UpdateSettings struct {
	// Dynamics are as in [FewShotSettings].
	Dynamics *Dynamics
	Progress Progress
}

// Outcome is what [Update] did with a plant's logs.
type Outcome string

const (
	// Added means a plant that the model did not have.
	Added Outcome = "added"
	// Extended means that the new rows were added to the plant's earlier ones.
	Extended Outcome = "extended"
	// Restarted means that the plant now rests on the new rows alone, since it has surely changed, if only by a little,
	// or since its earlier rows left it in doubt.
	Restarted Outcome = "restarted"
	// Repeats means that the model had seen every row.
	Repeats Outcome = "repeats"
	// Quiet means that the plant is as it was, since no input moves in the new rows, or since they disagree with the
	// earlier ones and tell less than those.
	Quiet Outcome = "quiet"
	// Rejected means that the new rows show a fault, or a change that cannot be vouched for. The plant keeps its fit.
	// Unless the fault is a stuck sensor, it gets the warning [Drifted].
	Rejected Outcome = "rejected"
)

// Updated is a model with more logs in it.
type Updated struct {
	Model *Model `json:"-"`
	// Plants has an entry for each plant in the logs, sorted by name.
	Plants []PlantUpdate `json:"plants"`
	// Relearnt says that the fleet's prior was learnt again. That takes three plants, and is never done in a model of
	// newcomers.
	Relearnt bool `json:"relearnt"`
}

// PlantUpdate is what became of one plant's logs.
type PlantUpdate struct {
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	// Samples counts the new samples, and Repeated those that the model had seen.
	Samples  int `json:"samples"`
	Repeated int `json:"repeated"`
	// Reason says why a plant was Restarted, Quiet or Rejected.
	Reason string `json:"reason"`
	// LostGain says that the plant had a gain from [LQR], which was for the earlier fit and is dropped. A PID's gains are
	// kept, and judged again.
	LostGain bool `json:"lost_gain,omitzero"`
}

// Update adds plants, or runs of known plants, to a model without its earlier logs, and learns the fleet's prior again.
// The structure, and the other choices that validation made, stay. So do the fits of plants that have no new rows.
func Update(ctx context.Context, model *Model, source datasets.Source, settings UpdateSettings) (*Updated, error) {
	logs, err := model.open(source)
	if err != nil {
		return nil, err
	}
	defer logs.Close()
	u := updater{Model: model, known: map[string]*Plant{}, plants: map[string]*PlantUpdate{},
		wanted: map[datasets.Run][]screen.Lines{}, compared: map[string]PlantComparison{}}
	for i := range model.Plants {
		p := &model.Plants[i]
		if err := model.checkPast(p); err != nil {
			return nil, err
		}
		u.known[p.Name] = p
	}
	runs, reading, err := estimate.FindUnseen(ctx, model.completed(estimate.Job{Progress: settings.Progress}),
		logs, model.marks())
	if err != nil {
		return nil, err
	} else if reading.Pairs == 0 {
		return nil, model.noSamples(reading)
	}
	u.count(runs)
	if err := u.findChanges(ctx, logs, settings.Progress); err != nil {
		return nil, err
	}
	fits, err := u.fit(ctx, logs, settings)
	if err == nil && u.findConflicts(fits) {
		fits, err = u.fit(ctx, logs, settings)
	}
	if err != nil {
		return nil, err
	}
	updated := &Updated{Model: u.merged(fits)}
	if len(fits.Plants) > 0 {
		if updated.Relearnt, err = updated.Model.relearn(ctx); err != nil {
			return nil, err
		}
	}
	updated.Model.Reading = reading
	for _, name := range slices.Sorted(maps.Keys(u.plants)) {
		updated.Plants = append(updated.Plants, *u.plants[name])
	}
	return updated, nil
}

// marks returns the marks by which the model recognises its plants' runs.
func (m *Model) marks() (marks []screen.Marks) {
	for _, p := range m.Plants {
		marks = append(marks, p.past.Runs...)
	}
	return marks
}

// checkPast returns an error unless the model keeps what a plant's earlier rows said.
func (m *Model) checkPast(p *Plant) error {
	switch {
	case p.past.Moments.Count > 0 && (m.methods == nil || p.past.Fit.Theta != nil):
		return nil
	case len(m.Regressors()) > estimate.MostKeptRegressors:
		return fault.Of(ErrNoPast,
			"a model with over %d regressors keeps too little of its logs for that; fit from summaries, which add up",
			estimate.MostKeptRegressors)
	}
	return fault.Of(ErrNoPast,
		"the model keeps too little of the logs of %q, since an earlier release wrote it or tracking forgot them; "+
			"fit it once more", p.Name)
}

// updater is an update in the making.
type updater struct {
	*Model
	known  map[string]*Plant
	plants map[string]*PlantUpdate
	// wanted has the runs that are to be fitted, with the lines of each that have been seen.
	wanted map[datasets.Run][]screen.Lines
	// compared has an entry for each known plant with new rows.
	compared map[string]PlantComparison
}

// fit returns a model of the plants whose new rows can be used.
func (u updater) fit(ctx context.Context, logs *datasets.Logs, settings UpdateSettings) (*Model, error) {
	maps.DeleteFunc(u.wanted, func(run datasets.Run, _ []screen.Lines) bool {
		return u.plants[run.Plant].Outcome == Rejected || u.plants[run.Plant].Outcome == Quiet
	})
	if len(u.wanted) == 0 {
		return new(Model), nil
	}
	return u.fitted(ctx, estimate.Job{
		Source: estimate.Logs{Logs: logs}, Progress: settings.Progress,
		Replaying: estimate.Replaying{Plant: u.plantsIn(settings.Dynamics)},
		Continuation: estimate.Continuation{Wanted: u.wanted, Earlier: func(name string) *estimate.Plant {
			if u.plants[name].Outcome != Extended {
				return nil
			}
			return new(u.estimateOf(u.known[name]))
		}},
	})
}

// merged returns the model with some new fits among its other plants.
func (u updater) merged(fits *Model) *Model {
	model, all := *u.Model, maps.Clone(u.known)
	for name, p := range u.plants {
		if p.Outcome == Rejected && u.compared[name].Fault != StuckSensor {
			all[name] = u.doubted(*all[name], "later logs do not bear this fit out: "+p.Reason)
		}
	}
	if model.Plants = nil; len(fits.Plants) > 0 {
		model.ranges, model.Tracking = fits.ranges, nil
	}
	for i := range fits.Plants {
		p := &fits.Plants[i]
		if earlier := u.known[p.Name]; earlier != nil {
			if u.plants[p.Name].Outcome == Restarted {
				// Its rows from before the change must not come back.
				p.past.Runs = slices.Concat(earlier.past.Runs, p.past.Runs)
			}
			if u.compared[p.Name].Status == Unchanged && p.Has(Drifted) {
				p.Warnings = slices.DeleteFunc(p.Warnings, func(w Warning) bool { return w == Drifted })
				delete(p.Details, Drifted)
			}
			p.Gain = fits.carried(earlier.Gain, p)
			u.plants[p.Name].LostGain = earlier.Gain != nil && p.Gain == nil
		}
		all[p.Name] = p
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		model.Plants = append(model.Plants, *all[name])
	}
	return &model
}

// doubted returns a plant with the warning [Drifted], and with any gain no longer vouched for.
func (m *Model) doubted(p Plant, why string) *Plant {
	if !p.Has(Drifted) {
		p.Warnings = append(slices.Clone(p.Warnings), Drifted)
	}
	details := map[Warning]string{}
	maps.Copy(details, p.Details)
	p.Details, details[Drifted] = details, why
	_ = m.review(&p) // An edited gain is refused wherever it is used.
	return &p
}

// carried returns a PID's gains, judged on a plant's new fit, or nil for any other controller.
func (m *Model) carried(g *Gain, p *Plant) *Gain {
	if g == nil || g.Tuning == nil {
		return nil
	}
	alone := *m
	alone.Plants = []Plant{*p}
	t := g.Tuning
	d, err := alone.pid(PIDSettings{
		Output: t.Output, Input: t.Input, Gains: t.Gains(),
		Setpoint: map[string]float64{t.Output: g.Setpoint[t.Output]}, Force: true,
	})
	if err != nil {
		return nil
	}
	return &d.Gain
}

// relearn learns the prior again from the model's plants, unless they are newcomers or too few, and draws their map.
func (m *Model) relearn(ctx context.Context) (isRelearnt bool, _ error) {
	var members []estimate.Past
	for _, p := range m.Plants {
		if !p.Has(Outlier) && !p.Has(Stuck) && !p.past.IsCopy {
			members = append(members, p.past)
		}
	}
	areNewcomers := slices.ContainsFunc(m.fleetMap.Places, func(p Place) bool { return p.Newcomer })
	if isRelearnt = !areNewcomers && len(members) >= prior.SmallestFleet; isRelearnt {
		fleet, err := m.shared().Relearnt(ctx, arx.LayoutOf(m.Layout), m.policy().Loops, members)
		if err != nil {
			return false, err
		}
		m.Prior, m.Phi, m.methods, m.policies = fleet.Prior, fleet.Phi, fleet.Methods, fleet.Policies
		m.replays = fleet.Replays
		m.fleetMap = drawMap(m)
	} else if !areNewcomers {
		m.fleetMap.Places = nil
	}
	m.fleetMap = m.fleetMap.placing(m, areNewcomers)
	return isRelearnt, nil
}
