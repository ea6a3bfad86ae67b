package rounds

import "github.com/kindred/kindred/internal/linalg"

// Heads asks each plant to fit F and an offset by least squares, given Φ, on the
// residuals of Mean, and for the [HeadSums] that follow.
type Heads struct {
	Mean, Basis, NoisePrecision linalg.Matrix
}

// HeadSums are the terms of the joint likelihood at the fitted heads.
type HeadSums struct {
	// ZZ, ZY and YY sum the plants' own moments, and Explained what their heads take from the products of the errors
	// about Mean.
	ZZ, ZY, YY, Explained linalg.Matrix
	// Freedom is that of the errors.
	Freedom int
	// Ascent sums (Szy − Szz·ΦᵀFᵀ)Σ⁻¹F, the gradient of the log-likelihood in Φᵀ.
	Ascent linalg.Matrix
	// Diversity sums n·FᵀΣ⁻¹F, over the Count pairs of the plants that answered.
	Diversity linalg.Matrix
	Count     int
}

// freedom is what remains of a plant's pairs after its head and offset. With none, it says nothing on Φ.
func (q Heads) freedom(p *plant) int { return p.total().Count - q.Basis.Cols - 1 }

// normalEquations returns those of Fᵀ.
func (q Heads) normalEquations(p *plant) (gram, cross linalg.Matrix) {
	total := p.total()
	projected := linalg.Mul(total.ZZ, q.Basis)
	return linalg.TMul(q.Basis, projected), linalg.TMul(q.Basis, total.ZY).AddTMul(-1, projected, q.Mean)
}

func headOf(gram, cross linalg.Matrix) linalg.Matrix {
	return linalg.FactorSemidefinite(gram.Clone().AddDiagonal(1 / Vague)).Solve(cross.Clone())
}

func (q Heads) answer(p *plant) Answer {
	if q.freedom(p) < 1 {
		return nil
	}
	total := p.total()
	gram, cross := q.normalEquations(p)
	head := headOf(gram, cross)
	weighted := linalg.MulT(q.NoisePrecision, head)
	diversity := linalg.Mul(head, weighted)
	return &HeadSums{
		ZZ: total.ZZ.Clone(), ZY: total.ZY.Clone(), YY: total.YY.Clone(),
		Explained: linalg.TMul(head, cross.Scale(2).AddMul(-1, gram, head)), Freedom: q.freedom(p),
		Ascent: linalg.Mul(total.ZY, weighted).AddMul(-1, total.ZZ,
			linalg.Mul(q.Mean, weighted).AddMul(1, q.Basis, diversity)),
		Diversity: diversity.Scale(float64(total.Count)), Count: total.Count,
	}
}

// Errors sums the products of the residuals.
// It takes the products with Mean, which cost the cube of the size, once for all plants.
func (s *HeadSums) Errors(mean linalg.Matrix) linalg.Matrix {
	both := s.ZY.Clone().Scale(2).AddMul(-1, s.ZZ, mean)
	return s.YY.Clone().AddTMul(-1, mean, both).Add(-1, s.Explained).Symmetrize()
}

func (s *HeadSums) merge(later Answer) {
	other := later.(*HeadSums)
	s.ZZ.Add(1, other.ZZ)
	s.ZY.Add(1, other.ZY)
	s.YY.Add(1, other.YY)
	s.Explained.Add(1, other.Explained)
	s.Ascent.Add(1, other.Ascent)
	s.Diversity.Add(1, other.Diversity)
	s.Freedom += other.Freedom
	s.Count += other.Count
}

// Curvature asks for the [MatrixSum] of Szz·Direction·FᵀΣ⁻¹F: the matrix of the
// normal equations for Φᵀ, applied to Direction without being formed.
type Curvature struct {
	At        Heads
	Direction linalg.Matrix
}

func (q Curvature) answer(p *plant) Answer {
	if q.At.freedom(p) < 1 {
		return nil
	}
	head := headOf(q.At.normalEquations(p))
	diversity := linalg.Congruence(head.T(), q.At.NoisePrecision)
	return &MatrixSum{linalg.Mul(p.total().ZZ, linalg.Mul(q.Direction, diversity))}
}
