// Package hidden is one plant's fit with hidden states in the units of its logs, as package lagged is for a
// regression: seen as a state-space model, a predictor, or its uncertainty.
package hidden

import (
	"iter"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/traits"
	"github.com/kindred/kindred/internal/innovations"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/multistep"
	"github.com/kindred/kindred/internal/regressor"
)

// Fit is in standard units, and holds those.
type Fit struct {
	innovations.Fit
	Units  multistep.Units
	Layout regressor.Layout
}

// StateSpace is x[k+1] = A x + B u + Bd d + Offset + L e, y = C x + D u + Dd d + OutputOffset + e. After the fit's own
// states come each drive's earlier values, latest first.
type StateSpace struct {
	A, B, Bd, C, D, Dd, L linalg.Matrix
	Offset, OutputOffset  []float64
	// Held says which drive each of those later states holds, and from how many steps back.
	Held []regressor.Entry
}

// lineLength is how many earlier values a dead time needs.
func lineLength(delay float64) int {
	whole, fraction := innovations.SplitDelay(delay)
	if fraction != 0 {
		return whole + 1
	}
	return whole
}

// Undelayed returns [A B c L; C D o I] in the units of the logs, with the drives still to be delayed.
func (f Fit) Undelayed() innovations.System {
	s := f.Fit.System()
	n, p := s.Order, s.Outputs
	drives, constant := s.M.ColRange(n, n+s.Drives), s.M.ColRange(n+s.Drives, n+s.Drives+1)
	drives.ScaleCols(linalg.Reciprocals(f.Units.Scale[p:]))
	constant.AddMul(-1, drives, linalg.Shaped(s.Drives, 1, f.Units.Centre[p:]))
	s.M.Block(n, 0, p, n+s.Drives+1).ScaleRows(f.Units.Scale[:p])
	constant.RowRange(n, n+p).Add(1, linalg.Shaped(p, 1, f.Units.Centre[:p]))
	s.L().ScaleCols(linalg.Reciprocals(f.Units.Scale[:p]))
	return s
}

// StateSpace leaves out the drift, which no input moves.
func (f Fit) StateSpace() StateSpace {
	s := f.Undelayed()
	n, size := s.Order, s.Order
	for _, delay := range s.Delays {
		size += lineLength(delay)
	}
	// whole is [A B; C D].
	whole, own := linalg.New(size+s.Outputs, size+s.Drives), linalg.New(size+s.Outputs, n+s.Drives)
	own.RowRange(0, n).Copy(s.M.Block(0, 0, n, own.Cols))
	own.RowRange(size, own.Rows).Copy(s.M.Block(n, 0, s.Outputs, own.Cols))
	whole.ColRange(0, n).Copy(own.ColRange(0, n))
	var held []regressor.Entry
	for j, delay := range s.Delays {
		// places holds the drive now, and then at each step back.
		places := []int{size + j}
		for back := range lineLength(delay) {
			places = append(places, n+len(held))
			held = append(held, regressor.Entry{Column: s.Outputs + j, Lag: back + 1})
			whole.Set(places[back+1], places[back], 1)
		}
		back, fraction := innovations.SplitDelay(delay)
		whole.ColRange(places[back], places[back]+1).Add(1-fraction, own.ColRange(n+j, n+j+1))
		if fraction != 0 {
			whole.ColRange(places[back+1], places[back+1]+1).Add(fraction, own.ColRange(n+j, n+j+1))
		}
	}
	top, bottom, inputsEnd := whole.RowRange(0, size), whole.RowRange(size, whole.Rows), size+len(f.Layout.Inputs)
	offset, outputOffset := s.Offsets()
	return StateSpace{
		A: top.ColRange(0, size), B: top.ColRange(size, inputsEnd), Bd: top.ColRange(inputsEnd, whole.Cols),
		C: bottom.ColRange(0, size), D: bottom.ColRange(size, inputsEnd), Dd: bottom.ColRange(inputsEnd, whole.Cols),
		L:      linalg.Stacked(s.L(), linalg.New(size-n, s.Outputs)),
		Offset: append(slices.Clone(offset), make([]float64, size-n)...), OutputOffset: outputOffset, Held: held,
	}
}

// Response returns that from the inputs to the outputs, dead times and all, at angles in radians a sample.
func (f Fit) Response(angles []float64) ([]*mat.CDense, error) {
	s, inputs := f.Undelayed(), len(f.Layout.Inputs)
	plant := control.System{A: s.A().Dense(), B: s.B().ColRange(0, inputs).Dense(), C: s.C().Dense(), D: s.D().ColRange(0, inputs).Dense()}
	responses, err := plant.FrequencyResponse(angles)
	for k, response := range responses {
		for j, delay := range s.Delays[:inputs] {
			whole, fraction := innovations.SplitDelay(delay)
			lag := cmplx.Rect(1-fraction, -angles[k]*float64(whole)) + cmplx.Rect(fraction, -angles[k]*float64(whole+1))
			for i := range s.Outputs {
				response.Set(i, j, response.At(i, j)*lag)
			}
		}
	}
	return responses, err
}

// NoiseInLogUnits returns the covariance of e.
func (f Fit) NoiseInLogUnits() linalg.Matrix {
	return f.Noise.Clone().ScaleBoth(f.Units.Scale, f.Units.Scale)
}

// Nudges yields fits whose differences from this one, over [innovations.Nudge], have squares that sum to a variance.
func (f Fit) Nudges() iter.Seq[Fit] {
	return func(yield func(Fit) bool) {
		directions := linalg.Identity(f.Factor.Cols)
		for i := range directions.Rows {
			if !yield(Fit{f.Nudged(directions.Row(i)), f.Units, f.Layout}) {
				return
			}
		}
	}
}

// Traits has no poles for the dead times.
func (f Fit) Traits(channels []traits.Channel) (traits.Traits, error) {
	var ambiguous []int
	for drive := range f.Form.Drives {
		if f.Form.FitsDelay(drive) && f.Form.Outputs == 1 && !f.Form.Chain && !f.Form.Feedthrough {
			ambiguous = append(ambiguous, drive)
		}
	}
	plantOf := func(fit Fit) traits.Plant {
		s := fit.Undelayed()
		system := control.System{A: s.A().Dense(), B: s.B().Dense(), C: s.C().Dense(), D: s.D().Dense()}
		return traits.Plant{System: system, Delays: s.Delays, Ambiguous: ambiguous}
	}
	return traits.Of(plantOf(f), func(yield func(traits.Plant) bool) {
		for nudged := range f.Nudges() {
			if !yield(plantOf(nudged)) {
				return
			}
		}
	}, innovations.Nudge, channels)
}

// Draws yields fits from the posterior, always the same ones. The rows allow a curved valley of θ and these follow its
// tangent, so they spread further than they should.
func (f Fit) Draws(count int) iter.Seq[Fit] {
	return func(yield func(Fit) bool) {
		directions := linalg.Gaussian(rand.New(rand.NewPCG(1, 1)), count, f.Factor.Cols).Scale(1 / innovations.Nudge)
		for i := range count {
			if drawn := f.Nudged(directions.Row(i)); f.Form.Admits(drawn.Theta) && !yield(Fit{drawn, f.Units, f.Layout}) {
				return
			}
		}
	}
}
