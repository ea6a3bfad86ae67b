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
	// ChooseLags says that the plants have the fewest lags that they can, and that up to MostLags may be tried.
	ChooseLags bool
	MostLags   int
	// Hidden is nil for a lagged model. With it, a Horizon of 0 asks for a model that suits both control and simulation.
	Hidden   *Hidden
	Progress func(done float64)
}

// ErrTooShort means runs that do not reach the horizon.
var ErrTooShort = errors.New("the runs are too short for the horizon")

type learner struct {
	Settings
	layout regressor.Layout
	units  multistep.Units
	alone  bool
	// hasTerms stays set while the model without them is tried.
	hasTerms bool
	// judged are the plants on which settings are chosen, and typicalRows is what one of them keeps.
	judged      []*multistep.Plant
	typicalRows int
	// reach is the pairs in a typical plant's longest stretch, and budget those that one set of parameters may rest on.
	reach, budget int
	// warmUp is the fewest rows before a test.
	warmUp int
	// forControl says that no horizon was asked for.
	forControl bool
	// newcomers are the trials that a method is chosen for, in order.
	newcomers []multistep.Trial
}

func (l *learner) parameters(lags int) int {
	return len(l.layout.States) * (l.layout.WithLags(lags).Width() + 1)
}

// Learn chooses the lags, and a method for each of a few sizes of log.
func Learn(ctx context.Context, layout regressor.Layout, plants []*multistep.Plant, settings Settings) (*Fleet, error) {
	l := &learner{Settings: settings, layout: layout, alone: len(plants) < smallestFleet, hasTerms: layout.HasTerms()}
	if count := l.parameters(layout.Lags); count > mostParameters && settings.Hidden == nil {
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
	choices, err := l.choose(ctx)
	if err != nil {
		return nil, err
	}
	fleet, err := l.teach(ctx, linalg.EvenlySpaced(plants, teachingPlants), choices)
	if err == nil && layout.HasTerms() {
		fleet.LinearError, err = l.linearError(ctx, fleet.Lags())
	}
	return fleet, err
}

// linearError puts the same lags with no terms to the last trial.
func (l learner) linearError(ctx context.Context, lags int) (float64, error) {
	l.layout = l.layout.Linear()
	candidates, err := l.candidatesAt(ctx, lags)
	if err != nil {
		return 0, err
	}
	best, _, err := l.chooseMethod(ctx, candidates, l.newcomers[len(l.newcomers)-1])
	return best.Error, err
}

// choose returns the methods of one kind of model. Both kinds meet the same trials.
func (l *learner) choose(ctx context.Context) (hidden []choice, _ error) {
	if l.Hidden != nil {
		candidates, worthLagged, err := l.chooseHidden(ctx)
		if err != nil {
			return nil, err
		}
		if hidden, err = l.chooseMethods(ctx, candidates); err != nil || !worthLagged || l.parameters(1) > mostAutoParameters {
			return hidden, err
		}
		if hopeless, err := l.laggedIsHopeless(ctx, hidden); err != nil || hopeless {
			return hidden, err
		}
	}
	candidates, err := l.chooseLags(ctx)
	if err != nil {
		return nil, err
	}
	lagged, err := l.chooseMethods(ctx, candidates)
	switch {
	case err != nil || hidden == nil:
		return lagged, err
	case meanLogError(lagged)+worthAChange > meanLogError(hidden):
		return hidden, nil
	}
	// The warm-up that hidden states need left short logs few rows to choose on, and lags alone need none.
	l.Hidden, l.warmUp, l.newcomers = nil, 0, nil
	if err := l.setNewcomers(ctx); err != nil {
		return nil, err
	}
	return l.choose(ctx)
}

// laggedIsHopeless reports whether a middling number of lags is so far behind hidden states that no other could win.
func (l *learner) laggedIsHopeless(ctx context.Context, hidden []choice) (bool, error) {
	const middlingLags, farBehind = 8, 0.25
	candidates, err := l.candidatesAt(ctx, min(middlingLags, l.MostLags))
	if err != nil {
		return false, err
	}
	score, _, err := l.coarseScores(ctx, candidates)
	trials := l.coarseTrials(false)
	rivals := slices.DeleteFunc(slices.Clone(hidden), func(c choice) bool {
		return !slices.ContainsFunc(trials, func(t multistep.Trial) bool {
			return cmp.Or(t.Rows, l.typicalRows) == c.Rows && t.Least == c.LeastMotion
		})
	})
	return rivals != nil && score > meanLogError(rivals)+farBehind, err
}

// meanLogError leaves out the logs that hardly move, which are no test of a plant.
func meanLogError(choices []choice) float64 {
	var lively []float64
	for i, c := range choices {
		if i+1 == len(choices) || choices[i+1].Rows != c.Rows {
			lively = append(lively, c.logError())
		}
	}
	return stat.Mean(lively, nil)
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
	l.reach = int(median(longest))
	if l.Hidden != nil {
		// A plant alone is judged on quarters of its longest run.
		l.warmUp, l.forControl = min(warmUpRows, l.reach/16), l.Horizon == 0
		l.Horizon = cmp.Or(l.Horizon, min(max(l.reach/12, 1), usualHorizon))
	}
	needed := l.Horizon
	if l.Horizon == predictor.Free {
		needed = shortestFreeRun
	}
	if l.reach < needed {
		return nil, fault.Of(ErrTooShort, "the horizon needs %d consecutive samples, and a typical plant has %d", needed, l.reach)
	}
	l.budget = int(floats.Sum(pairs))
	if l.alone {
		l.budget = int(slices.Min(pairs))
	}
	for ; l.ChooseLags && l.MostLags > l.layout.Lags; l.MostLags-- {
		count := l.parameters(l.MostLags)
		if count <= mostAutoParameters && pairsPerParameter*count <= l.budget*len(l.layout.States) && 4*l.MostLags <= l.reach-needed {
			break
		}
	}
	if !l.ChooseLags || l.MostLags < l.layout.Lags {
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
	fleet := &Fleet{Units: l.units, Horizon: l.Horizon}
	if form := choices[0].objective.Form; form != nil {
		fleet.WarmUp = max(l.newcomers[0].MostLags, form.Order+1)
	}
	taught := map[*candidate]*population{}
	for _, c := range choices {
		p := taught[c.candidate]
		if p == nil {
			p = c.population
		}
		isCut := func(plant *multistep.Plant) bool {
			return p.objective.MostRows > 0 && plant.Pairs > p.objective.MostRows
		}
		if objective := p.objective; len(p.fits) < len(plants) || slices.ContainsFunc(plants, isCut) {
			start := p.pooled
			objective.MostRows = 0
			if objective.Form == nil {
				objective = l.laggedObjective(objective.Lags, objective.Leads)
			} else {
				start = p.centre()
			}
			var err error
			if p, err = l.learn(ctx, plants, objective, start); err != nil {
				return nil, err
			}
			taught[c.candidate] = p
		}
		t, m := l.teaching(p, linalg.Indices(len(plants))), c.Method
		m.Objective, m.Shape, m.Prior, m.Shrinking = p.objective, c.shape, t.prior(c.setting), c.shrinking
		m.Objective.MostRows, m.Objective.Iterations = 0, 0
		m.Spread = t.spreadAbout(m.Prior.Mean)
		fleet.Methods = append(fleet.Methods, m)
	}
	return fleet, nil
}
