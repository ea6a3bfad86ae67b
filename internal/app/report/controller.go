package report

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/verdict"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/words"
)

const marginsExplained = "The margins say by how much the plant's gain, " +
	"phase or delay may differ from the fit before the loop is unstable."

func (s subject) controller(p *fleet.Plant) ([]block, error) {
	if s.Kind == datasets.Imitation {
		return s.imitated(p), nil
	}
	if p.Gain == nil {
		return []block{
			{Text: "It has none yet. Design one with sysid pid or sysid lqr, keep it with --out, and report on that file."},
		}, nil
	}
	design, loop, err := s.DesignOf(p)
	if err != nil {
		return nil, err
	}
	blocks := []block{s.loopVerdict(p), s.law(design)}
	if design.Margins == nil {
		return append(blocks, block{Text: "The loop is unstable, so it has no margins and never settles."}), nil
	}
	margins := block{
		Title: "Margins", Tables: tablesOf(wording.Margins(s.Inputs, design.Margins, design.PeakSensitivities, s.Dt)),
		Text: marginsExplained +
			" The peak sensitivity is the most that the loop amplifies a disturbance: under 1.4 is gentle, and over " +
			"2 fragile.",
	}
	return append(blocks, margins, s.sensitivities(p, design, loop), s.setpointSteps(design, loop),
		s.loadSteps(loop, design.Law.Integrals)), nil
}

func (s subject) imitated(p *fleet.Plant) []block {
	blocks := []block{s.loopVerdict(p)}
	for _, following := range s.Following(p) {
		for _, t := range following.Tunings {
			blocks = append(blocks, block{Title: fmt.Sprintf("A %s from %s to %s", wording.PIDForm(t), t.Output, t.Input),
				Items: wording.Tuning(t, s.Dt)})
		}
	}
	driven := []wording.Driven{{Expert: p.Name, Replay: s.judged[p.Name].Replay}}
	if rows := wording.Strays(s.Model, driven); rows != nil {
		blocks = append(blocks, block{Title: "Its replay", Tables: tablesOf(rows),
			Text: "The demonstrations are run again with the gain in the " +
				"expert's place, and each state strays so far from its log. " + wording.AsLogged(s.Model, driven[0])})
	}
	at := slices.IndexFunc(s.Loops, func(loop fleet.Loop) bool { return loop.Expert == p.Name })
	if at < 0 || !s.Loops[at].Stable {
		return blocks
	}
	loop := s.Loops[at]
	return append(blocks, block{Title: "Margins", Text: marginsExplained,
		Tables: tablesOf(wording.Margins(s.Inputs, loop.Margins, nil, s.Dt))},
		s.loadSteps(loop.Systems, 0))
}

// stepChart draws one column of a step response.
func (s subject) stepChart(response control.Response, column int, name string, drawn shape) chart {
	const points = 400
	period, unit := s.period()
	values := mat.Col(nil, column, response.Outputs)
	places := thinned(values, points)
	// The first samples hold an input's peak.
	places = slices.Compact(slices.Sorted(
		slices.Values(slices.Concat(places, linalg.Indices(min(len(values), points/10)), []int{len(values) - 1}))))
	c := chart{Title: name, XName: "time (" + unit + ")", YName: "change in " + s.axis(name),
		X: linalg.Picked(evenly(len(values), 0, period), places)}
	c.add(name, drawn, map[shape]colour{line: blue, stairs: orange}[drawn], linalg.Picked(values, places))
	return c
}

func (s subject) setpointSteps(design *fleet.Design, loop fleet.LoopSystems) block {
	if len(design.Steps) == 0 {
		return block{}
	}
	period, _ := s.period()
	settling := 0.0
	for _, step := range design.Steps {
		settling = max(settling, step.Settling)
	}
	responses, err := loop.Tracking.Step(min(max(int(2*settling/period), 30), 4*stepsOf(loop.Tracking)))
	if err != nil {
		return block{}
	}
	b := block{Title: "A step of the setpoint", Tables: tablesOf(wording.Steps(design)),
		Text: "The setpoint rises by 1, and no actuator " +
			"reaches its limit. The rise is from 10% to 90% of the way, " +
			"and after settling the output stays within 2%. It follows a " +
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

func (s subject) loadSteps(loop fleet.LoopSystems, integrals int) block {
	loop.Controller.Dt = loop.Plant.Dt
	closed, err := control.Sensitivities(loop.Plant, loop.Controller)
	if err != nil {
		return block{}
	}
	steps := stepsOf(closed.Load)
	outputs, outputsErr := closed.Load.Step(steps)
	commands, commandsErr := closed.InputComplementary.Step(steps)
	if outputsErr != nil || commandsErr != nil {
		return block{}
	}
	pairs, rest := s.pairs(loop.Outputs, loop.Inputs)
	end := "Where the curve ends is the error that a lasting load leaves."
	if integrals > 0 {
		end = "Its integral action brings each column that it controls back to 0."
	}
	b := block{Title: "A step of load",
		Text: "A disturbance of 1 is added to an input, and the controller works against it. " + end + rest}
	for _, pair := range pairs {
		output, input := pair[0], pair[1]
		if name := "Load on " + loop.Inputs[input]; len(b.Channels) == 0 || b.Channels[len(b.Channels)-1].Name != name {
			commands[input].Outputs.Scale(-1, commands[input].Outputs)
			b.Channels = append(b.Channels,
				channel{name, []chart{s.stepChart(commands[input], input, loop.Inputs[input], stairs)}})
		}
		last := &b.Channels[len(b.Channels)-1]
		last.Charts = slices.Insert(last.Charts, len(last.Charts)-1,
			s.stepChart(outputs[input], output, loop.Outputs[output], line))
	}
	return b
}

func (s subject) loopVerdict(p *fleet.Plant) block {
	summaries := s.judged[p.Name].Alone()
	return block{Text: summaries[slices.IndexFunc(summaries, func(own verdict.Summary) bool {
		return slices.Contains(own.Uses, verdict.Control)
	})].Sentence}
}

// law has all that is needed to run the controller elsewhere.
func (s subject) law(d *fleet.Design) block {
	period, unit := s.period()
	b := block{Text: fmt.Sprintf("It aims at %s, and runs every %g %s.", wording.Point(s.Model, d.Setpoint), period, unit)}
	for i, limit := range d.Law.Limits {
		if _, isGiven := s.Limits[s.Inputs[i]]; isGiven {
			b.Text += fmt.Sprintf(" It holds %s from %g to %g.", s.Inputs[i], limit.Low, limit.High)
		}
	}
	if t := d.Tuning; t != nil {
		b.Title, b.Items = fmt.Sprintf("A %s from %s to %s", wording.PIDForm(*t), t.Output, t.Input), wording.Tuning(*t, s.Dt)
		return b
	}
	b.Title = "An LQR: u = −K x + offset"
	b.Text += " Q weighs the measured columns, and R the inputs."
	for _, rows := range [][][]string{wording.Gain(d), weights("Q", d.Q, s.States), weights("R", d.R, s.Inputs)} {
		tables, rest := shortened(rows, "lqr --json")
		b.Tables, b.Text = append(b.Tables, tables...), b.Text+rest
	}
	return b
}

func weights(name string, matrix *mat.SymDense, columns []string) [][]string {
	rows := [][]string{append([]string{name}, columns...)}
	for i := 0; matrix != nil && i < len(columns); i++ {
		rows = append(rows, append([]string{columns[i]}, wording.Numbers(mat.Row(nil, i, matrix)[:len(columns)])...))
	}
	return rows
}

// stepsOf returns the number of steps in which a stable system's slowest motion dies away, as far as its size allows.
func stepsOf(system control.System) int {
	const constants, fewest, work = 6, 30, 2e7
	a := linalg.From(system.A)
	return int(max(min(constants/math.Abs(math.Log(linalg.SpectralRadius(a))), work/float64(100+a.Rows*a.Rows)), fewest))
}

// sensitivities draws the uncertainty that a loop was tuned against.
func (s subject) sensitivities(p *fleet.Plant, d *fleet.Design, loop fleet.LoopSystems) block {
	const frequencyCount = 110
	period, _ := s.period()
	var hertz []float64
	var responses []response
	for _, plant := range append([]control.System{loop.Plant}, s.draws(p)...) {
		closed, err := control.Sensitivities(plant, loop.Controller)
		if err != nil {
			return block{}
		}
		if hertz == nil {
			hertz = floats.LogSpan(make([]float64, frequencyCount), 0.1/float64(stepsOf(closed.Load))/period, 0.4995/period)
		}
		gains, err := closed.InputSensitivity.FrequencyResponse(floats.ScaleTo(make([]float64, len(hertz)), 2*math.Pi, hertz))
		if err != nil {
			return block{}
		}
		responses = append(responses, response{gains: gains})
	}
	b := block{Title: "Its sensitivity, across the plants that the logs allow",
		Text: "Under 1 the loop reduces a disturbance of that " +
			"frequency, and over 1 it amplifies it. The band is the uncertainty that the loop was judged against."}
	inputs, _ := s.chosen(s.Inputs)
	for _, input := range inputs {
		if d.Tuning == nil || d.Tuning.Input == s.Inputs[input] {
			c := chart{Title: "At " + s.Inputs[input], XName: "frequency (" + words.UnitsFor(s.Dt).Frequency + ")",
				YName: "sensitivity (no unit)", X: hertz, LogX: true}
			b.Charts = append(b.Charts, withSpread(c, responses, func(r response) (sizes []float64) {
				for _, gain := range r.gains {
					sizes = append(sizes, cmplx.Abs(gain.At(input, input)))
				}
				return sizes
			}))
		}
	}
	return b
}
