package estimate

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/repr"
)

// saturation is what is known of actions at their limits. Its maps have an entry per plant, and each of those an entry
// per action.
type saturation struct {
	// saturated says that some action is at a limit.
	saturated bool
	// dropped says that any rows at a limit are gone for good.
	dropped  bool
	extremes map[string][]actuator.Extremes
	// hidden sums the variances of the actions that the limits hid.
	hidden map[string][]float64
	// clipped holds the plants with too few other rows to leave those at a limit out, until they are filled in.
	clipped map[string]bool
	// unsettled holds the plants whose fit was still moving at the last pass.
	unsettled map[string]bool
}

// CheckUnblurred returns an error if resampling has hidden which rows are at a limit.
func CheckUnblurred(reading datasets.Reading, limits actuator.Limits) error {
	if reading.Resampled && limits.Any() {
		return fault.Of(datasets.ErrSetting, "[Files.Resample] blurs the rows at a limit, so it cannot go with limits")
	}
	return nil
}

// Unsaturated returns a test of whether a pair holds no action at a limit.
func Unsaturated(layout datasets.Layout, limits actuator.Limits) func(datasets.Pair) bool {
	columns := arx.LayoutOf(layout)
	return func(pair datasets.Pair) bool {
		return limits.Within(pair.Y) && limits.Within(columns.EarlierActions(pair.Z))
	}
}

// readDemonstrations summarises experts' logs. Where it can, it leaves out the rows at a
// limit: that is exact for an exact controller, and a good start for a noisy one.
func (a *answers) readDemonstrations(ctx context.Context, job Job) (err error) {
	a.extremes = map[string][]actuator.Extremes{}
	err = a.read(ctx, job, func(plant string) filter { return a.watcher(plant, job.Limits) })
	err = cmp.Or(CheckUnblurred(a.reading, job.Limits), err)
	if err != nil || !a.saturated {
		return err
	}
	isKept := Unsaturated(job.Layout, job.Limits)
	within, err := a.readAgain(ctx, job, "undoing saturation", func(string) filter {
		return filter{pass: func(pair *datasets.Pair) bool { return isKept(*pair) }}
	})
	a.clipped = map[string]bool{}
	for i, plant := range within {
		if plant.Summary.Count() >= 2*(len(job.Layout.Regressors())+2) {
			a.plants[i] = plant
		} else if whole := a.plants[i].Summary; plant.Summary.Count() < whole.Count() {
			// A limit is only a first guess at what it hid.
			a.clipped[plant.Name] = true
			(*moments.Kept)(whole).SetFilled(whole.Count() - plant.Summary.Count())
		}
	}
	return err
}

// watcher keeps the extremes of a run's actions.
func (s *saturation) watcher(plant string, limits actuator.Limits) filter {
	seen := make([]actuator.Extremes, len(limits))
	return filter{pass: func(pair *datasets.Pair) bool {
		for i, action := range pair.Y {
			seen[i].Add(action)
		}
		return true
	}, close: func() {
		for i, earlier := range s.extremes[plant] {
			seen[i].Merge(earlier)
		}
		s.extremes[plant] = seen
		for i, limit := range limits {
			s.saturated = s.saturated || limit.Side(seen[i].Span().Low) != 0 || limit.Side(seen[i].Span().High) != 0
		}
	}}
}

// undoSaturation fits again where actions are at a limit.
// A prior that came from what saturation left of the logs is learnt again.
func (p *pipeline) undoSaturation(ctx context.Context) error {
	const relearnings, likelyBias = 2, 0.2
	if !p.saturated {
		return nil
	}
	if p.Fleet != nil {
		return p.fillIn(ctx)
	}
	// That prior is biased, and where the experts are alike it would hold them all to its bias.
	p.fleet.Prior = p.fleet.Prior.UpToScale(likelyBias)
	for range relearnings {
		var err error
		if p.sites == nil {
			err = p.fillIn(ctx)
		} else {
			plan := p.sites.plan
			plan.FilledUnder = append(slices.Clip(plan.FilledUnder), p.fleet.Prior)
			p.answers, err = p.sites.by(ctx, p.Job, plan)
		}
		if err != nil {
			return err
		}
		if err := p.learn(ctx); err != nil {
			return err
		}
	}
	return nil
}

// fillIn is the EM of censored regression. Each pass replaces the actions at a limit
// by what the current fit expects the expert to have asked for, and fits again.
func (p *pipeline) fillIn(ctx context.Context) error {
	const maxPasses = 200
	// settled is the move, for each coefficient, that is negligible beside a sampling error of about 1.
	const settled = 1e-4
	if err := p.fewShot(ctx); err != nil {
		return err
	}
	// A plant stops once it has settled, so that its fit does not depend on which others are read with it.
	filled := map[string][]float64{}
	p.unsettled = map[string]bool{}
	for i, plant := range p.plants {
		p.unsettled[plant.Name] = true
		if p.clipped[plant.Name] {
			// EM hardly moves along what the limits hide, so there it must start from the fleet.
			p.estimates[i].Affine = p.fleet.Prior.Pooled()
		}
	}
	p.clipped = nil
	for pass := 0; pass < maxPasses && len(p.unsettled) > 0; pass++ {
		before, hidden, guesses := p.estimates, map[string][]float64{}, map[string]int{}
		plants, err := p.readAgain(ctx, p.Job, "undoing saturation", func(plant string) filter {
			return p.imputer(plant, hidden, guesses)
		})
		if err != nil {
			return err
		}
		for i, plant := range plants {
			if p.unsettled[plant.Name] && plant.Summary.Count() > 0 {
				plant.Summary = p.Continuation.withPast(plant.Name, plant.Summary)
				(*moments.Kept)(plant.Summary).SetFilled(guesses[plant.Name])
				p.plants[i], filled[plant.Name] = plant, hidden[plant.Name]
			}
		}
		p.hidden = filled
		if err := p.fewShot(ctx); err != nil {
			return err
		}
		for i, plant := range p.plants {
			if plants[i].Summary.Count() > 0 && !(p.moved(i, before[i].Affine) > settled*float64(p.layout().Width()+1)) {
				delete(p.unsettled, plant.Name)
			}
		}
	}
	return nil
}

func (p *pipeline) imputer(plant string, hidden map[string][]float64, guesses map[string]int) filter {
	index, _ := slices.BinarySearchFunc(p.plants, plant,
		func(known datasets.Plant, name string) int { return cmp.Compare(known.Name, name) })
	index = min(index, len(p.plants)-1) // A plant that has appeared since is an error once the pass ends.
	fit, variances, limits := p.estimates[index], p.noise(index).Diag(), p.Limits
	sums, actions, layout := make([]float64, len(limits)), make([]float64, len(limits)), p.layout()
	guessed := 0
	return filter{pass: func(pair *datasets.Pair) bool {
		if !limits.Within(layout.EarlierActions(pair.Z)) {
			return false
		} else if !limits.Within(pair.Y) {
			guessed++
		}
		for i, action := range pair.Y {
			actions[i] = action
			if limits[i].Side(action) != 0 {
				mean, variance := limits[i].Hidden(action, floats.Dot(fit.M.RawRowView(i), pair.Z)+fit.Offset[i], variances[i])
				actions[i], sums[i] = mean, sums[i]+variance
			}
		}
		pair.Y = actions
		return true
	}, close: func() {
		if earlier := hidden[plant]; earlier != nil {
			floats.Add(sums, earlier)
		}
		hidden[plant], guesses[plant] = sums, guesses[plant]+guessed
	}}
}

// noise returns a plant's noise covariance, with what the limits hid put back.
func (p *pipeline) noise(index int) linalg.Matrix {
	noise, plant := linalg.From(p.estimates[index].Noise), p.plants[index]
	if hidden := p.hidden[plant.Name]; hidden != nil {
		noise.Add(1/float64(p.samples(index)), linalg.Diagonal(hidden))
	}
	return noise
}

// moved returns the largest sum of squares, in noise variances, by which an action's predictions have changed.
func (p *pipeline) moved(index int, before repr.Affine) (largest float64) {
	gap := p.gapBetween(index, arx.Of(p.layout(), p.estimates[index].Affine), arx.Of(p.layout(), before))
	for i, variance := range p.noise(index).Diag() {
		largest = max(largest, gap.At(i, i)/variance)
	}
	return largest * float64(p.plants[index].Summary.Count())
}

// saturationOf takes the extremes of the rows that a plant keeps, for a source whose other rows were not watched.
func (p *pipeline) saturationOf(plant string, kept []actuator.Extremes) diagnose.Saturation {
	if p.extremes != nil {
		kept = p.extremes[plant]
	}
	filled := slices.ContainsFunc(p.hidden[plant], func(variance float64) bool { return variance > 0 })
	return diagnose.Saturation{
		Limits: p.Limits, Extremes: kept, Dropped: p.dropped,
		Filled: filled || p.stream != nil && p.stream.Filled, Unsettled: p.unsettled[plant],
	}
}
