package wording

import (
	"fmt"
	"slices"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/words"
)

// Driven is an expert's replay.
type Driven struct {
	Expert string
	*fleet.Replay
}

// Strays returns the table of some replays, or nil if there were none.
func Strays(model *fleet.Model, all []Driven) (rows [][]string) {
	for _, d := range all {
		for i, s := range d.Strays {
			row := []string{"", WithUnits([]string{s.State}, model.Units)[0], fmt.Sprintf("%.3g", s.Typical),
				fmt.Sprintf("%.3g", s.Worst),
				map[bool]string{true: "LEFT", false: "kept"}[s.LeavesRange], ""}
			if i == 0 {
				row[0], row[5] = d.Expert,
					map[bool]string{true: fmt.Sprintf("%.0f°", d.PhaseMargin), false: "unstable"}[d.PhaseMargin > 0]
			}
			rows = append(rows, row)
		}
	}
	if rows == nil {
		return nil
	}
	return append([][]string{{"Replay", "state", "typical stray", "worst", "the expert's range", "phase margin"}}, rows...)
}

// AsLogged names the states that a replay takes the actions not to move, or is empty.
func AsLogged(model *fleet.Model, d Driven) string {
	rest := slices.DeleteFunc(slices.Clone(model.States), func(state string) bool {
		return slices.ContainsFunc(d.Strays, func(s fleet.Stray) bool { return s.State == state })
	})
	if len(rest) == 0 || len(d.Strays) == 0 {
		return ""
	}
	return "Replayed as logged: " + words.List(rest, 6) +
		". If the actions move any of those, give the plant with --dynamics."
}
