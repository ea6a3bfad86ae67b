package mattest

import (
	"math"
	"math/big"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// precise is a matrix of 400-bit numbers.
type precise [][]*big.Float

func number() *big.Float { return new(big.Float).SetPrec(400) }

func build(rows, cols int, entry func(i, j int) *big.Float) precise {
	p := make(precise, rows)
	for i := range p {
		for j := range cols {
			p[i] = append(p[i], entry(i, j))
		}
	}
	return p
}

func widen(m mat.Matrix) precise {
	rows, cols := m.Dims()
	return build(rows, cols, func(i, j int) *big.Float { return number().SetFloat64(m.At(i, j)) })
}

func (p precise) rounded() *mat.Dense {
	m := mat.NewDense(len(p), len(p[0]), nil)
	m.Apply(func(i, j int, _ float64) float64 { v, _ := p[i][j].Float64(); return v }, m)
	return m
}

func (p precise) t() precise {
	return build(len(p[0]), len(p), func(i, j int) *big.Float { return p[j][i] })
}

func (p precise) plus(q precise) precise {
	return build(len(p), len(p[0]), func(i, j int) *big.Float { return number().Add(p[i][j], q[i][j]) })
}

func (p precise) minus(q precise) precise {
	return build(len(p), len(p[0]), func(i, j int) *big.Float { return number().Sub(p[i][j], q[i][j]) })
}

func (p precise) times(q precise) precise {
	return build(len(p), len(q[0]), func(i, j int) *big.Float {
		sum := number()
		for k := range q {
			sum.Add(sum, number().Mul(p[i][k], q[k][j]))
		}
		return sum
	})
}

// solve returns p⁻¹·q by Gauss–Jordan elimination.
func (p precise) solve(q precise) precise {
	n := len(p)
	rows := build(n, n+len(q[0]), func(i, j int) *big.Float {
		if j < n {
			return number().Set(p[i][j])
		}
		return number().Set(q[i][j-n])
	})
	for k := range n {
		for i := k + 1; i < n; i++ {
			if number().Abs(rows[i][k]).Cmp(number().Abs(rows[k][k])) > 0 {
				rows[i], rows[k] = rows[k], rows[i]
			}
		}
		for i := range n {
			factor := number().Quo(rows[i][k], rows[k][k])
			for j := k; i != k && j < len(rows[i]); j++ {
				rows[i][j].Sub(rows[i][j], number().Mul(factor, rows[k][j]))
			}
		}
	}
	return build(n, len(q[0]), func(i, j int) *big.Float { return number().Quo(rows[i][n+j], rows[i][i]) })
}

// lyapunov writes A X Aᵀ − X + Q = 0 out as n² linear equations.
func lyapunov(a, q precise) precise {
	n := len(a)
	system := build(n*n, n*n, func(row, col int) *big.Float {
		entry := number().Mul(a[row/n][col/n], a[row%n][col%n])
		if row == col {
			entry.Sub(entry, big.NewFloat(1))
		}
		return entry.Neg(entry)
	})
	x := system.solve(build(n*n, 1, func(row, _ int) *big.Float { return q[row/n][row%n] }))
	return build(n, n, func(i, j int) *big.Float { return x[i*n+j][0] })
}

// Lyapunov returns the rounded exact solution of A X Aᵀ − X + Q = 0, for a few states.
func Lyapunov(a, q mat.Matrix) *mat.Dense { return lyapunov(widen(a), widen(q)).rounded() }

// Riccati returns the rounded exact solution that Newton's method reaches from a nearby gain.
func Riccati(a, b, q, r, s, gain mat.Matrix) (x, k *mat.Dense) {
	pa, pb, pq, pr, ps, pk := widen(a), widen(b), widen(q), widen(r), widen(s), widen(gain)
	var px precise
	for range 3 {
		cross := ps.times(pk)
		px = lyapunov(pa.minus(pb.times(pk)).t(), pq.plus(pk.t().times(pr).times(pk)).minus(cross).minus(cross.t()))
		pk = pr.plus(pb.t().times(px).times(pb)).solve(pb.t().times(px).times(pa).plus(ps.t()))
	}
	return px.rounded(), pk.rounded()
}

// flow writes A X + X Aᵀ + Q = 0 as the discrete equation of A's bilinear image.
func flow(a, q precise) precise {
	// No test has an eigenvalue at this rate.
	rate := mat.NewDiagDense(len(a), slices.Repeat([]float64{math.Sqrt(1.3)}, len(a)))
	shift := widen(rate)
	inverse := shift.minus(a).solve(shift)
	return lyapunov(shift.minus(a).solve(shift.plus(a)), shift.solve(inverse.times(q.plus(q)).times(inverse.t())))
}

// ContinuousLyapunov returns the rounded exact solution of A X + X Aᵀ + Q = 0, for a few states.
func ContinuousLyapunov(a, q mat.Matrix) *mat.Dense { return flow(widen(a), widen(q)).rounded() }

// ContinuousRiccati is [Riccati] in continuous time.
func ContinuousRiccati(a, b, q, r, s, gain mat.Matrix) (x, k *mat.Dense) {
	pa, pb, pq, pr, ps, pk := widen(a), widen(b), widen(q), widen(r), widen(s), widen(gain)
	var px precise
	for range 3 {
		cross := ps.times(pk)
		px = flow(pa.minus(pb.times(pk)).t(), pq.plus(pk.t().times(pr).times(pk)).minus(cross).minus(cross.t()))
		pk = pr.solve(pb.t().times(px).plus(ps.t()))
	}
	return px.rounded(), pk.rounded()
}
