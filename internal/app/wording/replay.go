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

// Level is Unusable for one that fails.
func (d Driven) Level() Level {
	switch {
	case d.Fails:
		return Unusable
	case d.Vouched:
		return Usable
	}
	return Unchecked
}

// Replays returns those of an evaluation's logs, or with none those of the fit, with the worst first.
func Replays(model *fleet.Model, e *fleet.Evaluation) (all []Driven) {
	for i := 0; e == nil && i < len(model.Plants); i++ {
		all = append(all, Driven{model.Plants[i].Name, model.ReplayOf(&model.Plants[i])})
	}
	for i := 0; e != nil && i < len(e.Plants); i++ {
		all = append(all, Driven{e.Plants[i].Name, e.Plants[i].Replay})
	}
	slices.SortStableFunc(all, func(a, b Driven) int { return int(b.Level() - a.Level()) })
	return all
}

// ReplayUse says whether gains can go in their loops, from replays with the worst first.
func ReplayUse(all []Driven) string {
	worst, which, such := all[0], "", ""
	if len(all) > 1 {
		var names []string
		for _, d := range all {
			if d.Level() == worst.Level() {
				names = append(names, d.Expert)
			}
		}
		if which = fmt.Sprintf(" for all %d experts", len(all)); len(names) < len(all) {
			which = fmt.Sprintf(" for %d of %d experts (%s)", len(names), len(all), words.List(names, 3))
		}
		if worst.Reason != all[len(all)-1].Reason {
			such = "with " + worst.Expert + ", "
		}
	}
	switch {
	case worst.Fails:
		return "NOT usable in closed loop" + which + ": " + such + worst.Reason + ". Log more of that expert, or add what else it sees to --states."
	case worst.Vouched:
		return "Vouched for in closed loop" + which + ": the replay stays near the logs, and the margins are decent."
	case len(worst.Strays) == 0 && worst.PhaseMargin == 0:
		return "The loop is unchecked" + which + ": " + such + worst.Reason + ". To check it, give a sysid model of the plant with --dynamics."
	}
	return "The replay is not vouched for" + which + ": " + such + worst.Reason + ". To check it, evaluate on more logs."
}

// Strays returns the table of some replays, or nil if there were none.
func Strays(model *fleet.Model, all []Driven) (rows [][]string) {
	for _, d := range all {
		for i, s := range d.Strays {
			row := []string{"", WithUnits([]string{s.State}, model.Units)[0], fmt.Sprintf("%.3g", s.Typical), fmt.Sprintf("%.3g", s.Worst),
				map[bool]string{true: "LEFT", false: "kept"}[s.LeavesRange], ""}
			if i == 0 {
				row[0], row[5] = d.Expert, map[bool]string{true: fmt.Sprintf("%.0f°", d.PhaseMargin), false: "unstable"}[d.PhaseMargin > 0]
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
	return "Replayed as logged: " + words.List(rest, 6) + ". If the actions move any of those, give the plant with --dynamics."
}
