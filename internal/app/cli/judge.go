package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/words"
)

// judge holds the flags that try imitated gains in closed loop.
type judge struct {
	path          string
	settings      fleet.LoopSettings
	requireStable bool
	loaded        *fleet.Dynamics
}

// dynamics declares those that name the plants.
func (f *flagSet) dynamics() *judge {
	j := new(judge)
	if f.kind == datasets.Imitation {
		f.StringVar(&j.path, "dynamics", "",
			"try each gain in closed loop on the plants in `FILE`: a sysid model, or a generated truth (default: what the demonstrations show)")
		f.StringVar(&j.settings.Plant, "dynamics-plant", "",
			"try it on the plant `NAME` (default: the one with the expert's name, or the only one)")
	}
	return j
}

func (f *flagSet) judge() *judge {
	j := f.dynamics()
	if f.kind == datasets.Imitation {
		f.BoolVar(&j.requireStable, "require-stable", false, "fail, and write no gain, unless the closed loop can be vouched for")
	}
	return j
}

// load returns nil if no dynamics were given.
func (j *judge) load() (_ *fleet.Dynamics, err error) {
	if j.path == "" {
		if j.settings.Plant != "" {
			err = wrongCall("--dynamics-plant needs --dynamics")
		}
		return nil, err
	}
	if j.loaded, err = fleet.LoadDynamics(j.path); err == nil && j.settings.Plant != "" {
		j.loaded, err = j.loaded.Only(j.settings.Plant)
	}
	return j.loaded, err
}

// close returns no loops if no dynamics were loaded. The evaluation may be nil.
func (j *judge) close(model *fleet.Model, e *fleet.Evaluation, out *console) ([]fleet.Loop, error) {
	if j.requireStable {
		// Dynamics that the user gives can vouch for a loop whose replay is only unchecked.
		if replays := wording.Replays(model, e); replays[0].Fails || !replays[0].Vouched && j.loaded == nil {
			return nil, fmt.Errorf("cannot vouch for the closed loop. %s", wording.ReplayUse(replays))
		}
	}
	if j.loaded == nil {
		return nil, nil
	}
	loops, err := fleet.CloseLoops(model, j.loaded, j.settings)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", j.path, err)
	}
	var doubts []string
	for _, loop := range loops {
		wording.Hint(loop.Doubts)
		if !loop.Stable {
			doubts = append(doubts, fmt.Sprintf("the gain of %s makes %s unstable, with a spectral radius of %.4f",
				loop.Expert, loop.Plant, loop.Radius))
		}
		for _, doubt := range loop.Doubts {
			if !slices.Contains(doubts, doubt) {
				doubts = append(doubts, doubt)
			}
		}
	}
	if j.requireStable && doubts != nil {
		return nil, fmt.Errorf("cannot vouch for the closed loop: %s", words.List(doubts, 3))
	}
	for _, doubt := range doubts {
		out.warn("%s", doubt)
	}
	return loops, nil
}

type loopResult struct {
	Expert         string         `json:"expert"`
	Plant          string         `json:"plant"`
	SpectralRadius float64        `json:"spectral_radius"`
	Stable         bool           `json:"stable"`
	Margins        []marginResult `json:"margins"`
	CostRatio      float64        `json:"cost_ratio,omitzero"`
	Doubts         []string       `json:"doubts"`
	Stability      *float64       `json:"stability_probability"`
}

func loopResults(model *fleet.Model, loops []fleet.Loop) (results []loopResult) {
	for _, l := range loops {
		results = append(results, loopResult{l.Expert, l.Plant, l.Radius, l.Stable, marginResults(model.Inputs, l.Margins), l.CostRatio,
			append([]string{}, l.Doubts...), l.Stability})
	}
	return results
}

func (c *console) describeLoops(model *fleet.Model, loops []fleet.Loop) {
	const shown = 10
	if len(loops) == 0 {
		return
	}
	c.say("")
	rows := [][]string{{"Closed loop", "on", "spectral radius", "least phase margin", "chance of stability", "cost over the expert's"}}
	leastStableFirst := slices.SortedStableFunc(slices.Values(loops), func(a, b fleet.Loop) int { return cmp.Compare(b.Radius, a.Radius) })
	for _, l := range leastStableFirst[:min(shown, len(loops))] {
		phase, cost := "unstable", "-"
		if l.Stable {
			phase = wording.Unlimited("%.0f°", slices.MinFunc(l.Margins,
				func(a, b control.Margin) int { return cmp.Compare(a.Phase, b.Phase) }).Phase)
		}
		if l.CostRatio > 0 {
			cost = fmt.Sprintf("%.3f", l.CostRatio)
		}
		rows = append(rows, []string{l.Expert, l.Plant, fmt.Sprintf("%.4f", l.Radius), phase, wording.Chance(l.Stability), cost})
	}
	c.table(rows)
	if len(loops) > shown {
		c.say("  The more stable ones are in --json.")
	}
	if len(loops) == 1 && loops[0].Stable {
		c.say("")
		c.table(wording.Margins(model.Inputs, loops[0].Margins, nil, model.Dt))
	}
}

// describeReplays takes the evaluation whose logs were replayed, or nil for those of the fit.
func (c *console) describeReplays(model *fleet.Model, e *fleet.Evaluation, j *judge) {
	const shown = 6
	if model.Kind != datasets.Imitation {
		return
	}
	all := wording.Replays(model, e)
	if rows := wording.Strays(model, all[:min(len(all), shown)]); rows != nil {
		c.say("")
		if c.table(rows); len(all) > shown {
			c.say("  The other experts are in --json.")
		}
		if j.loaded == nil {
			c.say("  The plant is one for the whole fleet, so the margins are rough.")
		}
		if logged := wording.AsLogged(model, all[0]); logged != "" {
			c.say("  %s", logged)
		}
	}
}
