// Package report writes one self-contained HTML page on a model: a verdict, and the evidence for it.
// Its size is bounded, however many plants or channels there are, and users' names stay text.
package report

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/words"
)

//go:embed page.html
var pageText string

var pageTemplate = template.Must(template.New("").Funcs(template.FuncMap{"printable": words.Printable}).Parse(pageText))

// Settings for [Page].
type Settings struct {
	// Plant is shown in detail. The default is the first that has a log, or the first.
	Plant string
	// Logs may be nil.
	Logs     datasets.Source
	Progress fleet.Progress
}

type page struct {
	Title, Summary, Headline string
	Doubtful                 bool
	Cautions, Findings       []string
	Sections                 []section
}

type section struct {
	Title, Text string
	Figures     []figure
	Tables      []table
	// Narrow sets the figures three abreast.
	Narrow bool
}

type table struct {
	Caption string
	Rows    [][]string
}

// tableOf cuts a table to a size that can be read.
func tableOf(caption string, rows [][]string) table {
	const mostRows, mostColumns = 40, 11
	if len(rows) > mostRows || len(rows[0]) > mostColumns {
		caption += " This is the first part; the model file or evaluate --json has it all."
	}
	rows = slices.Clone(rows[:min(len(rows), mostRows)])
	for i, row := range rows {
		rows[i] = row[:min(len(row), mostColumns)]
	}
	return table{caption, rows}
}

// subject is what a page is about.
type subject struct {
	*fleet.Model
	plant *fleet.Plant
	// evaluation and traces are nil without logs.
	evaluation *fleet.Evaluation
	traces     []trace
}

// Page returns the HTML.
func Page(ctx context.Context, model *fleet.Model, settings Settings) ([]byte, error) {
	s, err := study(ctx, model, settings)
	if err != nil {
		return nil, err
	}
	p := s.verdict()
	for _, build := range []func() (section, error){s.predictions, s.dataNeed, s.traits, s.coefficients, s.poles, s.responses, s.residuals, s.rank,
		s.places} {
		built, err := build()
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if built.Title != "" {
			p.Sections = append(p.Sections, built)
		}
	}
	var text bytes.Buffer
	err = pageTemplate.Execute(&text, p)
	return text.Bytes(), err
}

func study(ctx context.Context, model *fleet.Model, settings Settings) (s subject, err error) {
	s.Model = model
	name := cmp.Or(settings.Plant, model.Plants[0].Name)
	if settings.Logs != nil {
		logs, err := datasets.Open(settings.Logs)
		if err != nil {
			return s, err
		}
		defer logs.Close()
		if s.evaluation, err = fleet.Evaluate(ctx, model, logs, fleet.EvaluateSettings{Progress: settings.Progress}); err != nil {
			return s, err
		}
		if s.traces, name, err = tracesOf(ctx, model, logs); err != nil {
			return s, err
		}
		if len(model.Plants) == 1 {
			name = ""
		}
	}
	s.plant, err = model.Plant(name)
	return s, err
}

func (s subject) verdict() page {
	noun := wording.Noun(s.Kind)
	p := page{
		Title: fmt.Sprintf("%s report: %s", s.Kind, s.plant.Name),
		Summary: fmt.Sprintf("The model holds %s, with %s and %s. %s, fitted on %s, is shown in detail.", words.Count(len(s.Plants), noun),
			words.Count(len(s.States), wording.Measured(s.Model)), words.Count(len(s.Inputs), "input"), s.plant.Name, words.Count(s.plant.Samples, "sample")),
		Headline: fmt.Sprintf("The fit of %s passes the checks, and its error bars hold.", s.plant.Name),
		Findings: []string{
			"The fleet's residuals are " + wording.Whiteness(s.Model) + ".",
			fmt.Sprintf("It uses %s: %s.", wording.Form(s.Model), wording.Lags(s.Model)),
			cmp.Or(wording.DataNeed(s.Model), "There was no fleet to learn from."),
		},
	}
	for _, warning := range s.plant.Warnings {
		p.Cautions = append(p.Cautions, s.plant.Name+": "+s.plant.Details[warning]+".")
	}
	if s.evaluation != nil {
		_, remarks := wording.Errors(s.evaluation)
		if s.Horizon == 0 {
			remarks = append(remarks, wording.Patterns(s.evaluation)...)
		}
		wording.Hint(s.evaluation.Reading.Warnings)
		p.Cautions = slices.Concat(p.Cautions, remarks,
			s.evaluation.Reading.Warnings[:min(5, len(s.evaluation.Reading.Warnings))])
	}
	if gain := s.plant.Gain; gain != nil && gain.Vouched {
		p.Findings = append(p.Findings, fmt.Sprintf("Its gain is vouched for: the loop is stable on %s of the plants that its logs allow.",
			wording.Chance(gain.Stability)))
	} else if gain != nil {
		p.Cautions = append(p.Cautions, "Its gain is not vouched for: "+words.List(gain.Doubts, 1)+".")
	}
	p.Doubtful = len(p.Cautions) > 0
	if s.plant.Doubts() != nil {
		p.Headline = fmt.Sprintf("Do not rely on the fit of %s as it stands. Its error bars are withheld.", s.plant.Name)
	} else if p.Doubtful {
		p.Headline = fmt.Sprintf("The fit of %s has error bars, but take care with what follows.", s.plant.Name)
	}
	p.Findings = append(p.Findings, s.otherWarnings()...)
	return p
}

func (s subject) otherWarnings() (findings []string) {
	var codes []fleet.Warning
	names := map[fleet.Warning][]string{}
	for _, p := range s.Plants {
		for _, code := range p.Warnings {
			if p.Name != s.plant.Name {
				codes, names[code] = append(codes, code), append(names[code], p.Name)
			}
		}
	}
	slices.Sort(codes)
	for _, code := range slices.Compact(codes) {
		findings = append(findings, fmt.Sprintf("Others marked %q: %s.", code, words.List(names[code], 6)))
	}
	return findings
}
