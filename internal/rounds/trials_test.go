package rounds

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestAFitFromRowsScoresAsOneFromMoments(t *testing.T) {
	const regressors, outputs = 70, 3
	rng := mattest.Seeded(1)
	rows, test := linalg.Gaussian(rng, 12, regressors+outputs), MomentsOf(linalg.Gaussian(rng, 200, regressors+outputs), regressors)
	moments := MomentsOf(rows, regressors)
	rows.Centre()
	short := trial{z: rows.ColRange(0, regressors), y: rows.ColRange(regressors, rows.Cols), moments: moments}
	for _, offsetVariance := range []float64{0, 0.3, Flat} {
		prior := Prior{Variances: floats.LogSpan(make([]float64, regressors), 100, 1e-6), OffsetVariance: offsetVariance}
		room := newScratch(regressors, outputs)
		want := trial{moments: moments}.meanSquareOn(test, prior, room)
		mattest.Within(t, "the mean square", short.meanSquareOn(test, prior, room), want, 1e-8*want)
	}
}
