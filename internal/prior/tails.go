package prior

import "math"

// StudentsT is a prior with heavy tails on one number, with four degrees of freedom. It takes the squares of a gap from
// the mean and of the prior's scale. It returns the cost, which is about half the gap's square near the mean, and the
// weight of the normal prior that has the same slope at the gap.
func StudentsT(square, scale float64) (cost, weight float64) {
	const freedom = 4
	reach := (freedom + 1) * scale
	return reach * math.Log1p(square/reach) / 2, 1 / (1 + square/reach)
}
