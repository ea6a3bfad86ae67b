package rounds

import "github.com/kindred/kindred/internal/linalg"

// Evidence asks for the expectation step under the prior that a plant's weights
// are Mean + Factor·U, with the rows of U independent and distributed as the noise.
type Evidence struct {
	Mean, Factor, NoisePrecision linalg.Matrix
}

// EvidenceSums are sums over the plants' posteriors for U.
type EvidenceSums struct {
	Plants, Count int
	// Latent sums the posterior means Û, and Spread sums ÛΣ⁻¹Ûᵀ.
	Latent, Spread linalg.Matrix
	// Determined sums I less the posterior covariance: how much of U the data fix.
	Determined linalg.Matrix
	// Errors sums the products of the residuals and ÛᵀÛ, in its symmetric part; LogDet, the log determinants of the posterior precisions.
	Errors linalg.Matrix
	LogDet float64
}

func (q Evidence) answer(p *plant) Answer {
	sums, size := p.sums(), q.Factor.Cols
	room, giveBack := linalg.Borrow(2*sums.ZZ.Rows, max(size, q.Mean.Cols))
	defer giveBack()
	unexplained := linalg.Shaped(sums.ZY.Rows, sums.ZY.Cols, room.Data).Copy(sums.ZY).AddMul(-1, sums.ZZ, q.Mean)
	spanned := linalg.Shaped(sums.ZZ.Rows, size, room.Data[len(room.Data)/2:]).Zero().AddMul(1, sums.ZZ, q.Factor)
	precision := linalg.FactorSemidefinite(linalg.Identity(size).AddSymTMul(1, q.Factor, spanned))
	whitened := precision.Whiten(linalg.TMul(q.Factor, unexplained))
	// The errors about Mean are YY − MeanᵀZY − (ZY − ZZ·Mean)ᵀMean, which is this product's symmetric part.
	errors := sums.YY.Clone().AddSymTMul(-1, whitened, whitened).AddTMul(-1, q.Mean, unexplained.Add(1, sums.ZY))
	latent := precision.Unwhiten(whitened)
	return &EvidenceSums{
		Plants: 1, Count: sums.Count, Latent: latent, Spread: linalg.Congruence(latent.T(), q.NoisePrecision),
		Determined: precision.Inverse().Scale(-1).AddDiagonal(1), Errors: errors, LogDet: precision.LogDet(),
	}
}

func (s *EvidenceSums) merge(later Answer) {
	other := later.(*EvidenceSums)
	s.Plants += other.Plants
	s.Count += other.Count
	s.Latent.Add(1, other.Latent)
	s.Spread.Add(1, other.Spread)
	s.Determined.Add(1, other.Determined)
	s.Errors.Add(1, other.Errors)
	s.LogDet += other.LogDet
}
