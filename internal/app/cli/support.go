package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/words"
)

// describeSupport says whether logs can support a fit.
func (c *console) describeSupport(inspection *fleet.Inspection) {
	var findings grouped
	for _, p := range inspection.Plants {
		if p.Samples == 0 {
			findings.add(p.Name, "no samples, so a fit would fail")
		} else if p.Samples < len(inspection.Layout.Regressors())+2 {
			findings.add(p.Name, "too few samples to fit without a fleet")
		}
		if len(p.Constant) > 0 {
			findings.add(p.Name, "constant: "+words.List(p.Constant, 8))
		}
		if len(p.Collinear) > 0 {
			findings.add(p.Name, "collinear, so their effects cannot be told apart: "+words.List(p.Collinear, 8))
		}
		for _, e := range p.Excitations {
			if !e.Sufficient() {
				findings.add(p.Name, e.Input+" does not move on its own, so these logs cannot tell what it does")
			}
		}
	}
	if findings.sentences == nil {
		c.say("These logs can support a fit: no channel is constant or collinear.")
	} else {
		c.say("These logs have faults that limit a fit:")
		c.describeGroups(findings)
	}
	if len(inspection.Plants) < 3 {
		c.say("One or two %ss are no fleet, so each would be fitted alone.", c.noun())
	}
}

func (c *console) describeExcitation(inspection *fleet.Inspection) {
	free := map[string][]float64{}
	for _, p := range inspection.Plants {
		for _, e := range p.Excitations {
			free[e.Input] = append(free[e.Input], e.Free)
		}
	}
	if len(free) > 0 {
		rows := [][]string{{"", "least", "median"}}
		for _, name := range inspection.Layout.Inputs {
			slices.Sort(free[name])
			rows = append(rows, []string{name, wording.Percent(free[name][0]), wording.Percent(free[name][len(free[name])/2])})
		}
		c.say("Excitation: the share of each input's motion that the other regressors do not explain, over plants:")
		c.table(rows)
		c.say("")
	}
}

// describeMixing gives the mixing times of the slowest plant that has any.
func (c *console) describeMixing(inspection *fleet.Inspection) {
	stable := slices.DeleteFunc(slices.Clone(inspection.Plants), func(p fleet.PlantInspection) bool {
		return p.Mixing == nil
	})
	if len(stable) == 0 {
		return
	}
	p := slices.MaxFunc(stable, func(a, b fleet.PlantInspection) int {
		return cmp.Compare(a.Mixing.Pinsker.Steps, b.Mixing.Pinsker.Steps)
	})
	name, geometric := p.Name, ""
	if len(inspection.Plants) > 1 {
		name += ", the slowest stable plant,"
	}
	if p.Mixing.Geometric != nil {
		geometric = "; " + words.Count(p.Mixing.Geometric.Steps, "step") + " by the geometric one"
	}
	c.say("%s forgets its past within %s (its mixing time, by Pinsker's bound%s),", name,
		words.Count(p.Mixing.Pinsker.Steps, "step"), geometric)
	c.say("  so the effective size of its %s is %.3g. That is the theory's worst case.",
		words.Count(p.Samples, "sample"), p.Mixing.Pinsker.EffectiveSamples)
}

// suggestFit gives the call of a fit, from the words of this one.
func (c *console) suggestFit(inspection *fleet.Inspection, settings *fleet.Settings, call []string) {
	suggest := func(heading string, call []string) {
		c.say("%s", heading)
		c.say("  %s %s %s", c.kind, learnVerb(c.kind), strings.Join(call, " "))
	}
	states := slices.IndexFunc(call, func(word string) bool {
		return strings.HasPrefix(strings.TrimPrefix(word, "'"), "--states")
	})
	memory := inspection.Whiteness
	switch {
	case memory.Limit == 0 || states < 0 || inspection.Layout.Lags > 1 || settings.Terms != nil || settings.Degree > 1:
		suggest("To fit:", call)
	case memory.White && !inspection.MayBeLate:
		suggest("One row of these columns holds the whole state. To fit, adding --horizon free if the model is to simulate:",
			call)
	default:
		if memory.White {
			c.say("These logs show a dead time, or leave room for one.")
		} else {
			c.say("These columns are not the whole state, or they are noisy.")
		}
		hidden := slices.Clone(call)
		hidden[states] = strings.Replace(call[states], "--states", "--outputs", 1)
		suggest("To fit hidden states, for a loop or for a newcomer with a short test:", hidden)
		suggest("To fit a regression on their lags, which is quicker:", call)
	}
}
