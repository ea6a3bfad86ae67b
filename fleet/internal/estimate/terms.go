package estimate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/repr"
)

// TermTrial is what fleet.TermTrial documents.
type TermTrial struct{ Linear, Error float64 }

// tryTerms compares the held-out error with and without the terms. For one step, most of each plant's kept rows are
// fitted, and the rest scored.
func (p *pipeline) tryTerms(ctx context.Context) error {
	if p.Fleet != nil || !p.layout().HasTerms() {
		return nil
	}
	if methods := p.fleet.Methods; methods != nil {
		p.fleet.TermTrial = &TermTrial{methods.BaselineError, methods.Whole().Error}
		return nil
	}
	trial := new(TermTrial)
	for i, score := range []*float64{&trial.Linear, &trial.Error} {
		t, err := p.newTrial(ctx, view{Part: trialPairs, Linear: i == 0}, linalg.Indices(len(p.plants)))
		if err == nil && t.Plants != nil {
			*score, err = t.heldOutError(ctx, 1)
			p.fleet.TermTrial = trial
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// shrinkProducts draws the products' weights toward zero, as far as lowers the error that is expected on new rows. That
// error is Mallows's Cp, which needs only the posterior and so serves for any source.
func (p *pipeline) shrinkProducts() {
	layout := p.layout()
	products := linalg.Indices(layout.Width())[layout.Width()-int(layout.CountProducts()):]
	for i := 0; i < len(p.estimates) && len(products) > 0 && p.stream == nil && p.fleet.Methods == nil; i++ {
		shrink(&p.estimates[i], products)
	}
}

func shrink(e *repr.Estimate, products []int) {
	const loosest, tightest, tried = 1e6, 1e-6, 25
	covariance, outputs := linalg.Outer(linalg.From(e.Posterior)), len(e.Offset)
	// In these units each product is what the other regressors leave of it, with a sum of squares of 1.
	scales := linalg.FactorSemidefinite(covariance.Pick(products, products)).Inverse().Diag()
	for i, information := range scales {
		scales[i] = math.Sqrt(information)
	}
	shared := covariance.Pick(products, linalg.Indices(covariance.Cols)).ScaleRows(scales)
	variances, directions := linalg.EigenSym(shared.Pick(linalg.Indices(len(products)), products).ScaleCols(scales))
	weights := linalg.MulT(directions, linalg.From(e.M).Pick(linalg.Indices(outputs), products).ScaleCols(scales))
	standard := linalg.MulT(weights, linalg.FactorSemidefinite(linalg.From(e.Noise)).Whitener())
	if !standard.Finite() {
		return
	}
	priors, risks := floats.LogSpan(make([]float64, tried), loosest, tightest), make([]float64, tried)
	for k, prior := range priors {
		for j, variance := range variances {
			if lost := variance / (variance + prior); variance > 0 {
				risks[k] += lost*lost*floats.Dot(standard.Row(j), standard.Row(j))/variance - 2*float64(outputs)*lost
			}
		}
	}
	if slices.Min(risks) >= 0 {
		return
	}
	gains := slices.Clone(variances)
	floats.AddConst(priors[floats.MinIdx(risks)], gains)
	shared = linalg.Mul(directions, shared)
	pulled := shared.Clone().ScaleRows(linalg.Reciprocals(gains))
	whole := linalg.Beside(linalg.From(e.M), linalg.Shaped(outputs, 1, e.Offset)).AddTMul(-1, weights, pulled)
	e.Affine = repr.Affine{M: whole.ColRange(0, whole.Cols-1).Dense(), Offset: whole.Col(whole.Cols - 1)}
	e.Posterior = linalg.FactorSemidefinite(covariance.AddTMul(-1, shared, pulled).Symmetrize()).Lower().Dense()
}

// widenRanges widens the fleet's Ranges to the states' extremes in some plants' rows, if there are terms.
func (p *pipeline) widenRanges(findings moments.Findings) {
	for i, finding := range findings.Plants {
		if p.layout().Imitation || finding.Extremes == nil || p.estimates[i].Outlier {
			continue
		}
		ranges := linalg.New(len(finding.Extremes), 2)
		for state, extremes := range finding.Extremes {
			span := extremes.Span()
			if known := p.fleet.Ranges; known.Rows > 0 {
				span.Low, span.High = min(span.Low, known.At(state, 0)), max(span.High, known.At(state, 1))
			}
			copy(ranges.Row(state), []float64{span.Low, span.High})
		}
		p.fleet.Ranges = ranges
	}
}
