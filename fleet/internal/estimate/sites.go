package estimate

import (
	"cmp"
	"context"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/expert"
	"github.com/kindred/kindred/fleet/internal/horizon"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/errand"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/remote"
	"github.com/kindred/kindred/internal/rounds"
)

// Sites keep their logs, and answer questions on them.
type Sites struct {
	Read remote.Sites
	// First is what they said to the zero plan.
	First remote.Fleet
}

// atSites is the fleet that a plan gave.
type atSites struct {
	remote.Fleet
	read  remote.Sites
	plan  remote.Plan
	facts []facts
}

func (s Sites) answers(ctx context.Context, job Job) (answers, error) {
	if job.Layout.Lags == s.First.Layout.Lags {
		return answersOf(ctx, &atSites{Fleet: s.First, read: s.Read})
	}
	return (&atSites{read: s.Read}).by(ctx, remote.Plan{Lags: job.Layout.Lags})
}

// by has the sites read their logs by another plan.
func (s *atSites) by(ctx context.Context, plan remote.Plan) (answers, error) {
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

func answersOf(ctx context.Context, sites *atSites) (a answers, err error) {
	a = answers{reading: sites.Reading, sites: sites, runs: sites.Runs}
	a.hidden, a.unsettled = map[string][]float64{}, map[string]bool{}
	if sites.facts, err = askAll(ctx, held{answers: a}, linalg.Indices(len(sites.Names)), factsQuestion{}); err != nil {
		return a, err
	}
	if sites.Layout.Kind == datasets.Imitation {
		a.extremes = map[string][]actuator.Extremes{}
	}
	for i, f := range sites.facts {
		name := sites.Names[i]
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
func askEach[Q question[Answer], Answer any](ctx context.Context, h held, plants []int, pose func(place int) Q) ([]Answer, error) {
	if h.sites != nil {
		return errand.Send[Answer](ctx, h.sites.Courier, plants, pose)
	}
	return parallel.Map(ctx, len(plants), func(i int) (Answer, error) { return pose(i).answer(ctx, heldPlant{&h, plants[i]}) })
}

func askAll[Q question[Answer], Answer any](ctx context.Context, h held, plants []int, q Q) ([]Answer, error) {
	return askEach(ctx, h, plants, func(int) Q { return q })
}

var windowsDesk, summariesDesk = horizon.NewDesk(), errand.Desk[heldPlant]{}

func init() {
	errand.Take(summariesDesk, factsQuestion.answer)
	errand.Take(summariesDesk, longestStretch.answer)
	errand.Take(summariesDesk, trialScatters.answer)
	errand.Take(summariesDesk, trialResiduals.answer)
	errand.Take(summariesDesk, trialErrors.answer)
	errand.Take(summariesDesk, formTrials.answer)
	errand.Take(summariesDesk, tiedFit.answer)
}

// Serve reads one site's logs as a job would, and returns them ready to answer its questions.
func Serve(ctx context.Context, job Job, plan remote.Plan) (site remote.Fleet, err error) {
	p := &pipeline{Job: job}
	p.Layout.Lags = cmp.Or(plan.Lags, p.Layout.Lags)
	if err := cmp.Or(p.Layout.Check(), p.gather(ctx)); err != nil {
		return site, err
	}
	for i := 0; i < len(plan.FilledUnder) && p.saturated; i++ {
		p.fleet.Prior = plan.FilledUnder[i]
		if err := p.fillIn(ctx); err != nil {
			return site, err
		}
	}
	site = remote.Fleet{Layout: p.Layout, Reading: p.reading, Runs: p.runs, Courier: p.courier(), Size: p.size()}
	for _, plant := range p.plants {
		site.Names = append(site.Names, plant.Name)
	}
	if plan.TiedForm != "" {
		site.Plants, site.Size, err = p.tied(ctx, plan.TiedAction, expert.Form(plan.TiedForm))
		return site, err
	}
	learnt, learntErr := p.serve(p.summaries())
	checked, checkedErr := p.serve(summariesOf(p.plants))
	site.Plants = checkedApart{learnt, checked}
	return site, cmp.Or(learntErr, checkedErr)
}

// checkedApart learns from summaries that are free of sensor noise, but checks a fit on the rows as they were logged.
type checkedApart struct {
	rounds.Plants
	logged rounds.Plants
}

func (c checkedApart) Check(ctx context.Context, check rounds.ResidualCheck) (rounds.Findings, error) {
	return c.logged.Check(ctx, check)
}

func (p *pipeline) courier() errand.Courier {
	h := p.held()
	return func(ctx context.Context, errands []errand.Errand) ([][]byte, error) {
		return parallel.Map(ctx, len(errands), func(i int) ([]byte, error) {
			plant := heldPlant{&h, errands[i].Plant}
			if windows := h.windows[plant.plant().Name]; windows != nil && windowsDesk[errands[i].Kind] != nil {
				return windowsDesk.Answer(ctx, windows, errands[i])
			}
			return summariesDesk.Answer(ctx, plant, errands[i])
		})
	}
}
