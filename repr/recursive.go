package repr

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/prior"
)

// Start returns the estimate of a plant of which no pair has been seen yet, under the
// prior that was tuned for about so many. It is where [NewRecursive] begins.
func (p *Prior) Start(samples int) (Estimate, error) {
	if p == nil || len(p.fields.Sizes) == 0 {
		return Estimate{}, errEmptyPrior
	}
	prior, units := moments.Nearest(p.fields.Sizes, max(samples, 1)), p.fields.Units
	// A flat offset is vague here, since updates would cancel all the digits of a larger one.
	offset := linalg.New(prior.Basis.Rows, 1)
	offset.Set(offset.Rows-1, 0, math.Sqrt(min(prior.OffsetVariance, moments.Vague)))
	noise := p.fields.Noise.Clone().AddDiagonal(moments.RoundingFloor).ScaleBoth(units.YScale, units.YScale)
	return Estimate{
		Affine: affineOf(units.Restore(prior.Mean)), Noise: noise.Sym(), Alone: p.fields.Alone,
		Posterior: units.RestoreRows(linalg.Beside(prior.Factor(), offset)).Dense(),
	}, nil
}

// RecursiveSettings for [NewRecursive].
type RecursiveSettings struct {
	// Memory is about how many pairs the fit rests on, so that it can follow a plant that drifts.
	// It is 0 to forget nothing, or else at least twice the number of coefficients in a row of [M Offset].
	Memory float64
	// Seen is how many pairs the start was fitted on. It weighs the start's noise against new errors.
	Seen int
	// Spreads are the regressors' usual standard deviations, as [Prior.Spreads] gives them, or nil for ones.
	// Forgetting never leaves a coefficient less certain than one pair of that size would.
	Spreads []float64
}

// Recursive is least squares that takes a pair at a time. Without forgetting it equals the batch
// fit under the same prior. It keeps a square root of the posterior, which therefore stays
// positive. Forgetting has a floor, so that nothing winds up while the input is quiet.
// It is not safe for concurrent use.
type Recursive struct {
	// coefficients is [M Offset], and factor is Estimate.Posterior.
	coefficients, factor, noise linalg.Matrix
	memory, seen                float64
	// forgetting is nil if nothing is forgotten.
	forgetting                 *forgetting
	z, projected, gain, errors []float64
}

// NewRecursive starts from a fit, or from [Prior.Start].
func NewRecursive(start Estimate, settings RecursiveSettings) (*Recursive, error) {
	coefficients, err := joined(start.Affine)
	if err != nil {
		return nil, err
	}
	factor, noise, width := linalg.From(start.Posterior), linalg.From(start.Noise), coefficients.Cols
	switch {
	case factor.Rows != width || noise.Rows != coefficients.Rows:
		return nil, fmt.Errorf("%w: the start needs a posterior with %d rows and a noise with %d", ErrShape,
			width, coefficients.Rows)
	case !factor.Finite() || !noise.Finite():
		return nil, fmt.Errorf("%w: in the start's posterior or noise", ErrNotFinite)
	case settings.Seen < 0:
		return nil, fmt.Errorf("%w: Seen is negative", ErrSetting)
	}
	r := &Recursive{
		coefficients: coefficients, factor: factor, noise: noise, memory: math.Inf(1),
		seen: float64(settings.Seen) + prior.NoisePairs,
		z:    make([]float64, width), gain: make([]float64, width), errors: make([]float64, noise.Rows),
	}
	if settings.Memory != 0 {
		if r.forgetting, err = newForgetting(settings, width-1); err != nil {
			return nil, err
		}
		r.memory, r.factor = settings.Memory, r.forgetting.loosened(factor)
	}
	r.projected = make([]float64, r.factor.Cols)
	return r, nil
}

// joined returns [M Offset].
func joined(a Affine) (linalg.Matrix, error) {
	m, err := finite("M", a.M)
	if err != nil {
		return m, err
	}
	if len(a.Offset) != m.Rows {
		return m, fmt.Errorf("%w: M has %d rows, and there are %d offsets", ErrShape, m.Rows, len(a.Offset))
	}
	return finite("the offset", linalg.Beside(m, linalg.Shaped(m.Rows, 1, a.Offset)).Dense())
}

// Predict writes the present fit's M z + Offset to y. It returns the variance of its error as a
// multiple of the noise's, which is 1 for a fit that is certain. It allocates nothing.
func (r *Recursive) Predict(y, z []float64) (float64, error) {
	if err := checkDims(len(r.z)-1, len(r.errors), len(z), len(y)); err != nil {
		return 0, err
	}
	r.z[copy(r.z, z)] = 1
	r.coefficients.MulVecTo(y, r.z)
	clear(r.projected)
	for i, v := range r.z {
		floats.AddScaled(r.projected, v, r.factor.Row(i))
	}
	return 1 + floats.Dot(r.projected, r.projected), nil
}

// Update takes one pair. It allocates nothing, and after an error the fit is unchanged.
func (r *Recursive) Update(z, y []float64) error {
	if err := checkPair(len(r.z)-1, len(r.errors), z, y); err != nil {
		return err
	}
	spread, _ := r.Predict(r.errors, z)
	floats.SubTo(r.errors, y, r.errors)
	if !(spread*floats.Dot(r.errors, r.errors) <= math.MaxFloat64) {
		return errOverflow
	}
	r.factor.MulVecTo(r.gain, r.projected)
	r.seen = min(r.seen+1, r.memory)
	for i, e := range r.errors {
		floats.AddScaled(r.coefficients.Row(i), e/spread, r.gain)
		floats.Scale(1-1/r.seen, r.noise.Row(i))
		floats.AddScaled(r.noise.Row(i), e/spread/r.seen, r.errors)
	}
	r.narrow()
	if r.forgetting != nil {
		r.forgetting.step(r.factor, r.projected)
		r.factor.MulVecTo(r.gain, r.projected)
		r.narrow()
	}
	return nil
}

// narrow updates the posterior by Potter's method, with the pair that projected and gain were worked out for.
func (r *Recursive) narrow() {
	spread := 1 + floats.Dot(r.projected, r.projected)
	shrink := 1 / (spread + math.Sqrt(spread))
	for i, v := range r.gain {
		floats.AddScaled(r.factor.Row(i), -shrink*v, r.projected)
	}
}

// Estimate returns a copy of the present fit, with its noise and posterior.
func (r *Recursive) Estimate() Estimate {
	return Estimate{Affine: affineOf(r.coefficients.T()), Noise: r.noise.Sym(), Posterior: r.factor.Dense()}
}
