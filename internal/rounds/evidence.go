package rounds

import "github.com/kindred/kindred/internal/linalg"

// Evidence asks for the expectation step under the prior that a plant's weights
// are Mean + Factor·U, with the rows of U independent and distributed as the noise.
type Evidence struct {
	Mean, Factor, NoisePrecision linalg.Matrix
}

// EvidenceSums are sums over the plants' posteriors for U.
type EvidenceSums struct {
	Plants int
	// Latent sums the posterior means Û, and Spread sums ÛΣ⁻¹Ûᵀ.
	Latent, Spread linalg.Matrix
	// Determined sums I less the posterior covariance: how much of U the data fix.
	Determined linalg.Matrix
	// Explained is what the fits take from the products of the errors about Mean, less ÛᵀÛ.
	Explained linalg.Matrix
	// LogDet sums the log determinants of the posterior precisions.
	LogDet float64
}

func (q Evidence) answer(p *plant) Answer {
	sums, size := p.sums(), q.Factor.Cols
	room := linalg.TakeRoom()
	defer room.Release()
	spanned := room.Mul(sums.ZZ, q.Factor)
	precision := linalg.FactorSemidefinite(room.New(size, size).AddDiagonal(1).AddSymTMul(1, q.Factor, spanned))
	whitened := precision.Whiten(linalg.TMul(q.Factor, sums.ZY).AddTMul(-1, spanned, q.Mean))
	explained := linalg.Gram(whitened)
	latent := precision.Unwhiten(whitened)
	return &EvidenceSums{
		Plants: 1, Latent: latent, Spread: linalg.New(size, size).AddSymMulT(1, room.Mul(latent, q.NoisePrecision), latent),
		Determined: precision.Inverse().Scale(-1).AddDiagonal(1), Explained: explained, LogDet: precision.LogDet(),
	}
}

func (s *EvidenceSums) merge(later Answer) {
	other := later.(*EvidenceSums)
	s.Plants += other.Plants
	s.Latent.Add(1, other.Latent)
	s.Spread.Add(1, other.Spread)
	s.Determined.Add(1, other.Determined)
	s.Explained.Add(1, other.Explained)
	s.LogDet += other.LogDet
}
