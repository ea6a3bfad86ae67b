package fleet

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"strings"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/traits"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/words"
)

// Description is a plant in an engineer's terms, in the units of its logs. Where the sample time is unknown, a second
// is a sample. It has only the poles and zeros that the logs support, and none past the Nyquist frequency.
type Description struct {
	Plant string `json:"plant"`
	// FirstOrders has an entry for each input and output, up to 24, unless the plant is unstable.
	FirstOrders []FirstOrder `json:"first_order"`
	// DCGains has an entry for each input and disturbance, and each output. It is empty for a plant that Integrates.
	DCGains    []DCGain `json:"dc_gains"`
	Integrates bool     `json:"integrates"`
	// Delays has an entry for each input and disturbance, or where their channels differ, for each output too.
	Delays []Delay `json:"delays"`
	// TimeConstants has the real poles, and Modes the other poles. Both are slowest first.
	TimeConstants []TimeConstant `json:"time_constants"`
	Modes         []Mode         `json:"modes"`
	// Zeros are the transmission zeros from the inputs where those are as many as the outputs, and else each of up to
	// 12 channels' own.
	Zeros []Zero `json:"zeros"`
	// Parameters has any other physical parameters, such as friction.
	Parameters []Parameter `json:"parameters"`
	// Doubts say why the intervals are withheld.
	Doubts []string `json:"doubts"`
	// LinearizedAt has each column's value where a nonlinear plant was linearised.
	LinearizedAt map[string]float64 `json:"linearized_at,omitempty"`
}

// DescribeSettings for [Model.Describe].
type DescribeSettings struct {
	// Plant may be empty if the model has just one.
	Plant string
	// Setpoint is as in [Model.Linearize].
	Setpoint map[string]float64
}

// Interval holds a figure with 95% confidence.
// Both ends are nil where it is withheld, and either is where the logs set no bound.
type Interval struct {
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
}

// DCGain is how far an output settles for each unit of an input.
type DCGain struct {
	Input  string  `json:"input"`
	Output string  `json:"output"`
	Value  float64 `json:"value"`
	Interval
}

// Parameter is in the units of the logs. Friction is how far an input must be from zero to move the plant.
type Parameter struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	Interval
	Unit string `json:"unit,omitempty"`
	// OnBound says that the logs press the parameter against a bound in its equations.
	OnBound bool `json:"on_bound,omitzero"`
	// Of is nil, unless this is a combination of the parameters that it names, which the logs cannot tell apart. Each of
	// those has only its bounds as an interval.
	Of []string `json:"of,omitempty"`
	// Fleet is nil unless the model knows of at least three plants.
	Fleet *Standing `json:"fleet,omitempty"`
}

// Standing is the range of a figure in up to 40 of a fleet's usual plants, and the share of those that lie below one
// plant's.
type Standing struct {
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	Below float64 `json:"below"`
}

// Delay is a dead time, which does not count the sample for which an input is held.
// A lagged model's is the whole samples before its first clear or lasting effect.
type Delay struct {
	Input string `json:"input"`
	// Output is empty where all the outputs have the same dead time.
	Output  string  `json:"output,omitempty"`
	Seconds float64 `json:"seconds"`
	Interval
}

// Channel names the dead time's input, and its output if it has one.
func (d Delay) Channel() string {
	if d.Output == "" {
		return d.Input
	}
	return d.Input + " to " + d.Output
}

// TimeConstant is a real pole's. It is negative for a pole that grows.
type TimeConstant struct {
	Seconds float64 `json:"seconds"`
	Interval
}

// Mode is a pair of complex poles. Its Interval is for Hertz, the undamped frequency.
type Mode struct {
	Hertz float64 `json:"hertz"`
	Interval
	Damping         float64  `json:"damping"`
	DampingInterval Interval `json:"damping_interval"`
}

// HasPeak reports whether the mode is a resonance: damped so lightly that its response has a peak.
func (m Mode) HasPeak() bool { return m.Damping < math.Sqrt2/2 }

// Zero is a zero of the plant, together with its conjugate. A zero with a negative Damping lies outside the unit
// circle, and limits how fast a loop can be.
type Zero struct {
	// Input and Output are empty for a zero of several channels together.
	Input     string  `json:"input"`
	Output    string  `json:"output"`
	Real      float64 `json:"real"`
	Imaginary float64 `json:"imaginary"`
	Mode
}

// Describe returns a plant's figures. With terms, they are the figures of its linearisation.
func (m *Model) Describe(settings DescribeSettings) (*Description, error) {
	if err := m.Expect(datasets.Identification); err != nil {
		return nil, err
	}
	p, err := m.Plant(settings.Plant)
	if err != nil {
		return nil, err
	}
	d, err := m.describe(p, settings.Setpoint, m.zeroChannels(), intervalDraws)
	if err != nil {
		return nil, err
	}
	linear, _ := m.Linearize(p, settings.Setpoint) // It has been described.
	if d.FirstOrders = m.firstOrders(linear, d); len(d.Parameters) == 0 {
		return d, nil
	}
	usual := m.fleetFigures()
	for i, parameter := range d.Parameters {
		if values := slices.Sorted(slices.Values(usual[m.Label(parameter)])); len(values) > 1 {
			below, _ := slices.BinarySearch(values, parameter.Value)
			d.Parameters[i].Fleet = &Standing{values[0], values[len(values)-1], float64(below) / float64(len(values))}
		}
	}
	return d, nil
}

// Label returns a parameter's name as a table has it.
func (m *Model) Label(p Parameter) string {
	switch {
	case !m.HasEquations():
		return strings.ToUpper(p.Name[:1]) + p.Name[1:]
	case p.Unit != "":
		return p.Name + " (" + p.Unit + ")"
	}
	return p.Name
}

// intervalDraws give a lagged model's intervals to within 5%.
const intervalDraws = 200

// describe is [Model.Describe], with the zeros of only some channels.
func (m *Model) describe(p *Plant, setpoint map[string]float64, channels []traits.Channel,
	draws int) (*Description, error) {
	p, err := m.Linearize(p, setpoint)
	if err != nil {
		return nil, err
	}
	fit := m.fitOf(p)
	t, err := fit.Traits(channels, draws)
	if err != nil {
		return nil, fmt.Errorf("plant %q: %w", p.Name, err)
	}
	d := describer{period: cmp.Or(m.Dt, 1), samples: p.Samples, Description: Description{
		p.Name, nil, []DCGain{}, false, []Delay{}, []TimeConstant{}, []Mode{}, []Zero{}, []Parameter{},
		append([]string{}, p.Doubts()...), nil,
	}}
	if p.fitted != nil && m.methods.Judged >= prior.SmallestFleet {
		d.fleetSamples = m.methods.Whole().Rows
	}
	if m.Nonlinear() {
		d.LinearizedAt = map[string]float64{}
		for i, value := range p.layoutIn(m.Layout).Latest(p.OperatingPoint) {
			d.LinearizedAt[m.All()[i]] = value
		}
	}
	// Each part of a physical model has had to show in its likelihood, and a logged state has as many poles as it has
	// columns.
	shown, isFree := slices.Repeat([]bool{true}, len(t.Poles)), !m.facts().Physical && (m.Lags > 1 || m.Order() > 0)
	if isFree {
		if shown, err = structure.Shown(fit, t.Poles); err != nil {
			return nil, fmt.Errorf("plant %q: %w", p.Name, err)
		}
		// The slowest pole sets how sure the gains are, however unsure it is itself.
		shown[0] = shown[0] || imag(t.Poles[0].Z) == 0
	}
	d.addPoles(t.Poles, shown, func(pole traits.Root) bool {
		return fit.Integrates(pole.Z, linalg.Confidence*pole.Deviation)
	})
	drives := slices.Concat(m.Inputs, m.Disturbances)
	for j, input := range drives {
		for i := 0; i < len(t.Gains) && !d.Integrates; i++ {
			d.DCGains = append(d.DCGains, DCGain{input, m.States[i], t.Gains[i][j].Value, d.gainInterval(t.Gains[i][j])})
		}
		for at := j; at < len(t.Delays); at += len(drives) {
			output := ""
			if len(t.Delays) > len(drives) {
				output = m.States[at/len(drives)]
			}
			d.addDelay(input, output, t.Delays[at])
		}
	}
	for _, parameter := range fit.Parameters() {
		// A limit that the commands did not surely pass may lie anywhere beyond them.
		if parameter.Stops < 0 && len(p.Commands) > 0 && parameter.Low < p.Commands[0].Low {
			parameter.Low = math.Inf(-1)
		} else if parameter.Stops > 0 && len(p.Commands) > 0 && parameter.High > p.Commands[0].High {
			parameter.High = math.Inf(1)
		}
		if parameter.IsRate {
			parameter.Unit = "per " + words.UnitsFor(m.Dt).Time
			// A valve that ends any move within a few samples cannot be told from a faster one with more dead time.
			const fewSamples = 4
			if len(p.Commands) > 0 && fewSamples*parameter.High > p.Commands[0].High-p.Commands[0].Low {
				parameter.High = math.Inf(1)
			}
		}
		d.addParameter(parameter)
	}
	for i, channel := range channels[:len(t.Zeros)] {
		var where Zero
		if len(channel.Outputs) == 1 {
			where.Input, where.Output = drives[channel.Drives[0]], m.States[channel.Outputs[0]]
		}
		d.addZeros(where, slices.DeleteFunc(t.Zeros[i], func(zero traits.Root) bool {
			return isFree && !structure.IsShown(zero, t.Poles, shown)
		}))
	}
	return &d.Description, nil
}

func (m *Model) zeroChannels() (channels []traits.Channel) {
	const mostChannels = 12
	inputs, outputs := len(m.Inputs), len(m.States)

	if inputs == outputs {
		return []traits.Channel{{Drives: linalg.Indices(inputs), Outputs: linalg.Indices(outputs)}}
	}
	for i := range min(inputs*outputs, mostChannels) {
		channels = append(channels, traits.Channel{Drives: []int{i / outputs}, Outputs: []int{i % outputs}})
	}
	return channels
}

type describer struct {
	Description
	period float64
	// fleetSamples is the length of the logs that a prior was learnt from, or 0.
	samples, fleetSamples int
	// isEndless says that the slowest lag is so much longer than the logs that they cannot bound it.
	isEndless bool
	// rateDoubt is half the interval of the slowest lag's rate, over that rate. From 1 on, the lag could be an
	// integrator.
	rateDoubt float64
}

// gainInterval leans away from zero as far as the slowest lag is unsure, and is open where the plant may not settle.
// The logs then fix a step's first slope, which is the gain times the lag's rate, and that rate is near to normal.
func (d *describer) gainInterval(gain traits.Estimate) Interval {
	ends, half := d.interval(gain, 1), math.Copysign(linalg.Confidence*gain.Deviation, gain.Value)
	if ends.Low == nil || gain.Value == 0 {
		return ends
	}
	lean := min(d.rateDoubt, half/gain.Value)
	near, far := new(gain.Value-half/(1+lean)), new(gain.Value+half/(1-lean))
	if lean >= 1 || d.isEndless {
		far = nil
	}
	if gain.Value < 0 {
		return Interval{far, near}
	}
	return Interval{near, far}
}

func (d *describer) addParameter(p structure.Parameter) {
	if p.IsRate {
		p.Value, p.Low, p.High = p.Value/d.period, p.Low/d.period, p.High/d.period
	}
	own := Parameter{Name: p.Name, Value: p.Value, Unit: p.Unit, OnBound: p.IsOnBound, Of: p.Of}
	if len(d.Doubts) == 0 && p.Low > -math.MaxFloat64 {
		own.Low = &p.Low
	}
	if len(d.Doubts) == 0 && p.High < math.MaxFloat64 {
		own.High = &p.High
	}
	d.Parameters = append(d.Parameters, own)
}

func (d *describer) interval(e traits.Estimate, unit float64) Interval {
	if len(d.Doubts) > 0 || !(e.Deviation > 0 && e.Deviation < math.MaxFloat64) {
		return Interval{}
	}
	return Interval{
		new((e.Value - linalg.Confidence*e.Deviation) * unit), new((e.Value + linalg.Confidence*e.Deviation) * unit),
	}
}

// isListed is false for a conjugate, and for a root that is too fast for the samples to show.
func isListed(root traits.Root) bool {
	return imag(root.Z) >= 0 && root.Rate.Value < math.Pi
}

func (d *describer) modeOf(root traits.Root) Mode {
	unit := 1 / (2 * math.Pi * d.period)
	mode := Mode{root.Rate.Value * unit, d.interval(root.Rate, unit), root.Damping.Value, Interval{}}
	if root.Rate.Value == 0 {
		mode.Damping = 0
	} else if imag(root.Z) != 0 {
		mode.DampingInterval = d.interval(root.Damping, 1)
	}
	if mode.Low != nil {
		*mode.Low = max(*mode.Low, 0)
	}
	return mode
}

func (d *describer) addPoles(poles []traits.Root, shown []bool, integrates func(traits.Root) bool) {
	// A response that the logs follow for the share endless of its time constant bends no more than a slight model error
	// would bend it. In a fleet whose logs each follow under half of it, the bends of their drifts pass for agreement.
	const endless, endlessInAFleet = 0.05, 0.5
	for i, pole := range poles {
		switch {
		case integrates(pole):
			d.Integrates = true
		case imag(pole.Z) < 0, !(isListed(pole) && shown[i]) && cmplx.Abs(pole.Z) < 1:
		case imag(pole.Z) > 0 || real(pole.Z) < 0:
			d.Modes = append(d.Modes, d.modeOf(pole))
		default:
			// The rate is nearer to normal than its reciprocal.
			rate := traits.Estimate{Value: pole.Rate.Value * pole.Damping.Value, Deviation: pole.Rate.Deviation}
			constant := TimeConstant{Seconds: d.period / rate.Value}
			ends, isSlowest := d.interval(rate, 1), pole == poles[0] && rate.Value > 0
			isEndless := isSlowest && (rate.Value*float64(d.samples) < endless ||
				d.fleetSamples > 0 && rate.Value*float64(max(d.samples, d.fleetSamples)) < endlessInAFleet)
			if ends.Low != nil && *ends.Low**ends.High > 0 && !isEndless {
				constant.Interval = Interval{new(d.period / *ends.High), new(d.period / *ends.Low)}
			} else if ends.Low != nil && isSlowest {
				constant.Low = new(d.period / *ends.High)
			}
			if isSlowest {
				d.rateDoubt, d.isEndless = linalg.Confidence*rate.Deviation/rate.Value, isEndless
			}
			d.TimeConstants = append(d.TimeConstants, constant)
		}
	}
	slices.SortStableFunc(d.Modes, func(a, b Mode) int { return cmp.Compare(a.Hertz, b.Hertz) })
}

func (d *describer) addDelay(input, output string, samples traits.Estimate) {
	delay := Delay{input, output, max(samples.Value, 0) * d.period, d.interval(samples, d.period)}
	if delay.Low != nil {
		*delay.Low, *delay.High = max(*delay.Low, 0), max(*delay.High, 0)
	}
	d.Delays = append(d.Delays, delay)
}

func (d *describer) addZeros(where Zero, zeros []traits.Root) {
	for _, zero := range zeros {
		if isListed(zero) {
			where.Real, where.Imaginary, where.Mode = real(zero.Z), imag(zero.Z), d.modeOf(zero)
			d.Zeros = append(d.Zeros, where)
		}
	}
}
