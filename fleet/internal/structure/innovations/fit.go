package innovations

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// Fit is one plant's θ in a form, with its posterior.
type Fit struct {
	Form *Form
	structure.Fit
}

// Nudge is the share of a standard deviation by which a fit is moved, to carry its uncertainty to first order. A whole
// deviation would leave the curved valley of the cost, and give a plant that the rows rule out.
const Nudge = 1e-3

// System returns the plant as fitted.
func (f Fit) System() *System { return f.Form.System(f.Theta) }

// Nudged returns the fit moved by a Nudge, along some combination of the Factor's columns.
func (f Fit) Nudged(direction []float64) Fit {
	f.Theta = floats.AddScaledTo(make([]float64, len(f.Theta)), f.Theta, Nudge, f.Factor.MulVec(direction))
	return f
}

// NudgedThetas returns so many nudged θ, in random directions that are always the same.
func (f Fit) NudgedThetas(count int) (thetas [][]float64) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range count {
		thetas = append(thetas, f.Nudged(linalg.Gaussian(rng, 1, f.Factor.Cols).Data).Theta)
	}
	return thetas
}

// Filter returns a new filter for the fit.
func (f Fit) Filter() *Filter { return f.Form.NewFilter(f.Theta, f.Noise.Diag()) }

// Ensemble returns filters that differ from the fit's by a Nudge of its uncertainty, in θ and in a run's origin.
// They are always the same.
func (f Fit) Ensemble(count int) (members []*Filter) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range count {
		member := f.Nudged(linalg.Gaussian(rng, 1, f.Factor.Cols).Data).Filter()
		member.jitter = linalg.Gaussian(rng, 1, member.system.originSize()).Scale(Nudge).Data
		for _, reach := range f.Form.DelayRows {
			member.earlier = append(member.earlier, wandering(rng, reach, Nudge*math.Sqrt(1-f.Form.RestShare)))
		}
		members = append(members, member)
	}
	return members
}

// wandering draws what a drive may have done before a log that does not start at rest.
func wandering(rng *rand.Rand, count int, spread float64) []float64 {
	const memory = 0.9
	values, latest := make([]float64, count), 0.0
	for i := range values {
		latest = memory*latest + math.Sqrt(1-memory*memory)*spread*rng.NormFloat64()
		values[i] = latest
	}
	return values
}

// Buildup returns a function that gives each output's noise variance at the leads 1, 2, … in turn. That is the variance
// from white e, raised at any fitted lead whose errors were larger.
func (f Fit) Buildup() func() []float64 {
	transition, gain, observed := f.System().WithDrift()
	white, excess, lead := f.Noise.Diag(), slices.Repeat([]float64{1}, f.Noise.Rows), 0
	return func() []float64 {
		for i := 0; lead > 0 && lead < f.Ahead.Rows && i < len(excess); i++ {
			excess[i] = max(f.Ahead.At(lead, i)/white[i], 1)
		}
		now := floats.MulTo(make([]float64, len(white)), white, excess)
		floats.Add(white, linalg.Congruence(linalg.Mul(observed, gain).T(), f.Noise).Diag())
		gain, lead = linalg.Mul(transition, gain), lead+1
		floats.AddConst(structure.Faint, gain.Data)
		return now
	}
}
