// Package report writes one self-contained HTML page on a model, in the order of a reader's questions.
// Its size is bounded, however many plants or channels there are, and users' names stay text.
package report

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/verdict"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/names"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/words"
)

// These bound a page.
const (
	// mostListed plants are in the fleet's table, and mostDetailed of them have parts of their own, until those fill
	// detailBytes.
	mostListed, mostDetailed, detailBytes = 2000, 60, 3 << 20
	// mostRows of a plant's logs are drawn.
	mostRows = 5000
	// mostChannels outputs, and as many pairs of an input and an output, are drawn.
	mostChannels = 60
	// cubeBudget bounds the sum, over the plants in detail, of the cube of their order.
	// Those compared by their figures have twice it.
	cubeBudget = 1_000_000
)

// Settings for [Page].
type Settings struct {
	// Plant is shown first. The default is the worst.
	Plant string
	// Columns are names or globs of those to draw, or empty for all.
	Columns []string
	// Logs and Loops may be nil.
	Logs  datasets.Source
	Loops []fleet.Loop
	// Dynamics are nil, or those that the Loops were closed on.
	Dynamics *fleet.Dynamics
	Progress fleet.Progress
}

// Page returns the HTML, and the verdict that it starts with.
func Page(ctx context.Context, model *fleet.Model, settings Settings) ([]byte, verdict.Verdict, error) {
	s, err := study(ctx, model, settings)
	if err != nil {
		return nil, verdict.Verdict{}, err
	}
	p := s.opening()
	if p.Plants, err = s.details(ctx); err != nil {
		return nil, s.verdict, err
	}
	s.detailed = s.detailed[:len(p.Plants)]
	p.Cards, p.Fleet, p.Learning = s.cards(s.verdict.Summaries), s.fleet(), s.learning()
	text, err := p.render()
	return text, s.verdict, err
}

// details returns the parts on as many of the plants as there is room for, and at least one.
func (s subject) details(ctx context.Context) (all []plantParts, _ error) {
	size := 0
	for batch := range slices.Chunk(s.detailed, runtime.GOMAXPROCS(0)) {
		parts, errs := make([]plantParts, len(batch)), make([]error, len(batch))
		parallel.Each(len(batch), func(i int) { parts[i], errs[i] = s.partsOn(&s.Plants[batch[i]]) })
		for i := range parts {
			size += parts[i].size()
			if all != nil && size > detailBytes {
				return all, nil
			}
			if err := cmp.Or(errs[i], ctx.Err()); err != nil {
				return nil, err
			}
			all = append(all, parts[i])
		}
	}
	return all, nil
}

func columnsAmong(columns, patterns []string) (func(string) bool, error) {
	found, err := names.Places(columns, patterns)
	if err != nil {
		return nil, fault.Wrap(datasets.ErrColumn, "--columns", err)
	}
	return func(name string) bool {
		return len(patterns) == 0 || slices.Contains(found, slices.Index(columns, name))
	}, nil
}

// affordable returns for how many plants a budget allows work that grows with the cube of their order.
func (s subject) affordable(budget int) int {
	order := cmp.Or(s.Order(), len(s.Plants[0].Offset))
	return max(1, budget/(order*order*order))
}

func (s subject) noun() string { return wording.Noun(s.Kind) }

// period returns the length of a sample, and its unit.
func (s subject) period() (float64, string) { return cmp.Or(s.Dt, 1), words.UnitsFor(s.Dt).Time }

// label returns a column's name with its unit.
func (s subject) label(name string) string { return wording.WithUnits([]string{name}, s.Units)[0] }

// axis is label, but says so if the logs state no unit.
func (s subject) axis(name string) string {
	if _, unit := names.SplitUnit(s.label(name)); unit == "" {
		return name + " (units of the log)"
	}
	return s.label(name)
}

// chosen returns the places of the columns that are drawn, and a sentence if some are left out for their number.
func (s subject) chosen(columns []string) (places []int, rest string) {
	places = names.Where(columns, s.drawn)
	if places == nil {
		// Naming only outputs leaves all the inputs, and the reverse.
		places = linalg.Indices(len(columns))
	}
	if len(places) > mostChannels {
		return places[:mostChannels], restOfChannels
	}
	return places, ""
}

var restOfChannels = fmt.Sprintf(" These are the first %d; for others, run report with --columns NAMES.", mostChannels)

// subject is what a page is about.
type subject struct {
	*fleet.Model
	verdict.Evidence
	verdict verdict.Verdict
	judged  map[string]verdict.Plant
	// ranked has the places of the plants, worst first, and detailed those that may get parts of their own.
	ranked, detailed []int
	// drawn says whether a column is.
	drawn func(name string) bool
	// traces is nil without logs.
	traces map[string]*fleet.Trace
}

func study(ctx context.Context, model *fleet.Model, settings Settings) (s subject, err error) {
	s = subject{Model: model}
	if s.drawn, err = columnsAmong(model.All(), settings.Columns); err != nil {
		return s, err
	}
	if settings.Plant != "" && len(model.Plants) > 1 {
		if _, err := model.Plant(settings.Plant); err != nil {
			return s, err
		}
	}
	var logs *datasets.Logs
	if settings.Logs != nil {
		if logs, err = datasets.Open(settings.Logs); err != nil {
			return s, err
		}
		defer logs.Close()
		s.Evidence, err = verdict.FromLogs(ctx, model, logs,
			fleet.EvaluateSettings{Dynamics: settings.Dynamics, Progress: settings.Progress})
		if err != nil {
			return s, err
		}
		wording.Hint(s.Evaluation.Reading.Warnings)
	}
	s.Loops = settings.Loops
	s.verdict = verdict.On(model, s.Evidence)
	s.rank(settings.Plant)
	if logs != nil {
		var detailed []string
		for _, at := range s.detailed {
			detailed = append(detailed, s.Plants[at].Name)
		}
		s.traces, err = fleet.Traces(ctx, model, logs, detailed, mostRows, settings.Dynamics)
	}
	return s, err
}

// rank puts the plants in the verdict's order. Those in detail are the one asked for, any in trouble, any with a
// controller or with logs of their own, and then the rest.
func (s *subject) rank(asked string) {
	places := map[string]int{}
	for at, p := range s.Plants {
		places[p.Name] = at
	}
	s.judged = map[string]verdict.Plant{}
	for _, p := range s.verdict.Plants {
		s.ranked, s.judged[p.Name] = append(s.ranked, places[p.Name]), p
	}
	interest := func(at int) int {
		p := s.judged[s.Plants[at].Name]
		isLogged := p.Scores.Samples > 0
		return slices.Index([]bool{
			p.Name == asked, isLogged && p.Level >= verdict.Careful, s.Plants[at].Gain != nil, isLogged, true,
		}, true)
	}
	s.detailed = slices.SortedStableFunc(slices.Values(s.ranked), func(a, b int) int { return interest(a) - interest(b) })
	s.detailed = s.detailed[:min(len(s.detailed), mostDetailed, s.affordable(cubeBudget))]
}

func (s subject) opening() page {
	p := page{Title: fmt.Sprintf("%s report: %s", s.Kind, words.Count(len(s.Plants), s.noun())), Noun: s.noun()}
	if len(s.Plants) == 1 {
		p.Title = fmt.Sprintf("%s report: %s", s.Kind, s.Plants[0].Name)
	}
	period := "an unknown sample time"
	if s.Dt > 0 {
		period = fmt.Sprintf("a sample time of %g s", s.Dt)
	}
	p.Summary = fmt.Sprintf("The model has %s, from %s to %s, with %s.", wording.Form(s.Model),
		words.Count(len(s.Inputs), "input"),
		words.Count(len(s.States), wording.Measured(s.Model)), period)
	if s.Kind == datasets.Imitation {
		p.Summary = fmt.Sprintf("Each gain has %s, from %s to %s, with %s.", wording.Form(s.Model),
			words.Count(len(s.States), "state"),
			words.Count(len(s.Inputs), "action"), period)
	}
	if s.Evaluation == nil {
		p.Remarks = []string{
			"This rests on the logs of the fit alone. To check it on later ones, give them to report with --data.",
		}
		return p
	}
	warnings := s.Evaluation.Reading.Warnings
	p.Remarks = warnings[:min(len(warnings), 5)]
	return p
}

// cards link each summary to those of its plants that are in detail, unless all is well.
func (s subject) cards(summaries []verdict.Summary) (cards []card) {
	const mostLinks = 5
	for _, summary := range summaries {
		c := card{Summary: summary}
		for _, at := range s.detailed {
			p := &s.Plants[at]
			if len(c.Links) < mostLinks && slices.Contains(summary.Plants, p.Name) &&
				(summary.Level >= verdict.Careful || len(p.Warnings) > 0) {
				c.Links = append(c.Links, p.Name)
			}
		}
		cards = append(cards, c)
	}
	return cards
}
