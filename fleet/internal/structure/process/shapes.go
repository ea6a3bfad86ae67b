package process

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
)

// Shapes is the search for a process's parts. It starts from one lag, and tries each other part on the best so far.
type Shapes struct {
	// Order is 0, or the number of states that a candidate must have.
	Order int
	innovations.Timing
}

// mostLags is the longest chain of lags.
const mostLags = 3

// draft is a process that is yet to be fitted.
type draft struct {
	Shape
	values
}

// Search implements the validation's Family. It offers nothing unless there is something to drive the outputs.
func (s Shapes) Search(ctx context.Context, survey pem.Survey, try structure.Try) error {
	if s.Hold = survey.Hold; survey.Layout.Drives() == 0 || s.Order > mostLags {
		return nil
	} else if len(survey.Layout.States) == 1 {
		if err := s.searchParts(ctx, survey, try); err != nil {
			return err
		}
	}
	return s.searchChannels(ctx, survey, try)
}

// searchParts is for one output, whose drives share their lags until the last step.
func (s Shapes) searchParts(ctx context.Context, survey pem.Survey, try structure.Try) error {
	drives := survey.Layout.Drives()
	best, g, err := s.firstDrafts(ctx, survey, Shape{Lags: 1})
	if err != nil {
		return err
	}
	fromRest := best[1:]
	asIs := func(d draft) []draft { return []draft{d} }

	friction := func(d draft) []draft {
		if d.Friction {
			return []draft{d.withoutFriction()}
		}
		return d.withFriction(g.travels)
	}
	// A position's friction opposes its rate, so it may show only beside the integrator.
	integratorAndFriction := func(d draft) []draft {
		if !slices.ContainsFunc(g.travels, func(t travel) bool { return t.Returns }) {
			return nil
		}
		d = d.withIntegrator()[0]
		d.Zero = false
		return d.withFriction(g.travels)
	}
	apart := func(d draft) []draft { return d.apart(drives) }
	trend := func(d draft) []draft { return d.withTrend(survey.LongestRun) }
	var tried []Shape
	explainsNoise := true
	calm := func(d draft) []draft {
		if explainsNoise {
			return nil
		}
		d = d.clone()
		d.Calm, d.Loads = true, false
		d.values[key{LogTracking, 0}] = math.Log(1 - driftMemory)
		return []draft{d}
	}
	// Three lags can change places, which leaves a fleet no prior on them.
	thirdLag := func(d draft) []draft {
		if !survey.IsAlone() {
			return nil
		}
		return s.withThirdLag(d)
	}
	// Parts are tried in fixed groups, so that the search is the same on any number of cores. Friction may show, or prove
	// needless, only once the lags are right, and a second lag only once the noise is.
	for _, parts := range [][]func(draft) []draft{
		{asIs, friction}, {s.withSecondLag, draft.withLoads}, {calm, s.withLoadsAndSecondLag}, {friction, s.withSecondLag},
		{trend, s.withZero},
		{draft.withIntegrator, thirdLag, integratorAndFriction}, {apart},
	} {
		candidates, before := make([][]structure.Structure, len(parts)), tried
		for i, add := range parts {
			for _, from := range best {
				for _, d := range add(from) {
					if (s.Order == 0 || d.dims(drives).Order == s.Order) && !slices.Contains(before, d.Shape) {
						tried = append(tried, d.Shape)
						candidates[i] = append(candidates[i], s.form(d, survey.Units, g))
					}
				}
			}
		}
		_, leader, err := try(ctx, candidates...)
		if err != nil {
			return err
		}
		if form, isFiltered := leader.Structure.(*innovations.Form); isFiltered {
			if m, isProcess := form.Map.(*Model); isProcess {
				best, explainsNoise = draft{m.Shape, m.at(leader.Theta)}.orFrom(fromRest), leader.ExplainsNoise
			}
		}
	}
	return nil
}

// firstDrafts returns the guess for runs that start anywhere, and another for a start from rest if some run may have
// one.
func (s Shapes) firstDrafts(ctx context.Context, survey pem.Survey, shape Shape) (drafts []draft, g guess, err error) {
	if err := s.Check(survey.Layout, survey.LongestRun); err != nil {
		return nil, g, err
	}
	for fromRest := false; ; fromRest = true {
		var d draft
		q := grid{Units: survey.Units, Timing: s.Timing, FromRest: fromRest}
		if d, g, err = q.guessEach(ctx, survey, shape); err != nil {
			return nil, g, err
		}
		if s.Order > 1 {
			d = s.withSecondLag(d)[0]
		}
		if s.Order > 2 {
			d = s.withThirdLag(d)[0]
		}
		if drafts = append(drafts, d); fromRest || !g.startsAtZero {
			return drafts, g, nil
		}
	}
}

func (d draft) clone() draft { return draft{d.Shape, maps.Clone(d.values)} }

func (d draft) lag(state int) float64 { return math.Exp(d.values[key{LogLag, state}]) }

// lags returns the main lag of the path that starts at a state, and the sum of its other lags. A complex pair counts as
// two equal lags.
func (d draft) lags(first int) (main, rest float64) {
	if d.Pair {
		main = d.lag(first) * (1 + math.Sqrt(max(1-math.Exp(-2*d.values[key{LogDamping, first}]), 0))) / 2
		return main, d.lag(first) - main
	}
	for state := first; state < first+d.Lags; state++ {
		main, rest = max(main, d.lag(state)), rest+d.lag(state)
	}
	return main, rest - main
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

// withLoadsAndSecondLag adds whichever is lacking, since either may show only beside the other.
func (s Shapes) withLoadsAndSecondLag(d draft) []draft {
	if d.Loads {
		return s.withSecondLag(d)
	} else if d.Lags == 1 {
		d = s.withSecondLag(d)[0]
	}
	return d.withLoads()
}

// withThirdLag splits the shorter of a pair.
func (s Shapes) withThirdLag(d draft) []draft {
	if !d.Pair {
		return nil
	}
	own := d.clone()
	main, rest := d.lags(0)
	own.Lags, own.Pair = mostLags, false
	for state, lag := range []float64{main, 0.9 * rest, 0.2 * rest} {
		own.values[key{LogLag, state}], own.values[key{Load, state}] = math.Log(lag), 0
	}
	if d.Loads {
		own = own.withLoads()[0]
	}
	return []draft{s.hastened(own, 0.1*rest)}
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
		if !d.Pair || state == 1 {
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

// form centres a vague prior on a draft.
func (s Shapes) form(d draft, units structure.Units, g guess) *innovations.Form {
	// A gain may be some times its guess, and a logarithm some units from its guess. Columns have a spread near 1.
	const times, logScale, loadScale, slowestRate = 3, 2, 1, 1e-3
	m, size := &Model{Shape: d.Shape, Drives: len(s.Delays)}, 1.0
	m.FrictionUntried = d.Outputs == 0 && d.withFriction(g.travels) == nil
	if d.Integrator {
		size = slowestRate
	}
	for drive := range m.Drives {
		size = max(size, math.Abs(d.values[key{Gain, drive}]))
	}
	add := func(role Role, of int, scale float64) {
		m.Values = append(m.Values, Parameter{role, of, innovations.Axis{Base: d.values[key{role, of}], Scale: scale}})
	}
	for drive, fixed := range s.Fixed {
		add(Gain, drive, times*size)
		if fixed {
			add(Delay, drive, 0)
		} else {
			m.Values = append(m.Values, Parameter{Delay, drive, innovations.DelayAxis(d.values[key{Delay, drive}])})
		}
		if s.Feedthrough {
			add(Direct, drive, times)
		}
		if _, has := d.values[key{LogFriction, drive}]; has {
			add(LogFriction, drive, logScale)
		}
		_, coasts := d.values[key{LogCoast, drive}]
		if coasts && g.travels[drive].Returns {
			add(LogCoast, drive, loadScale)
		} else if coasts {
			add(LogCoast, drive, 0)
		}
		if coasts && g.travels[drive].Reverses {
			add(Bias, drive, loadScale)
		}
	}
	dims := d.dims(m.Drives)
	for state := range dims.Order {
		isIntegrator, place := d.Integrator && state == dims.Order-1, state%d.Lags
		if !isIntegrator && (!d.Pair || place == 0) {
			add(LogLag, state, logScale)
		}
		if d.Pair && place == 0 {
			add(LogDamping, state, logScale)
		}
		if !isIntegrator && d.Zero && place == d.Lags-1 {
			add(Lead, state, max(d.lag(state-place), d.values[key{Delay, 0}]))
		}
		if d.Loads || isIntegrator {
			add(Load, state, loadScale)
		}
	}
	for output := range dims.Outputs {
		add(Offset, output, times*size)
		for _, drift := range []Parameter{
			{LogTracking, output, innovations.Axis{Base: math.Log(1 - driftMemory), Scale: innovations.TrackingScale}},
			{LogFading, output, innovations.Axis{Base: math.Log(innovations.FaintDrift), Scale: innovations.FadingScale}},
		} {
			if known, has := d.values[key{drift.Role, output}]; has {
				drift.Base = known
			}
			m.Values = append(m.Values, drift)
		}
	}
	form := innovations.NewForm(dims, m, len(m.free()), s.Timing, g.noise)
	form.ByChannel = dims.Outputs > 1
	if form.Zero = form.Copied(units.Zero()); d.Trend {
		form.Trend, form.Drift = true, []float64{trendRuns}
	}
	return form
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
