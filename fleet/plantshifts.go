package fleet

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/words"
)

// plantShifts returns the shifts in a plant's figures, and the shifts in its frequency response.
func (m *Model) plantShifts(before, after *Plant, loop *LoopChange) (named, response []shift, _ error) {
	const draws = 50
	was, err := m.describe(before, nil, nil, draws)
	if err != nil {
		return nil, nil, err
	}
	is, err := m.describe(after, nil, nil, draws)
	if err != nil {
		return nil, nil, err
	}
	spreads := m.driveSpreads()
	// With equations, every other figure follows from the parameters.
	if named = m.parameterShifts(was, is, spreads); !m.HasEquations() {
		named = append(m.delayShifts(was, is), named...)
		// A log that is shorter than a lag shows only the gain over that lag, which is in the response.
		if was.Integrates == is.Integrates && m.outlasts(before, was) && m.outlasts(after, is) {
			named = slices.Concat(m.dcShifts(was, is, spreads), m.poleShifts(was, is), named)
		}
	}
	response, err = m.responseShifts(m.moving(before), m.moving(after), after.Samples, loop)
	return named, response, err
}

func (m *Model) driveSpreads() []float64 {
	regressors, _ := m.Prior.Spreads()
	return arx.LayoutOf(m.Layout).Latest(regressors)[len(m.States):]
}

// moving returns a plant's linearisation.
func (m *Model) moving(p *Plant) structure.Plant {
	near, _ := m.linearized(p, nil) // Only a setpoint can fail.
	return near.Fit
}

func (m *Model) parameterShifts(was, is *Description, spreads []float64) (all []shift) {
	for _, earlier := range was.Parameters {
		at := slices.IndexFunc(is.Parameters, func(p Parameter) bool { return p.Name == earlier.Name })
		if at < 0 {
			continue
		}
		later := is.Parameters[at]
		own := shift{Change{
			What: later.Name, Before: earlier.Value, After: later.Value, Interval: later.Interval, Unit: later.Unit,
		}, earlier.Interval, 0}
		if !m.HasEquations() && later.Unit == "" {
			// These are in the input's unit, and matter beside how far that moves.
			own.floor = slices.Min(spreads[:len(m.Inputs)])
		}
		all = append(all, own)
	}
	return all
}

func (m *Model) dcShifts(was, is *Description, spreads []float64) (all []shift) {
	outputs := len(m.States)
	for at := 0; at < len(was.DCGains) && len(is.DCGains) == len(was.DCGains); at++ {
		var gains []float64
		for other := at % outputs; other < len(was.DCGains); other += outputs {
			gains = append(gains, was.DCGains[other].Value)
		}
		earlier, later := was.DCGains[at], is.DCGains[at]
		all = append(all, shift{
			Change{What: GainChange, Input: later.Input, Output: later.Output, Before: earlier.Value,
				After: later.Value, Interval: later.Interval},
			earlier.Interval, floorOf(gains, spreads, at/outputs),
		})
	}
	return all
}

// resonance returns the slowest mode that has a peak, or nil.
func (d *Description) resonance() *Mode {
	if at := slices.IndexFunc(d.Modes, Mode.HasPeak); at >= 0 {
		return &d.Modes[at]
	}
	return nil
}

// responseShifts has each channel's gain and lag where the two fits are surest of them, and where any loop crosses
// over. The later fit rests on so many samples.
func (m *Model) responseShifts(before, after structure.Plant, samples int, loop *LoopChange) (all []shift, _ error) {
	const frequencies, fastest = 12, 1.0
	angles := floats.LogSpan(make([]float64, frequencies), min(2*math.Pi/float64(samples), fastest/2), fastest)
	spreads := m.driveSpreads()
	if loop != nil && loop.Before.crossover > 0 {
		angles = append(angles, loop.Before.crossover)
	}
	// responses is by fit, input and output.
	var responses [2][][]structure.Response
	for fit, p := range []structure.Plant{before, after} {
		for input := range m.Inputs {
			own, err := p.Response(angles, structure.FromInput(input, len(m.Inputs), len(m.States), len(angles)))
			if err != nil {
				return nil, err
			}
			responses[fit] = append(responses[fit], own)
		}
	}
	for input := range m.Inputs {
		for output := range m.States {
			var tried [][]shift
			for k, angle := range angles {
				var gains []float64
				for _, other := range responses[0] {
					gains = append(gains, cmplx.Abs(other[output][k].Value))
				}
				hertz := angle / (2 * math.Pi * cmp.Or(m.Dt, 1))
				channel := Change{Input: m.Inputs[input], Output: m.States[output], Hertz: hertz}
				tried = append(tried, m.gainAndLag(channel, responses[0][input][output][k],
					responses[1][input][output][k], floorOf(gains, spreads, input)))
			}
			blur := func(s []shift) float64 { return s[0].deviation() / s[0].scale() }
			surest := slices.MinFunc(tried[:frequencies], func(a, b []shift) int { return cmp.Compare(blur(a), blur(b)) })
			all = slices.Concat(all, surest, slices.Concat(tried[frequencies:]...))
		}
	}
	return all, nil
}

// gainAndLag takes a response that has made nearly half a turn for one whose sign has changed.
func (m *Model) gainAndLag(channel Change, was, is structure.Gain, floor float64) []shift {
	along := func(g structure.Gain, turn complex128) float64 {
		return g.Times(turn * cmplx.Rect(1, -cmplx.Phase(g.Value))).Along()
	}
	gain, lag, turned := channel, channel, cmplx.Phase(is.Value/was.Value)
	gain.What, gain.Before, gain.After = GainChange, cmplx.Abs(was.Value), cmplx.Abs(is.Value)
	isReversed := math.Abs(turned) > 3*math.Pi/4
	if isReversed {
		gain.After = -gain.After
	}
	gain.Interval = around(gain.After, along(is, 1))
	shifts := []shift{{gain, around(gain.Before, along(was, 1)), floor}}
	if isReversed || !(min(gain.Before, gain.After) >= floor) {
		return shifts
	}
	// A fifth of a radian matters as a fifth of the gain does.
	perRadian := 1 / (2 * math.Pi * channel.Hertz)
	lag.What, lag.Before = DelayChange, perRadian*math.Mod(2*math.Pi-cmplx.Phase(was.Value), math.Pi)
	lag.After = lag.Before - perRadian*turned
	lag.Interval = around(lag.After, perRadian*along(is, 1i)/gain.After)
	lag.Unit = words.UnitsFor(m.Dt).Times
	return append(shifts, shift{
		lag, around(lag.Before, perRadian*along(was, 1i)/gain.Before), max(perRadian, m.timeFloor()),
	})
}

// outlasts reports whether a plant's logs are longer than its slowest lag.
func (m *Model) outlasts(p *Plant, d *Description) bool {
	return len(d.TimeConstants) == 0 || math.Abs(d.TimeConstants[0].Seconds) < float64(p.Samples)*cmp.Or(m.Dt, 1)
}

// timeFloor is the floor for a shift in a time. No log says when in its row a value held, so a time must move by a
// sample.
func (m *Model) timeFloor() float64 { return cmp.Or(m.Dt, 1) / matters }

// poleShifts returns the shifts in the slowest lag and the first resonance, where both fits show the same poles.
func (m *Model) poleShifts(was, is *Description) (all []shift) {
	seconds, hertz := words.UnitsFor(m.Dt).Times, words.UnitsFor(m.Dt).Frequency
	add := func(what string, before, after float64, earlier, later Interval, unit string, floor float64) {
		all = append(all, shift{
			Change{What: what, Before: before, After: after, Interval: later, Unit: unit}, earlier, floor,
		})
	}
	if len(was.Modes) != len(is.Modes) {
		return nil
	}
	if len(was.TimeConstants) > 0 && len(is.TimeConstants) > 0 {
		earlier, later := was.TimeConstants[0], is.TimeConstants[0]
		add(TimeConstantChange, earlier.Seconds, later.Seconds, earlier.Interval, later.Interval, seconds, m.timeFloor())
	}
	if earlier, later := was.resonance(), is.resonance(); earlier != nil && later != nil {
		add(ResonanceChange, earlier.Hertz, later.Hertz, earlier.Interval, later.Interval, hertz, 0)
		add(DampingChange, earlier.Damping, later.Damping, earlier.DampingInterval, later.DampingInterval, "", 0)
	}
	return all
}

func (m *Model) delayShifts(was, is *Description) (all []shift) {
	seconds := words.UnitsFor(m.Dt).Times
	floor := m.timeFloor()
	// To a loop, the shorter lags are dead time too.
	for _, lag := range was.TimeConstants[min(1, len(was.TimeConstants)):] {
		floor += math.Abs(lag.Seconds)
	}
	for i, earlier := range was.Delays {
		later := is.Delays[i]
		all = append(all, shift{
			Change{What: DelayChange, Input: later.Input, Output: later.Output, Before: earlier.Seconds, After: later.Seconds,
				Interval: later.Interval, Unit: seconds},
			earlier.Interval, floor,
		})
	}
	return all
}
