package moments

import (
	"math"
	"slices"

	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Checks stand in for a record's rows in a [ResidualCheck]. They come from the plant's own least squares, whose
// residuals are as correlated as any other good fit's. Summary files hold them, and they never change once they are
// made.
type Checks struct {
	Autocovariance  Autocovariance      `json:"autocovariance"`
	CrossCovariance CrossCovariance     `json:"cross_covariance,omitzero"`
	Motions         []DriveMotion       `json:"motions,omitempty"`
	Stillness       []Stillness         `json:"stillness,omitempty"`
	Extremes        []actuator.Extremes `json:"extremes,omitempty"`
	Omission        Omission            `json:"omission,omitzero"`
}

func (r *Record) ownChecks(layout regressor.Layout) *Checks {
	total := r.Total()
	perSpread := total.ZZ.Diag()
	for i, scatter := range perSpread {
		perSpread[i] = min(Vague*float64(total.Count)/scatter, Flat)
	}
	own := total.Ridge(perSpread, Flat)
	fit := PlantFit{M: own.Weights.T(), Offset: own.Offset, Noise: total.Errors(own).Scale(1 / float64(total.Count))}
	found := r.check(residualCheck{Layout: layout, Fit: fit})
	c := &Checks{
		found.Autocovariance, found.CrossCovariance, found.Plants[0].Motions, found.Plants[0].Stillness,
		found.Plants[0].Extremes,
		omissionOf(layout, regressor.Unbroken(r.Outputs, r.Stretches()...), fit),
	}
	c.blur(r.Outputs)
	return c
}

// blur keeps far fewer products than there are residuals, and only their leading digits, so that the residuals cannot
// be recovered from them.
func (c *Checks) blur(outputs int) {
	const residualsPerProduct = 2
	steps, cross := c.Autocovariance.Count/residualsPerProduct, c.CrossCovariance
	for apart, product := range c.Autocovariance.Products {
		if apart > 0 && apart >= steps/outputs {
			product.Zero()
		}
	}
	if len(cross.Counts) > steps {
		cross.Products.ColRange(steps*len(c.Motions), cross.Products.Cols).Zero()
		clear(cross.Counts[steps:])
	}
	for _, products := range append(slices.Clip(c.Autocovariance.Products), cross.Products) {
		for i, sum := range products.Data {
			products.Data[i] = math.Round(10*sum) / 10
		}
	}
	for i := range c.Extremes {
		c.Extremes[i].Blur()
	}
}

// Suit reports whether the checks are whole, and are for a layout. Nil suits any.
func (c *Checks) Suit(layout regressor.Layout) bool {
	if c == nil {
		return true
	}
	p, drives, states, steps := len(layout.Outputs()), layout.Drives(), len(layout.States), longestDelay+1
	if layout.Imitation {
		drives, states = 0, 0
	}
	isAmiss := func(product linalg.Matrix) bool { return !has(product, p, p) }
	cross, o, width := c.CrossCovariance, c.Omission, layout.Linear().WithLags(UnmodelledLags(layout)).Width()
	return len(c.Autocovariance.Products) == CorrelationSteps &&
		!slices.ContainsFunc(c.Autocovariance.Products, isAmiss) &&
		len(c.Motions) == drives && len(c.Stillness) == states &&
		(len(c.Extremes) == p) == (layout.Imitation || layout.HasTerms()) &&
		(drives == 0 && cross.Counts == nil || has(cross.Products, p, steps*drives) && len(cross.Counts) == steps) &&
		(o.Count == 0 || has(o.Weights, width, p) && has(o.Cross, width, p) && has(o.Errors, p, p))
}

// sums returns copies of the checks' sums, which may be merged into.
func (c *Checks) sums() Findings {
	f := Findings{Autocovariance: Autocovariance{Count: c.Autocovariance.Count}, Omission: c.Omission}
	for _, product := range c.Autocovariance.Products {
		f.Autocovariance.Products = append(f.Autocovariance.Products, product.Clone())
	}
	f.CrossCovariance = CrossCovariance{c.CrossCovariance.Products.Clone(), slices.Clone(c.CrossCovariance.Counts)}
	return f
}

// then returns the checks of these rows and some later ones together. Either may be nil.
func (c *Checks) then(later *Checks) *Checks {
	if c == nil {
		return later
	} else if later == nil {
		return c
	}
	sums := c.sums()
	sums.MergeSums(later.sums())
	all := &Checks{sums.Autocovariance, sums.CrossCovariance, c.Motions, slices.Clone(c.Stillness),
		slices.Clone(c.Extremes), sums.Omission}
	if later.Autocovariance.Count > c.Autocovariance.Count {
		all.Motions = later.Motions
	}
	for i, s := range later.Stillness {
		all.Stillness[i] = (Stillness{c.Stillness[i].Changes + s.Changes, c.Stillness[i].Pairs + s.Pairs, s.Frozen, s.Driven})
		if s.Changes == 0 {
			all.Stillness[i].Frozen += c.Stillness[i].Frozen
		}
	}
	for i, extremes := range later.Extremes {
		all.Extremes[i].Merge(extremes)
	}
	return all
}

// findings returns the findings of a plant with no rows. Whether its inputs are in their right rows stays unknown.
func (c *Checks) findings(layout regressor.Layout) Findings {
	f, own := c.sums(), Finding{}
	own.Autocorrelation, own.Delay = f.Autocovariance.Largest(), f.CrossCovariance.Clearest(layout.Lags)
	own.Motions, own.Stillness, own.Extremes = c.Motions, c.Stillness, c.Extremes
	f.Plants = []Finding{own}
	return f
}
