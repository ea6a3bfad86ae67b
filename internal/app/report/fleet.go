package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/verdict"
	"github.com/kindred/kindred/internal/parallel"
)

func (s subject) fleet() []block {
	listed := s.ranked[:min(len(s.ranked), mostListed)]
	for _, at := range s.detailed {
		if !slices.Contains(listed, at) {
			listed = append(slices.Clip(listed), at)
		}
	}
	return slices.Concat([]block{s.changes(), s.ranking(listed)},
		s.comparison(listed[:min(len(listed), s.affordable(2*cubeBudget))]), s.places())
}

// comparison sets the plants' figures side by side, and draws how each spreads.
func (s subject) comparison(listed []int) []block {
	// mostCells keeps the tables of a large fleet to their first columns.
	const mostCells = 12_000
	var order []string
	headings := map[string]string{}
	figures := make([]map[string]fleet.Figure, len(listed))
	found := make([][]fleet.Figure, len(listed))
	parallel.Each(len(listed), func(i int) { found[i] = s.Figures(&s.Plants[listed[i]]) })
	for i := range listed {
		figures[i] = map[string]fleet.Figure{}
		for _, figure := range found[i] {
			figures[i][figure.Name] = figure
			if !slices.Contains(order, figure.Name) {
				if order, headings[figure.Name] = append(order, figure.Name), figure.Name; figure.Unit != "" {
					headings[figure.Name] += " (" + figure.Unit + ")"
				}
			}
		}
	}
	isCut := len(order) > mostCells/len(listed) ||
		slices.ContainsFunc(found, func(own []fleet.Figure) bool { return len(own) == fleet.MostFigures })
	order = order[:min(len(order), mostCells/len(listed))]
	rows := [][]string{{s.noun()}}
	for _, name := range order {
		rows[0] = append(rows[0], headings[name])
	}
	for i, at := range listed {
		cells := []string{s.Plants[at].Name}
		for _, name := range order {
			figure, found := figures[i][name]
			cells = append(cells, figureCell(figure, found))
		}
		rows = append(rows, cells)
	}
	side := block{Title: "Their physical figures", Tables: tablesOf(rows),
		Text: "In the units of the logs, with ± for the 95% interval " +
			"where that holds. The next section explains each, and has them all for one plant."}
	if s.Kind == datasets.Imitation {
		side.Title, side.Text = "Their gains, side by side",
			"An action is −K times the states, plus an offset. Kp, Ki and Kd are those of an "+
				"expert that is a PI or PID. In the units of the logs, with ± for the 95% interval where that holds."
	}
	if isCut {
		side.Text += fmt.Sprintf(" Only the first %d figures are here, and each %s's own section has the rest.",
			len(order), s.noun())
	}
	if len(listed) < len(s.Plants) {
		side.Text += fmt.Sprintf(" These are the first %d of the table above.", len(listed))
	}
	for i := range side.Tables {
		side.Tables[i].Sortable = true
		for j, at := range listed {
			side.Tables[i].Rows[j].Linked = slices.Contains(s.detailed, at)
			side.Tables[i].Rows[j].Odd = isOdd(&s.Plants[at])
		}
	}
	spread := block{
		Title: "How they spread", Text: "Each dot is one " + s.noun() + ", in order of size. Point at one for its name.",
	}
	others := s.FleetFigures()
	for _, name := range order {
		if c, count := s.spreadOf(name, listed, figures, others); count > 2 && len(spread.Charts) < 8 {
			if headings[name] != name {
				c.XName = strings.TrimSpace(headings[name][len(name):])
			}
			spread.Charts = append(spread.Charts, c)
		}
	}
	return slices.DeleteFunc([]block{side, spread}, func(b block) bool { return b.Tables == nil && b.Charts == nil })
}

func figureCell(figure fleet.Figure, found bool) string {
	switch {
	case !found:
		return "-"
	case figure.Within > 0:
		return fmt.Sprintf("%.4g ±%.2g", figure.Value, figure.Within)
	}
	return fmt.Sprintf("%.4g", figure.Value+0)
}

// dot is a member of the fleet on a chart.
type dot struct {
	name string
	x, y float64
	kind int
}

const member, newcomer, troubled = 0, 1, 2

// addMembers draws each kind of dot in its own way.
func (c *chart) addMembers(all []dot, trouble string) {
	for kind, style := range []series{{Name: "the fleet", Shape: dots, Colour: blue},
		{Name: "newcomer", Shape: rings, Colour: green},
		{Name: trouble, Shape: crosses, Colour: orange}} {
		var x, y []float64
		var labels []string
		for _, d := range all {
			if d.kind == kind {
				x, y, labels = append(x, d.x), append(y, d.y), append(labels, d.name)
			}
		}
		c.addPoints(style.Name, style.Shape, style.Colour, x, y, labels...)
	}
}

// spreadOf draws one figure of the listed plants, among those of the fleet that they are new to, if any.
func (s subject) spreadOf(name string, listed []int, figures []map[string]fleet.Figure,
	others []fleet.Figure) (chart, int) {
	var all []dot
	for _, figure := range others {
		if figure.Name == name {
			all = append(all, dot{x: figure.Value})
		}
	}
	for i, at := range listed {
		if figure, found := figures[i][name]; found {
			d := dot{name: s.Plants[at].Name, x: figure.Value}
			if others != nil {
				d.kind = newcomer
			} else if s.judged[d.name].Level == verdict.Bad || isOdd(&s.Plants[at]) {
				d.kind = troubled
			}
			all = append(all, d)
		}
	}
	slices.SortStableFunc(all, func(a, b dot) int { return cmp.Compare(a.x, b.x) })
	for i := range all {
		all[i].y = 100 * (float64(i) + 0.5) / float64(len(all))
	}
	c := chart{Title: name, XName: name, YName: "share of the fleet below it (%)", YRange: curve{0, 100}}
	if !strings.Contains(name, "(") && name != "Its damping" {
		c.XName = "in the units of the logs"
	}
	// A few very slow plants would otherwise press the others together.
	const wideRatio = 50
	c.LogX = len(all) > 0 && all[0].x > 0 && all[len(all)-1].x > wideRatio*all[0].x
	c.addMembers(all, "not good, or unlike the fleet")
	return c, len(all)
}

func (s subject) places() []block {
	places, reach := s.Places(), 1e-9
	if len(places) < 3 {
		return nil
	}
	for _, p := range places {
		if !p.Outlier {
			reach = max(reach, 1.1*math.Abs(p.X), 1.1*math.Abs(p.Y))
		}
	}
	var all []dot
	for i, p := range places {
		d := dot{name: p.Name, x: min(max(p.X, -reach), reach), y: min(max(p.Y, -reach), reach)}
		if p.Outlier {
			d.kind = troubled
		} else if p.Newcomer {
			d.kind = newcomer
		}
		if d.kind != member || i%(1+len(places)/mostListed) == 0 {
			all = append(all, d)
		}
	}
	c := chart{XName: "first direction (no unit)", YName: "second direction (no unit)"}
	c.addMembers(all[max(0, len(all)-2*mostListed):], "outlier")
	return []block{{Title: "Map of the fleet", Charts: []chart{c},
		Text: "Each dot is a fit, along the two directions in which the fleet's " +
			"coefficients differ most. An outlier is so unlike the rest that it had no part in what they share; " +
			"if it is off the map, it " +
			"stands at the edge."}}
}
