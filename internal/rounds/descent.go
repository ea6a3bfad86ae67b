package rounds

import "github.com/kindred/kindred/internal/linalg"

// Spectrum asks for the [MatrixSum] of MᵀΣ⁻¹M over ridge fits M about Mean. Its
// eigenvectors are the right singular vectors of the stacked, whitened fits.
type Spectrum struct {
	Mean, NoisePrecision linalg.Matrix
	Variance             float64
}

func (q Spectrum) answer(p *plant) Answer {
	room := linalg.TakeRoom()
	defer room.Release()
	fit := p.total().withoutYY().residual(room, q.Mean).ridgeIn(room, Equal(q.Mean.Rows, q.Variance), Flat)
	return &MatrixSum{linalg.Congruence(room.T(fit.Weights), q.NoisePrecision)}
}

// Descent asks for the [DescentSums] of a cross-fitted DFW round on the residuals
// of Mean: each fold in turn fits F, and the rest give the gradient.
type Descent struct {
	Mean, Basis, NoisePrecision linalg.Matrix
}

// DescentSums are the sums over plants that one step needs.
type DescentSums struct {
	// Gradient sums the transposes of the whitened gradients FᵀΣ⁻¹(FΦ − M̂).
	Gradient linalg.Matrix
	// Diversity sums FᵀΣ⁻¹F.
	Diversity linalg.Matrix
}

// WhitenedGradient returns the terms of [DescentSums] for a head fitted on one
// part of the data, and the least-squares weights of a disjoint part.
func WhitenedGradient(basis, head, weights, noisePrecision linalg.Matrix) *DescentSums {
	room := linalg.TakeRoom()
	defer room.Release()
	weighted := room.MulT(noisePrecision, head)
	return &DescentSums{
		Gradient:  linalg.Mul(room.Mul(basis, head).Add(-1, weights), weighted),
		Diversity: linalg.Mul(head, weighted),
	}
}

func (q Descent) answer(p *plant) Answer {
	// Whitening needs clearly more pairs than regressors, and F more than its columns.
	count := p.total().Count
	if count*(Folds-1)/Folds < q.Basis.Rows*5/4+2 || count/Folds < q.Basis.Cols+3 || !p.canValidate() {
		return nil
	}
	room := linalg.TakeRoom()
	defer room.Release()
	var sums Answer
	for f, fold := range p.reducedFolds(room, Prior{Mean: q.Mean, Basis: q.Basis}) {
		head := fold.ridgeIn(room, Equal(q.Basis.Cols, Vague), Flat).Weights
		weights := room.Clone(p.restFits()[f].Weights).Add(-1, q.Mean)
		sums = Merge(sums, WhitenedGradient(q.Basis, head, weights, q.NoisePrecision))
	}
	return sums
}

func (s *DescentSums) merge(later Answer) {
	other := later.(*DescentSums)
	s.Gradient.Add(1, other.Gradient)
	s.Diversity.Add(1, other.Diversity)
}
