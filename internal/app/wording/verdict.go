package wording

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/words"
)

// Level is how far something can be relied on. The worse is the greater.
type Level int

const (
	Usable Level = iota
	Unchecked
	Doubtful
	Unusable
)

func (l Level) String() string {
	return [...]string{"Usable", "Not checked on logs", "Take care", "Not usable"}[l]
}

// ErrorOf returns a plant's at a horizon, as MedianError does.
func ErrorOf(plant fleet.PlantScores, horizon int) float64 {
	return MedianError([]fleet.PlantScores{plant}, horizon, fleet.Fitted, AllOutputs)
}

// tellingError is ErrorOf, but NaN where the rows that were scored hardly move and the error is small beside the whole log's motion.
// A step that ends within the warm-up leaves only noise to be predicted.
func tellingError(plant fleet.PlantScores, horizon int) float64 {
	const still = 0.25
	scoreAt := func(horizon int) int {
		return slices.IndexFunc(plant.Scores, func(s fleet.Score) bool { return s.Method == fleet.Fitted && s.Horizon == horizon && !s.Diverged })
	}
	relative, own, whole := ErrorOf(plant, horizon), scoreAt(horizon), scoreAt(1)
	if own < 0 || whole < 0 || relative <= poorFreeRun {
		return relative
	}
	for i, spread := range plant.Scores[whole].Std {
		if plant.Scores[own].Std[i] > still*spread || plant.Scores[own].RMS[i] > poorFreeRun*spread {
			return relative
		}
	}
	return math.NaN()
}

func levelOf(relative float64) Level {
	switch {
	case math.IsNaN(relative):
		return Unchecked
	case relative > poorError:
		return Unusable
	case relative > poorFreeRun:
		return Doubtful
	}
	return Usable
}

// worstAt returns the level of the worst plant at a horizon, and its error in words. It names each plant that is unusable.
func worstAt(e *fleet.Evaluation, horizon int) (Level, string) {
	scored := slices.DeleteFunc(slices.Clone(e.Plants), func(p fleet.PlantScores) bool { return math.IsNaN(tellingError(p, horizon)) })
	if len(scored) == 0 {
		return Unchecked, ""
	}
	slices.SortStableFunc(scored, func(a, b fleet.PlantScores) int {
		return cmp.Compare(tellingError(b, horizon), tellingError(a, horizon))
	})
	worst := tellingError(scored[0], horizon)
	if len(e.Plants) == 1 {
		return levelOf(worst), ErrorCell(worst)
	}
	var named []string
	for i, plant := range scored {
		if own := tellingError(plant, horizon); i == 0 || own > poorError {
			named = append(named, ErrorCell(own)+" in "+plant.Name)
		}
	}
	return levelOf(worst), fmt.Sprintf("median %s; at worst %s", ErrorCell(MedianError(scored, horizon, fleet.Fitted, AllOutputs)),
		words.List(named, 3))
}

// ScoredUses says how far ahead a model served on some logs, in the worst of its plants.
func ScoredUses(model *fleet.Model, e *fleet.Evaluation) string {
	if model.Kind == datasets.Imitation {
		replays := Replays(model, e)
		if replays[0].Level() != Unchecked {
			return ReplayUse(replays)
		}
		return predictionUses(model, e) + " " + ReplayUse(replays)
	}
	return predictionUses(model, e)
}

func predictionUses(model *fleet.Model, e *fleet.Evaluation) string {
	remedy := "fit on more rows, like these."
	if model.Horizon == 0 && model.Kind == datasets.Identification {
		remedy = "fit the fleet with --horizon free or --horizon N, or on more rows."
	}
	var good, poor []string
	still := ""
	for _, horizon := range Horizons(e.Plants) {
		level, errors := worstAt(e, horizon)
		if entry := fmt.Sprintf("%s (%s)", HorizonName(horizon), errors); level == Unusable {
			poor = append(poor, entry)
		} else if level != Unchecked {
			good = append(good, entry)
		} else {
			still = " The logs move too little after their first rows to judge any further ahead."
		}
	}
	switch {
	case good == nil && poor == nil:
		return "These logs do not vary, so they cannot show whether the model is usable."
	case poor == nil:
		return "Usable on these logs, with the errors: " + strings.Join(good, ", ") + "." + still
	case good == nil:
		return "NOT usable on these logs, with the errors: " + strings.Join(poor, ", ") + ". To mend that, " + remedy
	}
	return fmt.Sprintf("Usable on these logs for %s, but NOT for %s. For that, %s",
		strings.Join(good, ", "), strings.Join(poor, ", "), remedy)
}

// Finding is the verdict on one use of a model.
type Finding struct {
	Use       string
	Level     Level
	Sentences []string
}

func (f *Finding) add(level Level, format string, args ...any) {
	f.Level, f.Sentences = max(f.Level, level), append(f.Sentences, fmt.Sprintf(format, args...))
}

// Verdict gathers what fit, evaluate and the designs say of a model, each from its worst case.
type Verdict struct {
	Level    Level
	Headline string
	Findings []Finding
	// Plants has the level of each of the model's.
	Plants map[string]Level
	Stability
}

// VerdictOn takes an evaluation and the loops of imitated gains, either of which may be nil.
func VerdictOn(model *fleet.Model, e *fleet.Evaluation, loops []fleet.Loop) Verdict {
	v := Verdict{Plants: map[string]Level{}, Stability: StabilityOf(model)}
	for _, p := range model.Plants {
		v.Plants[p.Name] = Usable
	}
	if model.Kind == datasets.Imitation {
		// A gain that was fitted on its loop is not meant to match each action.
		if !model.Plants[0].Has(fleet.Replayed) {
			v.Findings = []Finding{v.prediction("Predicting the actions", model, e, 1)}
		}
		v.Findings = append(v.Findings, v.closedLoop(model, e, loops))
	} else {
		v.Findings = []Finding{v.prediction("One-step prediction", model, e, 1)}
		if model.Horizon > 1 {
			v.Findings = append(v.Findings, v.prediction(fmt.Sprint(model.Horizon, "-step prediction"), model, e, model.Horizon))
		}
		v.Findings = append(v.Findings, v.prediction("Simulation", model, e, fleet.FreeRun), v.control(model, e))
	}
	for _, finding := range v.Findings {
		v.Level = max(v.Level, finding.Level)
	}
	v.Headline = v.headline(model, e)
	return v
}

// mark returns the plants that pass a test, which are then at least at a level.
func (v *Verdict) mark(model *fleet.Model, level Level, test func(*fleet.Plant) bool) (marked []string) {
	for i := range model.Plants {
		if p := &model.Plants[i]; test(p) {
			marked, v.Plants[p.Name] = append(marked, p.Name), max(v.Plants[p.Name], level)
		}
	}
	return marked
}

// ScoresOf returns a plant's, which are empty if it had no logs. The evaluation's plants must have the names of the model's.
func ScoresOf(e *fleet.Evaluation, name string) fleet.PlantScores {
	if e != nil {
		if at, found := slices.BinarySearchFunc(e.Plants, name, func(p fleet.PlantScores, name string) int {
			return cmp.Compare(p.Name, name)
		}); found {
			return e.Plants[at]
		}
	}
	return fleet.PlantScores{}
}

func (v *Verdict) prediction(use string, model *fleet.Model, e *fleet.Evaluation, horizon int) Finding {
	f := Finding{Use: use}
	for _, p := range model.Plants {
		v.Plants[p.Name] = max(v.Plants[p.Name], levelOf(tellingError(ScoresOf(e, p.Name), horizon)))
	}
	unscored := v.mark(model, Unchecked, func(p *fleet.Plant) bool { return math.IsNaN(tellingError(ScoresOf(e, p.Name), horizon)) })
	if len(unscored) == len(model.Plants) {
		f.add(Unchecked, "No logs were given that move after their first rows. Add --data, with some that the fit has not seen.")
	} else {
		level, errors := worstAt(e, horizon)
		f.add(level, "The error on these logs: %s.", errors)
		if unscored != nil {
			f.add(Unchecked, "No logs that move after their first rows were given for %s.", words.List(unscored, 3))
		}
	}
	if unlike := v.mark(model, Doubtful, func(p *fleet.Plant) bool { return isUnlike(p) && ScoresOf(e, p.Name).Samples == 0 }); unlike != nil {
		f.add(Doubtful, "Unlike the fleet, whose errors say nothing of them: %s.", words.List(unlike, 3))
	}
	if horizon == fleet.FreeRun && v.Unstable != nil {
		f.add(Doubtful, "%s, so that a free run grows without bound: %s.", unstableAsFitted, words.List(v.Unstable, 3))
	}
	if e == nil {
		return f
	}
	if seen := v.mark(model, Unchecked, func(p *fleet.Plant) bool { return ScoresOf(e, p.Name).Samples == p.Samples }); seen != nil {
		f.add(Unchecked, "The logs of %s have just as many samples as were fitted. If they are the same logs, this error is too low.",
			words.List(seen, 3))
	}
	if horizon == 1 && model.Horizon == 0 {
		for _, pattern := range Patterns(e) {
			f.add(Doubtful, "%s", pattern)
		}
	}
	return f
}

func (v *Verdict) errorBars(use string, model *fleet.Model) Finding {
	f, level := Finding{Use: use}, Usable
	if v.mark(model, Unusable, func(p *fleet.Plant) bool { return p.Doubts() != nil }) != nil {
		level = Unusable
	}
	f.add(level, "The fit said: %s", Uses(model)[0])
	return f
}

func (v *Verdict) control(model *fleet.Model, e *fleet.Evaluation) Finding {
	f := v.errorBars("Control", model)
	unstable := func(p *fleet.Plant) bool { return slices.Contains(v.Unstable, p.Name) }
	missed := func(horizon int) func(*fleet.Plant) bool {
		return func(p *fleet.Plant) bool {
			return tellingError(ScoresOf(e, p.Name), horizon) > poorError && (horizon == 1 || !unstable(p))
		}
	}
	if names := v.mark(model, Unusable, missed(1)); names != nil {
		f.add(Unusable, "But these logs contradict the fit of %s, even one step ahead.", words.List(names, 3))
	} else if names := v.mark(model, Doubtful, missed(fleet.FreeRun)); names != nil {
		f.add(Doubtful, "But the free run of %s misses these logs, so its slow response is in doubt.", words.List(names, 3))
	} else if e == nil {
		f.add(Unchecked, "That rests on the logs of the fit alone.")
	}
	if names := v.mark(model, Doubtful, unstable); names != nil {
		f.add(Doubtful, "%s: %s. If the machine is not, the fit is wrong.", unstableAsFitted, words.List(names, 3))
	}
	if names := v.mark(model, Unusable, func(p *fleet.Plant) bool { return p.Gain != nil && !p.Gain.Vouched }); names != nil {
		f.add(Unusable, "The gain of %s is NOT vouched for.", words.List(names, 3))
	}
	if names := v.mark(model, Usable, func(p *fleet.Plant) bool { return p.Gain != nil && p.Gain.Vouched }); names != nil {
		f.add(Usable, "The gain of %s is vouched for.", words.List(names, 3))
	}
	return f
}

func (v *Verdict) closedLoop(model *fleet.Model, e *fleet.Evaluation, loops []fleet.Loop) Finding {
	f, replays := Finding{Use: "Control"}, Replays(model, e)
	for _, d := range replays {
		v.Plants[d.Expert] = max(v.Plants[d.Expert], d.Level())
	}
	f.add(replays[0].Level(), "%s", ReplayUse(replays))
	if names := v.mark(model, Unusable, (*fleet.Plant).NeedsForce); names != nil && (e != nil || !replays[0].Fails) {
		f.add(Unusable, "The fit did not vouch for the gain of %s.", words.List(names, 3))
	}
	if names := v.mark(model, Unusable, func(p *fleet.Plant) bool {
		return ScoresOf(e, p.Name).Samples > 0 && !ScoresOf(e, p.Name).Replay.Vouched && tellingError(ScoresOf(e, p.Name), 1) > poorError
	}); names != nil && replays[0].Level() == Unchecked {
		f.add(Unusable, "These logs contradict the gain of %s.", words.List(names, 3))
	}
	if len(loops) == 0 {
		return f
	}
	for _, loop := range loops {
		v.Plants[loop.Expert] = max(v.Plants[loop.Expert], levelOfLoop(loop))
	}
	worst := slices.MaxFunc(loops, func(a, b fleet.Loop) int { return cmp.Compare(levelOfLoop(a), levelOfLoop(b)) })
	f.add(levelOfLoop(worst), "%s", LoopUses(loops)[0])
	return f
}

func levelOfLoop(loop fleet.Loop) Level {
	switch {
	case !loop.Stable:
		return Unusable
	case loop.Doubts != nil:
		return Doubtful
	}
	return Usable
}

// LoopUses says whether imitated gains can go in their loops.
func LoopUses(loops []fleet.Loop) []string {
	at := func(level Level) (experts []string) {
		for _, loop := range loops {
			if levelOfLoop(loop) == level {
				experts = append(experts, loop.Expert)
			}
		}
		return experts
	}
	switch {
	case len(loops) == 0:
		return nil
	case at(Unusable) != nil:
		return []string{"NOT usable in closed loop, which is unstable with " + words.List(at(Unusable), 3) + ": see the warnings."}
	case at(Doubtful) != nil:
		return []string{"The closed loop is stable as fitted, but NOT vouched for with " + words.List(at(Doubtful), 3) + ": see the warnings."}
	}
	return []string{"The closed loop is stable."}
}

func (v *Verdict) headline(model *fleet.Model, e *fleet.Evaluation) string {
	var uses, names []string
	for _, finding := range v.Findings {
		if finding.Level == v.Level {
			uses = append(uses, strings.ToLower(finding.Use))
		}
	}
	for _, p := range model.Plants {
		if v.Plants[p.Name] == v.Level {
			names = append(names, p.Name)
		}
	}
	where := ""
	if len(model.Plants) > 1 && names != nil {
		where = fmt.Sprintf(", in %d of %s: %s", len(names), words.Count(len(model.Plants), Noun(model.Kind)), words.List(names, 5))
	}
	switch unchecked := map[bool]string{true: " Not checked on logs."}[e == nil]; {
	case v.Level == Unusable:
		return "NOT usable for " + joined(uses, "or") + where + "." + unchecked
	case v.Level == Doubtful:
		return "Take care with " + joined(uses, "and") + where + "." + unchecked
	case e == nil:
		return "Not checked on logs. The fit passes its own tests."
	case v.Level == Unchecked:
		return "Nothing fails on these logs, but not checked in full for " + joined(uses, "or") + where + "."
	}
	return "Usable for " + joined(uses, "and") + "."
}

func joined(items []string, conjunction string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
	}
	return items[0]
}
