package moments

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestAFitFromRowsScoresAsOneFromMoments(t *testing.T) {
	const regressors, outputs = 70, 3
	rng := mattest.Seeded(1)
	rows := linalg.Gaussian(rng, 12, regressors+outputs)
	later := MomentsOf(linalg.Gaussian(rng, 200, regressors+outputs), regressors)
	moments := MomentsOf(rows, regressors).withoutYY()
	rows.Centre()
	shape := Prior{
		Mean:      linalg.Gaussian(rng, regressors, outputs),
		Basis:     linalg.OrthonormalRows(linalg.Gaussian(rng, regressors, regressors)),
		Variances: floats.LogSpan(make([]float64, regressors), 100, 1e-6),
	}
	room := linalg.TakeRoom()
	defer room.Release()
	short := trial{pairs: pairs{moments, rows.ColRange(0, regressors), rows.ColRange(regressors, rows.Cols)}}
	var fromRows func(Candidate) float64
	for _, shape.OffsetVariance = range []float64{Flat, 0.3, 0} {
		fromRows = short.scorer(room, shape, shape.testSetOf(room, pairs{Moments: later}))
		for _, scale := range []float64{1, 0, 0.01, 30} {
			reduced := shape.reduce(room, later)
			fit := shape.Scaled(scale).ridge(room, shape.reduce(room, moments))
			want := reduced.Errors(fit).Trace() / float64(later.Count*outputs)
			mattest.Within(t, "the mean square", fromRows(Candidate{Scale: scale}), want, 1e-8*want)
		}
	}
	// At this scale a third of the variances are capped, and the fit from moments has lost half its digits.
	capped := Candidate{Scale: Vague * 10}
	want := trial{pairs: pairs{Moments: moments}}.scorer(room, shape,
		shape.testSetOf(room, pairs{Moments: later}))(capped)
	mattest.Within(t, "the mean square under the cap", fromRows(capped), want, 1e-3*want)
}

func TestAFitFromNearlyDependentRowsKeepsItsDigits(t *testing.T) {
	const regressors, outputs = 30, 2
	rng := mattest.Seeded(2)
	spreads := floats.LogSpan(make([]float64, 8), 1, 1e-6)
	mixing := linalg.Gaussian(rng, len(spreads), regressors).ScaleRows(spreads)
	draw := func(count int) linalg.Matrix {
		return linalg.Beside(linalg.Mul(linalg.Gaussian(rng, count, len(spreads)), mixing),
			linalg.Gaussian(rng, count, outputs))
	}
	rows, later := draw(10), MomentsOf(draw(200), regressors)
	moments := MomentsOf(rows, regressors).withoutYY()
	rows.Centre()
	shape := Prior{
		Mean: linalg.New(regressors, outputs), Basis: linalg.Identity(regressors), Variances: Equal(regressors, 1),
	}
	room := linalg.TakeRoom()
	defer room.Release()
	test, vague := shape.testSetOf(room, pairs{Moments: later}), Candidate{Scale: Vague}
	short := trial{pairs: pairs{moments, rows.ColRange(0, regressors), rows.ColRange(regressors, rows.Cols)}}
	want := trial{pairs: pairs{Moments: moments}}.scorer(room, shape, test)(vague)
	mattest.Within(t, "the mean square", short.scorer(room, shape, test)(vague), want, 1e-3*want)
}

func TestAFewRowsScoreAFitAsTheirMomentsDo(t *testing.T) {
	const regressors, outputs = 40, 30
	rng := mattest.Seeded(3)
	shape := Prior{
		Mean:      linalg.Gaussian(rng, regressors, outputs),
		Basis:     linalg.OrthonormalRows(linalg.Gaussian(rng, regressors, regressors)),
		Variances: floats.LogSpan(make([]float64, regressors), 100, 1e-6),
	}
	room := linalg.TakeRoom()
	defer room.Release()
	earlier := shape.reduce(room, MomentsOf(linalg.Gaussian(rng, 60, regressors+outputs), regressors))
	for _, count := range []int{1, 12, 35} {
		rows := linalg.Gaussian(rng, count, regressors+outputs)
		moments := MomentsOf(rows, regressors)
		rows.Centre()
		test := shape.testSetOf(room, pairs{moments, rows.ColRange(0, regressors), rows.ColRange(regressors, rows.Cols)})
		for _, shape.OffsetVariance = range []float64{0, 0.3, Flat} {
			prior := shape.Scaled(2)
			want := shape.reduce(room, moments).Errors(prior.ridge(room, earlier)).Trace() / float64(count*outputs)
			mattest.Within(t, "the mean square", test.errorOfRidge(room, earlier, prior), want, 1e-10*want)
		}
	}
}
