package prior

import "math"

// StudentsT is a prior with heavy tails on one number. It takes the square of a gap from the mean, and that of its
// scale. It returns the cost with four degrees of freedom, which starts as half the first square, and the weight of the
// normal prior that has the same slope there.
func StudentsT(square, scale float64) (cost, weight float64) {
	const freedom = 4
	reach := (freedom + 1) * scale
	return reach * math.Log1p(square/reach) / 2, 1 / (1 + square/reach)
}
