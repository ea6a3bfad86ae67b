package estimate

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/prior"
)

// LagTrial is what fleet.LagTrial documents.
type LagTrial struct {
	Lags      int
	Whiteness diagnose.Whiteness
	Error     float64
	// Delay is how many steps late an input acts that these lags miss and more could reach, or 0.
	Delay int
}

var lagCandidates = arx.LagCandidates()

const (
	// mostAutoRegressors keeps a fit that nobody asked to be large to about a minute.
	mostAutoRegressors = 200

	// aimedCorrelation is under the verdict's limit, so that the final fit passes with room to spare.
	aimedCorrelation = 0.1
	// Ratios of errors at the trialHorizon.
	clearlyWorse, aboutAsGood = 1.1, 1.02
)

// chooseLags returns the layout's own lags if they leave white residuals, and else the fewest lags that do so without
// predicting clearly worse. If none do, it takes the fewest that predict about as well as any. Residuals that follow an
// input's past do not count as white. The choice is made on the judged plants, but every plant must afford it.
func (p *pipeline) chooseLags(ctx context.Context, judged []int) (int, []LagTrial, error) {
	layout := p.layout()
	affordable := sync.OnceValues(func() (int, error) { return p.affordableLags(ctx) })
	var trials []LagTrial
	for lags := layout.Lags; lags <= slices.Max(lagCandidates); lags++ {
		reachesDelay := func(trial LagTrial) bool { return trial.Delay+1 == lags }
		if lags > layout.Lags && !slices.Contains(lagCandidates, lags) && !slices.ContainsFunc(trials, reachesDelay) {
			continue
		}
		if lags > layout.Lags {
			if most, err := affordable(); err != nil {
				return 0, nil, err
			} else if layout.WithLags(lags).Width() > mostAutoRegressors || lags > most {
				break
			}
		}
		trial, err := p.tryLags(ctx, lags, judged)
		if err != nil {
			return 0, nil, err
		} else if trial.Lags == 0 {
			break
		}
		trials = append(trials, trial)
		whiteEnough := trial.Whiteness.Correlation <= trial.Whiteness.Limit-(diagnose.SmallCorrelation-aimedCorrelation)
		if trial.Delay == 0 &&
			(lags == layout.Lags && trial.Whiteness.White || whiteEnough && trial.Error <= clearlyWorse*trials[0].Error) {
			return lags, trials, nil
		}
	}
	least := math.Inf(1)
	for _, trial := range trials {
		least = min(least, trial.Error)
	}
	for _, mustBeWhite := range []bool{true, false} {
		for _, trial := range trials {
			if trial.Error <= aboutAsGood*least && (trial.Whiteness.White && trial.Delay == 0 || !mustBeWhite) {
				return trial.Lags, trials, nil
			}
		}
	}
	return layout.Lags, trials, nil
}

// longestStretch asks for the most consecutive pairs that a plant keeps.
type longestStretch struct{}

// tryLags returns the zero trial if some plants are too short for so many.
func (p *pipeline) tryLags(ctx context.Context, lags int, plants []int) (LagTrial, error) {
	t, err := p.newTrial(ctx, view{Part: trialPairs, Lags: lags}, plants)
	if err != nil || !t.isTelling() {
		return LagTrial{}, err
	}
	found, err := t.residuals(ctx)
	trial := LagTrial{Lags: lags, Whiteness: diagnose.WhitenessOf(found.Autocovariance.Largest())}
	delay := diagnose.DelayOf(t.layout, found.CrossCovariance.Clearest(lags))
	if delay != nil && delay.Steps < slices.Max(lagCandidates) {
		trial.Delay = delay.Steps
	}
	if err == nil && (lags > p.Layout.Lags || !trial.Whiteness.White || trial.Delay > 0) {
		trial.Error, err = t.heldOutError(ctx, trialHorizon)
	}
	return trial, err
}

// affordableLags returns the most lags that are sure to leave every plant a sample, and a plant alone enough samples.
func (p *pipeline) affordableLags(ctx context.Context) (int, error) {
	const samplesPerRegressor = 3
	longest, err := ask.All(ctx, p.logged(), longestStretch{})
	most, layout := slices.Min(append(longest, slices.Max(lagCandidates))), p.layout()
	for i := 0; i < len(p.plants) && len(p.plants) < prior.SmallestFleet; i++ {
		for most > 0 && samplesPerRegressor*layout.WithLags(most).Width() > p.samples(i) {
			most--
		}
	}
	return most, err
}

func (longestStretch) Answer(k *moments.Kept) (longest int) {
	for _, stretch := range k.Unbroken() {
		longest = max(longest, stretch.Rows)
	}
	return longest
}
