package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/internal/words"
)

// Condition is whether a plant is as it was fitted.
type Condition string

const (
	// Unchanged means that the logs would have shown a change of a fifth in its gain, and show none.
	Unchanged Condition = "unchanged"
	// Changed means that some figure has surely moved, and by over a fifth.
	Changed Condition = "changed"
	// Unknown means that the logs cannot tell.
	Unknown Condition = "unknown"
)

// Fault is a change that lies in the wiring, and not in the machine.
type Fault string

const (
	// StuckSensor means that a measurement stands still while the inputs move.
	StuckSensor Fault = "stuck_sensor"
	// ReversedInput means that an input now acts the opposite way, or that a sensor reads so.
	ReversedInput Fault = "reversed_input"
)

// CompareSettings for [Compare].
type CompareSettings struct{ Progress Progress }

// Comparison sets later logs against a model.
type Comparison struct {
	// Plants has the changed plants first, with the largest change leading, and then the unknown ones.
	Plants []PlantComparison `json:"plants"`
	// Unlogged names the model's other plants.
	Unlogged []string         `json:"unlogged"`
	Reading  datasets.Reading `json:"read"`
}

// PlantComparison is the comparison of one plant.
type PlantComparison struct {
	Name    string    `json:"name"`
	Samples int       `json:"samples"`
	Status  Condition `json:"status"`
	Fault   Fault     `json:"fault,omitempty"`
	// Reason says what changed, or what the logs cannot tell. Its wording may change.
	Reason string `json:"reason"`
	// Changes is in order of size, largest first. It is empty unless the plant has Changed.
	Changes []Change `json:"changes"`
	// Loop is nil unless the model holds a controller for the plant, and the logs tell what it now does.
	Loop *LoopChange `json:"loop,omitempty"`

	// isSuspect says that the plant seems to have changed, but under error bars that do not hold.
	isSuspect bool
	// hasMoved says that the plant has surely changed, however slightly, so that its old rows and its new ones cannot be
	// averaged.
	hasMoved bool
	// needsNoiseModel says that a change rests on lags that stand in for a model of the noise, under feedback. Loads
	// then bias the fit, and its residuals need not show that.
	needsNoiseModel bool
	// later is the fit of the later rows alone. It isSurer if it has no doubts, and a narrower gain than the earlier fit.
	// It supersedes one that was in doubt if it is surer, or sound and longer. Rows are idle if no input moves on its own.
	later                       *Plant
	isSurer, supersedes, isIdle bool
}

// LoopChange has a controller's margins on the plant as it was, and as it is.
type LoopChange struct {
	Before LoopMargins `json:"before"`
	After  LoopMargins `json:"after"`
}

// LoopMargins are the worst at any input. They are nil if the loop is unstable, or where there is no limit.
type LoopMargins struct {
	Stable          bool     `json:"stable"`
	Gain            *float64 `json:"upper_gain"`
	Phase           *float64 `json:"phase_degrees"`
	PeakSensitivity *float64 `json:"peak_sensitivity"`

	// crossover is in radians a sample.
	crossover float64
}

// Compare says which of a model's plants or experts have changed since their fit. The logs may be ordinary ones, taken
// under feedback. Each plant is fitted again on those alone, and its figures are set against the model's. It matches
// logs to plants by name, unless the model has just one.
func Compare(ctx context.Context, model *Model, source datasets.Source, settings CompareSettings) (*Comparison, error) {
	logs, err := model.open(source)
	if err != nil {
		return nil, err
	}
	defer logs.Close()
	job := model.completed(estimate.Job{Progress: settings.Progress})
	runs, reading, err := estimate.FindUnseen(ctx, job, logs, nil)
	if err != nil {
		return nil, err
	}
	c, wanted := &Comparison{Unlogged: []string{}, Reading: reading}, map[datasets.Run][]screen.Lines{}
	logged := map[string]bool{}
	for _, run := range runs {
		plant, err := model.plantFor(run.Plant)
		if err != nil {
			return nil, fmt.Errorf("%w, or add it with [Update]", err)
		}
		if run.Samples > 0 {
			wanted[run.Run], logged[plant.Name] = nil, true
		}
	}
	if len(wanted) == 0 {
		return nil, model.noSamples(reading)
	}
	for _, p := range model.Plants {
		if !logged[p.Name] {
			c.Unlogged = append(c.Unlogged, p.Name)
		}
	}
	c.Plants, err = model.compare(ctx, logs, wanted, settings.Progress)
	return c, err
}

// compare compares the runs of known plants. An unlogged load can pass for a change, so a plant that seems to have
// changed is fitted again with a search for a load.
func (m *Model) compare(ctx context.Context, logs *datasets.Logs, wanted map[datasets.Run][]screen.Lines,
	progress Progress) ([]PlantComparison, error) {
	all, err := m.compareOnce(ctx, logs, estimate.Continuation{Wanted: wanted, Quick: true}, progress)
	byName := map[string]*PlantComparison{}
	for i := range all {
		byName[all[i].Name] = &all[i]
	}
	wanted = maps.Clone(wanted)
	maps.DeleteFunc(wanted, func(run datasets.Run, _ []screen.Lines) bool {
		c := byName[run.Plant]
		return c == nil || c.Status != Changed && !c.isSuspect && !c.hasMoved
	})
	if len(wanted) > 0 && m.Order() > 0 {
		var again []PlantComparison
		again, err = m.compareOnce(ctx, logs, estimate.Continuation{Wanted: wanted}, progress)
		for _, c := range again {
			*byName[c.Name] = c
		}
	}
	for i := 0; i < len(all) && err == nil; i++ {
		if all[i].needsNoiseModel {
			err = m.confirm(ctx, logs, wanted, &all[i], progress)
		}
	}
	slices.SortStableFunc(all, func(a, b PlantComparison) int { return cmp.Compare(b.urgency(), a.urgency()) })
	return all, err
}

// confirm fits one plant's runs again with hidden states, and withdraws a change that this fit does not bear out.
func (m *Model) confirm(ctx context.Context, logs *datasets.Logs, wanted map[datasets.Run][]screen.Lines,
	c *PlantComparison, progress Progress) error {
	job := m.completed(estimate.Job{Source: estimate.Logs{Logs: logs}, Progress: progress})
	job.Outputs, _ = Settings{Outputs: m.States}.outputs(m.Layout) // It has no setting that can be wrong.
	job.Layout.Lags, job.Horizon, job.FromOutputs, job.Outputs.IsOpen = 1, 0, true, false
	job.Continuation.Wanted = maps.Clone(wanted)
	maps.DeleteFunc(job.Continuation.Wanted, func(run datasets.Run, _ []screen.Lines) bool { return run.Plant != c.Name })
	result, err := estimate.Run(ctx, job)
	if err != nil {
		// Rows that are too few for hidden states leave the finding as it is.
		return ctx.Err()
	}
	shifts, err := m.responseShifts(m.moving(m.byName()(c.Name)), result.Plants[0].PEM.Plant, c.Samples, c.Loop)
	if changes, _ := sure(shifts, 1); len(changes) > 0 || err != nil {
		return err
	}
	c.Status, c.Changes, c.Loop, c.hasMoved, c.isIdle = Unknown, []Change{}, nil, false, true
	c.Reason += ", but under feedback a load could cause that, and a fit that allows for loads shows no sure change; " +
		"log larger steps of the setpoint, or fit the fleet with [Settings.Outputs]"
	return nil
}

func (m *Model) compareOnce(ctx context.Context, logs *datasets.Logs, how estimate.Continuation,
	progress Progress) ([]PlantComparison, error) {
	apart := m.shared()
	apart.Prior, apart.Replays, apart.Policies = m.Prior.Vague(), nil, slices.Clone(m.policies)
	for i, usual := range apart.Policies {
		apart.Policies[i].Weights = usual.Weights.Vague()
	}
	known := m.byName()
	how.Apart, how.Earlier = true, func(name string) *estimate.Plant { return new(m.estimateOf(known(name))) }
	result, err := estimate.Run(ctx,
		m.completed(estimate.Job{Source: estimate.Logs{Logs: logs}, Fleet: &apart, Continuation: how, Progress: progress}))
	if err != nil {
		return nil, err
	}
	return parallel.Map(ctx, len(result.Plants), func(i int) (PlantComparison, error) {
		return m.comparison(ctx, *known(result.Plants[i].Name), result.Plants[i])
	})
}

// byName returns a function that finds the plant for logs of some name, or nil.
func (m *Model) byName() func(name string) *Plant {
	plants := map[string]*Plant{}
	for i := range m.Plants {
		plants[m.Plants[i].Name] = &m.Plants[i]
	}
	return func(name string) *Plant {
		if len(m.Plants) == 1 {
			return &m.Plants[0]
		}
		return plants[name]
	}
}

func (c PlantComparison) urgency() float64 {
	switch {
	case c.Fault != "":
		return math.Inf(1)
	case c.Status == Changed:
		return c.Changes[0].size
	case c.Status == Unknown:
		return 0
	}
	return -1
}

// comparison sets a plant against the fit of its later rows.
func (m *Model) comparison(ctx context.Context, before Plant, later estimate.Plant) (c PlantComparison, err error) {
	after := plantOf(later, m.methods, arx.LayoutOf(m.Layout))
	c = PlantComparison{Name: later.Name, Samples: later.Samples, Status: Unknown, Changes: []Change{}}
	if before.Has(Replayed) {
		if before, err = m.oneStepFit(ctx, before); err != nil {
			return c, err
		}
	}
	if m.Nonlinear() {
		after.OperatingPoint, after.Gain = before.OperatingPoint, before.Gain
	}
	loop := m.loopChange(&before, &after)
	s, err := m.shiftsOf(before, after, later, loop)
	if err != nil {
		return c, fmt.Errorf("plant %q: %w", later.Name, err)
	}
	doubts := slices.Concat(m.unallowedDoubts(&before), m.unallowedDoubts(&after))
	reversed := slices.IndexFunc(s.changes, func(c Change) bool { return c.What == GainChange && c.Before*c.After < 0 })
	isIdle := len(later.UnidentifiedInputs) == len(m.Inputs) && m.Kind == datasets.Identification && len(m.Inputs) > 0
	mayBeUnchanged := later.PEM != nil && later.PEM.MayBeUnchanged ||
		before.fitted == nil && later.Past.Moments.Allow(before.fit(m.Layout))
	wasInDoubt := m.unallowedDoubts(&before) != nil || before.Has(Drifted) ||
		before.fitted != nil && before.fitted.Rivals.Rows > 0
	isSound := m.unallowedDoubts(&after) == nil && !isIdle
	c.later, c.isIdle, c.isSurer = &after, isIdle, isSound && s.main.width() < s.main.earlier.width()
	c.supersedes = wasInDoubt && (c.isSurer || isSound && later.Samples >= before.Samples)
	switch {
	case after.Has(Stuck) && !before.Has(Stuck) &&
		slices.ContainsFunc(after.Commands, func(l Limit) bool { return l.High > l.Low }):
		c.Status, c.Fault, c.Changes = Changed, StuckSensor, []Change{s.main.to(0)}
		c.Reason, _, _ = strings.Cut(after.Details[Stuck], ",")
		c.Reason = "a sensor is stuck: " + c.Reason
	case c.supersedes && s.main.earlier.spansZero():
		c.Reason = "the earlier logs left even the sign of its gain open"
	case mayBeUnchanged && (len(s.changes) > 0 && !isIdle || later.IsOpposite):
		c.Reason = "the logs are too quiet or too disturbed: a changed plant fits them, but not clearly better " +
			"than the plant as it was; log a larger step of the setpoint"
	case later.IsOpposite && len(m.Inputs) > 0 || m.Kind == datasets.Identification && reversed == 0 && !isIdle:
		if c.Status, c.Fault, c.Changes = Changed, ReversedInput, s.changes; reversed != 0 {
			c.Changes = []Change{s.main.to(-s.main.Before)}
		}
		c.Reason = fmt.Sprintf("%s now moves %s the opposite way, as a reversed input or sensor would",
			c.Changes[0].Input, c.Changes[0].Output)
	case isIdle:
		c.Reason = "the logs are too quiet: " + words.List(later.UnidentifiedInputs, 3) +
			" hardly moves on its own; log a step of the setpoint"
	case len(s.changes) > 0 && doubts != nil:
		c.isSuspect, c.Reason = true, s.changes[0].String()+", but the error bars do not hold: "+doubts[0]
	case len(s.changes) > 0:
		c.Status, c.Changes, c.Loop, c.hasMoved = Changed, s.changes, loop, true
		c.Reason = sentenceOf(s.changes)
	case len(s.slight) > 0 && doubts == nil && s.blur <= matters && !mayBeUnchanged:
		c.Status, c.Loop, c.hasMoved = Unchanged, loop, true
		c.Reason = sentenceOf(s.slight[:1]) + ", which is too little to matter to a loop"
	case s.blur <= matters && s.unsure != nil:
		c.Reason = s.unsure.String() + ", which may be chance; log a larger step of the setpoint"
	case s.blur > matters:
		c.Reason = fmt.Sprintf("the logs are too quiet or too disturbed: they would hide a change of %.0f%% in the gain; "+
			"log a larger step of the setpoint",
			min(100*s.blur, 100))
	default:
		if c.Status, c.Loop = Unchanged, loop; later.UnidentifiedInputs != nil {
			c.Reason = "the logs say nothing of " + words.List(later.UnidentifiedInputs, 3)
		}
	}
	if c.hasMoved && later.IsUnderFeedback && m.Lags > 1 && !m.Nonlinear() {
		// A slight move is not worth a second fit, nor a restart on rows that may mislead.
		c.needsNoiseModel, c.hasMoved = c.Status == Changed, c.Status == Changed
	}
	return c, nil
}

// unallowedDoubts returns a plant's doubts, without those that the comparison allows for or that are only about the
// fleet.
func (m *Model) unallowedDoubts(p *Plant) (doubts []string) {
	allowed := []Warning{Outlier, PoorFit, Censored, Replayed, Borrowed, Unidentifiable, Uncovered, Drifted}
	if m.Kind == datasets.Imitation {
		allowed = append(allowed, Coloured)
	}
	for _, doubt := range p.doubtsBut(allowed...) {
		doubts = append(doubts, strings.TrimPrefix(doubt, p.Name+": "))
	}
	return doubts
}

// oneStepFit fits an expert from its moments. A gain that was fitted on its loop has no error bars to compare by.
func (m *Model) oneStepFit(ctx context.Context, p Plant) (Plant, error) {
	if err := m.checkPast(&p); err != nil {
		return p, err
	}
	fits, err := m.Prior.Vague().FewShot(ctx, p.past.Moments.Summary(len(m.Regressors()), 1))
	if err == nil {
		p.K, p.Offset, p.Noise = linalg.From(fits[0].M).Scale(-1).Dense(), fits[0].Offset, fits[0].Noise
		p.Posterior = fits[0].Posterior
	}
	return p, err
}

func (m *Model) loopChange(before, after *Plant) *LoopChange {
	if before.Gain == nil {
		return nil
	}
	margins := func(p *Plant) (worst LoopMargins) {
		near, g := m.closing(p, before)
		if near.Measure(g) != nil || g.Margins == nil {
			return worst
		}
		tightest := slices.MinFunc(g.Margins, func(a, b control.Margin) int { return cmp.Compare(a.Phase, b.Phase) })
		gain := slices.MinFunc(g.Margins, func(a, b control.Margin) int {
			return cmp.Compare(a.UpperGain, b.UpperGain)
		}).UpperGain
		return LoopMargins{true, linalg.FiniteOrNil(gain), linalg.FiniteOrNil(tightest.Phase),
			linalg.FiniteOrNil(slices.Max(g.Sensitivities)), tightest.Crossover * cmp.Or(m.Dt, 1)}
	}
	return &LoopChange{margins(before), margins(after)}
}
