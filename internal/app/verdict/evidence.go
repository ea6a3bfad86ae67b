package verdict

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
)

// Evidence is what is known of a model beside its fit. Any part may be nil.
type Evidence struct {
	Evaluation *fleet.Evaluation
	Comparison *fleet.Comparison
	// Loops are imitated gains, closed on dynamics that the user gave.
	Loops []fleet.Loop
}

// FromLogs scores a model on later logs, and looks in them for what has changed.
func FromLogs(ctx context.Context, model *fleet.Model, source datasets.Source,
	settings fleet.EvaluateSettings) (e Evidence, _ error) {
	logs, err := datasets.Open(source)
	if err != nil {
		return e, err
	}
	defer logs.Close()
	if e.Evaluation, err = fleet.Evaluate(ctx, model, logs, settings); err != nil {
		return e, err
	}
	// Logs that can be scored may still be too few to fit, and then show no change.
	if c, err := fleet.Compare(ctx, model, logs, fleet.CompareSettings{Progress: settings.Progress}); err == nil {
		e.Comparison = c
	}
	return e, ctx.Err()
}

// later is what one plant's logs show.
type later struct {
	fleet.PlantScores
	comparison fleet.PlantComparison
}

// judge holds the evidence by plant.
type judge struct {
	*fleet.Model
	Evidence
	stability wording.Stability
	// logs has several for a model's only plant, which takes any.
	logs  map[string][]later
	loops map[string]*fleet.Loop
}

func newJudge(model *fleet.Model, evidence Evidence) judge {
	j := judge{model, evidence, wording.StabilityOf(model), map[string][]later{}, map[string]*fleet.Loop{}}
	for i, loop := range evidence.Loops {
		j.loops[loop.Expert] = &evidence.Loops[i]
	}
	compared := map[string]fleet.PlantComparison{}
	for i := 0; evidence.Comparison != nil && i < len(evidence.Comparison.Plants); i++ {
		compared[evidence.Comparison.Plants[i].Name] = evidence.Comparison.Plants[i]
	}
	for i := 0; evidence.Evaluation != nil && i < len(evidence.Evaluation.Plants); i++ {
		scores := evidence.Evaluation.Plants[i]
		owner := scores.Name
		if len(model.Plants) == 1 {
			owner = model.Plants[0].Name
		}
		j.logs[owner] = append(j.logs[owner], later{scores, compared[scores.Name]})
	}
	return j
}

// plant is judged by the worst of its logs.
func (j judge) plant(at int) Plant {
	p := &j.Plants[at]
	all := j.logs[p.Name]
	if all == nil {
		all = []later{{}}
	}
	var judged []Plant
	for _, logs := range all {
		own := Plant{Name: p.Name, Scores: logs.PlantScores, hasGain: p.Gain != nil || p.K != nil}
		s := subject{j, p, logs, at}
		if j.Kind == datasets.Imitation {
			own.Replay = cmp.Or(logs.Replay, j.ReplayOf(p))
			own.Uses = []Finding{s.driving(own.Replay)}
		} else if own.Uses = []Finding{
			s.ahead(Simulation, fleet.FreeRun), s.ahead(Prediction, max(j.Horizon, 1)),
		}; len(j.Inputs) > 0 {
			own.Uses = slices.Insert(own.Uses, 0, s.control())
		}
		for i := range own.Uses {
			f := &own.Uses[i]
			if f.Reason, f.Step = wording.Hinted(f.Reason), wording.Hinted(f.Step); len(all) > 1 {
				f.Reason = "on the logs of " + logs.Name + ", " + f.Reason
			}
		}
		own.Level = own.Worst().Level
		judged = append(judged, own)
	}
	return slices.MaxFunc(judged, func(a, b Plant) int { return a.Worst().compare(b.Worst()) })
}

// subject is one plant, with one set of its logs or with none.
type subject struct {
	judge
	fit *fleet.Plant
	later
	at int
}

func finding(use Use, level Level, reason, step string) Finding {
	return Finding{Use: use, Level: level, Reason: reason, Step: step}
}

// doubted makes a finding of a library's sentence, whose last clause is its remedy if it has several.
func (s subject) doubted(use Use, level Level, doubt, usualStep string) Finding {
	reason := strings.TrimPrefix(doubt, s.fit.Name+": ")
	if at := strings.LastIndex(reason, "; "); at >= 0 && !strings.Contains(reason[at:], ")") {
		return finding(use, level, reason[:at], strings.ToUpper(reason[at+2:at+3])+reason[at+3:]+".")
	}
	return finding(use, level, reason, usualStep)
}

// fault returns any fault that the logs show in a sensor or in the wiring, which spoils every use.
func (s subject) fault(use Use) (Finding, bool) {
	f := finding(use, Bad, s.comparison.Reason, wording.ChangeStep(s.comparison))
	if s.comparison.Fault == "" && s.fit.Has(fleet.Stuck) {
		f = s.doubted(use, Bad, s.fit.Details[fleet.Stuck], "")
	}
	f.urgency = miswired
	return f, s.comparison.Fault != "" || s.fit.Has(fleet.Stuck)
}

// change is for a plant that is no longer the one which was fitted. A loop that keeps its margins may still run.
func (s subject) change() (Finding, bool) {
	const fragile = 2
	f := finding(Control, Bad, "it has changed, and "+s.comparison.Reason, wording.ChangeStep(s.comparison))
	if loop := s.comparison.Loop; loop != nil && s.fit.Gain.Vouched && loop.After.PeakSensitivity != nil &&
		*loop.After.PeakSensitivity < fragile {
		f.Level = Careful
	}
	f.urgency = changed
	return f, s.comparison.Status == fleet.Changed
}
