package report

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strings"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/chart"
	"github.com/kindred/kindred/internal/linalg"
)

func (s subject) dataNeed() (section, error) {
	if s.Horizon != 0 {
		caption := fmt.Sprintf("Held-out error at the horizon (%s), as RMS over each state's spread in the fleet.",
			wording.HorizonName(s.Horizon))
		return section{Title: "How many rows a new plant needs", Tables: []table{tableOf(caption, wording.HorizonTrials(s.Model))}}, nil
	}
	if s.Validation == nil {
		return section{}, nil
	}
	var samples []float64
	curves := map[string][]float64{}
	for _, trial := range s.Validation.FewShot {
		samples = append(samples, float64(trial.Samples))
		for name, relative := range map[string]float64{"with the fleet": trial.Fleet, "alone": trial.Alone, "pooled": trial.Pooled} {
			curves[name] = append(curves[name], 100*relative)
		}
	}
	c := chart.New("One-step error of a new "+wording.Noun(s.Kind), chart.Axis{Label: "its samples", Log: true},
		chart.Axis{Label: "% of each channel's spread", Log: true})
	for i, name := range []string{"pooled", "alone", "with the fleet"} {
		colour := []color.NRGBA{chart.Green, chart.Orange, chart.Blue}[i]
		c.Line(name, colour, samples, curves[name])
		c.Dots("", colour, 2.2, samples, curves[name])
	}
	rows, remarks := wording.HeldOut(s.Validation)
	return section{
		Title: "How much data a newcomer needs",
		Text:  "Members of the fleet were left out in turn, fitted on a few samples, and scored on others. " + wording.DataNeed(s.Model),
		Tables: []table{tableOf(strings.Join(append([]string{"Held-out error, as RMS over each channel's standard deviation."}, remarks...),
			" "), rows)},
	}.with(c)
}

func (s subject) rank() (section, error) {
	if s.Order() > 0 {
		return section{}, nil
	}
	built := section{Title: "What the fleet shares", Text: fmt.Sprintf("The structure is %s, and Φ has a rank of %d out of %d. ",
		s.Structure, s.Rank(), len(s.Regressors())) +
		"A channel's share is how much of it lies within Φ, once every channel is scaled by its spread."}
	if s.Validation == nil || len(s.Validation.Ranks) < s.Rank() {
		return built.with(s.channelShares())
	}
	errors := linalg.Shaped(1, len(s.Validation.Ranks), s.Validation.Ranks).Clone().Scale(100).Data
	c := chart.New("The choice of rank", chart.Axis{Label: "rank"}, chart.Axis{Label: "held-out error (%)", Log: true})
	c.Line("", chart.Blue, chart.Steps(len(errors), 1, 1), errors)
	c.Dots("chosen", chart.Orange, 3.5, []float64{float64(s.Rank())}, errors[s.Rank()-1:s.Rank()])
	return built.with(c, s.channelShares())
}

func (s subject) channelShares() *chart.Chart {
	const shown = 14
	spreads, _ := s.Prior.Spreads()
	within, shares := linalg.Gram(linalg.OrthonormalRows(linalg.From(s.Phi).ScaleCols(spreads))).Diag(), map[string]float64{}
	var names []string
	for i, r := range s.Regressors() {
		if _, known := shares[r.Name]; !known {
			names = append(names, r.Name)
		}
		shares[r.Name] = max(shares[r.Name], 100*within[i])
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(math.Round(shares[b]), math.Round(shares[a])) })
	names = names[:min(len(names), shown)]
	slices.Reverse(names)
	c := chart.New("The channels that Φ uses most", chart.Axis{Label: "share (%), at the channel's most used lag",
		High: 100}, chart.Axis{Names: names, Low: -0.6, High: float64(len(names)) - 0.4})
	for i, name := range names {
		row := float64(i)
		c.Band("", chart.Blue, []float64{0, shares[name]}, []float64{row - 0.35, row - 0.35}, []float64{row + 0.35, row + 0.35})
		c.Line("", chart.Blue, []float64{shares[name], shares[name]}, []float64{row - 0.35, row + 0.35})
	}
	return c
}

func (s subject) places() (section, error) {
	const mostDots, mostNames = 2000, 12
	places := s.Places()
	if len(places) < 3 {
		return section{}, nil
	}
	reach := 1e-9
	for _, p := range places {
		if !p.Outlier {
			reach = max(reach, 1.15*math.Abs(p.X), 1.15*math.Abs(p.Y))
		}
	}
	c := chart.New("Map of the fleet", chart.Axis{Label: "first direction", Low: -1.1 * reach, High: 1.4 * reach},
		chart.Axis{Label: "second direction", Low: -1.1 * reach, High: 1.1 * reach})
	var named []fleet.Place
	for _, group := range []struct {
		name   string
		colour color.NRGBA
		radius float64
		holds  func(fleet.Place) bool
	}{
		{"fleet", chart.Sky, 2.2, func(p fleet.Place) bool { return !p.Outlier && !p.Newcomer }},
		{"newcomers", chart.Green, 3.5, func(p fleet.Place) bool { return !p.Outlier && p.Newcomer }},
		{"outliers", chart.Orange, 3.5, func(p fleet.Place) bool { return p.Outlier }},
	} {
		var x, y []float64
		members := slices.DeleteFunc(slices.Clone(places), func(p fleet.Place) bool { return !group.holds(p) })
		for i := 0; i < len(members); i += 1 + len(members)/mostDots {
			x, y = append(x, min(max(members[i].X, -reach), reach)), append(y, min(max(members[i].Y, -reach), reach))
			if len(members) <= mostNames {
				named = append(named, fleet.Place{Name: members[i].Name, X: x[len(x)-1], Y: y[len(y)-1]})
			}
		}
		c.Dots(group.name, group.colour, group.radius, x, y)
	}
	// Outliers and newcomers come last, and keep their names where two would overlap.
	for i, p := range named {
		if !slices.ContainsFunc(named[i+1:], func(q fleet.Place) bool {
			return math.Abs(p.X-q.X) < 0.35*reach &&
				math.Abs(p.Y-q.Y) < 0.12*reach
		}) {
			c.Note(p.Name, p.X, p.Y)
		}
	}
	return section{Title: "Map of the fleet", Text: "Each dot is a fit, along the two directions in which the fleet's coefficients " +
		"differ most. An outlier that is off the map stands at its edge."}.with(c)
}
