package linalg

import "slices"

// Regress returns the weights of the regression in a scatter whose last so many columns are the outputs. The ridge is
// relative to each regressor's own scatter.
func Regress(scatter Matrix, outputs int, ridge float64) Matrix {
	correlation, scales := Correlation(scatter)
	d := scatter.Rows - outputs
	weights := FactorSemidefinite(correlation.Block(0, 0, d, d).AddDiagonal(ridge)).
		Solve(correlation.Block(0, d, d, outputs).Clone())
	return weights.ScaleBoth(Reciprocals(scales), scales[d:])
}

// LeastSquares returns the weights that take the rows of z to those of y, with a ridge on their scatter.
func LeastSquares(z, y Matrix, ridge float64) Matrix {
	return FactorSemidefinite(Gram(z).AddDiagonal(ridge)).Solve(TMul(z, y))
}

// ApartFrom returns the scatter of some columns, less what others explain with a ridge on theirs.
func ApartFrom(scatter Matrix, columns, others []int, ridge float64) Matrix {
	left := scatter.Pick(columns, columns)
	if len(others) == 0 {
		return left
	}
	explained := FactorSemidefinite(scatter.Pick(others, others).AddDiagonal(ridge)).Whiten(scatter.Pick(others, columns))
	return left.AddSymTMul(-1, explained, explained)
}

// WithOnes returns the rows, each followed by a 1.
func WithOnes(rows Matrix) Matrix {
	return Beside(rows, Shaped(rows.Rows, 1, slices.Repeat([]float64{1}, rows.Rows)))
}
