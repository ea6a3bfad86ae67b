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
	start *repr.Recursive
	// noise, spreads and surprises have an entry per output.
	noise, spreads, surprises, predicted []float64
	meanSquare                           float64
	count                                int
	drifting                             bool
	// onset is the count at which drift was last flagged, or 0.
	onset int
}

// NewDriftWatch takes the fit that tracking starts from, and the spreads of its outputs.
func NewDriftWatch(start repr.Estimate, spreads []float64) (DriftWatch, error) {
	fixed, err := repr.NewRecursive(start, repr.RecursiveSettings{})
	return DriftWatch{
		start: fixed, noise: linalg.From(start.Noise).Diag(), spreads: spreads,
		surprises: slices.Repeat([]float64{1}, len(spreads)), predicted: make([]float64, len(spreads)),
	}, err
}

// See takes a pair of the right shape, and the tracked fit's prediction of it.
func (w *DriftWatch) See(pair datasets.Pair, tracked []float64, limits actuator.Limits) {
	spread, _ := w.start.Predict(w.predicted, pair.Z)
	w.count++
	meanSquare := 0.0
	for i, measured := range pair.Y {
		own, old := (measured-limits[i].Clip(tracked[i]))/w.spreads[i], measured-limits[i].Clip(w.predicted[i])
		meanSquare += own * own / float64(len(pair.Y))
		allowed := w.noise[i]*spread + roundingVariance*w.spreads[i]*w.spreads[i]
		w.surprises[i] += (min(old*old/allowed, largestSurprise) - w.surprises[i]) / recentSamples
	}
	w.meanSquare += (meanSquare - w.meanSquare) / float64(min(w.count, recentSamples))
	if !w.drifting && w.Drift() > driftSet {
		w.onset = w.count
	}
	w.drifting = w.Drift() > driftSet || w.drifting && w.Drift() > driftCleared
}

// RecentError, Drift and Drifting are what fleet.Status documents.
func (w *DriftWatch) RecentError() float64 { return math.Sqrt(w.meanSquare) }
func (w *DriftWatch) Drift() float64       { return math.Sqrt(slices.Max(w.surprises)) }

func (w *DriftWatch) Drifting() bool { return w.drifting }

// Count returns how many pairs have been seen.
func (w *DriftWatch) Count() int { return w.count }

// SinceDrift counts the pairs since drift was last flagged, and reports whether it ever was.
func (w *DriftWatch) SinceDrift() (int, bool) { return w.count - w.onset, w.onset > 0 }
