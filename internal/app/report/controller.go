package report

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/linalg"
)

const marginsExplained = "The margins say by how much the plant's gain, phase or delay may differ from the fit before the loop is unstable."

func (s subject) controller(p *fleet.Plant) ([]block, error) {
	if s.Kind == datasets.Imitation {
		return s.imitated(p), nil
	}
	if p.Gain == nil {
		return []block{{Text: "It has none yet. Design one with sysid pid or sysid lqr, keep it with --out, and report on that file."}}, nil
	}
	design, loop, err := s.DesignOf(p)
	if err != nil {
		return nil, err
	}
	verdict := block{Text: "NOT vouched for. What follows is for the fit, and the real plant may differ:", Items: slices.Clone(p.Gain.Doubts)}
	if p.Gain.Vouched {
		verdict.Text = fmt.Sprintf("Vouched for: the loop is stable on %s of the plants that its logs allow.", wording.Chance(p.Gain.Stability))
	}
	law := block{Title: "An LQR", Text: "It aims at " + wording.Point(s.Model, p.Gain.Setpoint) + "."}
	if t := p.Gain.Tuning; t != nil {
		law.Title, law.Items = fmt.Sprintf("A %s from %s to %s", wording.PIDForm(*t), t.Output, t.Input), wording.Tuning(*t, s.Dt)
	}
	margins := block{
		Title: "Margins", Tables: tablesOf(wording.Margins(s.Inputs, design.Margins, design.PeakSensitivities, s.Dt)),
		Text: marginsExplained + " The peak sensitivity is the most that the loop amplifies a disturbance: under 1.4 is gentle, and over " +
			"2 fragile.",
	}
	steps := s.loopSteps(design.Poles)
	return []block{verdict, law, margins, s.setpointSteps(design, loop, steps), s.loadSteps(loop, steps)}, nil
}

func (s subject) imitated(p *fleet.Plant) []block {
	var blocks []block
	for _, following := range s.Following(p) {
		for _, t := range following.Tunings {
			blocks = append(blocks, block{Title: fmt.Sprintf("A %s from %s to %s", wording.PIDForm(t), t.Output, t.Input),
				Items: wording.Tuning(t, s.Dt)})
		}
	}
	driven := []wording.Driven{{Expert: p.Name, Replay: cmp.Or(wording.ScoresOf(s.evaluation, p.Name).Replay, s.ReplayOf(p))}}
	blocks = append(blocks, block{Title: "Its replay", Text: wording.ReplayUse(driven)})
	if rows := wording.Strays(s.Model, driven); rows != nil {
		blocks[len(blocks)-1].Tables = tablesOf(rows)
		blocks[len(blocks)-1].Text += " " + wording.AsLogged(s.Model, driven[0])
	}
	at := slices.IndexFunc(s.loops, func(loop fleet.Loop) bool { return loop.Expert == p.Name })
	if at < 0 {
		return blocks
	}
	loop, systems := s.loops[at], s.loops[at].Systems
	blocks = append(blocks, block{Items: loop.Doubts, Text: fmt.Sprintf("%s On %s its largest pole is %.4f, and one over 1 is unstable.",
		wording.LoopUses(s.loops[at : at+1])[0], loop.Plant, loop.Radius)})
	if !loop.Stable {
		return blocks
	}
	return append(blocks, block{Title: "Margins", Text: marginsExplained,
		Tables: tablesOf(wording.Margins(s.Inputs, loop.Margins, nil, s.Dt))},
		s.loadSteps(systems, s.loopSteps([]control.Pole{{Z: complex(loop.Radius, 0)}})))
}

// loopSteps returns five time constants of the slowest pole, within bounds.
func (s subject) loopSteps(poles []control.Pole) int {
	const fewest, most = 30, 4000
	radius := 0.0
	for _, pole := range poles {
		radius = max(radius, cmplx.Abs(pole.Z))
	}
	return int(min(max(5/math.Abs(math.Log(radius)), fewest), most))
}

// stepChart draws one column of a step response.
func (s subject) stepChart(response control.Response, column int, name string, drawn shape) chart {
	const points = 400
	period, unit := s.period()
	values := mat.Col(nil, column, response.Outputs)
	places := thinned(values, points)
	// The first samples hold an input's peak.
	places = slices.Compact(slices.Sorted(slices.Values(append(places, linalg.Indices(min(len(values), points/10))...))))
	c := chart{Title: name, XName: "time (" + unit + ")", YName: "change in " + s.axis(name),
		X: picked(evenly(len(values), 0, period), places)}
	c.add(name, drawn, map[shape]colour{line: blue, stairs: orange}[drawn], picked(values, places))
	return c
}

func (s subject) setpointSteps(design *fleet.Design, loop fleet.LoopSystems, steps int) block {
	if len(design.Steps) == 0 {
		return block{}
	}
	period, _ := s.period()
	settling := 0.0
	for _, step := range design.Steps {
		settling = max(settling, step.Settling)
	}
	responses, err := loop.Tracking.Step(min(max(int(2*settling/period), 30), 4*steps))
	if err != nil {
		return block{}
	}
	b := block{Title: "A step of the setpoint", Tables: tablesOf(wording.Steps(design)), Text: "The setpoint rises by 1, and no actuator " +
		"reaches its limit. The rise is from 10% to 90% of the way, and after settling the output stays within 2%. It follows a " +
		"sine wave up to the bandwidth."}
	controlled, _ := s.chosen(design.Controlled)
	inputs, _ := s.chosen(s.Inputs)
	for _, i := range controlled {
		charts := []chart{s.stepChart(responses[i], i, design.Controlled[i], line)}
		for _, input := range inputs[:min(len(inputs), mostChannels/len(controlled))] {
			charts = append(charts, s.stepChart(responses[i], len(design.Controlled)+input, s.Inputs[input], stairs))
		}
		b.Channels = append(b.Channels, channel{"Setpoint of " + design.Controlled[i], charts})
	}
	return b
}

func (s subject) loadSteps(loop fleet.LoopSystems, steps int) block {
	loop.Controller.Dt = loop.Plant.Dt
	closed, err := control.Sensitivities(loop.Plant, loop.Controller)
	if err != nil {
		return block{}
	}
	outputs, outputsErr := closed.Load.Step(steps)
	commands, commandsErr := closed.InputComplementary.Step(steps)
	if outputsErr != nil || commandsErr != nil {
		return block{}
	}
	pairs, rest := s.pairs(loop.Outputs, loop.Inputs)
	b := block{Title: "A step of load", Text: "A disturbance of 1 is added to an input, and the controller works against it. " +
		"With integral action the output comes back to 0." + rest}
	for _, pair := range pairs {
		output, input := pair[0], pair[1]
		if name := "Load on " + loop.Inputs[input]; len(b.Channels) == 0 || b.Channels[len(b.Channels)-1].Name != name {
			commands[input].Outputs.Scale(-1, commands[input].Outputs)
			b.Channels = append(b.Channels, channel{name, []chart{s.stepChart(commands[input], input, loop.Inputs[input], stairs)}})
		}
		last := &b.Channels[len(b.Channels)-1]
		last.Charts = slices.Insert(last.Charts, len(last.Charts)-1, s.stepChart(outputs[input], output, loop.Outputs[output], line))
	}
	return b
}
