package fleet

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/design"
	"github.com/kindred/kindred/internal/evidence"
)

// The functions here are for the report. They return internal types, are not promised, and may change in any release.

// FiguresOf returns the numbers by which a plant or an expert is compared with its fleet.
func FiguresOf(m *Model, p *Plant) []evidence.Figure { return m.figures(p, intervalDraws) }

func (m *Model) figures(p *Plant, draws int) []evidence.Figure {
	if m.Kind == datasets.Imitation {
		return m.gainFigures(p)
	}
	d, err := m.describe(p, nil, nil, draws)
	if err != nil {
		return nil
	}
	seconds, hertz := " (s)", " (Hz)"
	if m.Dt == 0 {
		seconds, hertz = " (samples)", " (cycles a sample)"
	}
	var figures []evidence.Figure
	add := func(name string, value float64, interval Interval) {
		figure := evidence.Figure{Name: name, Value: value}
		if interval.Low != nil {
			figure.Within = (*interval.High - *interval.Low) / 2
		}
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			figures = append(figures, figure)
		}
	}
	if len(d.TimeConstants) > 0 {
		add("Slowest time constant"+seconds, d.TimeConstants[0].Seconds, d.TimeConstants[0].Interval)
	}
	// A real pole below zero is described as a mode at the Nyquist frequency, and is no resonance.
	const resonant, belowNyquist = math.Sqrt2 / 2, 0.49
	if at := slices.IndexFunc(d.Modes, func(mode Mode) bool {
		return mode.Damping < resonant && mode.Hertz*cmp.Or(m.Dt, 1) < belowNyquist
	}); at >= 0 {
		add("First resonance"+hertz, d.Modes[at].Hertz, d.Modes[at].Interval)
		add("Its damping", d.Modes[at].Damping, d.Modes[at].DampingInterval)
	}
	for _, gain := range d.DCGains[:min(len(d.DCGains), mostFigures)] {
		add("Steady-state gain, "+gain.Input+" to "+gain.Output, gain.Value, gain.Interval)
	}
	for _, delay := range d.Delays {
		if m.Order() > 0 || m.Lags > 1 {
			add("Dead time of "+delay.Input+seconds, delay.Seconds, delay.Interval)
		}
	}
	return figures[:min(len(figures), mostFigures)]
}

const mostFigures = 24

func (m *Model) gainFigures(p *Plant) (figures []evidence.Figure) {
	unit := "s"
	if m.Dt == 0 {
		unit = "sample"
	}
	for _, following := range m.Following(p) {
		for _, t := range following.Tunings {
			loop := ", " + t.Output + " to " + t.Input
			figures = append(figures, evidence.Figure{Name: "Kp" + loop, Value: t.Kp},
				evidence.Figure{Name: "Ki (/" + unit + ")" + loop, Value: t.Ki}, evidence.Figure{Name: "Kd (" + unit + ")" + loop, Value: t.Kd})
		}
	}
	std := p.Std()
	for i, action := range m.Inputs {
		for j, regressor := range m.Regressors() {
			figure := evidence.Figure{Name: "K, " + regressor.String() + " to " + action, Value: p.K.At(i, j)}
			if std != nil {
				figure.Within = confidence * std.At(i, j)
			}
			figures = append(figures, figure)
		}
	}
	return figures[:min(len(figures), mostFigures)]
}

// FleetFiguresOf returns, for a model of newcomers, each figure's values in some of the fleet that they came to.
func FleetFiguresOf(m *Model) (figures []evidence.Figure) {
	for _, name := range slices.Sorted(maps.Keys(m.fleetMap.Figures)) {
		for _, value := range m.fleetMap.Figures[name] {
			figures = append(figures, evidence.Figure{Name: name, Value: value})
		}
	}
	return figures
}

// fleetFigures is what a model of newcomers keeps of the fleet's own plants. It is nil for large ones, which would slow it down.
func (m *Model) fleetFigures() map[string][]float64 {
	// Only the values are kept, and a few draws tell an integrator.
	const mostPlants, cubeBudget, draws = 40, 40_000, 4
	order := cmp.Or(m.Order(), len(m.Plants[0].Offset))
	count := min(len(m.Plants), mostPlants, cubeBudget/(order*order*order))
	if count < 3 || slices.ContainsFunc(m.fleetMap.Places, func(p Place) bool { return p.Newcomer }) {
		return m.fleetMap.Figures
	}
	values := map[string][]float64{}
	for i := range count {
		for _, figure := range m.figures(&m.Plants[i*len(m.Plants)/count], draws) {
			values[figure.Name] = append(values[figure.Name], figure.Value)
		}
	}
	return values
}

// DesignOf returns the figures of a plant's saved gain, and its loop.
func DesignOf(m *Model, p *Plant) (*Design, evidence.Loop, error) {
	near, err := m.linearized(p, nil)
	if err != nil {
		return nil, evidence.Loop{}, err
	}
	g := &design.Regulator{Law: m.lawOf(p)}
	if err := near.Measure(g); err != nil {
		return nil, evidence.Loop{}, err
	}
	loop := evidence.Loop{Plant: m.System(p), Controller: m.Controller(p), Outputs: m.States, Inputs: m.Inputs}
	if len(g.Controlled) > 0 {
		loop.Tracking, err = near.Tracking(g.Law)
	}
	return designOf(m, p.Name, *p.Gain, g), loop, err
}

// SystemsOf returns the plant and the imitated controller of a loop.
func SystemsOf(loop Loop) evidence.Loop { return loop.systems }
