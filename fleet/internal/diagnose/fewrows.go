package diagnose

// FewRows is for a fit whose residuals are too few to show a fault, in its own logs and in any fleet's.
const FewRows Code = "few_rows"

const (
	// blindLimit is the limit on the residuals' correlation past which almost any model passes.
	// It takes about 45 residuals to get under it.
	blindLimit = 0.75
	// fewestSpare is how many more samples than coefficients a plant needs alone, for its residuals to be like its noise.
	fewestSpare = 20
	// Residuals at the level of rounding count as no correlation at all, and an exact fit hides no fault.
	exactCorrelation = 0.01
)

func fewRows(e *Evidence) string {
	own := WhitenessOf(e.Autocorrelation)
	limit, tooFew := min(own.Limit, e.Fleet.Whiteness.Limit), false
	if e.Estimate.Alone {
		limit = own.Limit
		tooFew = e.Samples < max(e.Layout.Width()+1, len(e.PEM.Centre)/len(e.Layout.Outputs()))+fewestSpare
	}
	isExact := own.Correlation < exactCorrelation && e.Samples > e.Layout.Width()+2
	if e.Stream.Continues || isExact || limit <= blindLimit && !tooFew {
		return ""
	}
	return "the rows are too few for the tests of the residuals to show a fault, so error bars are withheld; log more rows"
}
