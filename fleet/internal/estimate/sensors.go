package estimate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/repr"
)

// Sensors says how to remove the bias of sensor noise, if at all.
//
// Sensor noise in the regressors shrinks a fit of A. Both remedies replace each plant's regressors
// by a linear estimate of the true ones, which the noise is uncorrelated with, and fit as usual.
type Sensors struct {
	// Noise holds known standard deviations, by state.
	Noise       map[string]float64
	Instruments bool
}

// SensorLags is how many lags the logs are read with for either remedy.
const SensorLags = 2

// Corrected reports whether a remedy is asked for.
func (s Sensors) Corrected() bool { return len(s.Noise) > 0 || s.Instruments }

// sensorCorrection has an entry per plant, or none.
type sensorCorrection struct {
	// corrected holds summaries that are free of the bias, and noiseRoom the share of their noise that was taken out.
	corrected []*repr.Summary
	noiseRoom []float64
}

// mapAboutMean returns the summary with the regressors mean[kept] + transform·(z − mean).
func mapAboutMean(summary *repr.Summary, transform linalg.Matrix, kept []int) *repr.Summary {
	mean, _ := summary.Regressors()
	offset := linalg.Shaped(1, len(mean), mean).Pick([]int{0}, kept).Data
	floats.Sub(offset, transform.MulVec(mean))
	return (*repr.Summary)(moments.Keep(recordOf(summary).Mapped(transform.T(), offset)))
}

// pseudoInverse inverts a covariance that may be singular, in any units.
func pseudoInverse(covariance linalg.Matrix) linalg.Matrix {
	whiten, _ := linalg.Whitening(covariance)
	return linalg.Gram(whiten)
}

// regress returns the coefficients that predict some channels of a covariance from others, with a column for every
// channel.
func regress(covariance linalg.Matrix, targets, from []int) linalg.Matrix {
	all := linalg.Indices(covariance.Rows)
	return linalg.Mul(linalg.Mul(covariance.Pick(targets, from), pseudoInverse(covariance.Pick(from, from))),
		linalg.Identity(len(all)).Pick(from, all))
}

// withoutKnownNoise takes from each state the noise that the regressors lead one to expect in it. It also
// returns the share of the stated variances that the logs have room for, which is all that it takes.
func (s Sensors) withoutKnownNoise(layout regressor.Layout, summary *repr.Summary,
	feedback linalg.Matrix) (*repr.Summary, float64) {
	n, d, samples := len(layout.States), layout.Width(), float64(summary.Count())
	joint := recordOf(summary).Total().Scatter().Scale(1 / max(samples-1, 1))
	covariance, deviations := joint.Block(0, 0, d, d), make([]float64, n)
	for i, name := range layout.States {
		deviations[i] = s.Noise[name]
	}
	// Under feedback the inputs carry the sensors' noise too.
	paths := linalg.New(d, n)
	paths.RowRange(0, n).AddDiagonal(1)
	paths.RowRange(n, n+len(layout.Inputs)).Copy(feedback)
	paths.ScaleCols(deviations)

	// Where sensors are the only noise, sampling error alone makes the logs seem to have too little room.
	freedom := max(samples-1-float64(d), 0)
	slack := math.Pow(max(0, 1-(math.Sqrt(float64(n))+2)/math.Sqrt(freedom)), 2)
	expected := linalg.Stacked(linalg.Mul(paths.T().ScaleRows(deviations), pseudoInverse(covariance)), linalg.New(d-n, d))
	// In no direction may the regressors lose more than this share of their variance.
	const mostRemoved = 0.95
	transformFor := func(room float64) linalg.Matrix {
		return linalg.Identity(d).Add(-min(room*freedom/max(samples-1, 1), mostRemoved/largestShare(covariance, paths)),
			expected)
	}
	// Feedback passes this step's noise on to the next state through B, which depends on what is taken out.
	const rounds = 4
	room := 1.0
	for range rounds {
		both := linalg.BlockDiagonal(transformFor(room), linalg.Identity(n))
		b := regress(linalg.Congruence(both.T(), joint), linalg.Indices(d + n)[d:], linalg.Indices(d)).ColRange(n,
			n+len(layout.Inputs))
		all := linalg.BlockDiagonal(paths, linalg.Diagonal(deviations))
		all.Block(d, 0, n, n).AddMul(1, b, feedback).ScaleCols(deviations)
		room = min(1, 1/(slack*largestShare(joint, all)))
	}
	return mapAboutMean(summary, transformFor(room), linalg.Indices(d)), room
}

// largestShare returns the most that noise, along some paths, makes up of a covariance in any direction.
func largestShare(covariance, paths linalg.Matrix) float64 {
	shares, _ := linalg.EigenSym(linalg.Congruence(paths, pseudoInverse(covariance)))
	return max(shares[0], 0)
}

// twoLags is a plant's summary with one more lag than its model, which shows what the inputs owe to feedback.
type twoLags struct {
	*repr.Summary
	covariance linalg.Matrix
	// These are indices into z. now holds those of the one-lag regressors.
	all, now, inputs, exogenous []int
	// feedback predicts the inputs from the rest of z. Without the past in it, a dither that is held
	// for some steps, and so shows in the states, would pass for feedback.
	feedback linalg.Matrix
}

func twoLagsOf(layout regressor.Layout, summary *repr.Summary) twoLags {
	_, covariance := summary.Regressors()
	t := twoLags{Summary: summary, covariance: linalg.From(covariance), all: linalg.Indices(covariance.SymmetricDim())}
	n, drives := len(layout.States), len(t.all)-len(layout.Inputs)-len(layout.Disturbances)
	t.inputs, t.now = t.all[drives:drives+len(layout.Inputs)], slices.Concat(t.all[:n], t.all[drives:])
	t.exogenous = slices.Concat(t.all[n:drives], t.all[drives+len(layout.Inputs):])
	t.feedback = regress(t.covariance, t.inputs, slices.Concat(t.all[:n], t.exogenous))
	return t
}

func (t twoLags) pick(places []int) linalg.Matrix {
	return linalg.Identity(len(t.all)).Pick(places, t.all)
}

// instrumented replaces each regressor by what is known of it without this step's sensors:
// from the step before, the disturbances, and the part of the inputs that is no feedback.
func (t twoLags) instrumented() *repr.Summary {
	instruments := linalg.Stacked(t.pick(t.exogenous), t.pick(t.inputs).Add(-1, t.feedback))
	cross := linalg.MulT(t.covariance.Pick(t.now, t.all), instruments)
	return mapAboutMean(t.Summary,
		linalg.Mul(linalg.Mul(cross, pseudoInverse(linalg.Congruence(instruments.T(), t.covariance))),
			instruments), t.now)
}

// removeSensorBias cuts the summaries to one lag, and sets the corrected summaries that the learner sees in their
// place.
func (p *pipeline) removeSensorBias() {
	if !p.Sensors.Corrected() || p.sites != nil {
		return
	}
	layout := p.layout()
	p.corrected, p.noiseRoom = make([]*repr.Summary, len(p.plants)), moments.Equal(len(p.plants), 1)
	for i := range p.plants {
		plant, both := &p.plants[i], twoLagsOf(layout, p.plants[i].Summary)
		if plant.Summary = mapAboutMean(both.Summary, both.pick(both.now), both.now); p.Sensors.Instruments {
			p.corrected[i] = both.instrumented()
		} else {
			p.corrected[i], p.noiseRoom[i] = p.Sensors.withoutKnownNoise(layout, plant.Summary,
				both.feedback.ColRange(0, len(layout.States)))
		}
	}
}
