package fleet

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/words"
)

// These are what a [Change] can be of, beside a physical parameter.
const (
	GainChange         = "gain"
	TimeConstantChange = "time_constant"
	DelayChange        = "delay"
	ResonanceChange    = "resonance"
	DampingChange      = "damping"
)

// Change is a figure that has moved, in the units of [Description]. The Interval is for After.
type Change struct {
	What string `json:"what"`
	// Input and Output name the channel of a gain or a dead time. A dead time that all outputs share has no Output. For
	// an expert they are a column and an action.
	Input  string `json:"input,omitempty"`
	Output string `json:"output,omitempty"`
	// Hertz is 0, or where the logs cannot tell which figure moved, the frequency at which the response did.
	// A delay is then its lag of phase there.
	Hertz  float64 `json:"hertz,omitzero"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	Interval
	Unit string `json:"unit,omitempty"`

	// size is the move, over the least that matters.
	size float64
}

// String says it in words, which may change.
func (c Change) String() string {
	name := cmp.Or(map[string]string{TimeConstantChange: "time constant", DelayChange: "dead time"}[c.What], c.What)
	switch {
	case c.Hertz > 0 && c.What == DelayChange:
		name = fmt.Sprintf("lag from %s to %s at %.2g Hz", c.Input, c.Output, c.Hertz)
	case c.Hertz > 0:
		name += fmt.Sprintf(" from %s to %s at %.2g Hz", c.Input, c.Output, c.Hertz)
	case c.Output != "":
		name += " from " + c.Input + " to " + c.Output
	case c.Input != "":
		name += " of " + c.Input
	}
	sentence := strings.TrimSpace(fmt.Sprintf("its %s was %.3g and is now %.3g %s", name, c.Before, c.After, c.Unit))
	if ends := words.Interval(c.Low, c.High, 3); ends != "" {
		sentence += " (" + ends + ")"
	}
	return sentence
}

func (c Change) to(after float64) Change {
	c.After, c.Interval = after, Interval{}
	return c
}

func sentenceOf(changes []Change) string {
	const mostNamed = 2
	var parts []string
	for _, change := range changes[:min(len(changes), mostNamed)] {
		parts = append(parts, change.String())
	}
	return strings.Join(parts, "; ")
}

// A change matters from a fifth on, since real runs always differ a little. It is sure where chance would show
// one in any of a plant's figures no more often than falseAlarms.
const matters, falseAlarms = 0.2, 0.01

// shift is a figure before and after. It matters from a fifth of the smaller, or of a floor.
type shift struct {
	Change
	earlier Interval
	floor   float64
}

func around(value, deviation float64) Interval {
	return Interval{
		linalg.FiniteOrNil(value - linalg.Confidence*deviation), linalg.FiniteOrNil(value + linalg.Confidence*deviation),
	}
}

func (s shift) scale() float64 {
	// A lag of phase costs a loop the same margin, however much it had.
	if s.What == DelayChange && s.Hertz > 0 {
		return s.floor
	}
	return max(min(math.Abs(s.Before), math.Abs(s.After)), s.floor)
}

// width is infinite for an interval that is open.
func (i Interval) width() float64 {
	if i.Low == nil || i.High == nil {
		return math.Inf(1)
	}
	return *i.High - *i.Low
}

// spansZero reports whether an interval leaves the sign open.
func (i Interval) spansZero() bool {
	return (i.Low == nil || *i.Low < 0) && (i.High == nil || *i.High > 0)
}

// deviation is the standard error of the move, from the two ends of the intervals that face each other.
func (s shift) deviation() float64 {
	earlier, later := s.earlier.High, s.Low
	if s.After < s.Before {
		earlier, later = s.earlier.Low, s.High
	}
	if earlier == nil || later == nil {
		return math.Inf(1)
	}
	return math.Hypot(*earlier-s.Before, *later-s.After) / linalg.Confidence
}

// shifts are what two fits of a plant show.
type shifts struct {
	// The slight changes are as sure as the others, but too small to matter.
	changes, slight []Change
	// main is the surest gain, and blur the share of the least sure input's that they could hide.
	main shift
	blur float64
	// unsure is nil, or a move in the response that would matter, and that chance explains only once in twenty times.
	unsure *Change
}

// sure returns the shifts that chance does not explain, with the largest first. Their errors are widened by a factor.
func sure(all []shift, widening float64) (changes, slight []Change) {
	deviations := distuv.UnitNormal.Quantile(1 - falseAlarms/float64(2*max(len(all), 1)))
	for _, s := range all {
		move := math.Abs(s.After - s.Before)
		if s.size = min(move/(matters*s.scale()), math.MaxFloat64); move > deviations*widening*s.deviation() {
			widen := func(end *float64) *float64 {
				if end == nil {
					return nil
				}
				return linalg.FiniteOrNil(s.After + widening*(*end-s.After))
			}
			s.Interval = Interval{widen(s.Low), widen(s.High)}
			changes = append(changes, s.Change)
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(b.size, a.size) })
	if at := slices.IndexFunc(changes, func(c Change) bool { return c.size <= 1 }); at >= 0 {
		return changes[:at], changes[at:]
	}
	return changes, nil
}

// shiftsOf names the figures that have changed. Where none has for sure, the response still may have.
func (m *Model) shiftsOf(before, after Plant, later estimate.Plant, loop *LoopChange) (s shifts, err error) {
	widening := 1.0
	if m.Kind == datasets.Imitation || after.Has(Coloured) {
		// Residuals with memory make the rows count for less.
		widening = math.Sqrt((1 + later.Autocorrelation) / max(1-later.Autocorrelation, 1/float64(later.Samples)))
	} else if after.Has(Uncovered) {
		widening = m.methods.Methods[later.PEM.Method].ErrorRatio
	}
	before.Warnings, after.Warnings = nil, nil
	var named, response []shift
	if m.Kind == datasets.Imitation {
		response = m.gainShifts(&before, &after)
	} else if named, response, err = m.plantShifts(&before, &after, loop); err != nil {
		return s, err
	}
	isUntold := func(s shift) bool { return slices.Contains(later.UnidentifiedInputs, s.Input) }
	if i := slices.IndexFunc(slices.Concat(named, response), func(s shift) bool { return s.What == GainChange }); i >= 0 {
		s.main = slices.Concat(named, response)[i]
	}
	named, response = slices.DeleteFunc(named, isUntold), slices.DeleteFunc(response, isUntold)
	if s.changes, s.slight = sure(named, widening); len(s.changes) == 0 {
		var slight []Change
		if s.changes, slight = sure(response, widening); m.Kind == datasets.Imitation {
			s.slight = slight
		}
	}
	blurs := map[string]float64{}
	for _, own := range response {
		chance := linalg.Confidence * widening * own.deviation()
		if math.Abs(own.After-own.Before) > max(matters*own.scale(), chance) {
			s.unsure = &own.Change
		}
		column := own.Input
		if m.Kind == datasets.Imitation {
			column = own.Output
		}
		blur := chance / own.scale()
		if least, has := blurs[column]; own.What == GainChange && (!has || blur < least) {
			blurs[column] = blur
		}
	}
	for _, blur := range blurs {
		s.blur = max(s.blur, blur)
	}
	return s, nil
}

// floorOf returns the floor for one of an output's gains. Beside a column that moves the output far more, a slight
// effect may double and not matter.
func floorOf(gains, spreads []float64, own int) (floor float64) {
	const share = 0.5
	for j, gain := range gains {
		floor = max(floor, share*math.Abs(gain)*spreads[j]/spreads[own])
	}
	return floor
}
