package control

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// StepInfo describes how an output answers a unit step of an input, from rest. Times are those of samples.
type StepInfo struct {
	// Final is where it settles, and Peak its value of largest magnitude.
	Final, Peak float64
	// Overshoot is how far it passes Final, and Undershoot how far it goes the wrong way, in percent of Final.
	Overshoot, Undershoot float64
	// Rise is the time from 10 to 90% of Final, and Settling that after which it stays within 2%.
	// Where Final is 0, Settling is to 2% of the Peak, and the other three are 0.
	Rise, Settling float64
	// AbsoluteError is the integral over time of its distance from Final.
	AbsoluteError float64
}

// StepInfo describes the step response y[k] = D + Σ_{j<k} C Aʲ B, by output and then input. The system must be stable.
//
// The response is followed until nothing is left of it. After 2,048 steps they lengthen, to at most a thousandth of the
// time so far, and only as far as still follows a mode that rings.
func (s System) StepInfo() ([][]StepInfo, error) { return withInputs(s, system.stepInfo) }

// StepInfo describes the step response y(t) = D + ∫ C exp(Aτ) B dτ, by output and then input. The system must be
// stable. Times are good to a thousandth of themselves, or of the fastest pole's time constant.
func (c Continuous) StepInfo() ([][]StepInfo, error) { return withInputs(c, system.stepInfo) }

func (s system) stepInfo() ([][]StepInfo, error) {
	times, responses, final, err := s.stepResponses()
	if err != nil {
		return nil, err
	}
	infos := make([][]StepInfo, s.outputs())
	for i := range infos {
		for j := range s.inputs() {
			infos[i] = append(infos[i], stepInfoOf(times, responses.Col(i*s.inputs()+j), final.At(i, j)))
		}
	}
	return infos, nil
}

// stepResponses has a row for each time, with an entry per output and input.
func (s system) stepResponses() (times []float64, responses, final linalg.Matrix, _ error) {
	const stepsPerStride, negligible, largestSquare = 1024, 1e-10, 1e30
	// A step may turn a mode that is still felt by so many radians, until there are too many steps to keep.
	const turn, felt, mostEntries = 0.05, 1e-4, 1 << 23
	if s.states() == 0 {
		return []float64{0}, linalg.Shaped(1, len(s.d.Data), s.d.Clone().Data), s.d, nil
	}
	s = s.clone().balancedStates()
	left, change, period, err := s.transient()
	if err != nil {
		return nil, responses, final, err
	}
	final, responses = s.d.Clone().AddMul(1, s.c, left), linalg.Shaped(0, s.outputs()*s.inputs(), nil)
	// The transposes suit the kernel, which is fastest on long rows.
	left, change, observed := left.T(), change.T(), s.c.T()
	first := left.Norm()
	for step, stride := 0.0, 1.0; ; step += stride {
		responses.Data = append(responses.Data, final.Clone().Add(-1, linalg.Mul(left, observed).T()).Data...)
		times, responses.Rows = append(times, step*period), responses.Rows+1
		if size := left.Norm(); size <= negligible*first {
			return times, responses, final, nil
		} else if !(size < largestSquare*first) || step > 1/linalg.Epsilon {
			return nil, responses, final, fmt.Errorf("%w: rounding swamps the step response", ErrIllConditioned)
		}
		moved := linalg.Mul(left, change)
		rings := moved.Norm() > turn*max(left.Norm(), felt*first/turn) && len(responses.Data) < mostEntries
		if step >= 2*stepsPerStride*stride && !rings {
			change, stride = linalg.Mul(change, change).Add(2, change), 2*stride
			moved = linalg.Mul(left, change)
		}
		left = moved.Add(1, left)
	}
}

// transient returns the state at which each unit step ends, and the matrix that gives the change in a state over some
// period. Unlike the transition itself, that keeps the digits of slow poles.
func (s system) transient() (settled, change linalg.Matrix, period float64, err error) {
	const ofFastest, terms = 1e-3, 18
	change, period = s.a.Clone().AddDiagonal(-1), s.period()
	if s.isContinuous() || !linalg.NewCompanion(s.a, 0).Decays() {
		poles := s.modes(s.a)
		if err = s.checkDecay("A", poles); s.isContinuous() {
			change, period = s.a, ofFastest/max(largestOf(poles), s.a.Norm()*ofFastest)
		}
	}
	if err != nil {
		return settled, change, period, err
	}
	settled, ok := linalg.Solve(change, s.b.Clone().Scale(-1))
	if !ok {
		return settled, change, period, overflow("the step response")
	}
	if s.isContinuous() {
		change = linalg.New(s.states(), s.states())
		for k := terms; k > 0; k-- {
			change = linalg.Mul(s.a, change.AddDiagonal(1)).Scale(period / float64(k))
		}
	}
	return settled, change, period, nil
}

func stepInfoOf(times, response []float64, final float64) StepInfo {
	const riseFrom, riseTo, band, rounding = 0.1, 0.9, 0.02, 1e-9
	info := StepInfo{Final: final, Peak: floats.Max(response)}
	if lowest := floats.Min(response); -lowest > info.Peak {
		info.Peak = lowest
	}
	size := math.Abs(final)
	if size <= rounding*math.Abs(info.Peak) {
		info.Final, size = 0, math.Abs(info.Peak)
	}
	for k, y := range response[:len(response)-1] {
		info.AbsoluteError += math.Abs(y-final) * (times[k+1] - times[k])
		if math.Abs(y-final) > band*size {
			info.Settling = times[k+1]
		}
	}
	if info.Final == 0 {
		return info
	}
	floats.Scale(1/final, response)
	reaches := func(level float64) (time float64) {
		for k := 0; k < len(response); k++ {
			time = times[k]
			if response[k] >= level {
				break
			}
		}
		return time
	}
	info.Rise = reaches(riseTo) - reaches(riseFrom)
	if past := floats.Max(response) - 1; past > rounding {
		info.Overshoot = 100 * past
	}
	if back := -floats.Min(response); back > rounding {
		info.Undershoot = 100 * back
	}
	return info
}
