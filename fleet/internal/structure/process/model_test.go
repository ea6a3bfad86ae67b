package process

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/fleet/internal/structure/structuretest"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestTheGradientOfEveryShapeIsThatOfItsCost(t *testing.T) {
	rng, layout := mattest.Seeded(1), structuretest.Layout(1, 2)
	var runs []linalg.Matrix
	for _, count := range []int{200, 80} {
		lag := structuretest.Lag{Pole: 0.9, Gain: 1, Load: 0.02, Noise: 0.02, Delay: 3}
		runs = append(runs, linalg.Beside(lag.Run(rng, count, 9), lag.Run(rng, count, 7).ColRange(1, 2)))
	}
	survey := structuretest.Survey(layout, structuretest.Plant(layout, runs...))
	s := Shapes{Timing: innovations.Timing{Feedthrough: true, Delays: make([]float64, 2), Fixed: make([]bool, 2)}}
	// A whole dead time is a corner of the cost.
	one := draft{
		Shape{Lags: 1}, values{{LogLag, 0}: 2.2, {Gain, 0}: 1.5, {Gain, 1}: 0.1, {Delay, 0}: 3.3, {Delay, 1}: 5.6},
	}
	pair := s.withSecondLag(one)[0]
	g := guess{noise: []float64{0.05}, travels: []travel{{Varies: true, Returns: true, Reverses: true}, {Varies: true}}}
	lively := stroke{Turns: 2, Glides: true, Lowest: -2, Highest: 2}
	for _, drafts := range [][]draft{
		{one}, {pair}, s.withThirdLag(pair, 100), s.withZero(one), one.withLoads(), one.withIntegrator(), pair.apart(2),
		one.withIntegrator()[0].withGrowth(300), {pair.withCycle(0.3)}, {one.withIntegrator()[0].withCycle(0.05)},
		one.withFriction(g.travels), pair.withFriction(g.travels)[1:], one.withIntegrator()[0].withFriction(g.travels),
		lively.backlash(one), lively.limits(pair), lively.backlash(lively.curve(one)[0]), lively.rates(),
	} {
		for _, leads := range []int{1, 12} {
			form := s.form(drafts[0], survey.Units, g)
			o := structure.Objective{Structure: form, Leads: leads, Inflation: 1.5}
			problem := form.Bind(survey.Plants[0].Rows(survey.Units), o)
			theta := linalg.Gaussian(rng, 1, len(form.Centre)).Scale(0.01).Data
			structuretest.CheckGradient(t, problem, o, theta)
			// Some runs then start at rest.
			problem.(structure.Choosing).Reconsider(o, theta, func(n structure.Normal) float64 { return 0 })
			structuretest.CheckGradient(t, problem, o, theta)
		}
	}
}

func TestADeadTimeBeyondAllBoundsIsNotRun(t *testing.T) {
	layout := structuretest.Layout(1, 1)
	log := structuretest.Lag{Pole: 0.9, Gain: 1, Noise: 0.02}.Run(mattest.Seeded(1), 300, 9)
	survey := structuretest.Survey(layout, structuretest.Plant(layout, log))
	s := Shapes{Timing: innovations.Timing{Delays: []float64{0}, Fixed: []bool{false}}}
	d := stroke{Turns: 2, Glides: true, Lowest: -2, Highest: 2}.rates()[0]
	d.values[key{Gain, 0}], d.values[key{LogLag, 0}], d.values[key{Delay, 0}] = 1, 2, 3
	form := s.form(d, survey.Units, guess{noise: []float64{0.05}, travels: []travel{{Varies: true}}})
	far := slices.Clone(form.Centre)
	far[slices.IndexFunc(form.Facts().Labels, func(label string) bool { return strings.HasPrefix(label, string(Delay)) })] = 30
	outcomes := pem.Trial{
		Units: survey.Units, Objective: structure.Objective{Structure: form, Leads: 1, Inflation: 1},
		Priors: []pem.Prior{{Mean: far}, {Mean: far, Precision: linalg.Identity(len(far))}},
		Starts: 1, Most: math.Inf(1), Horizon: 5, WarmUp: 10,
	}.Answer(survey.Plants[0])
	if len(outcomes) != 1 || outcomes[0].Ahead[0] < 1 || outcomes[0].Ahead[1] > outcomes[0].Ahead[0] {
		t.Errorf("the outcomes are %v", outcomes)
	}
}

func TestTheGridFindsALongDeadTimeAndTheSignOfTheGain(t *testing.T) {
	layout := structuretest.Layout(1, 1)
	lag := structuretest.Lag{Pole: math.Exp(-1.0 / 20), Gain: -3, Noise: 0.05, Delay: 47}
	survey := structuretest.Survey(layout, structuretest.Plant(layout, lag.Run(mattest.Seeded(1), 900, 30)))
	q := grid{Units: survey.Units, Timing: innovations.Timing{Delays: []float64{0}, Fixed: []bool{false}}}
	g := mattest.Must(q.search(survey.LongestRun, survey.LongestRun, Shape{Lags: 1}, func(q grid) ([]gridAnswer, error) {
		return ask.All(t.Context(), survey.Plants, q)
	}))
	mattest.Within(t, "the dead time", g.values[key{Delay, 0}], 47, 1)
	mattest.Within(t, "the logarithm of the lag", g.values[key{LogLag, 0}], math.Log(20), 0.3)
	mattest.Within(t, "the gain", g.values[key{Gain, 0}]*survey.Units.Scale[0]/survey.Units.Scale[1], -3, 0.6)
}

func TestTheGradientWithSeveralOutputsIsThatOfTheCost(t *testing.T) {
	rng, layout := mattest.Seeded(1), structuretest.Layout(2, 1)
	run := structuretest.Lag{Pole: 0.9, Gain: 1, Noise: 0.02, Delay: 3}.Run(rng, 200, 9)
	run = linalg.Beside(run.ColRange(0, 1).Clone().Add(0.05, linalg.Gaussian(rng, 200, 1)), run)
	survey := structuretest.Survey(layout, structuretest.Plant(layout, run))
	s := Shapes{Timing: innovations.Timing{Delays: make([]float64, 2), Fixed: make([]bool, 2)}}
	one := draft{Shape{Lags: 1, Apart: true, Outputs: 2}, values{
		{LogLag, 0}: 2.2, {LogLag, 1}: 1.7, {Gain, 0}: 1.5, {Gain, 1}: 0.8, {Delay, 0}: 3.3, {Delay, 1}: 5.6,
	}}
	for _, d := range []draft{one, s.withSecondLags(one)} {
		form := s.form(d, survey.Units, guess{noise: []float64{0.1, 0.05}})
		o := structure.Objective{Structure: form, Leads: 6, Inflation: 1.5}
		structuretest.CheckGradient(t, form.Bind(survey.Plants[0].Rows(survey.Units), o), o,
			linalg.Gaussian(rng, 1, len(form.Centre)).Scale(0.01).Data)
	}
}

func TestAFleetsDriftIsNotMagnifiedByInputLoads(t *testing.T) {
	const rows, tracking = 900, 4
	s := Shapes{Timing: innovations.Timing{Delays: []float64{0}, Fixed: []bool{false}}}
	d := draft{Shape{Lags: 1}, values{{LogLag, 0}: 5, {Gain, 0}: 1, {Delay, 0}: 3}}
	units := structure.Units{Centre: []float64{0, 0}, Scale: []float64{1, 1}}
	form := s.form(d, units, guess{noise: []float64{0.05}, travels: []travel{{}}})
	fleets, own := make([]float64, len(form.Centre)), make([]float64, len(form.Centre))
	own[tracking] = -2
	mattest.Within(t, "the drift without input loads", form.WithSlowerNoise(own, fleets, rows)[tracking], 0, 1e-12)
	loaded := form.WithInputLoads().(*innovations.Form)
	if got := loaded.WithSlowerNoise(own, fleets, rows)[tracking]; got <= -2 || got > -0.5 {
		t.Errorf("with input loads the drift moves from -2 to %g, where the fleet's is 0", got)
	}
}

func TestAGapHidesNoTurnAndASeamFakesNone(t *testing.T) {
	ramp := func(from, to float64) gridRun {
		return gridRun{rows: linalg.Shaped(3, 2, []float64{0, from, 0, (from + to) / 2, 0, to})}
	}
	if turns := strokeIn([]gridRun{ramp(0, 1), ramp(1, 0), ramp(0, 1)}, 1).Turns; turns != 2 {
		t.Errorf("one log with a gap at each turn has %d turns", turns)
	}
	if turns := strokeIn([]gridRun{ramp(0, 1), ramp(0, 1), ramp(0, -1)}, 3).Turns; turns != 0 {
		t.Errorf("three ramps have %d turns", turns)
	}
}
