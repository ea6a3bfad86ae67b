// Package choose is the search of a fit that runs on rows. By the trials of package validation it chooses a
// structure, the length of the windows that are fitted, and a prior for each of a few sizes of log.
//
// No way of fitting wins everywhere, so a one-step fit and the pooled model are always among the candidates.
// Nothing here depends on the plants' names or order, or on which structure it is given.
package choose

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/validation"
	"github.com/kindred/kindred/repr"
)

// Family proposes structures, from the simplest on, for as long as validation finds them worth it.
type Family interface {
	Search(ctx context.Context, survey pem.Survey, try structure.Try) error
	// WarmUp is how many rows its structures need before a simulation.
	WarmUp(survey pem.Survey) int
}

// Settings for [Learn].
type Settings struct {
	// Horizon is in steps, or predictor.Free, or 0 for a model that suits both control and simulation.
	Horizon int
	// Families compete with one another. The Rival, unless it is nil, takes over only if it predicts clearly better than
	// their best.
	Families []Family
	Rival    Family
	// Rank and Structure are Φ's. If either is given, every prior is built on Φ.
	Rank      int
	Structure repr.Structure
	// Frugal judges fewer plants and shorter windows, where each fit is dear and nobody asked for a horizon.
	Frugal bool
	// Baseline, unless it is nil, turns the chosen structure into a plainer one, whose error is then measured too.
	Baseline func(structure.Structure) structure.Structure
	// References are families whose best is measured in the same way, but is never chosen.
	References []Family
	// Progress may be nil.
	Progress func(stage string, done float64)
}

// ErrTooShort means runs that do not reach the horizon.
var ErrTooShort = errors.New("the runs are too short for the horizon")

const (
	// Settings are chosen on judgedPlants, and the prior is then learnt from up to learningPlants.
	judgedPlants, learningPlants = 24, 200
	// folds is the number of parts in which plants are left out.
	folds = 6
	// mostLeads bounds the length of the windows that are fitted, and freeLeads does so for a free run. A log holds too
	// few longer windows.
	mostLeads, freeLeads = 200, 64
	// worthAChange is the fall in the logarithm of the held-out error that longer windows, or the Rival, must earn.
	worthAChange = 0.02
)

type learner struct {
	Settings
	// Survey has the plants that are judged.
	pem.Survey
	// forControl says that no horizon was asked for.
	forControl bool
	sample     sample
	// newcomers are the kinds of log that each get a method, in order.
	newcomers []pem.Trial
	// plainest is for [Fleet].
	plainest []Method
	// done is the share of the stage that is finished.
	stage string
	done  float64
}

// Learn chooses a structure, and a method for each of a few sizes of log.
func Learn(ctx context.Context, layout regressor.Layout, plants []*pem.Plant, settings Settings) (*Fleet, error) {
	// A model for control is judged at up to usualHorizon, beside one step.
	// No shorter free run says anything of a simulation.
	const usualHorizon, horizonsInARun, shortestFreeRun = 50, 12, 20
	survey, err := pem.NewSurvey(ctx, layout, plants)
	if err != nil {
		return nil, err
	}
	if settings.Progress == nil {
		settings.Progress = func(string, float64) {}
	}
	l := &learner{Settings: settings, Survey: survey, forControl: settings.Horizon == 0, stage: "choosing the model"}
	judged := judgedPlants
	if l.Frugal {
		judged = folds
	}
	l.Plants, l.Horizon = linalg.EvenlySpaced(l.Plants, judged),
		cmp.Or(l.Horizon, min(max(l.LongestRun/horizonsInARun, 1), usualHorizon))
	if l.forControl {
		answers, err := ask.All(ctx, l.Plants, pem.UnderFeedback{Units: l.Units})
		if err != nil {
			return nil, err
		}
		l.IsUnderFeedback = 2*len(slices.DeleteFunc(answers, func(is bool) bool { return is })) <= len(l.Plants)
	}
	if l.sample, err = sampleOf(ctx, l.Survey); err != nil {
		return nil, err
	}
	needed := l.Horizon
	if l.Horizon == predictor.Free {
		needed = shortestFreeRun
	}
	if l.SpareRows -= needed; l.SpareRows < 0 {
		return nil, fault.Of(ErrTooShort, "the horizon needs %d consecutive samples, and a typical plant has %d",
			needed, l.LongestRun)
	}
	choices, err := l.choose(ctx)
	if err != nil {
		return nil, err
	}
	if survey.Plants = linalg.EvenlySpaced(survey.Plants, learningPlants); l.Frugal {
		survey.Plants = linalg.EvenlySpaced(survey.Plants, judgedPlants)
	}
	fleet, err := l.finish(ctx, survey, choices)
	if err == nil && l.Baseline != nil {
		fleet.BaselineError, err = l.errorOf(ctx, l.Baseline(fleet.Chosen()))
	}
	if err == nil && l.References != nil {
		fleet.BaselineError, err = l.errorOfBest(ctx, l.References)
	}
	return fleet, err
}

// errorOfBest returns the error on whole logs of the best of some families, or 0 if none can be fitted.
func (l learner) errorOfBest(ctx context.Context, families []Family) (float64, error) {
	l.Rank, l.Structure, l.newcomers = 0, repr.Auto, l.newcomers[len(l.newcomers)-1:]
	l.stage, l.done = "fitting black boxes to compare", 0
	defer l.Progress("fitting every plant", 0)
	candidates, _, err := l.search(ctx, families...)
	if err != nil {
		return 0, ctx.Err()
	}
	return l.errorOfCandidates(ctx, candidates)
}

// errorOf returns a structure's error on whole logs.
func (l learner) errorOf(ctx context.Context, s structure.Structure) (float64, error) {
	l.Rank, l.Structure, l.newcomers = 0, repr.Auto, l.newcomers[len(l.newcomers)-1:]
	candidates, err := l.fit(ctx, []structure.Structure{s})
	if err != nil || candidates == nil {
		return 0, err
	}
	return l.errorOfCandidates(ctx, candidates)
}

func (l *learner) errorOfCandidates(ctx context.Context, candidates []*candidate) (float64, error) {
	choices, err := l.chooseMethods(ctx, candidates)
	if err != nil {
		return 0, err
	}
	return choices[0].method.Error, nil
}

// choose returns the methods of one structure. The Families and the Rival meet the same trials.
func (l *learner) choose(ctx context.Context) ([]choice, error) {
	if err := l.setNewcomers(ctx); err != nil {
		return nil, err
	}
	candidates, isSettled, err := l.search(ctx, l.Families...)
	if err != nil {
		return nil, err
	}
	choices, err := l.chooseMethods(ctx, candidates)
	if err != nil || l.Rival == nil || isSettled || l.Hold > 0 {
		return choices, err
	}
	if candidates, _, err = l.search(ctx, l.Rival); err != nil {
		return nil, err
	}
	rivals, err := l.chooseMethods(ctx, candidates)
	if err != nil || !l.displaces(rivals, choices) {
		return choices, err
	}
	// Choose again, since the other families' warm-up left short logs few rows to choose on.
	l.Families, l.Rival = []Family{l.Rival}, nil
	return l.choose(ctx)
}

// displaces reports whether the rival's methods predict clearly better. It leaves out the logs that hardly move, which
// are no test of a plant.
func (l *learner) displaces(rivals, choices []choice) bool {
	lively := func(choices []choice) (logErrors validation.Errors) {
		for i, c := range choices {
			if i+1 == len(choices) || choices[i+1].method.Rows != c.method.Rows {
				logErrors = append(logErrors, c.Errors...)
			}
		}
		return logErrors
	}
	own, other := lively(rivals), lively(choices)
	return own.Mean()+worthAChange+l.margin(own, other) < other.Mean()
}

// finish gives each choice its prior from the whole fleet.
func (l *learner) finish(ctx context.Context, all pem.Survey, choices []choice) (*Fleet, error) {
	fleet := &Fleet{Units: l.Units, Judged: len(l.Plants), Horizon: l.Horizon,
		Structure: cmp.Or(l.Structure, repr.Nominal), plainest: l.plainest}
	facts := choices[0].Objective.Structure.Facts()
	if facts.Order > 0 {
		// The rows within a dead time answer drives that were never logged.
		fleet.WarmUp = max(l.newcomers[0].WarmUp, facts.Order+1) + facts.DelayRows
	}
	whole := map[*candidate]*population{}
	for _, c := range choices {
		p := cmp.Or(whole[c.candidate], c.population)
		isCut := func(plant *pem.Plant) bool { return p.Objective.MostRows > 0 && plant.Pairs > p.Objective.MostRows }
		if objective := p.Objective; len(p.Fits) < len(all.Plants) || slices.ContainsFunc(all.Plants, isCut) {
			objective.MostRows = 0
			var err error
			if p, err = fitPopulation(ctx, all, objective, p.Centre()); err != nil {
				return nil, err
			}
			whole[c.candidate] = p
		}
		learnt, m := p.equations().Everyone(ctx), c.method
		m.Objective, m.Setting, m.Prior = p.Objective, c.Setting, priorOf(learnt, c.facts, c.Setting, c.rank)
		m.Objective.MostRows, m.Objective.Iterations, m.Spread = 0, 0, learnt.SpreadAbout(column(m.Prior.Mean))
		if fleet.Methods = append(fleet.Methods, m); len(fleet.Methods) == len(choices) {
			fleet.Phi = m.Objective.Structure.Directions(l.Units, learnt.Phi(l.shapeOfPhi(), c.rank))
		}
	}
	return fleet, ctx.Err()
}
