package estimate

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/internal/linalg"
)

// LagTrial is what fleet.LagTrial documents.
type LagTrial struct {
	Lags      int
	Whiteness diagnose.Whiteness
	Error     float64
	// Delay is how many steps late an input acts that these lags miss and more could reach, or 0.
	Delay int
}

var lagCandidates = []int{1, 2, 3, 4, 6, 8, 12, 16}

const (
	// mostAutoRegressors keeps a fit that nobody asked to be large to about a minute.
	mostAutoRegressors = 200
	lagSamplePlants    = 32
	lagHorizon         = 10
	// aimedCorrelation is under the verdict's limit, so that the final fit passes with room to spare.
	aimedCorrelation = 0.1
	// Ratios of errors at the lagHorizon.
	clearlyWorse, aboutAsGood = 1.1, 1.02
)

// chooseLags returns the layout's own if that leaves white residuals, and else the fewest lags that do without
// predicting clearly worse. If none do, it takes the fewest that predict about as well as any.
// Residuals that follow an input's past do not count as white. The plants must all afford the choice, which
// is made on those that are judged.
func (h held) chooseLags(ctx context.Context, judged []int) (int, []LagTrial, error) {
	layout, sample := h.layout, rowSample{h, linalg.EvenlySpaced(judged, lagSamplePlants)}
	affordable := sync.OnceValues(func() (int, error) { return h.affordableLags(ctx) })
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
		trial, err := sample.try(ctx, lags)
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

// affordableLags returns the most that are sure to leave every plant a sample, and the fleet enough of them.
func (h held) affordableLags(ctx context.Context) (int, error) {
	const ampleSamples, samplesPerRegressor = 100, 3
	most := slices.Max(lagCandidates)
	short := slices.DeleteFunc(linalg.Indices(len(h.plants)), func(plant int) bool {
		return h.samples(plant) >= ampleSamples*most
	})
	longest, err := askAll(ctx, h, short, longestStretch{})
	for i, plant := range short {
		if samples := h.samples(plant); samples < ampleSamples*most {
			most = min(most, longest[i])
			for len(h.plants) < 3 && most > 0 && samplesPerRegressor*h.layout.WithLags(most).Width() > samples {
				most--
			}
		}
	}
	return most, err
}

// longestStretch asks for the most consecutive pairs that a plant keeps.
type longestStretch struct{}

func (longestStretch) answer(_ context.Context, p heldPlant) (longest int, _ error) {
	for _, stretch := range unbrokenPairs(p.plant().Summary) {
		longest = max(longest, stretch.Rows)
	}
	return longest, nil
}
