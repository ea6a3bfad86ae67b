package estimate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/ask"
	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/sites"
	"github.com/kindred/kindred/fleet/internal/structure/policy"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/rounds"
)

// Sites keep their logs, and answer questions on them.
type Sites struct {
	Read sites.Reader
	// First is what they said to the zero plan.
	First sites.Fleet
}

// atSites is the fleet that a plan gave.
type atSites struct {
	sites.Fleet
	read  sites.Reader
	plan  sites.Plan
	facts []facts
}

var handlers = ask.Handlers[heldPlant]{}

func (s Sites) answers(ctx context.Context, job Job) (answers, error) {
	if job.Layout.Lags == s.First.Layout.Lags && !job.isUnasked {
		return answersOf(ctx, &atSites{Fleet: s.First, read: s.Read})
	}
	return (&atSites{read: s.Read}).by(ctx, sites.Plan{Lags: job.Layout.Lags, Horizon: job.Horizon})
}

// by has the sites read their logs by another plan.
func (s *atSites) by(ctx context.Context, plan sites.Plan) (answers, error) {
	fleet, err := s.read(ctx, plan)
	if err != nil {
		return answers{}, err
	}
	return answersOf(ctx, &atSites{Fleet: fleet, read: s.read, plan: plan})
}

// facts are what reading its logs showed of a plant.
type facts struct {
	Samples, WindowPairs int
	Runs                 []datasets.RunProfile
	NoiseRoom            float64
	Extremes             []actuator.Extremes
	Hidden               []float64
	Saturated, Unsettled bool
}

type factsQuestion struct{}

func (factsQuestion) answer(_ context.Context, p heldPlant) (facts, error) {
	name := p.plant().Name
	f := facts{
		Samples: p.plant().Summary.Count(), Runs: p.plant().Runs, NoiseRoom: 1,
		Extremes: p.extremes[name], Hidden: p.hidden[name], Saturated: p.saturated, Unsettled: p.unsettled[name],
	}
	if p.windows[name] != nil {
		f.WindowPairs = p.windows[name].Pairs
	}
	if p.noiseRoom != nil {
		f.NoiseRoom = p.noiseRoom[p.index]
	}
	return f, nil
}

func answersOf(ctx context.Context, at *atSites) (a answers, err error) {
	a = answers{reading: at.Reading, sites: at, runs: at.Runs}
	a.hidden, a.unsettled = map[string][]float64{}, map[string]bool{}
	if at.facts, err = askAll(ctx, held{answers: a}, linalg.Indices(len(at.Names)), factsQuestion{}); err != nil {
		return a, err
	}
	if at.Layout.Kind == datasets.Imitation {
		a.extremes = map[string][]actuator.Extremes{}
	}
	for i, f := range at.facts {
		name := at.Names[i]
		a.plants, a.noiseRoom = append(a.plants, datasets.Plant{Name: name, Runs: f.Runs}), append(a.noiseRoom, f.NoiseRoom)
		a.saturated, a.hidden[name], a.unsettled[name] = a.saturated || f.Saturated, f.Hidden, f.Unsettled
		if a.extremes != nil {
			a.extremes[name] = f.Extremes
		}
	}
	return a, nil
}

// samples counts a plant's pairs, wherever they are.
func (a *answers) samples(plant int) int {
	if a.sites != nil {
		return a.sites.facts[plant].Samples
	}
	return a.plants[plant].Summary.Count()
}

// held is one reading of the logs, and heldPlant one of its plants.
type held struct {
	answers
	layout regressor.Layout
}

type heldPlant struct {
	*held
	index int
}

func (p heldPlant) plant() datasets.Plant { return p.plants[p.index] }

func (p *pipeline) held() held { return held{p.answers, p.layout()} }

// question is work on one plant's summary and rows, which runs where those are. Its answer holds no rows.
type question[Answer any] interface {
	answer(ctx context.Context, p heldPlant) (Answer, error)
}

// askEach gives pose the place of a plant among those asked.
func askEach[Q question[Answer], Answer any](ctx context.Context, h held, plants []int,
	pose func(place int) Q) ([]Answer, error) {
	if h.sites != nil {
		return ask.Each[Answer](ctx, h.sites.Send, plants, pose)
	}
	return parallel.Map(ctx, len(plants), func(i int) (Answer, error) {
		return pose(i).answer(ctx, heldPlant{&h, plants[i]})
	})
}

func askAll[Q question[Answer], Answer any](ctx context.Context, h held, plants []int, q Q) ([]Answer, error) {
	return askEach(ctx, h, plants, func(int) Q { return q })
}

func init() {
	ask.HandleEach(handlers, factsQuestion.answer)
	ask.HandleEach(handlers, longestStretch.answer)
	ask.HandleEach(handlers, trialScatters.answer)
	ask.HandleEach(handlers, trialResiduals.answer)
	ask.HandleEach(handlers, trialErrors.answer)
	ask.HandleEach(handlers, formTrials.answer)
	ask.HandleEach(handlers, tiedFit.answer)
	ask.HandleEach(handlers, simulation.answer)
	ask.HandleEach(handlers, totalMoments.answer)
}

// Serve reads one site's logs as a job would, and returns them ready to answer its questions.
func Serve(ctx context.Context, job Job, plan sites.Plan) (site sites.Held, err error) {
	p := &pipeline{Job: job}
	p.Layout.Lags, p.Horizon = cmp.Or(plan.Lags, p.Layout.Lags), cmp.Or(plan.Horizon, p.Horizon)
	if err := cmp.Or(p.Layout.Check(), p.gather(ctx)); err != nil {
		return site, err
	}
	for i := 0; i < len(plan.FilledUnder) && p.saturated; i++ {
		p.fleet.Prior = plan.FilledUnder[i]
		if err := p.fillIn(ctx); err != nil {
			return site, err
		}
	}
	learnt := p.summaries()
	if plan.TiedForm != "" {
		learnt = p.restricted(plan.TiedAction, policy.Form(plan.TiedForm))
	}
	if err := CheckUnwrapped(p.Layout, p.reading); err != nil {
		return site, err
	}
	site.Census = sites.Census{Layout: p.Layout, Reading: p.reading, Runs: p.runs, Size: rounds.Size{Plants: len(learnt)}}
	site.Size.Regressors, site.Size.Outputs = learnt[0].Dims()
	for _, plant := range p.plants {
		site.Names = append(site.Names, plant.Name)
	}
	// The learner's summaries may be free of sensor noise, but a fit is checked on the rows as they were logged.
	moments, h := map[string]rounds.Plants{sites.Round: momentsOf(learnt), sites.Check: p.moments()}, p.held()
	site.Answer = func(ctx context.Context, request ask.Batch) ([]byte, error) {
		var plants []heldPlant
		var rows []*pem.Plant
		for _, index := range request.Plants {
			plants, rows = append(plants, heldPlant{&h, index}), append(rows, h.windows[h.plants[index].Name])
		}
		switch kind := request.Kind; {
		case moments[kind] != nil:
			return sites.AnswerOnMoments(ctx, moments[kind], request)
		case handlers[kind] != nil:
			return handlers[kind](ctx, plants, request)
		case pem.Handlers[kind] != nil && !slices.Contains(rows, nil):
			return pem.Handlers[kind](ctx, rows, request)
		}
		return nil, fmt.Errorf("there is no question %q", request.Kind)
	}
	return site, nil
}
