package rounds

import "github.com/kindred/kindred/internal/linalg"

// Heads asks each plant to fit F and an offset by least squares, given Φ, on the
// residuals of Mean, and for the [HeadSums] that follow.
type Heads struct {
	Mean, Basis, NoisePrecision linalg.Matrix
}

// HeadSums are the terms of the joint likelihood at the fitted heads.
type HeadSums struct {
	// Errors sums the products of the residuals, which have Freedom degrees of freedom.
	Errors  linalg.Matrix
	Freedom int
	// Ascent sums (Szy − Szz·ΦᵀFᵀ)Σ⁻¹F, the gradient of the log-likelihood in Φᵀ.
	Ascent linalg.Matrix
	// Diversity sums n·FᵀΣ⁻¹F, over the Count pairs of the plants that answered.
	Diversity linalg.Matrix
	Count     int
}

// freedom is what remains of a plant's pairs after its head and offset. With none, it says nothing on Φ.
func (q Heads) freedom(p *plant) int { return p.total().Count - q.Basis.Cols - 1 }

func (q Heads) head(p *plant) linalg.Matrix {
	total := p.total()
	projected := linalg.Mul(total.ZZ, q.Basis)
	gram := linalg.TMul(q.Basis, projected).AddDiagonal(1 / Vague)
	cross := linalg.TMul(q.Basis, total.ZY).AddTMul(-1, projected, q.Mean)
	return linalg.FactorSemidefinite(gram).Solve(cross)
}

func (q Heads) answer(p *plant) Answer {
	if q.freedom(p) < 1 {
		return nil
	}
	head := q.head(p)
	room := linalg.TakeRoom()
	defer room.Release()
	residual := p.total().residual(room, room.Clone(q.Mean).AddMul(1, q.Basis, head))
	weighted := linalg.MulT(q.NoisePrecision, head)
	return &HeadSums{
		Errors: residual.YY.Clone(), Freedom: q.freedom(p),
		Ascent:    linalg.Mul(residual.ZY, weighted),
		Diversity: linalg.Mul(head, weighted).Scale(float64(residual.Count)), Count: residual.Count,
	}
}

func (s *HeadSums) merge(later Answer) {
	other := later.(*HeadSums)
	s.Errors.Add(1, other.Errors)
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
	head := q.At.head(p)
	diversity := linalg.Congruence(head.T(), q.At.NoisePrecision)
	return &MatrixSum{linalg.Mul(p.total().ZZ, linalg.Mul(q.Direction, diversity))}
}
