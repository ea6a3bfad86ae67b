package process

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure/innovations"
)

// mostLags is the longest chain of lags.
const mostLags = 3

// draft is a process that is yet to be fitted.
type draft struct {
	Shape
	values
}

func (d draft) clone() draft { return draft{d.Shape, maps.Clone(d.values)} }

// plain leaves out a zero, friction, loads and a trend.
func (d draft) plain() draft {
	own := d.withoutFriction()
	if own.Zero, own.Loads, own.Trend = false, false, false; d.Loads || d.Trend {
		delete(own.values, key{LogTracking, 0})
		delete(own.values, key{LogFading, 0})
	}
	return own
}

func (d draft) asIs() []draft { return []draft{d} }

func (d draft) lag(state int) float64 { return math.Exp(d.values[key{LogLag, state}]) }

// each returns the lags of the path that starts at a state. A complex pair counts as two equal lags.
func (d draft) each(first int) (lags []float64) {
	for state := first; state < first+d.Lags; state++ {
		lags = append(lags, d.lag(state))
	}
	if sum := lags[0]; d.Pair {
		lags[0] *= (1 + math.Sqrt(max(1-math.Exp(-2*d.values[key{LogDamping, first}]), 0))) / 2
		lags[1] = sum - lags[0]
	}
	return lags
}

// lags returns the main lag of the path that starts at a state, and the sum of its other lags.
func (d draft) lags(first int) (main, rest float64) {
	lags := d.each(first)
	return slices.Max(lags), floats.Sum(lags) - slices.Max(lags)
}

// withSecondLag turns one lag into a pair: once well damped, and once less so. A fleet can share a pair's sum and
// damping, as it could not two lags that may change places. A short lag looks like dead time, so the dead time shrinks.
func (s Shapes) withSecondLag(d draft) (drafts []draft) {
	if d.Lags > 1 {
		return nil
	}
	for _, damping := range []float64{1.4, 0.8} {
		pair, short := d.clone(), d.lag(0)/(4*damping*damping)
		pair.Lags, pair.Pair, pair.values[key{LogDamping, 0}] = 2, true, math.Log(damping)
		pair.values[key{Load, 1}] = d.values[key{Load, 0}]
		drafts = append(drafts, s.hastened(pair, short/2))
	}
	return drafts
}

// withLags takes a draft of one lag to so many, from the first start of each. The longest run has so many rows.
func (s Shapes) withLags(d draft, lags, rows int) draft {
	if lags > 1 {
		d = s.withSecondLag(d)[0]
	}
	if lags > 2 {
		d = s.withThirdLag(d, rows)[0]
	}
	return d
}

// withLoadsAndSecondLag adds whichever is lacking, since either may show only beside the other.
func (s Shapes) withLoadsAndSecondLag(d draft) []draft {
	if d.Loads {
		return s.withSecondLag(d)
	} else if d.Lags == 1 {
		d = s.withSecondLag(d)[0]
	}
	return d.withLoads()
}

// withThirdLag puts a lag after a pair, for runs of so many rows. That may be a short lag, or the main one, behind a
// pair that rings.
func (s Shapes) withThirdLag(d draft, rows int) (drafts []draft) {
	if !d.Pair || d.Lags == mostLags {
		return nil
	}
	// The phase that is added comes out of the dead time, which stood for it.
	add := func(damping, omega, lag, gain, lateness float64) {
		own := d.clone()
		own.Lags, own.values[key{LogLag, 2}] = mostLags, math.Log(lag)
		own.values[key{LogLag, 0}], own.values[key{LogDamping, 0}] = math.Log(2*damping/omega), math.Log(damping)
		for drive := range s.Fixed {
			own.values[key{Gain, drive}] *= gain
		}
		if d.Loads {
			own = own.withLoads()[0]
		}
		drafts = append(drafts, s.hastened(own, lateness))
	}
	const ringing, slowLag = 0.3, 4
	main, rest := d.lags(0)
	damping := math.Exp(d.values[key{LogDamping, 0}])
	omega := 2 * damping / d.lag(0)
	if add(damping, omega, 0.2*rest, 1, 0.2*rest); damping < 1 {
		add(max(damping, ringing), omega, slowLag/omega, math.Hypot(1, slowLag), math.Atan(slowLag)/omega)
	}
	for _, periods := range []float64{2, 5, 12} {
		omega = 2 * math.Pi * periods / float64(rows)
		add(ringing, omega, main, 1, 1/omega-rest)
	}
	return drafts
}

// hastened takes some samples off each dead time that is fitted.
func (s Shapes) hastened(d draft, samples float64) draft {
	for drive, fixed := range s.Fixed {
		if !fixed {
			d.values[key{Delay, drive}] = max(d.values[key{Delay, drive}]-samples, 0)
		}
	}
	return d
}

// withZero tries a zero that hastens the response, and one that first turns it the wrong way, which passes for dead
// time.
func (s Shapes) withZero(d draft) (drafts []draft) {
	if d.Lags == 1 {
		d = s.withSecondLag(d)[0]
	}
	inverse := d.values[key{Delay, 0}] / 2
	for _, lead := range []float64{0, -inverse} {
		own := s.hastened(d.clone(), -lead)
		own.Zero, own.values[key{Lead, d.Lags - 1}] = true, lead
		drafts = append(drafts, own)
	}
	return drafts
}

// firstLoad starts the filter's gain as for a mildly noisy sensor.
const firstLoad = 0.1

func (d draft) withLoads() []draft {
	d = d.clone()
	d.Loads, d.Calm = true, false
	for state := range d.Lags {
		if !d.Pair || state > 0 {
			d.values[key{Load, state}] = firstLoad
		}
	}
	d.values[key{LogTracking, 0}], d.values[key{LogFading, 0}] = math.Log(innovations.FaintDrift),
		math.Log(innovations.FaintDrift)
	return []draft{d}
}

// withIntegrator replaces the slowest lag by an integrator, and keeps the slope that a step starts with.
func (d draft) withIntegrator() []draft {
	slowest, rest := d.lags(0)
	own, fastest := d.clone(), cmp.Or(rest, 1)
	if own.Lags, own.Pair, own.Integrator, own.Trend = 1, false, true, false; d.Trend {
		delete(own.values, key{LogFading, 0})
	}
	for k, v := range d.values {
		if k.Role == Gain || k.Role == Offset {
			own.values[k] = v / slowest
		}
	}
	// The lag now holds a rate, on which the load that it had would upset the filter.
	own.values[key{LogLag, 0}], own.values[key{Load, 0}], own.values[key{Load, 1}] = math.Log(fastest), 0, firstLoad
	own.values[key{LogTracking, 0}] = math.Log(innovations.FaintDrift)
	return []draft{own}
}

// beforeGrowth readies an integrator for growth, for which friction or a zero may have stood in. An unstable plant is
// logged under feedback, where the noise model must be right, so loads enter every state.
func (d draft) beforeGrowth() draft {
	d = d.withoutFriction()
	d.Loads, d.Zero = true, false
	return d
}

// withGrowth makes an integrator unstable, for runs of so many rows.
func (d draft) withGrowth(rows int) (drafts []draft) {
	for _, foldsInARun := range []float64{3, 30} {
		own := d.clone()
		own.Unstable, own.values[key{LogGrowth, 0}] = true, math.Log(foldsInARun/float64(rows))
		drafts = append(drafts, own)
	}
	return drafts
}

// apart gives each drive its own lags. It leaves out the loads, since a filter could not tell like paths from one
// another.
func (d draft) apart(drives int) []draft {
	if drives == 1 {
		return nil
	}
	own := d.clone()
	own.Apart, own.Loads = true, false
	for k, v := range d.values {
		for path := range drives {
			if k.Role == LogLag || k.Role == LogDamping || k.Role == Lead {
				own.values[key{k.Role, path*d.Lags + k.of}] = v
			}
		}
	}
	if d.Integrator {
		own.values[key{Load, drives * d.Lags}] = d.values[key{Load, d.Lags}]
	} else if d.Loads {
		delete(own.values, key{LogTracking, 0})
	}
	return []draft{own}
}

// orFrom returns a draft, and a copy with the gains of each other draft whose gain is far from its own. While parts are
// missing, a free start can stand in for a step from rest, and the search would never come back to the true gain.
func (d draft) orFrom(others []draft) []draft {
	const far = 2
	all := []draft{d}
	for _, other := range others {
		if ratio := d.values[key{Gain, 0}] / other.values[key{Gain, 0}]; d.Integrator || ratio > 1.0/far && ratio < far {
			continue
		}
		own := d.clone()
		for k, v := range other.values {
			if k.Role == Gain || k.Role == Offset || k.Role == Delay {
				own.values[k] = v
			}
		}
		all = append(all, own)
	}
	return all
}

// A trend is a drift that starts far from zero, and fades over so many runs that it is nearly straight within one.
const trendRuns = 300

func (d draft) withTrend(pairs int) []draft {
	d = d.clone()
	d.Trend, d.Loads, d.Calm = true, false, false
	d.values[key{LogTracking, 0}], d.values[key{LogFading, 0}] = math.Log(innovations.FaintDrift),
		-math.Log(trendRuns*float64(pairs))
	return []draft{d}
}
