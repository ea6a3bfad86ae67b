package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/verdict"
	"github.com/kindred/kindred/internal/app/wording"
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
			"try each gain in closed loop on the plants in `FILE`: a sysid model, or a generated truth (default: "+
				"what the demonstrations show)")
		f.StringVar(&j.settings.Plant, "dynamics-plant", "",
			"try it on the plant `NAME` (default: the one with the expert's name, or the only one)")
	}
	return j
}

func (f *flagSet) judge() *judge {
	j := f.dynamics()
	if f.kind == datasets.Imitation {
		f.BoolVar(&j.requireStable, "require-stable", false,
			"fail, and write no gain, unless the closed loop can be vouched for")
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
	if j.loaded, err = fleet.LoadDynamics(j.path); err == nil {
		j.loaded, err = j.loaded.Only(j.settings.Plant)
	}
	return j.loaded, err
}

// close returns no loops if no dynamics were loaded.
func (j *judge) close(model *fleet.Model, evidence verdict.Evidence, out *console) (_ []fleet.Loop, err error) {
	if j.loaded != nil {
		if evidence.Loops, err = fleet.CloseLoops(model, j.loaded, j.settings); err != nil {
			return nil, fmt.Errorf("%s: %w", j.path, err)
		}
	}
	if j.requireStable {
		if v := verdict.On(model, evidence); v.Level != verdict.Good {
			return nil, fmt.Errorf("cannot vouch for the closed loop. %s", v.Sentences()[0])
		}
	}
	var doubts []string
	for _, loop := range evidence.Loops {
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
	for _, doubt := range doubts {
		out.warn("%s", doubt)
	}
	return evidence.Loops, nil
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
		results = append(results, loopResult{l.Expert, l.Plant, l.Radius, l.Stable,
			marginResults(model.Inputs, l.Margins), l.CostRatio,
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
	rows := [][]string{
		{"Closed loop", "on", "spectral radius", "least phase margin", "chance of stability", "cost over the expert's"},
	}
	leastStableFirst := slices.SortedStableFunc(slices.Values(loops), func(a, b fleet.Loop) int {
		return cmp.Compare(b.Radius, a.Radius)
	})
	for _, l := range leastStableFirst[:min(shown, len(loops))] {
		phase, cost := "unstable", "-"
		if l.Stable {
			phase = wording.Unlimited("%.0f°", slices.MinFunc(l.Margins,
				func(a, b control.Margin) int { return cmp.Compare(a.Phase, b.Phase) }).Phase)
		}
		if l.CostRatio > 0 {
			cost = fmt.Sprintf("%.3f", l.CostRatio)
		}
		rows = append(rows, []string{
			l.Expert, l.Plant, fmt.Sprintf("%.4f", l.Radius), phase, wording.Chance(l.Stability), cost,
		})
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

func (c *console) describeReplays(v verdict.Verdict, model *fleet.Model, j *judge) {
	const shown = 6
	if model.Kind != datasets.Imitation {
		return
	}
	var all []wording.Driven
	for _, p := range v.Plants {
		all = append(all, wording.Driven{Expert: p.Name, Replay: p.Replay})
	}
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
