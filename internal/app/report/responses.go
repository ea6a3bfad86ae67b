package report

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/words"
)

// draws returns fewer for a large plant, to bound the page's size and time.
func (s subject) draws(p *fleet.Plant) (systems []control.System) {
	for _, drawn := range s.Draws(p, min(80, max(8, 1600/len(p.Offset)))) {
		systems = append(systems, s.System(&drawn))
	}
	return systems
}

// span returns the values that hold 95% of some, or as near as their number allows.
func span(values []float64) (low, high float64) {
	slices.Sort(values)
	return values[len(values)/40], values[len(values)-1-len(values)/40]
}

// pairs returns the outputs and inputs whose responses are drawn, and a sentence if some are left out.
func (s subject) pairs(outputs, inputs []string) (pairs [][2]int, rest string) {
	chosenOutputs, restOfOutputs := s.chosen(outputs)
	chosenInputs, restOfInputs := s.chosen(inputs)
	for _, input := range chosenInputs {
		for _, output := range chosenOutputs {
			pairs = append(pairs, [2]int{output, input})
		}
	}
	if len(pairs) > mostChannels {
		return pairs[:mostChannels], restOfChannels
	}
	return pairs, cmp.Or(restOfOutputs, restOfInputs)
}

func (s subject) bandwidths(p *fleet.Plant, d *fleet.Description, draws []control.System) (rows [][]string) {
	// Each channel's costs an eigenvalue problem in every draw.
	const mostWork = 100_000
	order := len(p.Offset)
	if p.B == nil || d.Integrates || order*order*order*len(s.States)*len(s.Inputs) > mostWork {
		return nil
	}
	fitted, err := s.System(p).Bandwidth()
	if err != nil {
		return nil
	}
	var drawn []*mat.Dense
	for _, system := range draws {
		if own, err := system.Bandwidth(); err == nil {
			drawn = append(drawn, own)
		}
	}
	pairs, _ := s.pairs(s.States, s.Inputs)
	for _, pair := range pairs {
		interval, values := "-", []float64{}
		for _, own := range drawn {
			values = append(values, own.At(pair[0], pair[1])/(2*math.Pi))
		}
		if len(values) == len(draws) && len(draws) > 0 {
			low, high := span(values)
			interval = wording.Unlimited("%.4g", low) + " to " + wording.Unlimited("%.4g", high)
		}
		if hertz := fitted.At(pair[0], pair[1]) / (2 * math.Pi); hertz > 0 && drawable(hertz) {
			name := fmt.Sprintf("Bandwidth, %s to %s (%s)", s.Inputs[pair[1]], s.States[pair[0]], words.UnitsFor(s.Dt).Frequency)
			rows = append(rows, []string{name, fmt.Sprintf("%.4g", hertz), interval})
		}
	}
	return rows
}

// response is one system's step and frequency response.
type response struct {
	steps []control.Response
	gains []*mat.CDense
}

func (r response) decibels(output, input int) (values []float64) {
	for _, gain := range r.gains {
		values = append(values, 20*math.Log10(cmplx.Abs(gain.At(output, input))))
	}
	return values
}

// degrees unwraps the reference's phase, and stays within half a turn of that.
func (r response) degrees(output, input int, reference response, delay func(f int) float64) (values []float64) {
	unwrapped := 0.0
	for f, gain := range r.gains {
		// A dead time turns the phase too fast to be followed, so it is taken out while unwrapping.
		unwrapped += math.Remainder(cmplx.Phase(reference.gains[f].At(output, input))+delay(f)-unwrapped, 2*math.Pi)
		own := unwrapped + math.Remainder(cmplx.Phase(gain.At(output, input))+delay(f)-unwrapped, 2*math.Pi)
		values = append(values, (own-delay(f))*180/math.Pi)
	}
	return values
}

// stepsToSettle returns five time constants of the slowest pole that does not integrate, and the dead time, within
// bounds.
func (s subject) stepsToSettle(d *fleet.Description) int {
	const fewest, most, unstable = 20, 4000, 3
	period, _ := s.period()
	slowest, growing, delay := 0.0, math.Inf(1), 0.0
	see := func(constant float64) {
		if constant < 0 {
			growing = min(growing, -constant)
		} else if drawable(constant) {
			slowest = max(slowest, constant)
		}
	}
	for _, t := range d.TimeConstants {
		see(t.Seconds)
	}
	for _, mode := range d.Modes {
		see(1 / (2 * math.Pi * mode.Hertz * mode.Damping))
	}
	for _, dead := range d.Delays {
		delay = max(delay, dead.Seconds)
	}
	return int(min(max((min(5*slowest, unstable*growing)+delay)/period, fewest), most))
}

func (s subject) responses(p *fleet.Plant, d *fleet.Description, draws []control.System) block {
	if p.B == nil {
		return block{}
	}
	const points, frequencyCount = 160, 110
	b := block{Title: "Step and frequency responses"}
	period, unit := s.period()
	steps := s.stepsToSettle(d)
	hertz := floats.LogSpan(make([]float64, frequencyCount), 0.05/float64(steps)/period, 0.4995/period)
	var responses []response
	for _, system := range append([]control.System{s.System(p)}, draws...) {
		// A draw that overflows or has a pole on the axis has no response to show.
		stepped, stepErr := system.Step(steps)
		gains, err := system.FrequencyResponse(floats.ScaleTo(make([]float64, len(hertz)), 2*math.Pi, hertz))
		if err == nil && stepErr == nil {
			responses = append(responses, response{stepped, gains})
		} else if responses == nil {
			b.Text = "The fitted plant is too unstable to have any."
			return b
		}
	}
	times := evenly(steps, 0, period)
	places := thinned(times, points)
	pairs, rest := s.pairs(s.States, s.Inputs)
	for _, pair := range pairs {
		output, input, frequency := pair[0], pair[1], "frequency ("+words.UnitsFor(s.Dt).Frequency+")"
		dead := d.Delays[slices.IndexFunc(d.Delays, func(own fleet.Delay) bool {
			return own.Input == s.Inputs[input] && (own.Output == "" || own.Output == s.States[output])
		})]
		delay := func(f int) float64 { return 2 * math.Pi * hertz[f] * dead.Seconds }
		phase := withSpread(chart{
			Title: "Bode phase", XName: frequency, YName: "phase (degrees)", X: hertz, LogX: true,
		}, responses,
			func(r response) []float64 { return r.degrees(output, input, responses[0], delay) })
		// A dead time's lag grows without end, and only its first turn bears on a loop.
		const shownLag, room = 450, 20
		if least, greatest := extent(phase.Parts[len(phase.Parts)-1].Y); greatest-least > shownLag {
			phase.YRange = curve{greatest - shownLag, greatest + room}
		}
		b.Channels = append(b.Channels, channel{s.Inputs[input] + " to " + s.States[output], []chart{
			withSpread(chart{
				Title: "Step", XName: "time (" + unit + ")", YName: s.axis(s.States[output]), X: linalg.Picked(times, places),
			}, responses,
				func(r response) []float64 { return linalg.Picked(mat.Col(nil, output, r.steps[input].Outputs), places) }),
			withSpread(chart{Title: "Bode gain", XName: frequency, YName: "gain (dB)", X: hertz, LogX: true}, responses,
				func(r response) []float64 { return r.decibels(output, input) }),
			phase,
		}})
	}
	b.Text = "The step is the output's change after the input rises by 1. " +
		"The Bode plots give its size and lag under a sine wave. " +
		"A band holds about 95% of the plants that the logs allow." + rest
	return b
}

// withSpread draws the first response, and the band of the others.
func withSpread(c chart, responses []response, curveOf func(response) []float64) chart {
	fitted := curveOf(responses[0])
	if draws := responses[1:]; len(draws) > 0 {
		curves := linalg.New(len(draws), len(c.X))
		for i, r := range draws {
			copy(curves.Row(i), curveOf(r))
		}
		low, high := make([]float64, len(c.X)), make([]float64, len(c.X))
		for k := range c.X {
			low[k], high[k] = span(curves.Col(k))
		}
		c.addBand("95% band", blue, low, high)
		// A draw that is unstable must not flatten the fit.
		least, greatest := extent(fitted)
		lowest, highest := extent(slices.Concat(low, high))
		if room := greatest - least; room > 0 && (lowest < least-room || highest > greatest+room) {
			c.YRange = curve{max(lowest, least-room), min(highest, greatest+room)}
		}
	}
	c.add("fit", line, blue, fitted)
	return c
}

func (c *chart) addRoots(name string, s shape, in colour, roots []complex128) {
	var re, im []float64
	for _, z := range roots {
		re, im = append(re, real(z)), append(im, imag(z))
	}
	c.addPoints(name, s, in, re, im)
}

func (s subject) roots(p *fleet.Plant, d *fleet.Description, draws []control.System) block {
	const mostDots, furthest = 600, 3
	polesOf := func(system control.System) []complex128 {
		order := cmp.Or(s.Order(), len(p.Offset))
		return linalg.Eigenvalues(linalg.From(system.A).Block(0, 0, order, order))
	}
	poles := polesOf(s.System(p))
	var allowed, zeros []complex128
	for _, drawn := range draws {
		if len(allowed) < mostDots {
			allowed = append(allowed, polesOf(drawn)...)
		}
	}
	for _, zero := range d.Zeros {
		zeros = append(zeros, complex(zero.Real, zero.Imaginary), complex(zero.Real, -zero.Imaginary))
	}
	reach, largest := 1.0, complex(0, 0)
	for i, z := range slices.Concat(poles, zeros) {
		if i < len(poles) && cmplx.Abs(z) >= cmplx.Abs(largest) && imag(z) >= 0 {
			largest = z
		}
		if i < len(poles) || cmplx.Abs(z) < furthest {
			reach = max(reach, cmplx.Abs(z))
		}
	}
	draw := func(title string, centre complex128, reach float64) chart {
		c := chart{Title: title, XName: "real part of z (no unit)", YName: "imaginary part of z (no unit)", Round: true}
		c.XRange = curve{real(centre) - reach, real(centre) + reach}
		c.YRange = curve{imag(centre) - reach, imag(centre) + reach}
		c.addRoots("unit circle", circle, grey, []complex128{0})
		c.addRoots("poles that the logs allow", cloud, blue, allowed)
		c.addRoots("poles", crosses, orange, poles)
		c.addRoots("zeros", rings, green, zeros)
		return c
	}
	return block{
		Title: "Poles and zeros",
		Text: "A pole is a motion of the plant's own: the nearer the unit circle the slower it dies, and " +
			"outside it grows. " +
			"One at 1 integrates. A zero is a motion that does not reach the output, " +
			"and one outside the circle limits how fast a loop can be.",
		Charts: []chart{
			draw("All", 0, 1.1*reach), draw("Near the largest pole", largest, max(2*math.Abs(1-cmplx.Abs(largest)), 2e-3)),
		},
	}
}
