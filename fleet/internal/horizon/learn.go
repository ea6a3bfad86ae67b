package horizon

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/multistep"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/regressor"
)

const (
	// mostParameters bounds a plant's coefficients, since the work grows with their square and more.
	// Lags that nobody asked for stay under mostAutoParameters.
	mostParameters, mostAutoParameters = 600, 120
	// pairsPerParameter is what a fit needs, in one plant or over a fleet.
	pairsPerParameter = 5
	// mostLeads bounds the windows that are fitted. Longer ones would leave too few of them.
	mostLeads = 200
	// Settings are chosen on judgedPlants, and the prior is then taught by up to teachingPlants.
	judgedPlants, teachingPlants = 24, 200
	// smallestFleet is the fewest plants that leave some to learn from when one is left out.
	smallestFleet = 3
	// shortestFreeRun is the least that says anything of a simulation.
	shortestFreeRun = 20
)

// Settings for [Learn].
type Settings struct {
	// Horizon is in steps, or predictor.Free.
	Horizon int
	// ChooseLags says that the plants have one lag, and that up to MostLags may be tried.
	ChooseLags bool
	MostLags   int
	Progress   func(done float64)
}

// ErrTooShort means runs that do not reach the horizon.
var ErrTooShort = errors.New("the runs are too short for the horizon")

type learner struct {
	Settings
	layout regressor.Layout
	units  multistep.Units
	alone  bool
	// judged are the plants on which settings are chosen, and typicalRows is what one of them keeps.
	judged      []*multistep.Plant
	typicalRows int
	// newcomers are the trials that a method is chosen for, in order.
	newcomers []multistep.Trial
}

func (l *learner) parameters(lags int) int {
	return len(l.layout.States) * (l.layout.WithLags(lags).Width() + 1)
}

// Learn chooses the lags, and a method for each of a few sizes of log.
func Learn(ctx context.Context, layout regressor.Layout, plants []*multistep.Plant, settings Settings) (*Fleet, error) {
	l := &learner{Settings: settings, layout: layout, alone: len(plants) < smallestFleet}
	if count := l.parameters(layout.Lags); count > mostParameters {
		return nil, fault.Of(datasets.ErrSetting, "a fit for a horizon takes up to %d coefficients a plant, and this has %d; "+
			"use fewer columns or lags, or leave out [Settings.Horizon]", mostParameters, count)
	}
	plants, err := l.survey(ctx, plants)
	if err != nil {
		return nil, err
	}
	if err := l.setNewcomers(ctx); err != nil {
		return nil, err
	}
	candidates, err := l.chooseLags(ctx)
	if err != nil {
		return nil, err
	}
	choices, err := l.chooseMethods(ctx, candidates)
	if err != nil {
		return nil, err
	}
	return l.teach(ctx, linalg.EvenlySpaced(plants, teachingPlants), choices)
}

// survey sets the units and the limit on lags, and returns the plants in an order that comes from their rows alone.
func (l *learner) survey(ctx context.Context, plants []*multistep.Plant) ([]*multistep.Plant, error) {
	profiles, err := multistep.Ask(ctx, plants, func(int) multistep.Question[multistep.Profile] { return multistep.Survey{} })
	if err != nil {
		return nil, err
	}
	order := linalg.Indices(len(plants))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(profiles[a].Roughness, profiles[b].Roughness) })
	var sorted []*multistep.Plant
	var theirs []multistep.Profile
	var pairs, longest []float64
	for _, i := range order {
		sorted, theirs = append(sorted, plants[i]), append(theirs, profiles[i])
		pairs, longest = append(pairs, float64(profiles[i].Pairs)), append(longest, float64(profiles[i].Longest))
	}
	l.units, l.judged, l.typicalRows = unitsOf(theirs), linalg.EvenlySpaced(sorted, judgedPlants), int(median(pairs))
	needed, reach := l.Horizon, int(median(longest))
	if l.Horizon == predictor.Free {
		needed = shortestFreeRun
	}
	if reach < needed {
		return nil, fault.Of(ErrTooShort, "the horizon needs %d consecutive samples, and a typical plant has %d", needed, reach)
	}
	budget := int(floats.Sum(pairs))
	if l.alone {
		budget = int(slices.Min(pairs))
	}
	for ; l.ChooseLags && l.MostLags > 1; l.MostLags-- {
		count := l.parameters(l.MostLags)
		if count <= mostAutoParameters && pairsPerParameter*count <= budget*len(l.layout.States) && 4*l.MostLags <= reach-needed {
			break
		}
	}
	if !l.ChooseLags {
		l.MostLags = l.layout.Lags
	}
	return sorted, nil
}

// unitsOf centres and scales each column by all the plants' rows together.
func unitsOf(profiles []multistep.Profile) (units multistep.Units) {
	const rounding = 1e-13
	for column := range profiles[0].Mean {
		var means, variances, weights []float64
		for _, p := range profiles {
			means, variances, weights = append(means, p.Mean[column]), append(variances, p.Variance[column]),
				append(weights, float64(p.Pairs))
		}
		centre, between := stat.PopMeanVariance(means, weights)
		scale := math.Sqrt(max(between, 0) + stat.Mean(variances, weights))
		if !(scale > rounding*math.Abs(centre)) {
			scale = cmp.Or(math.Abs(centre), 1)
		}
		units.Centre, units.Scale = append(units.Centre, centre), append(units.Scale, scale)
	}
	return units
}

// teach gives each choice its prior from the whole fleet.
func (l *learner) teach(ctx context.Context, plants []*multistep.Plant, choices []choice) (*Fleet, error) {
	fleet := &Fleet{Units: l.units}
	taught := map[*candidate]*population{}
	for _, c := range choices {
		p := taught[c.candidate]
		if p == nil {
			p = c.population
		}
		if len(p.fits) < len(plants) {
			var err error
			if p, err = l.learn(ctx, plants, p.objective.Lags, p.objective.Leads, p.pooled); err != nil {
				return nil, err
			}
			taught[c.candidate] = p
		}
		t, m := l.teaching(p, linalg.Indices(len(plants))), c.Method
		m.Objective, m.Shape, m.Prior = p.objective, c.shape, t.prior(c.setting)
		m.Spread = t.spreadAbout(m.Prior.Mean)
		fleet.Methods = append(fleet.Methods, m)
	}
	return fleet, nil
}
