package estimate

import (
	"math"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/repr"
)

const (
	recentSamples = 50
	// largestSurprise keeps one spike from passing for drift.
	largestSurprise = 25
	// An error under a millionth of a channel's spread is rounding, however exact the plant.
	roundingVariance = 1e-12
	// Drift is flagged past driftSet, until it is back under driftCleared.
	driftSet, driftCleared = 2, 1.5
)

// DriftWatch keeps running means of squared errors: the tracked fit's, and those of the
// starting fit, which unlike the other does not absorb a slow change.
type DriftWatch struct {
	start Predict
	// noise, spreads and surprises have an entry per output.
	noise, spreads, surprises []float64
	meanSquare                float64
	count                     int
	drifting                  bool
}

// NewDriftWatch takes the fit that tracking starts from, the variances of its noise, and the spreads of its outputs.
func NewDriftWatch(start Predict, noise, spreads []float64) *DriftWatch {
	return &DriftWatch{start: start, noise: noise, spreads: spreads, surprises: slices.Repeat([]float64{1}, len(spreads))}
}

// Predict returns a fit's prediction of each pair in turn, or nil, and the variance of its error as a multiple of the
// noise's.
type Predict func(datasets.Pair) ([]float64, float64)

// watchOn returns a watch on the drift from a regression.
func watchOn(start repr.Estimate, spreads []float64) (*DriftWatch, error) {
	fixed, err := repr.NewRecursive(start, repr.RecursiveSettings{})
	predicted := make([]float64, len(spreads))
	return NewDriftWatch(func(pair datasets.Pair) ([]float64, float64) {
		variance, _ := fixed.Predict(predicted, pair.Z) // Its shape has been checked.
		return predicted, variance
	}, linalg.From(start.Noise).Diag(), spreads), err
}

// See takes a pair of the right shape, and the tracked fit's prediction of it.
func (w *DriftWatch) See(pair datasets.Pair, tracked []float64, limits actuator.Limits) {
	predicted, spread := w.start(pair)
	if predicted == nil || tracked == nil {
		return
	}
	w.count++
	meanSquare := 0.0
	for i, measured := range pair.Y {
		own, old := (measured-limits[i].Clip(tracked[i]))/w.spreads[i], measured-limits[i].Clip(predicted[i])
		meanSquare += own * own / float64(len(pair.Y))
		allowed := w.noise[i]*spread + roundingVariance*w.spreads[i]*w.spreads[i]
		w.surprises[i] += (min(old*old/allowed, largestSurprise) - w.surprises[i]) / recentSamples
	}
	w.meanSquare += (meanSquare - w.meanSquare) / float64(min(w.count, recentSamples))
	w.drifting = w.Drift() > driftSet || w.drifting && w.Drift() > driftCleared
}

// RecentError, Drift and Drifting are what fleet.Status documents.
func (w *DriftWatch) RecentError() float64 { return math.Sqrt(w.meanSquare) }
func (w *DriftWatch) Drift() float64       { return math.Sqrt(slices.Max(w.surprises)) }

func (w *DriftWatch) Drifting() bool { return w.drifting }
