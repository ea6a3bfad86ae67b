package timebase

import (
	"math"
	"slices"
)

// unwrapper carries a counter that overflows, such as 16 bits of milliseconds, on past its end.
type unwrapper struct{ period, last, carried float64 }

// newUnwrapper finds the period from a clock's first stamps. A counter falls by the same amount each time and lands
// anywhere, whereas a clock that restarts lands where it did before. Rare wraps go unseen, and only split the run.
func newUnwrapper(times []float64) unwrapper {
	const fewestWraps = 3
	var rises, falls, landings []float64
	for i := 1; i < len(times); i++ {
		if step := times[i] - times[i-1]; step > 0 {
			rises = append(rises, step)
		} else if step < 0 {
			falls, landings = append(falls, -step), append(landings, times[i])
		}
	}
	none := unwrapper{last: math.NaN()}
	if min(len(rises), len(falls)) < fewestWraps {
		return none
	}
	slices.Sort(rises)
	slices.Sort(falls)
	rise, steadiness := usualOf(rises)
	fall, slack := falls[len(falls)/2], onGrid*rise
	alike := len(slices.DeleteFunc(slices.Clone(falls), func(own float64) bool { return math.Abs(own-fall) > slack }))
	spread := slices.Max(landings) - slices.Min(landings)
	if steadiness < steadyShare || float64(alike) < steadyShare*float64(len(falls)) ||
		spread < 2*slack || spread > gapRatio*rise {
		return none
	}
	return unwrapper{period: rise + fall, last: math.NaN()}
}

func (u *unwrapper) next(time float64) float64 {
	if time < u.last {
		u.carried += u.period
	}
	if !math.IsNaN(time) {
		u.last = time
	}
	return time + u.carried
}
