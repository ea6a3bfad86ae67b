package estimate

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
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
func chooseLags(ctx context.Context, layout regressor.Layout, plants, judged []datasets.Plant) (int, []LagTrial, error) {
	sample := sampleRows(layout, judged)
	affordable := sync.OnceValue(func() int { return affordableLags(layout, plants) })
	var trials []LagTrial
	for lags := layout.Lags; lags <= slices.Max(lagCandidates); lags++ {
		reachesDelay := func(trial LagTrial) bool { return trial.Delay+1 == lags }
		if lags > layout.Lags && !slices.Contains(lagCandidates, lags) && !slices.ContainsFunc(trials, reachesDelay) {
			continue
		}
		if err := ctx.Err(); err != nil {
			return 0, nil, err
		}
		if lags > layout.Lags && (layout.WithLags(lags).Width() > mostAutoRegressors || lags > affordable()) {
			break
		}
		trial, ok := sample.try(lags)
		if !ok {
			break
		}
		trials = append(trials, trial)
		whiteEnough := trial.Whiteness.Correlation <= trial.Whiteness.Limit-(diagnose.SmallCorrelation-aimedCorrelation)
		if trial.Delay == 0 && (lags == layout.Lags && trial.Whiteness.White || whiteEnough && trial.Error <= clearlyWorse*trials[0].Error) {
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
func affordableLags(layout regressor.Layout, plants []datasets.Plant) int {
	const ampleSamples, samplesPerRegressor = 100, 3
	most := slices.Max(lagCandidates)
	for _, plant := range plants {
		if samples := plant.Summary.Count(); samples < ampleSamples*most {
			longest := slices.MaxFunc(unbrokenPairs(plant.Summary), func(a, b linalg.Matrix) int { return a.Rows - b.Rows })
			most = min(most, longest.Rows)
			if len(plants) < 3 {
				for most > 0 && samplesPerRegressor*layout.WithLags(most).Width() > samples {
					most--
				}
			}
		}
	}
	return most
}
