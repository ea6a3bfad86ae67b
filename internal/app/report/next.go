package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/verdict"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/linalg"
)

// advice takes a description, unless the model is of experts.
func (s subject) advice(p *fleet.Plant, d *fleet.Description) block {
	var items []string
	say := func(format string, args ...any) { items = append(items, fmt.Sprintf(format, args...)) }
	judged := s.judged[p.Name]
	if judged.Level >= verdict.Careful {
		say("%s", judged.Worst().Step)
	}
	if scores := judged.Scores; scores.Samples == 0 || 2*scores.Seen > scores.Samples {
		say("Log one more run that the fit never sees, and give it to report with --data.")
	}
	if d == nil {
		say("Log the expert while each state is disturbed on its own, " +
			"and over the whole range in which the gain will be used.")
		return block{Items: items}
	}
	period, unit := s.period()
	settling := float64(s.stepsToSettle(d)) * period
	if len(s.Inputs) > 0 && wording.StabilityOf(wording.Alone(s.Model, p)).Unstable == nil {
		say("Step each input on its own, up and down. Hold some steps for %.3g %s, "+
			"in which the fitted plant settles, and others for a "+
			"tenth of that.",
			settling, unit)
	} else if len(s.Inputs) > 0 {
		say("Log it under a controller that holds it, and add a random signal of your own to each input.")
	}
	least, share := fleet.Figure{}, 0.0
	for _, figure := range s.Figures(p) {
		own := figure.Within / math.Abs(figure.Value)
		if own > share && own < 1 && !strings.HasPrefix(figure.Name, "Dead time") {
			least, share = figure, own
		}
	}
	if share > 0 {
		say("Of its figures that are known at all, the least sure is this, at ±%s: %s. Some four times the rows, "+
			"or twice the excitation, "+
			"would halve that.",
			wording.Percent(share), least.Name)
	}
	return block{Items: items}
}

func (s subject) learning() []block { return []block{s.dataNeed(), s.sharing()} }

func (s subject) dataNeed() block {
	b := block{
		Title: "How much a newcomer needs", Text: cmp.Or(wording.DataNeed(s.Model), "There was no fleet to learn from."),
	}
	const explained = " Pooled is one model for the whole fleet."
	if s.Horizon != 0 {
		b.Text += fmt.Sprintf(" The table has the error at the horizon (%s) on logs that were left out.",
			wording.HorizonName(s.Horizon)) +
			explained
		b.Tables = tablesOf(wording.HorizonTrials(s.Model))
		return b
	}
	if s.Validation == nil {
		return b
	}
	c := chart{XName: "its log (samples)", YName: "one-step error (%)", LogX: true, LogY: true}
	var together, alone, pooled []float64
	for _, trial := range s.Validation.FewShot {
		c.X = append(c.X, float64(trial.Samples))
		together, alone = append(together, 100*trial.Fleet), append(alone, 100*trial.Alone)
		pooled = append(pooled, 100*trial.Pooled)
	}
	c.add("pooled", line, green, pooled)
	c.add("alone", line, orange, alone)
	c.add("with the fleet", line, blue, together)
	rows, remarks := wording.HeldOut(s.Validation)
	b.Text += " Members of the fleet were left out in turn, fitted on a few samples, and scored on others." + explained
	b.Items, b.Tables = remarks, tablesOf(rows)
	if len(c.X) > 1 {
		b.Charts = []chart{c}
	}
	return b
}

func (s subject) sharing() block {
	const shown = 14
	if s.Order() > 0 || s.Validation == nil {
		return block{}
	}
	spreads, _ := s.Prior.Spreads()
	within := linalg.Gram(linalg.OrthonormalRows(linalg.From(s.Phi).ScaleCols(spreads))).Diag()
	shares := map[string]float64{}
	for i, r := range s.Regressors() {
		shares[r.Name] = max(shares[r.Name], within[i])
	}
	order := slices.Sorted(maps.Keys(shares))
	slices.SortStableFunc(order, func(a, b string) int {
		return cmp.Compare(math.Round(100*shares[b]), math.Round(100*shares[a]))
	})
	rows := [][]string{{"channel", "share"}}
	for _, name := range order[:min(len(order), shown)] {
		rows = append(rows, []string{name, wording.Percent(shares[name])})
	}
	return block{Title: "Which channels matter", Tables: tablesOf(rows),
		Text: fmt.Sprintf("The fleet's fits share %d of %d possible directions "+
			"among the regressors. A channel's share is how much of it lies along those, "+
			"so one with a large share is worth logging well. "+
			"The model has %s (%s).", s.Rank(), len(s.Regressors()), s.Model.Form(), wording.Lags(s.Model))}
}
