package process

import (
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

// aboutAsClose is a gap in the logarithm of the RMS one-step error.
const aboutAsClose = 0.01

// Search implements the validation's Family. It offers nothing unless there is something to drive the outputs.
func (s Shapes) Search(ctx context.Context, survey pem.Survey, try structure.Try) error {
	if s.Hold = survey.Hold; survey.Layout.Drives() == 0 || s.Order > mostLags {
		return nil
	} else if len(survey.Layout.States) == 1 {
		if err := s.searchLoop(ctx, survey, try); err != nil {
			return err
		}
	}
	return s.searchChannels(ctx, survey, try)
}

// searchLoop is for one output.
func (s Shapes) searchLoop(ctx context.Context, survey pem.Survey, try structure.Try) error {
	drafts, g, err := s.firstDrafts(ctx, survey, Shape{Lags: 1})
	if err != nil {
		return err
	}
	best, err := s.searchParts(ctx, survey, drafts, g, try)
	if err == nil {
		err = s.searchValves(ctx, survey, []draft{best, drafts[0]}, g, try)
	}
	// A resonance, or a lag that is missed under a periodic input, leaves a line in the errors too. So a cycle has a
	// search of its own, and must beat the best without one.
	if err == nil && g.cycle > 0 {
		_, err = s.searchParts(ctx, survey, []draft{drafts[0].withCycle(g.cycle)}, g, try)
	}
	return err
}

// candidates returns, for each of some parts, the starts that it gives on some drafts. It leaves out the shapes that
// have been tried, and adds its own to those.
func (s Shapes) candidates(survey pem.Survey, g guess, drafts []draft, tried map[Shape]bool,
	parts ...func(draft) []draft) [][]structure.Structure {
	candidates, before := make([][]structure.Structure, len(parts)), maps.Clone(tried)
	for i, add := range parts {
		for _, from := range drafts {
			for _, d := range add(from) {
				if (s.Order == 0 || d.dims(survey.Layout.Drives()).Driven() == s.Order) && !before[d.Shape] {
					tried[d.Shape], candidates[i] = true, append(candidates[i], s.form(d, survey.Units, g))
				}
			}
		}
	}
	return candidates
}

// searchParts returns the best that it finds from the [firstDrafts]. The drives share their lags until the last step.
func (s Shapes) searchParts(ctx context.Context, survey pem.Survey, best []draft, g guess,
	try structure.Try) (draft, error) {
	drives, fromRest, hasCycle := survey.Layout.Drives(), best[1:], best[0].Cycle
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
	// An unstable plant drives a lag, and the search, to an integrator. So growth is tried only from one that fits about
	// as closely as the leader, and beside one that differs in nothing else.
	var integrating []draft
	marginal := func(draft) []draft { return integrating }
	unstable := func(draft) (drafts []draft) {
		for _, d := range integrating {
			drafts = append(drafts, d.withGrowth(survey.LongestRun)...)
		}
		return drafts
	}
	tried, explainsNoise := map[Shape]bool{}, true
	calm := func(d draft) []draft {
		// Under feedback it is the plainer noise model that biases the plant.
		if explainsNoise || hasCycle || survey.IsUnderFeedback {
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
		return s.withThirdLag(d, survey.LongestRun)
	}
	// One plant's rows may have taken other parts just for want of a further state.
	instead := func(add func(draft) []draft) func(draft) []draft {
		return func(d draft) []draft {
			if plain := d.plain(); plain.Shape != d.Shape && survey.IsAlone() {
				return add(plain)
			}
			return nil
		}
	}
	// Parts are tried in fixed groups, so that the search is the same on any number of cores. Friction may show, or prove
	// needless, only once the lags are right, and a second lag only once the noise is.
	for _, parts := range [][]func(draft) []draft{
		{draft.asIs, friction, draft.withOnlyFloor, draft.withOnlyCeiling}, {s.withSecondLag, draft.withLoads},
		{calm, s.withLoadsAndSecondLag}, {friction, s.withSecondLag, g.travels[0].Stroke.alsoBacklash}, {trend, s.withZero},
		{draft.withIntegrator, instead(draft.withIntegrator), thirdLag, instead(thirdLag), integratorAndFriction},
		{marginal, unstable}, {apart},
	} {
		latest, leader, err := try(ctx, s.candidates(survey, g, best, tried, parts...)...)
		if err != nil {
			return draft{}, err
		}
		for _, t := range latest {
			if d, _ := draftOf(t); d.Integrator && t.LogNoise < leader.LogNoise+aboutAsClose {
				integrating = []draft{d.beforeGrowth()}
			}
		}
		if d, isProcess := draftOf(leader); isProcess && d.Cycle == hasCycle && d.hasValve() == best[0].hasValve() {
			best, explainsNoise = d.orFrom(fromRest), leader.ExplainsNoise
		}
	}
	return best[0], nil
}

// firstDrafts returns the guess for runs that start anywhere, and another for a start from rest if some run may have
// one.
func (s Shapes) firstDrafts(ctx context.Context, survey pem.Survey, shape Shape) (drafts []draft, g guess, err error) {
	if err := s.Check(survey.Layout, survey.LongestRun); err != nil {
		return nil, g, err
	}
	for fromRest := false; ; fromRest = true {
		var d draft
		q := grid{Units: survey.Units, Timing: s.Timing, FromRest: fromRest, SeeksCycle: !shape.Apart}
		if d, g, err = q.guessEach(ctx, survey, shape); err != nil {
			return nil, g, err
		}
		if drafts = append(drafts, s.withLags(d, s.Order, survey.LongestRun)); fromRest || !g.startsAtZero {
			return drafts, g, nil
		}
	}
}

// form centres a vague prior on a draft.
func (s Shapes) form(d draft, units structure.Units, g guess) *innovations.Form {
	// A gain may be some times its guess, and a logarithm some units from its guess. Columns have a spread near 1.
	const times, logScale, loadScale, slowestRate = 3, 2, 1, 1e-3
	m, size := &Model{Shape: d.Shape, Drives: len(s.Delays)}, 1.0
	m.FrictionUntried = d.Outputs == 0 && !d.hasValve() && d.withFriction(g.travels) == nil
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
		for _, role := range valveRoles {
			if _, has := d.values[key{role, drive}]; has {
				add(role, drive, loadScale)
			}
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
	for state := range dims.Driven() {
		isIntegrator, place := d.Integrator && state == dims.Driven()-1, state%d.Lags
		if !isIntegrator && (!d.Pair || place != 1) {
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
	if d.Unstable {
		add(LogGrowth, 0, logScale)
	}
	if d.Cycle {
		add(LogAngle, 0, loadScale)
		add(LogCycleTracking, 0, logScale)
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
	// A start from rest needs the input's earlier value, which a valve takes for its first position.
	if !dims.Valve {
		form.Zero = form.Copied(units.Zero())
	}
	if d.Trend {
		form.Trend, form.Drift = true, []float64{trendRuns}
	}
	return form
}
