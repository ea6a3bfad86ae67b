package diagnose

import (
	"fmt"
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/words"
)

// Excitation is what fleet.Excitation documents.
type Excitation struct {
	Input        string
	Spread, Free float64
	Partial      bool
}

// constantSpread is the standard deviation, beside a column's mean, that rounding alone leaves.
const constantSpread = 1e-13

// Sufficient reports whether the input moves on its own.
func (e Excitation) Sufficient() bool { return e.Free >= structure.LeastFree }

// Constant reports whether a column with these moments never moves.
func Constant(mean, variance float64) bool {
	return math.Sqrt(variance) <= constantSpread*math.Abs(mean)
}

// ExcitationsOf has an entry for each input of an identification layout, given the moments of z.
func ExcitationsOf(layout regressor.Layout, samples int, mean []float64, covariance linalg.Matrix) []Excitation {
	const spareSamples, ridge = 5, 1e-12
	// A term that follows an input is no sign of feedback.
	covariance = covariance.Block(0, 0, layout.LinearWidth(), layout.LinearWidth())
	correlation, spreads := linalg.Correlation(covariance)
	all := make([]Excitation, len(layout.Inputs))
	for i, name := range layout.Inputs {
		all[i].Input = name
		own := layout.StateSize() + i
		if Constant(mean[own], covariance.At(own, own)) {
			continue
		}
		others := slices.Delete(linalg.Indices(covariance.Rows), own, own+1)
		for _, fewer := range []int{len(layout.States), 0} {
			if samples < len(others)+1+spareSamples {
				others, all[i].Partial = others[:fewer], true
			}
		}
		left := max(0, linalg.ApartFrom(correlation, []int{own}, others, ridge).At(0, 0))
		left *= float64(samples-1) / float64(samples-1-len(others))
		all[i].Spread, all[i].Free = spreads[own], math.Sqrt(min(1, left))
	}
	return all
}

// identifies reports whether the plant's own rows show what an input does, by the covariance of its fit. For a
// regression the share of the input that is free says the same, since the covariance is the inverse of the moments.
func (e *Evidence) identifies(input int) bool {
	if e.PEM.Effects != nil {
		return e.PEM.Effects[input] >= structure.LeastEffect && !e.isConfounded(input)
	}
	return e.Excitations[input].Sufficient()
}

// isConfounded reports whether an input's response could change places with another's, with no fleet to say which is
// whose.
func (e *Evidence) isConfounded(input int) bool {
	return e.PEM.ConfoundedInputs != nil && e.PEM.ConfoundedInputs[input] &&
		(!e.Newcomer || e.found.Has(Alone) || slices.Contains(e.Fleet.Unexcited, e.Layout.Inputs[input]))
}

// MostlyUnexcited returns the inputs that at most half of the plants' rows identify.
func MostlyUnexcited(plants []Evidence) (unexcited []string) {
	for i, input := range plants[0].Excitations {
		lacking := 0
		for _, plant := range plants {
			if !plant.identifies(i) {
				lacking++
			}
		}
		if 2*lacking >= len(plants) {
			unexcited = append(unexcited, input.Input)
		}
	}
	return unexcited
}

// lackingExcitation returns the inputs that the plant's logs do not identify: first those that the fleet cannot stand
// in for, and then those that it can.
func lackingExcitation(e *Evidence) (unknown, borrowed []string, why lack) {
	for i, input := range e.Excitations {
		fleetKnows := !slices.Contains(e.Fleet.Unexcited, input.Input)
		switch {
		case e.identifies(i) && (fleetKnows || !input.Partial || e.PEM.Effects != nil):
			continue
		case e.Newcomer && fleetKnows && !e.found.Has(Alone):
			borrowed = append(borrowed, input.Input)
		default:
			unknown = append(unknown, input.Input)
		}
		if why == (lack{}) || input.Spread > 0 {
			why = lackOf(e, i)
		}
	}
	if e.found.Has(Outlier) {
		why.cause += " (or seems to, beside corrupt rows)"
	}
	return unknown, borrowed, why
}

// lack is why an input does not move on its own, in words that follow "it", and what to do.
type lack struct{ cause, remedy string }

func lackOf(e *Evidence, input int) lack {
	const addDither = "log a run with a random signal added to it, large enough to show in the states"
	// An input is smooth if its own past leaves under this share of it, and answers the plant if that share follows the
	// residuals.
	const smoothShare, feedbackCorrelation = 0.1, 0.4
	if e.isConfounded(input) {
		return lack{
			"moves just as another input does, and the plant answers only after both have moved",
			"step one input, and wait for the answer before you step the next",
		}
	} else if e.Excitations[input].Spread > 0 {
		if e.Excitations[input].Sufficient() && (e.Motions == nil || e.Motions[input].Feedback < feedbackCorrelation) {
			return lack{"moves too little for its effect to stand out from the noise", "log steps of it" + e.largerSteps(input)}
		}
		if e.Motions != nil && e.Motions[input].Fresh < smoothShare && e.Motions[input].Feedback < feedbackCorrelation {
			return lack{
				"is so smooth that its own past predicts it, as a slow sweep is",
				"sweep it to higher frequencies, or " + addDither,
			}
		}
		return lack{
			"follows from the other columns, as under feedback with no dither", "step the setpoint further, or " + addDither,
		}
	}
	for i, entry := range e.Layout.Entries() {
		if entry.Column == len(e.Layout.States)+input && !Constant(e.Mean[i], e.Covariance.At(i, i)) {
			return lack{
				"changes only in the first rows of a run, which the lags use up",
				fmt.Sprintf("log at least %s before the step, or use fewer lags", words.Count(e.Layout.Lags, "row")),
			}
		}
	}
	return lack{
		"is constant, or is clipped to a constant by [Settings.Limits]", "log some rows before a step of it, or " + addDither,
	}
}

// largerSteps says which steps would put an input's effect twice as many standard errors from zero as it needs.
func (e *Evidence) largerSteps(input int) string {
	const held = ", each held until the plant settles"
	if e.PEM.Effects == nil {
		return " that are larger" + held
	}
	return fmt.Sprintf(" that are at least %.0f times as large%s",
		math.Ceil(2*structure.LeastEffect/max(e.PEM.Effects[input], 1)), held)
}

// UnidentifiedInputs returns the inputs whose effect the plant's own rows do not show.
func (e *Evidence) UnidentifiedInputs() (inputs []string) {
	for i, input := range e.Excitations {
		if !e.identifies(i) {
			inputs = append(inputs, input.Input)
		}
	}
	return inputs
}
