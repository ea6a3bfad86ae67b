package diagnose

import (
	"fmt"

	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/internal/words"
)

// Contradicted is for a plant with runs that screen.Contradictions finds.
// They are left out, but nothing shows which side is right.
const Contradicted Code = "contradicted"

// Contradiction names such a run, and a run that it contradicts.
type Contradiction struct {
	Run, Other string
	screen.Effect
	Ratio float64
}

func contradicted(e *Evidence) string {
	if len(e.Contradictions) == 0 {
		return ""
	}
	var runs []string
	for _, d := range e.Contradictions {
		runs = append(runs, d.Run)
	}
	first := e.Contradictions[0]
	how, check := "the opposite way from", "the wiring"
	if first.Ratio > 0 {
		how, check = fmt.Sprintf("%.2g times as far as in", first.Ratio), "the units"
	}
	return fmt.Sprintf("in %s, %s moves %s %s %s, so the fit leaves out %s; check %s, "+
		"and fit only the runs of the plant as it is now",
		first.Run, e.Layout.Inputs[first.Input], e.Layout.States[first.State], how, first.Other, words.List(runs, 3), check)
}
