// Package verdict decides what each plant of a model is good for.
// The commands' text, their JSON and the report all show that one decision, and none makes its own.
package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/words"
)

// Level is how far something can be relied on. The worse is the greater.
type Level int

const (
	Good Level = iota
	Unchecked
	Careful
	Bad
)

func (l Level) String() string { return [...]string{"Good", "Not checked", "Take care", "Not good"}[l] }

// Code names the level in JSON and in the style sheet.
func (l Level) Code() string { return strings.ReplaceAll(strings.ToLower(l.String()), " ", "_") }

// MarshalText implements [encoding.TextMarshaler].
func (l Level) MarshalText() ([]byte, error) { return []byte(l.Code()), nil }

// Use is something that a model is for.
type Use string

const (
	// Control is tuning a loop on a plant, or closing the loop with its gain, if it has one.
	Control    Use = "control"
	Simulation Use = "simulation"
	// Prediction is at the horizon that the model was fitted for.
	Prediction Use = "prediction"
)

// Finding is the verdict on one use of one plant.
type Finding struct {
	Use   Use   `json:"use"`
	Level Level `json:"level"`
	// Reason is a clause with its figure. Step is a sentence on what helps, or empty if nothing is needed.
	Reason string `json:"reason"`
	Step   string `json:"step"`
	// Findings of one level are ordered by their urgency, and then by the size of any error.
	urgency urgency
	size    float64
}

type urgency int

const (
	changed urgency = iota + 1
	miswired
)

func (f Finding) compare(other Finding) int {
	return cmp.Or(cmp.Compare(f.Level, other.Level), cmp.Compare(f.urgency, other.urgency),
		cmp.Compare(f.size, other.size))
}

// Plant has a plant's findings, and the level of the worst.
type Plant struct {
	Name  string    `json:"name"`
	Level Level     `json:"level"`
	Uses  []Finding `json:"uses"`
	// Scores are what the plant was judged by, and are empty with no logs.
	Scores fleet.PlantScores `json:"-"`
	// Replay is an expert's, on those logs or else on the fit's.
	Replay  *fleet.Replay `json:"-"`
	hasGain bool
}

// Worst returns the finding that sets the plant's level.
func (p Plant) Worst() Finding { return slices.MaxFunc(p.Uses, Finding.compare) }

// For returns the finding on a use.
func (p Plant) For(use Use) Finding {
	return p.Uses[slices.IndexFunc(p.Uses, func(f Finding) bool { return f.Use == use })]
}

// Summary is the fleet's verdict on some uses, for which it is the same. That is the verdict on its worst plants.
type Summary struct {
	Uses  []Use `json:"uses"`
	Level Level `json:"level"`
	// Plants names the plants at that level, worst first.
	Plants []string `json:"plants"`
	// Claim, Reason and Step are the parts of the Sentence.
	Claim    string `json:"-"`
	Reason   string `json:"-"`
	Step     string `json:"-"`
	Sentence string `json:"sentence"`
}

// Verdict is the verdict on a model. Its summaries and its plants have the worst first.
type Verdict struct {
	Level     Level     `json:"level"`
	Summaries []Summary `json:"summaries"`
	Plants    []Plant   `json:"plants"`
}

// On judges a model by its fit, and by any further evidence.
func On(model *fleet.Model, evidence Evidence) Verdict {
	j := newJudge(model, evidence)
	var v Verdict
	for i := range model.Plants {
		v.Plants = append(v.Plants, j.plant(i))
	}
	slices.SortStableFunc(v.Plants, func(a, b Plant) int {
		return cmp.Or(cmp.Compare(b.Level, a.Level), cmp.Compare(b.Worst().urgency, a.Worst().urgency),
			cmp.Compare(b.Error(), a.Error()))
	})
	return summed(v.Plants, wording.Noun(model.Kind))
}

// Error is the error of a plant's free run on its logs, or for an expert of its actions. It is NaN with no logs.
func (p Plant) Error() float64 {
	if p.Replay != nil {
		return wording.ErrorOf(p.Scores, 1)
	}
	return wording.ErrorOf(p.Scores, fleet.FreeRun)
}

// OnGains judges only the loops of some of a model's plants.
func OnGains(model *fleet.Model, plants ...string) Verdict {
	part := *model
	part.Plants = slices.DeleteFunc(slices.Clone(model.Plants), func(p fleet.Plant) bool {
		return !slices.Contains(plants, p.Name)
	})
	judged := On(&part, Evidence{}).Plants
	for i, p := range judged {
		judged[i].Uses, judged[i].Level = []Finding{p.For(Control)}, p.For(Control).Level
	}
	slices.SortStableFunc(judged, func(a, b Plant) int { return b.Worst().compare(a.Worst()) })
	return summed(judged, wording.Noun(model.Kind))
}

// Alone returns the summaries of one plant.
func (p Plant) Alone() []Summary { return summed([]Plant{p}, "").Summaries }

// Sentences returns those of the summaries.
func (v Verdict) Sentences() (sentences []string) {
	for _, s := range v.Summaries {
		sentences = append(sentences, s.Sentence)
	}
	return sentences
}

func summed(plants []Plant, noun string) Verdict {
	v := Verdict{Level: plants[0].Level, Plants: plants}
	var names [][]string
	for _, finding := range plants[0].Uses {
		s, name := summaryOf(plants, finding.Use)
		same := slices.IndexFunc(v.Summaries, func(other Summary) bool {
			return other.Level == s.Level && other.Reason == s.Reason && other.Step == s.Step &&
				slices.Equal(other.Plants, s.Plants)
		})
		if same < 0 {
			v.Summaries, names = append(v.Summaries, s), append(names, []string{name})
		} else {
			v.Summaries[same].Uses, names[same] = append(v.Summaries[same].Uses, finding.Use), append(names[same], name)
		}
	}
	for i := range v.Summaries {
		s, where := &v.Summaries[i], ""
		if len(s.Plants) < len(plants) {
			where = fmt.Sprintf(" in %d of %s (%s)", len(s.Plants), words.Count(len(plants), noun), words.List(s.Plants, 3))
		} else if len(plants) > 1 {
			where = " in all " + words.Count(len(plants), noun)
		}
		lead := [...]string{"Good for", "Not checked for", "Take care with", "Not good for"}[s.Level]
		s.Claim = lead + " " + joined(names[i], [...]string{"and", "or", "and", "or"}[s.Level]) + where
		s.Sentence = strings.TrimSpace(s.Claim + ": " + s.Reason + ". " + s.Step)
	}
	// What is only unchecked keeps its place, behind the use that matters most.
	slices.SortStableFunc(v.Summaries, func(a, b Summary) int {
		return int(max(b.Level, Unchecked) - max(a.Level, Unchecked))
	})
	return v
}

// summaryOf also returns what to call the use.
func summaryOf(plants []Plant, use Use) (Summary, string) {
	worstFirst := slices.SortedStableFunc(slices.Values(plants), func(a, b Plant) int {
		return b.For(use).compare(a.For(use))
	})
	worst := worstFirst[0].For(use)
	s := Summary{Uses: []Use{use}, Level: worst.Level, Reason: worst.Reason, Step: worst.Step}
	name, differ := string(use), false
	if use == Control {
		name = "closing the loop"
	}
	for _, p := range worstFirst {
		if own := p.For(use); own.Level == worst.Level {
			if s.Plants, differ = append(s.Plants, p.Name), differ || own.Reason != worst.Reason; use == Control && !p.hasGain {
				name = "tuning a loop"
			}
		}
	}
	if differ && worst.size != 0 {
		s.Reason = "at worst, in " + s.Plants[0] + ", " + s.Reason
	} else if differ {
		s.Reason = "in " + s.Plants[0] + ", " + s.Reason
	}
	return s, name
}

func joined(items []string, conjunction string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
	}
	return items[0]
}
