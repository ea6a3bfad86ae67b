package pem

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// controller is the regression of an input on the latest outputs and on its own past.
type controller struct {
	entries []regressor.Entry
	weights []float64
	// seen has the input's changes in each stretch, as far as the regression sees them, and left has the changes of what
	// it leaves. leftShare is the variance of that, over the variance of what the input's own past leaves.
	seen, left [][]float64
	leftShare  float64
	// largestLeft is the size of the largest value that the regression leaves.
	largestLeft float64
}

// controllerOf returns nil unless a test at 0.1% finds that the outputs help to predict the input.
func controllerOf(rows *structure.Rows, input int) *controller {
	// A ramp's own past leaves only rounding.
	const size, rounding = 0.001, 1e-9
	layout, pairs := shortRegression(rows)
	if pairs == nil {
		return nil
	}
	var past, outputs []int
	for place, entry := range layout.Entries() {
		if entry.Column < len(layout.States) {
			outputs = append(outputs, place)
		} else if entry.Column == len(layout.States)+input && entry.Lag > 0 {
			past = append(past, place)
		}
	}
	all := linalg.Stacked(pairs...)
	means := all.Means()
	scatter, by := linalg.Gram(all.Centre()), slices.Concat(past, outputs)
	own := layout.StateSize() + input
	fresh := linalg.ApartFrom(scatter, []int{own}, past, ridge).At(0, 0)
	c := &controller{
		entries:   linalg.Picked(layout.Entries(), by),
		leftShare: max(linalg.ApartFrom(scatter, []int{own}, by, ridge).At(0, 0), 0) / fresh,
	}
	ratio := -float64(structure.Pairs(pairs)-len(by)) * math.Log(c.leftShare)
	if !(fresh > rounding*scatter.At(own, own) && ratio > distuv.ChiSquared{K: float64(len(outputs))}.Quantile(1-size)) {
		return nil
	}
	columns := append(slices.Clone(by), own)
	c.weights = linalg.Regress(scatter.Pick(columns, columns), 1, ridge).Data
	unseen := make([]float64, layout.Lags-rows.Layout.Lags)
	for _, stretch := range pairs {
		left := stretch.Col(own)
		floats.Sub(left, stretch.Pick(linalg.Indices(stretch.Rows), by).MulVec(c.weights))
		floats.AddConst(floats.Dot(linalg.Picked(means, by), c.weights)-means[own], left)
		c.largestLeft = max(c.largestLeft, floats.Norm(left, math.Inf(1)))
		c.seen = append(c.seen, slices.Concat(unseen, differenced(stretch.Col(own))))
		c.left = append(c.left, slices.Concat(unseen, differenced(left)))
	}
	return c
}

// IsPureFeedback reports whether the outputs explain all of an input that its own past does not, as under a PID with no
// dither.
func IsPureFeedback(rows *structure.Rows, input int) bool {
	c := controllerOf(rows, input)
	return c != nil && c.leftShare < structure.LeastFree*structure.LeastFree
}

// excitation returns the input's energy by band that comes from outside the loop, given all its energy and a fit's
// responses to it and RMS noise. Earlier is nil, or has the responses that the plant is known to have had.
func (c *controller) excitation(energies []float64, responses, earlier [][]complex128,
	noise float64) (outside []float64) {
	// The gap between two readings stays within so many times the RMS noise. A relay or a setpoint's step does not.
	const widestGap = 10
	seen, inverted := bandsOf(c.seen), 0.0
	for band, left := range bandsOf(c.left) {
		own, loop, response := complex(1, 0), 0i, responses[band]
		for i, entry := range c.entries {
			if term := cmplx.Rect(c.weights[i], -bandMiddles[band]*float64(entry.Lag)); entry.Column < len(response) {
				loop += term * response[entry.Column]
			} else {
				own -= term
			}
		}
		// A step as a run begins, which the regression does not see, is no answer to noise.
		fromOutside := left/math.Pow(cmplx.Abs(own-loop), 2) + max(energies[band]-seen[band], 0)
		outside = append(outside, min(fromOutside, energies[band]))
		isMereNoise := c.largestLeft*cmplxs.Norm(response, 2) < widestGap*noise
		if isMereNoise && real(loop/own) > 0.5 && isUnlikeAPlant(band, responses, earlier) {
			inverted += min(seen[band], energies[band])
		}
	}
	// A controller that saw more readings or digits than were logged foretells the output, and a fit then finds its
	// inverse, which closes a loop with a gain of +1. The regression then leaves only the gaps between readings.
	if 2*inverted > floats.Sum(energies) {
		clear(outside)
	}
	return outside
}

// isUnlikeAPlant reports whether a response has the marks of a controller's inverse in some band: no steady gain, or a
// sign that has changed along with all else. A plant that is only wired the other way keeps its size and its lags.
func isUnlikeAPlant(band int, responses, earlier [][]complex128) bool {
	size := func(response []complex128) float64 { return cmplxs.Norm(response, 2) }
	if size(responses[band]) > 2*size(responses[0]) {
		return true
	}
	return earlier != nil && real(cmplxs.Dot(earlier[0], responses[0])) < 0 &&
		2*size(cmplxs.AddTo(slices.Clone(earlier[band]), earlier[band], responses[band])) > size(earlier[band])
}
