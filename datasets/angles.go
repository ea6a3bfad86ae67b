package datasets

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/kindred/kindred/datasets/internal/timebase"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/names"
)

// angle is a channel that is being unwrapped.
type angle struct {
	channel int
	name    string
	// assumed says that nothing gave the period, which is then 2π.
	assumed             bool
	period, last, turns float64
}

func (a *angle) unwrap(r *timebase.Row) error {
	v := r.Values[a.channel]
	if math.IsNaN(v) {
		return nil
	}
	if turns := math.Round((v - a.last) / a.period); math.Abs(turns) > 0 {
		if a.assumed && max(math.Abs(v), math.Abs(a.last)) > 1.01*a.period {
			return fault.Of(ErrData, "line %d, column %q: a jump from %g to %g is no wrap in radians; give a full turn, "+
				"as with [Settings.Angles] '%[2]s=360'", r.Line, a.name, a.last, v)
		}
		a.turns -= turns
	}
	a.last, r.Values[a.channel] = v, v+a.turns*a.period
	return nil
}

const (
	// These are shares of a turn: a jump that is worth a look, one that may be a wrap, and a log's rounding.
	largeJump, wrapJump, turnRounding = 0.25, 0.85, 0.005
	// Two rows within smallDegrees of zero cannot hold a large jump in degrees.
	smallDegrees = 45
	// An angle has more wraps than other large jumps, of which noise makes twenty times as many. A channel with
	// hopelessJumps more of those is none.
	hopelessJumps = 20
)

// wrapWatch looks at a channel for jumps between the two ends of a turn.
type wrapWatch struct {
	channel int
	period  float64
	// wraps counts such jumps, and wild the other large ones and later values past a turn, which an angle would not have.
	wraps, wild int
}

func (w *wrapWatch) see(before, now float64) {
	low, high := min(before, now)/w.period, max(before, now)/w.period
	// An input that steps between 0 and about 6 is no angle, which in radians is hardly ever just 0.
	stepped := w.period < 360 && before*now == 0
	if high-low > wrapJump && !stepped &&
		(max(-low, high) <= 0.5+turnRounding || low >= -turnRounding && high <= 1+turnRounding) {
		w.wraps++
	} else {
		w.wild++
	}
}

func (w wrapWatch) hopeless() bool { return w.wild > hopelessJumps+w.wraps }

// angles unwraps the channels of one run that are angles, and watches the others.
type angles struct {
	unwrapped []angle
	watches   []wrapWatch
	names     []string
	previous  []float64
	// square is the sum of the squares of previous.
	square      float64
	degreesOnly bool
}

func newAngles(layout Layout, units map[string]string) *angles {
	a := &angles{names: layout.All()}
	for channel, name := range a.names {
		period, isAngle := layout.Angles[name]
		known := angle{channel: channel, name: name, period: period, last: math.NaN()}
		switch {
		case !isAngle:
			a.watches = append(a.watches, wrapWatch{channel: channel, period: 2 * math.Pi},
				wrapWatch{channel: channel, period: 360})
			continue
		case period == 0 && names.InDegrees(name, units[name]):
			known.period = 360
		case period == 0:
			known.period, known.assumed = 2*math.Pi, true
		}
		a.unwrapped = append(a.unwrapped, known)
	}
	return a
}

func (a *angles) add(r *timebase.Row) error {
	for i := range a.unwrapped {
		if err := a.unwrapped[i].unwrap(r); err != nil {
			return err
		}
	}
	// Once only degrees are watched, most logs have no step large enough to be worth a look.
	before := a.square
	a.square = linalg.Inner(r.Values, r.Values)
	if a.previous != nil && !r.AfterGap && (!a.degreesOnly || !(a.square+before < smallDegrees*smallDegrees)) {
		prune := false
		for i := range a.watches {
			w := &a.watches[i]
			if before, now := a.previous[w.channel], r.Values[w.channel]; math.Abs(now-before) > largeJump*w.period {
				w.see(before, now)
				prune = prune || w.hopeless()
			} else if w.wraps > 0 && math.Abs(now) > (1+turnRounding)*w.period {
				w.wild++
			}
		}
		if prune {
			a.watches = slices.DeleteFunc(a.watches, wrapWatch.hopeless)
			a.degreesOnly = !slices.ContainsFunc(a.watches, func(w wrapWatch) bool { return w.period < 360 })
		}
	}
	a.previous = append(a.previous[:0], r.Values...)
	return nil
}

func (a *angles) warnings() (warnings []string) {
	turns := a.wraps()
	for _, name := range slices.Sorted(maps.Keys(turns)) {
		warnings = append(warnings,
			fmt.Sprintf("column %q seems to be an angle that wraps, which a linear model cannot follow; "+
				"add [Settings.Angles] '%[1]s%s'", name, map[float64]string{360: "=360"}[turns[name]]))
	}
	return warnings
}

// wraps returns a full turn of each column that seems to be an angle, and is not being unwrapped.
func (a *angles) wraps() map[string]float64 {
	turns := map[string]float64{}
	for _, w := range a.watches {
		if w.wraps > w.wild+min(w.wild, 1) {
			turns[a.names[w.channel]] = w.period
		}
	}
	return turns
}
