package law

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/actuator"
)

// Largest bounds a reading. A larger one counts as not finite, since its products could overflow a float.
const Largest = 1e30

// Usable reports whether values are all within Largest.
func Usable(values []float64) bool {
	for _, v := range values {
		if !(math.Abs(v) < Largest) {
			return false
		}
	}
	return true
}

// Hold is the usual number of steps for which the inputs are held while a sensor is lost. Loops are sampled at ten to
// twenty times their bandwidth, so that is about as long as a loop takes to respond.
const Hold = 10

type phase int

const (
	fresh phase = iota
	running
	takingOver
)

// Run is a law at work. The C header does the same, statement for statement. No method allocates.
type Run struct {
	*Law
	// These have an entry per input.
	// Rest is the operating point, and Safe is where they go after Hold steps with no reading.
	Limits     actuator.Limits
	Rest, Safe []float64
	Hold       int

	sources []int
	// s holds the signals, point their values at the operating point, and shift what Holding adds to those.
	s, point, shift []float64
	// wanted is u before its limits, and mismatch what is added to that after a takeover or at a limit.
	wanted, mismatch, next []float64
	slots                  []float64
	phase                  phase
	isSet                  bool
	skipped                int
}

// NewRun returns a run that has been reset.
func (l *Law) NewRun() *Run {
	r := &Run{
		Law: l, Limits: make(actuator.Limits, l.Inputs), sources: l.Sources(), s: make([]float64, l.Signals()),
		point:  l.Steady().MulVec(l.Point),
		wanted: make([]float64, l.Inputs), mismatch: make([]float64, l.Inputs), next: make([]float64, len(l.Own)),
		shift: make([]float64, l.Signals()),
	}
	if l.Terms != nil {
		r.slots = make([]float64, l.Terms.Slots)
	}
	r.Reset()
	return r
}

// Reset forgets the history, and goes back to the setpoints of the operating point.
func (r *Run) Reset() {
	copy(r.s, r.point)
	clear(r.mismatch)
	clear(r.shift)
	r.phase, r.isSet, r.skipped = fresh, false, 0
}

// Set takes a usable value for each setpoint.
func (r *Run) Set(setpoints []float64) {
	copy(r.s[r.FirstSetpoint():], setpoints)
	if r.isSet = true; r.Holding.Axes.Rows == 0 {
		return
	}
	columns := r.shift[:r.States+r.Inputs]
	r.Holding.lookUp(columns, setpoints)
	copy(r.shift[r.FirstInput():], columns[r.States:])
	clear(r.shift[r.States:r.FirstInput()])
	for i, entry := range r.History {
		r.shift[i] = r.shift[r.Place(entry.Column)]
	}
}

// TakeOver makes the next step return the given inputs, and takes them to have held with these readings.
// It keeps the setpoints.
func (r *Run) TakeOver(states, disturbances, inputs []float64) {
	copy(r.s[:r.FirstSetpoint()], r.point)
	clear(r.mismatch)
	r.phase = fresh
	r.read(states, disturbances)
	copy(r.inputs(), inputs)
	r.settle()
	r.phase = takingOver
}

func (r *Run) safe() []float64 { return r.Limits.Clip(r.wanted[:copy(r.wanted, r.Safe)]) }

// Skip is a step with no usable reading. It returns the last inputs, or the safe ones if there are no last inputs or
// they have been held for long enough.
func (r *Run) Skip() (inputs []float64, isSafe bool) {
	if r.skipped = min(r.skipped, r.Hold) + 1; r.skipped > r.Hold || r.phase == fresh {
		return r.safe(), true
	}
	return r.Limits.Clip(r.wanted[:copy(r.wanted, r.inputs())]), false
}

func (r *Run) inputs() []float64 { return r.s[r.FirstInput():r.FirstDisturbance()] }

// Step takes usable readings, and returns inputs that the next call overwrites.
// Where a term is not usable, it reports false, and the step is to be skipped.
func (r *Run) Step(states, disturbances []float64) ([]float64, bool) {
	u := r.inputs()
	if r.skipped > r.Hold {
		r.TakeOver(states, disturbances, r.safe())
	} else if r.phase == fresh {
		r.read(states, disturbances)
		for i := range u {
			u[i] = r.Rest[i]
			if r.Resting.Rows > 0 {
				u[i] = r.Limits[i].Clip(r.Rest[i] + r.shift[r.FirstInput()+i] + r.overColumns(r.Resting.Row(i)))
			}
		}
		r.settle()
	} else {
		for i := len(r.sources) - 1; i >= r.States; i-- {
			r.s[i] = r.s[r.sources[i]]
		}
		r.read(states, disturbances)
	}
	if r.Terms != nil {
		copy(r.slots, r.s[:r.FirstOwn()])
		r.Terms.Run(r.slots)
		if !Usable(r.s[r.FirstOwn():][:copy(r.s[r.FirstOwn():r.FirstInput()], r.slots[r.FirstOwn():])]) {
			r.phase = max(r.phase, running)
			return nil, false
		}
	}
	r.skipped = 0
	r.want()
	if r.phase == takingOver {
		r.unwind(1)
		r.want()
		floats.SubTo(r.mismatch, u, r.wanted)
		copy(r.wanted, u)
	}
	saturated := 0
	for i, limit := range r.Limits {
		u[i] = limit.Clip(r.wanted[i])
		if u[i] != r.wanted[i] {
			saturated++
		}
		r.mismatch[i] = r.Fading*r.mismatch[i] + r.Carry*(r.wanted[i]-u[i])
	}
	for i := range r.next {
		r.next[i] = r.overSignals(r.Next.Row(i), 0)
	}
	if copy(r.s[r.FirstOwn():], r.next); saturated > r.Spare {
		r.unwind(r.Tracking)
	}
	r.phase = running
	return r.wanted[:copy(r.wanted, u)], true
}

// overSignals weighs the δ of the signals from some place on.
func (r *Run) overSignals(weights []float64, from int) (sum float64) {
	for j, weight := range weights {
		sum += weight * (r.s[from+j] - r.point[from+j] - r.shift[from+j])
	}
	return sum
}

// overColumns weighs the δ of each column's latest value.
func (r *Run) overColumns(weights []float64) float64 {
	return r.overSignals(weights[:r.States], 0) + r.overSignals(weights[r.States:], r.FirstInput())
}

// settle takes the latest columns to have held for ever.
func (r *Run) settle() {
	for i, entry := range r.History {
		r.s[i] = r.s[r.Place(entry.Column)]
	}
	for i := range r.Own {
		r.s[r.FirstOwn()+i] = r.overColumns(r.Settled.Row(i))
	}
}

func (r *Run) want() {
	for i := range r.wanted {
		r.wanted[i] = r.Offset[i] - floats.Dot(r.K.Row(i), r.s[:r.FirstInput()]) + r.mismatch[i]
		if r.Feed.Rows > 0 {
			r.wanted[i] += r.overSignals(r.Feed.Row(i), r.FirstDisturbance())
		}
		if r.Holding.Axes.Rows > 0 {
			r.wanted[i] += r.shift[r.FirstInput()+i] + floats.Dot(r.K.Row(i), r.shift[:r.FirstInput()])
		}
	}
}

// unwind moves the integrals some share of the way to where the controller wants the inputs that it has.
func (r *Run) unwind(share float64) {
	for i := range r.Unwind.Rows {
		for j, u := range r.inputs() {
			r.s[r.FirstIntegral()+i] += share * r.Unwind.At(i, j) * (u - r.wanted[j])
		}
	}
}

// read puts readings in their places, with each angle unwrapped.
func (r *Run) read(states, disturbances []float64) {
	for column, reading := range states {
		for i, logged := range r.Logged {
			if logged == column && r.isSet {
				reading = r.s[r.FirstSetpoint()+i]
			}
		}
		r.put(column, reading)
	}
	for i, reading := range disturbances {
		r.put(r.States+r.Inputs+i, reading)
	}
	for _, a := range r.Angles {
		if a.Centred || r.phase == fresh {
			r.centre(a)
		}
	}
}

func (r *Run) put(column int, reading float64) {
	place := r.Place(column)
	for _, a := range r.Angles {
		if a.Column == column && r.phase != fresh {
			reading -= wholeTurns(reading-r.s[place], a.Turn)
		}
	}
	r.s[place] = reading
}

// centre moves an angle, with all that remembers it, by whole turns.
func (r *Run) centre(a Angle) {
	place := r.Place(a.Column)
	move := -wholeTurns(r.s[place]-r.point[place]-a.Ratio*(r.s[a.Guide]-r.point[a.Guide]), a.Turn)
	r.s[place] += move
	for i := r.States; i < len(r.History); i++ {
		if r.History[i].Column == a.Column {
			r.s[i] += move
		}
	}
	for i := range r.Own {
		r.s[r.FirstOwn()+i] += r.Settled.At(i, a.Column) * move
	}
}

func wholeTurns(angle, turn float64) float64 { return turn * math.Round(angle/turn) }
