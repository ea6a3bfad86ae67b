package control

import (
	"math"
	"math/big"
	"math/cmplx"
	"slices"
)

// wide is a complex number with so many digits that the terms of a polynomial may cancel freely.
type wide struct{ re, im *big.Float }

const wideBits = 256

func widened(z complex128) wide {
	return wide{big.NewFloat(real(z)).SetPrec(wideBits), big.NewFloat(imag(z)).SetPrec(wideBits)}
}

// plusProduct returns w + a·b.
func (w wide) plusProduct(a, b wide) wide {
	times := func(x, y *big.Float) *big.Float { return new(big.Float).Mul(x, y) }
	re, im := times(a.re, b.re), times(a.re, b.im)
	return wide{re.Sub(re, times(a.im, b.im)).Add(re, w.re), im.Add(im, times(a.im, b.re)).Add(im, w.im)}
}

func (w wide) rounded() complex128 {
	re, _ := w.re.Float64()
	im, _ := w.im.Float64()
	return complex(re, im)
}

// expanded returns the coefficients of ∏(s − root), each rounded once. The roots must be finite.
func expanded(roots []complex128) (coefficients []float64) {
	product := slices.Repeat([]wide{widened(0)}, len(roots)+1)
	product[0] = widened(1)
	for n, root := range roots {
		for i := n + 1; i > 0; i-- {
			product[i] = product[i].plusProduct(widened(-root), product[i-1])
		}
	}
	for _, c := range product {
		coefficients = append(coefficients, real(c.rounded()))
	}
	return coefficients
}

// polynomialAt evaluates a polynomial with no error beyond that of its coefficients.
func polynomialAt(coefficients []float64, point complex128) complex128 {
	value := widened(0)
	for _, c := range coefficients {
		if math.IsNaN(c) || math.IsInf(c, 0) {
			return cmplx.NaN()
		}
		value = widened(complex(c, 0)).plusProduct(value, widened(point))
	}
	return value.rounded()
}
