package timebase

import (
	"math"
	"slices"
)

// Candidate is what a column's first cells say of it as a clock.
type Candidate struct {
	// Dates, Unix and Fractional say what it holds.
	Dates, Unix, Fractional bool
	// TimesOfDay says that its dates have no day.
	TimesOfDay bool
	// Empty says that no cell holds anything, and Moves that nearly every step goes one way.
	Empty, Moves bool
	// Steadiness is the share of its steps that are the usual one, if that is forward.
	Steadiness float64
	// Step is the usual one, in the column's own numbers.
	Step float64
}

// Weigh looks at a column's first cells.
func Weigh(stamps []Stamp) Candidate {
	var reader stampReader
	var times []float64
	for _, stamp := range stamps {
		if time, readable := reader.read(stamp); !readable {
			return Candidate{}
		} else if !math.IsNaN(time) {
			times = append(times, time)
		}
	}
	c := Candidate{Dates: reader.layouts != nil, Fractional: reader.fractional, Empty: len(times) == 0}
	c.TimesOfDay = c.Dates && reader.times[0].Year() == 0
	if len(times) < 2 {
		return c
	}
	wraps := newUnwrapper(times)
	for i, time := range times {
		times[i] = wraps.next(time)
	}
	steps := stepsOf(times)
	c.Step, c.Steadiness = usualOf(steps)
	quarter := len(steps) / 4
	c.Moves = steps[quarter] >= 0 && steps[len(steps)-1] > 0 || c.Dates && steps[len(steps)-1-quarter] < 0
	c.Unix = !c.Dates && c.Moves && unixUnit(times[0], c.Step) != ""
	return c
}

// stepsOf returns the steps between some times, shortest first.
func stepsOf(times []float64) (steps []float64) {
	for i := 1; i < len(times); i++ {
		if step := times[i] - times[i-1]; !math.IsNaN(step) {
			steps = append(steps, step)
		}
	}
	slices.Sort(steps)
	return steps
}

// onGrid is the share of a step by which a row may miss its place.
const onGrid = 0.1

// usualOf returns the median of some sorted steps, and the share of them that are near it.
func usualOf(steps []float64) (usual, steadiness float64) {
	if len(steps) == 0 {
		return 0, 0
	}
	usual, near := steps[(len(steps)-1)/2], 0
	for _, step := range steps {
		if math.Abs(step-usual) < onGrid*usual {
			near++
		}
	}
	return usual, float64(near) / float64(len(steps))
}

// unixUnit returns the unit in which a stamp is a time between 2001 and 2049, or "".
func unixUnit(stamp, step float64) string {
	const earliest, latest, longestOddStep, slack = 1e9, 2.5e9, 600, 2
	for _, unit := range []string{"s", "ms", "us", "ns"} {
		seconds, _ := SecondsPer(unit)
		// Microseconds since a boot pass through this range too, but their steps are then long, and no whole minutes.
		if stamp*seconds >= earliest && stamp*seconds < latest &&
			(step*seconds <= longestOddStep || math.Abs(math.Remainder(step*seconds, 60)) <= slack) {
			return unit
		}
	}
	return ""
}
