package innovations

import (
	"iter"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/traits"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Plant is a fit as a [structure.Plant]. Random draws would leave the curved valley of its cost, so its uncertainty is
// carried to first order.
type Plant struct {
	Fit
	Units  structure.Units
	Layout regressor.Layout
	// sides says which way each drive pushes against its friction: 1 or −1. It is nil until a Tangent is taken.
	sides []float64
	// positions has where each valve is linearised, in standard units. It is nil for the fleet's mean.
	positions []float64
}

// lineLength is how many earlier values a dead time needs.
func lineLength(delay float64) int {
	whole, fraction := SplitDelay(delay)
	if fraction != 0 {
		return whole + 1
	}
	return whole
}

// undelayed returns the moving plant's [A B c L; C D o I] in the units of the logs, with the drives still to be
// delayed.
func (f Plant) undelayed() *System {
	s := f.Fit.System().driven()
	n, p := s.Order, s.Outputs
	drives, constant := s.M.ColRange(n, n+s.Drives), s.M.ColRange(n+s.Drives, n+s.Drives+1)
	floats.AddConst(f.Form.staleness(), s.Delays)
	for j, friction := range s.Friction {
		constant.Add(-friction.Level*f.side(j), drives.ColRange(j, j+1))
	}
	for j, position := range f.positions {
		valve := s.Valves[j]
		slope := math.Exp(valve.Curve * position)
		constant.Add(valve.opening(dual{value: position}).value-slope*position, drives.ColRange(j, j+1))
		drives.ColRange(j, j+1).Scale(slope)
	}
	drives.ScaleCols(linalg.Reciprocals(f.Units.Scale[p:]))
	constant.AddMul(-1, drives, linalg.Shaped(s.Drives, 1, f.Units.Centre[p:]))
	s.M.Block(n, 0, p, n+s.Drives+1).ScaleRows(f.Units.Scale[:p])
	constant.RowRange(n, n+p).Add(1, linalg.Shaped(p, 1, f.Units.Centre[:p]))
	s.L().ScaleCols(linalg.Reciprocals(f.Units.Scale[:p]))
	return s
}

// side returns which way a drive pushes against its friction. By default that is the way of the drive's mean in the
// fleet.
func (f Plant) side(drive int) float64 {
	if f.sides != nil {
		return f.sides[drive]
	}
	return math.Copysign(1, -f.Fit.System().Friction[drive].Centre)
}

// Tangent returns the plant moving the way that the point's output and drives imply. Where their push is less than the
// friction, it moves the usual way. A loop is designed as if no valve had play or limits.
func (f Plant) Tangent(point, _ []float64) (structure.Plant, bool) {
	friction, outputs := f.Fit.System().Friction, f.Form.Outputs
	if f.Form.Curved {
		return f.Driven(point[outputs:]), false
	} else if len(friction) == 0 {
		return nil, false
	}
	f.sides = make([]float64, len(friction))
	rows, constant := f.Balance()
	miss := floats.Dot(rows.Row(0), point) + constant[0]
	f.sides = nil
	sides := make([]float64, len(friction))
	for j, own := range friction {
		scale := f.Units.Scale[outputs+j]
		level, logged := own.Level*scale, point[outputs+j]-f.Units.Centre[outputs+j]-own.Centre*scale
		// The drive's net push shows in its own value, and in the value that would hold the point with no friction.
		push := (2*logged - min(max(logged, -level), level) - miss/rows.At(0, outputs+j)) / 2
		if sides[j] = f.side(j); math.Abs(push) > level {
			sides[j] = math.Copysign(1, push)
		}
	}
	f.sides = sides
	return f, false
}

// StateSpace has each drive's earlier values as its last states, latest first.
// It leaves out the drift, which no input moves.
func (f Plant) StateSpace() structure.StateSpace { return f.delayed(f.undelayed()) }

// responses returns the frequency responses from the inputs to the outputs, with their dead times, at angles in radians
// a sample.
func (f Plant) responses(angles []float64) ([]*mat.CDense, error) {
	s, inputs := f.undelayed(), len(f.Layout.Inputs)
	drives := slices.DeleteFunc(linalg.Indices(s.Drives), func(j int) bool { return j%f.Form.loggedDrives() >= inputs })
	responses, err := control.System{
		A: s.A().Dense(), B: s.B().Pick(linalg.Indices(s.Order), drives).Dense(), C: s.C().Dense(),
		D: s.D().Pick(linalg.Indices(s.Outputs), drives).Dense(),
	}.FrequencyResponse(angles)
	for k, response := range responses {
		responses[k] = mat.NewCDense(s.Outputs, inputs, nil)
		for at, j := range drives {
			whole, fraction := SplitDelay(s.Delays[j])
			lag := cmplx.Rect(1-fraction, -angles[k]*float64(whole)) + cmplx.Rect(fraction, -angles[k]*float64(whole+1))
			for i := range s.Outputs {
				responses[k].Set(i, at%inputs, responses[k].At(i, at%inputs)+response.At(i, at)*lag)
			}
		}
	}
	return responses, err
}

func (f Plant) Response(angles []float64, mixes []structure.Mix) ([]structure.Response, error) {
	own, err := f.responses(angles)
	if err != nil {
		return nil, err
	}
	missed, err := f.unsure(angles, own)
	if err != nil {
		return nil, err
	}
	all := structure.NewResponses(mixes)
	for channel, response := range all {
		for k, mix := range mixes {
			response[k].Value = mix.Of(own[k], channel)
			for at, size := range missed[k].Data {
				weight := mix.Outputs[channel][at/missed[k].Cols] * mix.Inputs[channel][at%missed[k].Cols]
				response[k].AddRound(cmplx.Abs(weight) * size / linalg.Confidence)
			}
		}
	}
	for nudged := range f.nudges() {
		other, err := nudged.responses(angles)
		if err != nil {
			return nil, err
		}
		for channel, response := range all {
			for k, mix := range mixes {
				response[k].Add((mix.Of(other[k], channel) - response[k].Value) / Nudge)
			}
		}
	}
	return all, nil
}

// nudges yields plants whose differences from this one, over [Nudge], have squares that sum to a variance.
func (f Plant) nudges() iter.Seq[Plant] {
	return func(yield func(Plant) bool) {
		directions, nudged := linalg.Identity(f.Factor.Cols), f
		for i := range directions.Rows {
			if nudged.Fit = f.Nudged(directions.Row(i)); !yield(nudged) {
				return
			}
		}
	}
}

// rivals yields a plant for each of the fit's Rivals.
func (f Plant) rivals() iter.Seq[Plant] {
	return func(yield func(Plant) bool) {
		for i, rival := 0, f; i < f.Rivals.Rows; i++ {
			if rival.Theta = f.Rivals.Row(i); !yield(rival) {
				return
			}
		}
	}
}

// Traits has a dead time for each of the system's drives, and no poles for them.
func (f Plant) Traits(channels []traits.Channel, _ int) (traits.Traits, error) {
	hasZeros, ambiguous := f.Form.Map.Zeros()
	if !hasZeros {
		channels = nil
	}
	plantOf := func(fit Plant) traits.Plant {
		s := fit.undelayed()
		system := control.System{
			A: s.A().Dense(), B: f.Form.merged(s.B()).Dense(), C: s.C().Dense(), D: f.Form.merged(s.D()).Dense(),
		}
		return traits.Plant{System: system, Delays: s.Delays, Ambiguous: ambiguous}
	}
	t, err := traits.Of(plantOf(f), func(yield func(traits.Plant) bool) {
		for nudged := range f.nudges() {
			if !yield(plantOf(nudged)) {
				return
			}
		}
	}, Nudge, channels)
	for output := range min(len(t.Gains), f.MissedGains.Rows) {
		for input, missed := range f.MissedGains.Row(output) {
			t.Gains[output][input].Deviation = math.Hypot(t.Gains[output][input].Deviation, missed/linalg.Confidence)
		}
	}
	return t, err
}

func (f Plant) Integrates(pole complex128, within float64) bool {
	return f.Form.Map.Integrates(pole, within, f.Rows)
}

func (f Plant) Parameters() []structure.Parameter {
	return f.Form.Map.Parameters(f.Layout, f.Units, f.Fit.Fit)
}

// Draws follows the tangent of the cost's valley, so the draws spread further than they should.
func (f Plant) Draws(count int) iter.Seq[structure.Plant] {
	return func(yield func(structure.Plant) bool) {
		directions, drawn := linalg.Gaussian(rand.New(rand.NewPCG(1, 1)), count, f.Factor.Cols).Scale(1/Nudge), f
		for i := range count {
			if drawn.Fit = f.Nudged(directions.Row(i)); f.Form.Admits(drawn.Theta) && !yield(drawn) {
				return
			}
		}
	}
}

// WithLessNoise leaves no rivals, since further steps rule them out. Steps test every frequency, too.
func (f Plant) WithLessNoise(factor float64) structure.Plant {
	f.Factor, f.Rivals, f.Tested = f.Factor.Clone().Scale(1/factor), linalg.Matrix{}, nil
	return f
}

// Undelayed takes out each input's shortest dead time. What a channel has beyond that stays among the states.
func (f Plant) Undelayed() (control.System, []float64) {
	s := f.undelayed()
	shortest := slices.Clone(s.Delays[:f.Form.loggedDrives()])
	for j, delay := range s.Delays {
		shortest[j%len(shortest)] = min(shortest[j%len(shortest)], delay)
	}
	for j := range s.Delays {
		if s.Delays[j] -= shortest[j%len(shortest)]; j%len(shortest) >= len(f.Layout.Inputs) {
			s.Delays[j] = 0
		}
	}
	return f.delayed(s).System(0), shortest[:len(f.Layout.Inputs)]
}

// Driven implements [structure.Sticking].
func (f Plant) Driven(drives []float64) structure.Plant {
	friction := f.Fit.System().Friction
	f.sides, f.positions = make([]float64, len(friction)), nil
	for j := 0; j < len(drives) && f.Form.Valve; j++ {
		f.positions = append(f.positions, (drives[j]-f.Units.Centre[f.Form.Outputs+j])/f.Units.Scale[f.Form.Outputs+j])
	}
	for j, own := range friction {
		if column := f.Form.Outputs + j; own.Level > 0 {
			push := (drives[j]-f.Units.Centre[column])/f.Units.Scale[column] - own.Centre
			f.sides[j] = min(max(push/own.Level, -1), 1)
		}
	}
	return f
}

// delayed puts a system's dead times among its states.
func (f Plant) delayed(s *System) structure.StateSpace {
	n, size, lengths := s.Order, s.Order, make([]int, f.Form.loggedDrives())
	for j, delay := range s.Delays {
		lengths[j%len(lengths)] = max(lengths[j%len(lengths)], lineLength(delay))
	}
	for _, length := range lengths {
		size += length
	}
	// whole is [A B; C D].
	whole, own := linalg.New(size+s.Outputs, size+len(lengths)), linalg.New(size+s.Outputs, n+s.Drives)
	own.RowRange(0, n).Copy(s.M.Block(0, 0, n, own.Cols))
	own.RowRange(size, own.Rows).Copy(s.M.Block(n, 0, s.Outputs, own.Cols))
	whole.ColRange(0, n).Copy(own.ColRange(0, n))
	var held []regressor.Entry
	for drive, length := range lengths {
		// places holds the drive now, and then at each step back.
		places := []int{size + drive}
		for back := range length {
			places = append(places, n+len(held))
			held = append(held, regressor.Entry{Column: s.Outputs + drive, Lag: back + 1})
			whole.Set(places[back+1], places[back], 1)
		}
		for j := drive; j < s.Drives; j += len(lengths) {
			back, fraction := SplitDelay(s.Delays[j])
			whole.ColRange(places[back], places[back]+1).Add(1-fraction, own.ColRange(n+j, n+j+1))
			if fraction != 0 {
				whole.ColRange(places[back+1], places[back+1]+1).Add(fraction, own.ColRange(n+j, n+j+1))
			}
		}
	}
	top, bottom, inputsEnd := whole.RowRange(0, size), whole.RowRange(size, whole.Rows), size+len(f.Layout.Inputs)
	offset, outputOffset := s.Offsets()
	return structure.StateSpace{
		A: top.ColRange(0, size), B: top.ColRange(size, inputsEnd), Bd: top.ColRange(inputsEnd, whole.Cols),
		C: bottom.ColRange(0, size), D: bottom.ColRange(size, inputsEnd), Dd: bottom.ColRange(inputsEnd, whole.Cols),
		L:      linalg.Stacked(s.L(), linalg.New(size-n, s.Outputs)),
		Offset: append(slices.Clone(offset), make([]float64, size-n)...), OutputOffset: outputOffset, Hidden: n, Known: held,
	}
}
