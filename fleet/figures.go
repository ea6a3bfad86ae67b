package fleet

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/words"
)

// Figure is one number by which the members of a fleet are compared.
type Figure struct {
	// Name has the unit. The wording may change.
	Name  string
	Value float64
	// Within is half the width of its 95% interval, or 0.
	Within float64
	// Unit is a gain's unit, in the columns' names where the logs state no units.
	Unit string

	// In a sentence, phrase names the figure, and suffix follows its value.
	phrase, suffix string
}

// Figures returns the figures of one of the model's plants or experts.
func (m *Model) Figures(p *Plant) []Figure {
	if !m.suits(p) || p.fitFault(m.Layout) != nil {
		return nil
	}
	return m.figures(p, intervalDraws)
}

// FleetFigures returns, for a model of newcomers, each figure's values in a sample of their fleet.
func (m *Model) FleetFigures() (figures []Figure) {
	for _, name := range slices.Sorted(maps.Keys(m.fleetMap.Figures)) {
		for _, value := range m.fleetMap.Figures[name] {
			figures = append(figures, Figure{Name: name, Value: value})
		}
	}
	return figures
}

func (m *Model) figures(p *Plant, draws int) []Figure {
	if m.Kind == datasets.Imitation {
		return m.gainFigures(p)
	}
	d, err := m.describe(p, nil, nil, draws)
	if err != nil {
		return nil
	}
	seconds, hertz := words.UnitsFor(m.Dt).Times, words.UnitsFor(m.Dt).Frequency
	var figures []Figure
	add := func(figure Figure, value float64, interval Interval) {
		if figure.Value = value; interval.Low != nil && interval.High != nil {
			figure.Within = (*interval.High - *interval.Low) / 2
		}
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			figures = append(figures, figure)
		}
	}
	if len(d.TimeConstants) > 0 {
		add(figureOf("slowest time constant", seconds), d.TimeConstants[0].Seconds, d.TimeConstants[0].Interval)
	}
	if mode := d.resonance(); mode != nil {
		add(figureOf("first resonance", hertz), mode.Hertz, mode.Interval)
		add(Figure{Name: "Its damping", phrase: "damping"}, mode.Damping, mode.DampingInterval)
	}
	for _, gain := range d.DCGains[:min(len(d.DCGains), MostFigures)] {
		figure := figureOf("steady-state gain, "+gain.Input+" to "+gain.Output, "")
		figure.Unit = m.unitOfGain(gain.Input, gain.Output)
		add(figure, gain.Value, gain.Interval)
	}
	for _, parameter := range d.Parameters {
		figure := figureOf(parameter.Name, parameter.Unit)
		figure.Name = m.Label(parameter)
		add(figure, parameter.Value, parameter.Interval)
	}
	for _, delay := range d.Delays {
		if m.Order() > 0 || m.Lags > 1 {
			add(figureOf("dead time of "+delay.Channel(), seconds), delay.Seconds, delay.Interval)
		}
	}
	return figures[:min(len(figures), MostFigures)]
}

// figureOf returns a figure that is named by a phrase of ours, in a unit unless that is empty.
func figureOf(phrase, unit string) Figure {
	f := Figure{Name: strings.ToUpper(phrase[:1]) + phrase[1:], phrase: phrase}
	if unit != "" {
		f.Name, f.suffix = f.Name+" ("+unit+")", " "+unit
	}
	return f
}

// MostFigures bounds the figures of one plant.
const MostFigures = 24

// Where only values are wanted, fewDraws are enough to recognise an integrator.
const fewDraws = 4

func (m *Model) gainFigures(p *Plant) (figures []Figure) {
	unit := words.UnitsFor(m.Dt).Time
	for _, following := range m.Following(p) {
		for _, t := range following.Tunings {
			loop := ", " + t.Output + " to " + t.Input
			figures = append(figures, Figure{Name: "Kp" + loop, Value: t.Kp, Unit: m.unitOfGain(t.Output, t.Input)},
				Figure{Name: "Ki (/" + unit + ")" + loop, Value: t.Ki}, Figure{Name: "Kd (" + unit + ")" + loop, Value: t.Kd})
		}
	}
	std := p.Std()
	for i, action := range m.Inputs {
		for j, regressor := range m.Regressors() {
			figure := Figure{
				Name: "K, " + regressor.String() + " to " + action, Value: p.K.At(i, j), Unit: m.unitOfGain(regressor.Name, action),
			}
			if std != nil {
				figure.Within = linalg.Confidence * std.At(i, j)
			}
			figures = append(figures, figure)
		}
	}
	return figures[:min(len(figures), MostFigures)]
}

// fleetFigures returns the figures of the fleet's usual plants, for a model of newcomers to keep. It is nil for large
// plants, whose figures would slow a newcomer's fit.
func (m *Model) fleetFigures() map[string][]float64 {
	const mostPlants, cubeBudget = 40, 40_000
	order := cmp.Or(m.Order(), len(m.Plants[0].Offset))
	count := min(len(m.Plants), mostPlants, cubeBudget/(order*order*order))
	if count < 3 || slices.ContainsFunc(m.fleetMap.Places, func(p Place) bool { return p.Newcomer }) {
		return m.fleetMap.Figures
	}
	values := map[string][]float64{}
	for i := range count {
		p := &m.Plants[i*len(m.Plants)/count]
		if p.Has(Stranger) || p.Has(Outlier) {
			continue
		}
		for _, figure := range m.figures(p, fewDraws) {
			values[figure.Name] = append(values[figure.Name], figure.Value)
		}
	}
	return values
}

func (m *Model) unitOfGain(from, to string) string {
	return cmp.Or(m.Units[to], to) + " per " + cmp.Or(m.Units[from], from)
}
