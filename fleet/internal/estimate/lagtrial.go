package estimate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/rounds"
	"github.com/kindred/kindred/repr"
)

const (
	// A plant takes part in a trial with fewestTrialPairs, and together they need trialPairsPerColumn.
	fewestTrialPairs, trialPairsPerColumn = 8, 5
	// Errors ahead are held between these, as multiples of a channel's spread.
	leastError, greatestError = 1e-7, 1e6
)

// rowSample is some plants, on whose kept rows a regression is tried.
type rowSample struct {
	held
	among []int
}

// unbrokenPairs returns the stretches of rows (z, y) that an identification's summary keeps.
func unbrokenPairs(summary *repr.Summary) (stretches []linalg.Matrix) {
	_, outputs := summary.Dims()
	for _, pairs := range summary.Excerpts() {
		stretches = append(stretches,
			regressor.Unbroken(outputs, linalg.Beside(linalg.From(pairs.Z), linalg.From(pairs.Y)))...)
	}
	return stretches
}

// trialPlant is one plant's pairs with some lags, as rows (z, y).
type trialPlant struct {
	rows, centred linalg.Matrix
	// ends holds the row after each stretch.
	ends    []int
	outputs int
}

// regression is one that is tried.
type regression struct {
	// Lags is 0 for the pairs as they were read, which are then scored one step ahead, and with Linear lose their terms.
	Lags   int
	Linear bool
}

func (r regression) on(p heldPlant) trialPlant {
	var parts []linalg.Matrix
	var ends []int
	if r.Lags == 0 {
		for _, pairs := range p.plant().Summary.Excerpts() {
			z := linalg.From(pairs.Z)
			if r.Linear {
				z = z.ColRange(0, p.layout.LinearWidth())
			}
			parts = append(parts, linalg.Beside(z, linalg.From(pairs.Y)))
		}
	} else {
		count, tape := 0, p.layout.WithLags(r.Lags).Tape()
		for _, pairs := range unbrokenPairs(p.plant().Summary) {
			if rows := p.layout.Lengthen(pairs, r.Lags); rows.Rows > 0 {
				count += rows.Rows
				parts, ends = append(parts, regressor.WithTerms(rows, tape)), append(ends, count)
			}
		}
	}
	if parts == nil {
		return trialPlant{}
	}
	rows := linalg.Stacked(parts...)
	return trialPlant{rows, rows.Clone().Centre(), ends, len(p.layout.Outputs())}
}

// trialScatters asks for the sums of products of all a plant's pairs, and of those that are fitted before the rest are
// scored.
type trialScatters struct{ Regression regression }

type scatters struct {
	Pairs, FittedPairs int
	Whole, Fitted      linalg.Matrix
}

func (q trialScatters) answer(_ context.Context, p heldPlant) (scatters, error) {
	t := q.Regression.on(p)
	if t.rows.Rows < fewestTrialPairs {
		return scatters{}, nil
	}
	return scatters{t.rows.Rows, t.fitted(), linalg.Gram(t.centred), linalg.Gram(t.centred.RowRange(0, t.fitted()))}, nil
}

// pooled returns the plants that have enough pairs, and their scatters for one typical pair, with the count of them
// all.
func (s rowSample) pooled(ctx context.Context, r regression) (rowSample, scatters, error) {
	each, err := askAll(ctx, s.held, s.among, trialScatters{r})
	enough, all := rowSample{held: s.held}, scatters{}
	var wholes, fitted []linalg.Matrix
	for i, own := range each {
		if own.Pairs > 0 {
			enough.among, wholes = append(enough.among, s.among[i]), append(wholes, own.Whole)
			fitted = append(fitted, own.Fitted)
			all.Pairs, all.FittedPairs = all.Pairs+own.Pairs, all.FittedPairs+own.FittedPairs
		}
	}
	if wholes != nil {
		all.Whole, all.Fitted = meanScatter(wholes, all.Pairs), meanScatter(fitted, all.FittedPairs)
	}
	return enough, all, err
}

// try returns the zero trial if the sample is too short for so many lags.
func (s rowSample) try(ctx context.Context, lags int) (LagTrial, error) {
	r := regression{Lags: lags}
	enough, pooled, err := s.pooled(ctx, r)
	if err != nil || 2*len(enough.among) < len(s.among) || pooled.Pairs < trialPairsPerColumn*pooled.Whole.Cols {
		return LagTrial{}, err
	}
	each, err := askAll(ctx, s.held, enough.among, trialResiduals{r, pooled.Whole})
	if err != nil {
		return LagTrial{}, err
	}
	var all rounds.Findings
	for _, own := range each {
		all.MergeSums(own)
	}
	trial := LagTrial{Lags: lags, Whiteness: diagnose.WhitenessOf(all.Autocovariance.Largest())}
	delay := diagnose.DelayOf(s.layout.WithLags(lags), all.CrossCovariance.Clearest(lags))
	if delay != nil && delay.Steps < slices.Max(lagCandidates) {
		trial.Delay = delay.Steps
	}
	if lags > s.layout.Lags || !trial.Whiteness.White || trial.Delay > 0 {
		trial.Error, err = enough.heldOutError(ctx, r, pooled.Fitted)
	}
	return trial, err
}

func meanScatter(scatters []linalg.Matrix, total int) linalg.Matrix {
	mean := linalg.New(scatters[0].Rows, scatters[0].Cols)
	for _, scatter := range scatters {
		mean.Add(1/float64(total), scatter)
	}
	return mean
}

// fit returns the weights of a plant's own pairs, joined by so many typical pairs of the fleet.
func (t trialPlant) fit(own, pooled linalg.Matrix, borrowed float64) linalg.Matrix {
	const ridge = 1e-11
	return linalg.Regress(own.Clone().Add(borrowed, pooled), t.outputs, ridge)
}

// trialResiduals asks for the correlations that a plant's fit leaves.
type trialResiduals struct {
	Regression regression
	Pooled     linalg.Matrix
}

func (q trialResiduals) answer(_ context.Context, p heldPlant) (sums rounds.Findings, _ error) {
	t, layout, pooled := q.Regression.on(p), p.layout.WithLags(q.Regression.Lags), q.Pooled
	weights := t.fit(linalg.Gram(t.centred), pooled, 1)
	d := weights.Rows
	residuals := t.centred.ColRange(d, t.centred.Cols).Clone().AddMul(-1, t.centred.ColRange(0, d), weights)
	whitener := rounds.Whitener(linalg.Gram(residuals).Scale(1/float64(residuals.Rows)), pooled.Diag()[d:])
	sums.Autocovariance = rounds.AutocovarianceOf(t.cut(residuals), whitener)
	sums.CrossCovariance, _ = rounds.CrossCovarianceOf(layout, t.cut(t.rows), linalg.Mul(residuals, whitener))
	return sums, nil
}

// cut splits rows, one for each pair, at the ends of the stretches.
func (t trialPlant) cut(rows linalg.Matrix) (stretches []linalg.Matrix) {
	from := 0
	for _, end := range t.ends {
		stretches = append(stretches, rows.RowRange(from, end))
		from = end
	}
	return stretches
}

// fitted is how many of the rows are fitted, before the last quarter is run ahead.
func (t trialPlant) fitted() int { return t.rows.Rows * 3 / 4 }

// trialErrors asks a plant to fit most of its pairs, leaning more and more on the fleet, for the logarithms of its
// errors in the rest. There are none if no stretch there is long enough.
type trialErrors struct {
	Regression regression
	Pooled     linalg.Matrix
}

func (q trialErrors) answer(_ context.Context, p heldPlant) (logErrors []float64, _ error) {
	t := q.Regression.on(p)
	own, d := linalg.Gram(t.centred.RowRange(0, t.fitted())), q.Pooled.Rows-t.outputs
	_, spreads := linalg.Correlation(q.Pooled)
	for _, borrowed := range []float64{1, float64(d), 10 * float64(d), 1000 * float64(d)} {
		var errors linalg.Matrix
		if weights := t.fit(own, q.Pooled, borrowed); q.Regression.Lags == 0 {
			errors = t.stepOn(weights)
		} else if errors = t.runAhead(weights, p.layout.WithLags(q.Regression.Lags)); errors.Rows == 0 {
			return nil, nil
		}
		rms := errors.ScaleCols(linalg.Reciprocals(spreads[d:])).Norm() / math.Sqrt(float64(len(errors.Data)))
		if !(rms < greatestError) {
			rms = greatestError
		}
		logErrors = append(logErrors, math.Log(rms+leastError))
	}
	return logErrors, nil
}

// heldOutError is the plants' typical one when they lean on the fleet as far as serves best, or 0 if none can be
// scored.
func (s rowSample) heldOutError(ctx context.Context, r regression, pooled linalg.Matrix) (float64, error) {
	each, err := askAll(ctx, s.held, s.among, trialErrors{r, pooled})
	each = slices.DeleteFunc(each, func(own []float64) bool { return len(own) == 0 })
	if err != nil || len(each) == 0 {
		return 0, err
	}
	sums := make([]float64, len(each[0]))
	for _, own := range each {
		floats.Add(sums, own)
	}
	return min(math.Exp(slices.Min(sums)/float64(len(each))), greatestError), nil
}

// runAhead returns the error after lagHorizon steps, from each start in the rows that were not fitted.
func (t trialPlant) runAhead(weights linalg.Matrix, layout regressor.Layout) linalg.Matrix {
	var windows []linalg.Matrix
	for k := t.fitted(); k < t.rows.Rows; k++ {
		if stretch, _ := slices.BinarySearch(t.ends, k+1); k+lagHorizon <= t.ends[stretch] {
			windows = append(windows, t.rows.RowRange(k, k+lagHorizon))
		}
	}
	means := t.rows.Means()
	offset := means[weights.Rows:]
	floats.Sub(offset, weights.TMulVec(means[:weights.Rows]))
	return predictor.Ahead(arx.Fit{Layout: layout, M: weights.T(), Offset: offset}.Predictor(), windows)
}
