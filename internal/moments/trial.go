package moments

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// trial is pairs to fit, and which pairs to score on.
type trial struct {
	pairs
	test int
	// share is the trial's weight among the trials of its length.
	length int
	share  float64
}

// scorer reduces the pairs once for all the candidates of a shape. It returns a function that gives the mean square
// error of a candidate's fit.
func (t trial) scorer(room *linalg.Room, shape Prior, test testSet) func(Candidate) float64 {
	own := t.less(room, shape.Mean).along(room, shape.Basis)
	if own.hasRows() && 5*own.z.Rows <= 4*own.z.Cols {
		few := &fewPairs{
			means: own.Moments, z: room.Stacked(own.z, asRow(own.ZMean)), y: room.Stacked(own.y, asRow(own.YMean)), test: test,
		}
		return func(c Candidate) float64 { return few.meanSquare(room, shape, c) }
	}
	m := own.moments(room)
	return func(c Candidate) float64 { return test.errorOfRidge(room, m, shape.Scaled(c.Scale)) }
}

// fewPairs fits fewer pairs than regressors. With Ω = s·V, the weights are s (ZV)ᵀ(s ZVZᵀ + D)⁻¹Y, and are seldom
// formed. Z and Y have one more row for the means, and D is the identity but for that row.
type fewPairs struct {
	means Moments
	z, y  linalg.Matrix
	test  testSet
	// The rest depend on V alone, which candidates share unless [Vague] caps theirs.
	variances []float64
	// reach is VZᵀ, overlap is ZVZᵀ, and seen is the test's pairs with ZV·z in the place of z.
	reach, overlap linalg.Matrix
	seen           testSet
}

func (f *fewPairs) meanSquare(room *linalg.Room, shape Prior, c Candidate) float64 {
	variances := room.Floats(len(shape.Variances))
	for i, variance := range shape.Variances {
		variances[i] = min(variance, Vague/c.Scale)
	}
	if !slices.Equal(variances, f.variances) {
		f.variances, f.reach = variances, room.T(f.z).ScaleRows(variances)
		f.overlap = room.New(f.z.Rows, f.z.Rows).AddSymMul(1, f.z, f.reach)
		f.seen = testSet{pairs{Moments: f.test.along(room, f.reach).moments(room)}, f.test.squares}
	}
	defer room.Rewind(room.Mark())
	last, meanWeight := f.z.Rows-1, f.means.meanWeight(shape.OffsetVariance)
	system := room.Clone(f.overlap).Scale(c.Scale).AddDiagonal(1)
	system.Set(last, last, c.Scale*f.overlap.At(last, last)+1/meanWeight)
	dual := linalg.FactorSemidefinite(system).Solve(room.Clone(f.y)).Scale(c.Scale)
	offset := Moments{ZMean: f.overlap.Row(last), YMean: f.means.YMean}.missedBy(room, dual)
	floats.Scale(meanWeight*shape.OffsetVariance, offset)
	meanSquare := f.seen.meanSquare(room, Regression{Weights: dual, Offset: offset})
	// That squares the condition of the system, which nearly dependent rows under a vague prior cannot afford.
	const enoughDigits = 1e-8
	rounding := linalg.Epsilon * f.seen.ZZ.Trace() * linalg.Dot(dual, dual) / float64(f.test.Count*dual.Cols)
	if rounding <= enoughDigits*meanSquare {
		return meanSquare
	}
	return f.test.meanSquare(room, Regression{Weights: room.Mul(f.reach, dual), Offset: offset})
}
