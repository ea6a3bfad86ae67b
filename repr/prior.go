package repr

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/validation"
)

// Prior is what a fleet says of a plant before any of its pairs are seen: a normal
// distribution of its coefficients, tuned for each of a few sizes of log. Get one
// from [Learn] or from its JSON. It is safe for concurrent use.
type Prior struct {
	fields priorFields
}

type priorFields struct {
	// Alone says that there was no fleet to learn from.
	Alone bool                 `json:"alone"`
	Units moments.Units        `json:"units"`
	Noise linalg.Matrix        `json:"noise"`
	Sizes []moments.SizedPrior `json:"sizes"`
	// Ridges and Pooled are the baselines: a plant's own pairs alone, and the fleet's alone.
	Ridges []moments.SizedPrior `json:"ridges"`
	Pooled linalg.Matrix        `json:"pooled"`
	// PriorError is the factor of [moments.Fit].
	PriorError linalg.Matrix `json:"doubt"`
	Bounds     bounds        `json:"bounds"`
	// These are for learning the prior again. Judged counts the plants that the Sizes were chosen on.
	Structure Structure `json:"structure,omitzero"`
	Rank      int       `json:"rank,omitzero"`
	Judged    int       `json:"judged,omitzero"`
}

// Affine is the map y = M z + Offset.
type Affine struct {
	M      *mat.Dense
	Offset []float64
}

func affineOf(weights linalg.Matrix) Affine {
	constant := weights.Rows - 1
	return Affine{weights.RowRange(0, constant).T().Dense(), slices.Clone(weights.Row(constant))}
}

// Estimate is a fit y = M z + Offset + noise of one plant.
type Estimate struct {
	Affine
	// Own is the baseline that uses no other plant's coefficients: a ridge fit with the best penalty.
	Own Affine
	// Noise is the covariance of the noise.
	Noise *mat.SymDense
	// Posterior is a factor P, with a row for each regressor and one for the offset.
	// It allows for the error in what the fleet learnt.
	// If the noise is white, rows i and j of [M Offset] have covariance Noiseᵢⱼ·P·Pᵀ.
	Posterior *mat.Dense
	// Alone says that there was no fleet, so this is plain least squares.
	Alone bool
	// Stranger says that the plant lies far outside its fleet, and that its own pairs clearly rejected the fleet's
	// prior, which was therefore loosened, up to fitting the plant alone.
	Stranger bool
	// Outlier says that a channel, or the pooled fit's error, is over 15 times as large as in most
	// of the fleet. Learn keeps such a plant out of what the others share.
	Outlier bool
	// PoorFit says that the fit predicts the plant's own held-out pairs with over
	// five times the error that is typical of the fleet.
	PoorFit bool
}

const (
	// This is a ratio of mean square errors. Long logs loosen the prior for smaller gains, which need no warning.
	strangerRatio = 1.1
	// Under exact, a mean square error is the vaguest prior's own pull on a log with no noise.
	exact = 1 / moments.Vague
)

var errEmptyPrior = fmt.Errorf("%w: the prior is empty", ErrSetting)

var errOverflow = fmt.Errorf("%w: the fit overflowed; look for channels that span an enormous range", ErrNotFinite)

// knowsNoise is false for a prior that came from no fleet, even once it is made vague.
func (p *Prior) knowsNoise() bool { return !p.fields.Alone && p.fields.Noise.MaxAbs() > 0 }

// Dims returns the lengths of z and y.
func (p *Prior) Dims() (regressors, outputs int) {
	return len(p.fields.Units.ZScale), len(p.fields.Units.YScale)
}

// Spreads returns the standard deviation of each entry of z and of y within the fleet's plants. An entry that never
// moved has its size instead, so every spread is positive.
func (p *Prior) Spreads() (regressors, outputs []float64) {
	return slices.Clone(p.fields.Units.ZScale), slices.Clone(p.fields.Units.YScale)
}

// Pooled returns the least-squares fit of all the fleet's pairs as one plant's.
func (p *Prior) Pooled() Affine {
	if p.fields.Pooled.Rows == 0 {
		return Affine{}
	}
	return affineOf(p.fields.Units.Restore(p.fields.Pooled))
}

// FewShot fits new plants, each on its own, under the prior tuned for the nearest
// number of pairs. One pair is enough, unless the prior came from no fleet.
func (p *Prior) FewShot(ctx context.Context, plants ...*Summary) ([]Estimate, error) {
	if p == nil || len(p.fields.Sizes) == 0 {
		return nil, errEmptyPrior
	}
	regressors, outputs := p.Dims()
	fleet, err := fleetOf(plants, regressors, outputs)
	if err != nil {
		return nil, err
	}
	for _, plant := range plants {
		if err := checkEnoughAlone(plant.Count(), regressors); !p.knowsNoise() && err != nil {
			return nil, err
		}
	}
	return p.fit(ctx, fleet, true)
}

func (p *Prior) fit(ctx context.Context, g moments.Fleet, givesWay bool) ([]Estimate, error) {
	g.Units = p.fields.Units
	question := moments.Fit{
		Priors: p.fields.Sizes, Baseline: p.fields.Ridges, Noise: p.fields.Noise, PriorError: p.fields.PriorError,
	}
	if p.knowsNoise() {
		question.GivesWay, question.NoisePairs = givesWay, prior.NoisePairs
	}
	fits, err := g.Fit(ctx, question)
	if err != nil {
		return nil, err
	}
	estimates := make([]Estimate, len(fits))
	for i, fit := range fits {
		weights, posterior := g.Units.Restore(fit.Weights), g.Units.RestoreRows(fit.Posterior)
		noise := fit.Noise.ScaleRows(g.Units.YScale).ScaleCols(g.Units.YScale)
		if !weights.Finite() || !posterior.Finite() || !noise.Finite() {
			return nil, errOverflow
		}
		estimates[i] = Estimate{
			Affine: affineOf(weights), Own: affineOf(g.Units.Restore(fit.Baseline)),
			Noise: noise.Sym(), Posterior: posterior.Dense(),
			Alone:    p.fields.Alone,
			Outlier:  p.fields.Bounds.exclude(g.Totals[i]),
			Stranger: fit.IsFar && fit.FleetError > strangerRatio*max(fit.Error, exact),
			PoorFit:  fit.TypicalError > 0 && math.Sqrt(fit.Error/max(fit.TypicalError, exact)) > validation.PoorFit,
		}
	}
	return estimates, nil
}

// MarshalJSON writes the prior as the model file holds it.
func (p *Prior) MarshalJSON() ([]byte, error) { return json.Marshal(p.fields) }

// UnmarshalJSON reads a prior, and checks that its parts agree.
func (p *Prior) UnmarshalJSON(text []byte) error {
	var fields priorFields
	if err := json.Unmarshal(text, &fields); err != nil {
		return err
	}
	if !fields.consistent() {
		return fmt.Errorf("%w: the parts of the prior do not agree", ErrShape)
	}
	p.fields = fields
	return nil
}

func (f priorFields) consistent() bool {
	d, p := len(f.Units.ZScale), len(f.Units.YScale)
	is := func(m linalg.Matrix, rows, cols int) bool { return m.Rows == rows && m.Cols == cols }
	broken := func(s moments.SizedPrior) bool {
		return s.Samples < 1 || !is(s.Mean, d+1, p) || !is(s.Basis, d+1, d+1) || len(s.Variances) != d+1 ||
			slices.Min(s.Variances) < 0 || s.OffsetVariance < 0 || s.Beyond.Cols > 0 && s.Beyond.Rows != d+1 ||
			s.Setting.Shape != "" && (shapeNames[s.Setting.Shape] == "" || !(s.Setting.Strength > 0))
	}
	return d > 0 && p > 0 && f.Rank >= 0 && len(f.Units.ZCentre) == d && len(f.Units.YCentre) == p &&
		slices.Min(f.Units.ZScale) > 0 && slices.Min(f.Units.YScale) > 0 &&
		len(f.Bounds.Centre) == len(f.Bounds.Reach) && len(f.Bounds.Reach) <= d+p &&
		(f.PriorError.Cols == 0 || f.PriorError.Rows == d+1) && is(f.Noise, p, p) && is(f.Pooled, d+1, p) &&
		len(f.Sizes) > 0 && len(f.Ridges) > 0 && !slices.ContainsFunc(slices.Concat(f.Sizes, f.Ridges), broken)
}
