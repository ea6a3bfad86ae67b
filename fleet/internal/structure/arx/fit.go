package arx

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/terms/notation"
	"github.com/kindred/kindred/repr"
)

// LayoutOf returns the layout as package regressor has it.
func LayoutOf(l datasets.Layout) regressor.Layout {
	layout := regressor.Layout{
		Imitation: l.Kind == datasets.Imitation, States: l.States, Inputs: l.Inputs, Disturbances: l.Disturbances,
		Lags: l.Lags, InputLags: l.InputLags, Degree: l.Degree,
	}
	layout.Terms, _ = notation.Parse(layout.Regressed(), l.Terms...) // The layout's Check has the error.
	return layout
}

// Fit is y = M z + Offset + noise.
type Fit struct {
	Layout regressor.Layout
	M      linalg.Matrix
	Offset []float64
	// Noise and Posterior are as in repr.Estimate. They are empty in a draw or a baseline.
	Noise, Posterior linalg.Matrix
	// Freedom is how many degrees of freedom Noise rests on.
	Freedom float64
	// Only a fit for a horizon has these. Joint is a factor of the covariance of [M Offset], row by row, which need not
	// be a Kronecker product. Ahead holds the variances of the errors, with a row per lead.
	Joint, Ahead linalg.Matrix
}

// Of returns a fit with no posterior.
func Of(layout regressor.Layout, affine repr.Affine) Fit {
	return Fit{Layout: layout, M: linalg.From(affine.M), Offset: affine.Offset}
}

// OfEstimate returns the learner's estimate as a fit.
func OfEstimate(layout regressor.Layout, e repr.Estimate) Fit {
	fit := Of(layout, e.Affine)
	fit.Noise, fit.Posterior = linalg.From(e.Noise), linalg.From(e.Posterior)
	return fit
}

// Replace puts the fit in the place of an estimate's, and leaves the rest of the estimate as it is.
func (f Fit) Replace(e *repr.Estimate) {
	e.M, e.Offset, e.Noise, e.Posterior = f.M.Dense(), f.Offset, f.Noise.Sym(), f.Posterior.Dense()
}

// StateSpace returns an identified plant on its stacked state. It leaves out any terms.
func (f Fit) StateSpace() structure.StateSpace {
	whole, n := f.Layout.StateSpace(f.M), f.M.Rows
	size, inputs := whole.Rows, len(f.Layout.Inputs)
	s := structure.StateSpace{
		A: whole.ColRange(0, size), B: whole.ColRange(size, size+inputs), Bd: whole.ColRange(size+inputs, whole.Cols),
		C: linalg.New(n, size).AddDiagonal(1), D: linalg.New(n, inputs), Dd: linalg.New(n, len(f.Layout.Disturbances)),
		// The state starts with y, whose prediction takes its place.
		L:      whole.ColRange(0, n),
		Offset: make([]float64, size), OutputOffset: make([]float64, n), Known: f.Layout.Entries()[:size],
	}
	copy(s.Offset, f.Offset)
	return s
}

// System returns the plant from its inputs to its measured states, about any equilibrium.
func (f Fit) System(dt float64) control.System {
	system := f.StateSpace().System(dt)
	system.D = nil
	return system
}

// Predictor returns the fit for package predictor.
func (f Fit) Predictor() predictor.Model {
	weights := linalg.Stacked(f.M.T(), linalg.Shaped(1, len(f.Offset), f.Offset))
	return predictor.Lagged{Weights: weights, OutputLags: f.outputLags(), Terms: f.Layout.Tape()}
}

// outputLags is 0 for an expert, whose actions are never fed back as its states.
func (f Fit) outputLags() int {
	if f.Layout.Imitation {
		return 0
	}
	return f.Layout.Lags
}

// Draws yields fits from the posterior, always the same ones. Each draws its noise level too, as far as that is unsure.
func (f Fit) Draws(count int) iter.Seq[Fit] {
	return func(yield func(Fit) bool) {
		rng := rand.New(rand.NewPCG(1, 1))
		mean := f.Whole()
		between := linalg.FactorSemidefinite(f.Noise.Clone()).Lower()
		squares := distuv.ChiSquared{K: max(f.Freedom, 1), Src: rand.NewPCG(2, 2)}
		widening := func() float64 { return math.Sqrt(squares.K / squares.Rand()) }
		for range count {
			drawn := mean.Clone()
			if f.Joint.Rows > 0 {
				floats.AddScaled(drawn.Data, widening(), f.Joint.MulVec(linalg.Gaussian(rng, 1, f.Joint.Cols).Data))
			} else {
				normal := linalg.Gaussian(rng, between.Rows, f.Posterior.Cols)
				for i := range normal.Rows {
					floats.Scale(widening(), normal.Row(i))
				}
				drawn.AddMulT(1, linalg.Mul(between, normal), f.Posterior)
			}
			if !yield(Fit{Layout: f.Layout, M: drawn.ColRange(0, f.M.Cols), Offset: drawn.Col(f.M.Cols)}) {
				return
			}
		}
	}
}

// mostWithin returns the 95th percentile of some sizes, which it sorts.
func mostWithin(sizes []float64) float64 {
	slices.Sort(sizes)
	return stat.Quantile(0.95, stat.Empirical, sizes, nil)
}

// FreedomOf returns about how many degrees of freedom a fit leaves to its noise.
func FreedomOf(samples, regressors int, alone bool) float64 {
	if alone {
		return float64(samples - regressors - 1)
	}
	// Under a prior, a short log spends only part of itself on the coefficients.
	return float64(max(samples-regressors-1, samples/2) + prior.NoisePairs)
}

// Deviations returns the standard error of each output's [M Offset]·direction.
func (f Fit) Deviations(direction []float64) []float64 {
	deviations := make([]float64, f.Noise.Rows)
	shared := linalg.Shaped(1, f.Posterior.Cols, f.Posterior.TMulVec(direction)).Norm()
	for i := range deviations {
		deviations[i] = shared * math.Sqrt(max(f.Noise.At(i, i), 0))
		if f.Joint.Rows > 0 {
			deviations[i] = floats.Norm(f.Joint.RowRange(i*len(direction), (i+1)*len(direction)).TMulVec(direction), 2)
		}
	}
	return deviations
}

// Whole returns [M offset].
func (f Fit) Whole() linalg.Matrix {
	return linalg.Beside(f.M, linalg.Shaped(len(f.Offset), 1, f.Offset))
}
