package wording

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/words"
)

// Changes says which plants have changed, and names the worst first.
func Changes(model *fleet.Model, c *fleet.Comparison) string {
	byStatus := map[fleet.Condition][]string{}
	for _, p := range c.Plants {
		byStatus[p.Status] = append(byStatus[p.Status], p.Name)
	}
	changed, unknown, all := byStatus[fleet.Changed], byStatus[fleet.Unknown], words.Count(len(c.Plants), Noun(model.Kind))
	switch {
	case len(c.Plants) == 1 && changed != nil:
		return changed[0] + " has changed."
	case len(c.Plants) == 1 && unknown == nil:
		return c.Plants[0].Name + " has not changed by a fifth."
	case len(unknown) == len(c.Plants):
		return "These logs cannot tell whether " + words.List(unknown, 3) + " changed."
	}
	sentence := fmt.Sprintf("Changed: %d of %s (%s).", len(changed), all, words.List(changed, 5))
	if changed == nil {
		sentence = fmt.Sprintf("Unchanged: %d of %s.", len(c.Plants)-len(unknown), all)
	}
	if unknown != nil {
		sentence += " These logs cannot tell for " + words.List(unknown, 3) + "."
	}
	return sentence
}

// ChangeStep returns the advice for a plant that has changed.
func ChangeStep(p fleet.PlantComparison) string {
	switch {
	case p.Fault == fleet.StuckSensor:
		return "Check the sensor and its wiring."
	case p.Fault == fleet.ReversedInput:
		return "Check the wiring, and keep its loop off until then."
	case p.Loop != nil:
		return "If that is no fault, take it in with update, and tune its loop again."
	}
	return "If that is no fault, take it in with update."
}

// LoopChange gives a loop's margins then and now.
func LoopChange(loop *fleet.LoopChange) string {
	margins := func(m fleet.LoopMargins) string {
		if !m.Stable {
			return "unstable"
		}
		var parts []string
		for i, margin := range []*float64{m.Gain, m.Phase, m.PeakSensitivity} {
			if margin != nil {
				parts = append(parts,
					fmt.Sprintf([]string{"gain margin %.3g", "phase margin %.0f°", "peak sensitivity %.2f"}[i], *margin))
			}
		}
		return strings.Join(parts, ", ")
	}
	return "Its loop then: " + margins(loop.Before) + ". Now: " + margins(loop.After) + "."
}

// Sentence gives a library's reason a capital, the commands' flags and a full stop.
func Sentence(reason string) string {
	first, _, _ := strings.Cut(reason, " ")
	// A column's name keeps its own case.
	if slices.Contains([]string{
		"a", "an", "the", "its", "it", "these", "this", "on", "no", "with", "what", "there", "in", "from",
	}, first) {
		reason = strings.ToUpper(reason[:1]) + reason[1:]
	}
	return Hinted(reason) + "."
}
