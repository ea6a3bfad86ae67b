package control

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// transfer is a system in the coordinates of its Schur form, where a frequency costs n² and not n³.
//
// Angles from 0 to π cover every frequency: as radians a sample, or in continuous time as ω = rate·tan(angle/2).
type transfer struct {
	clock
	rate    float64
	poles   []complex128
	schur   linalg.Schur
	b, c, d linalg.Matrix
	// balanced is the system before that change of coordinates.
	balanced system
	// re and im are the parts of the state's response to the input last excited.
	re, im []float64
	input  int
	// probe drives every mode. It is scaled by the size of A.
	probe []float64
}

func (s system) transfer() (*transfer, error) {
	s, rate := s.inOwnTime()
	scales := linalg.BalanceAbout(s.time.Origin(), s.a)
	schur, ok := linalg.FactorSchur(s.a.Scale(rate))
	if !ok {
		return nil, overflow("an eigenvalue of A")
	}
	b := linalg.TMul(schur.Z, s.b.Scale(rate).ScaleRows(linalg.Reciprocals(scales)))
	c := linalg.Mul(s.c.ScaleCols(scales), schur.Z)
	return &transfer{
		clock: s.clock, rate: rate, poles: schur.Eigenvalues(), schur: schur, b: b, c: c, d: s.d, balanced: s,
		re: make([]float64, s.states()), im: make([]float64, s.states()),
	}, nil
}

// point returns the z or the s of a frequency.
func (c clock) point(frequency float64) complex128 {
	if c.isContinuous() {
		return complex(0, frequency)
	}
	return cmplx.Rect(1, frequency*c.period())
}

// at returns the response at an angle.
func (t *transfer) at(angle float64) complex128 {
	if t.isContinuous() {
		return complex(0, t.rate*math.Tan(angle/2))
	}
	return cmplx.Rect(1, angle)
}

func (t *transfer) frequency(angle float64) float64 {
	switch {
	case !t.isContinuous():
		return angle / t.period()
	case angle == math.Pi:
		return math.Inf(1)
	}
	return imag(t.at(angle))
}

// resolvingAngles covers 0 to π in steps over which no pole can turn a response far.
func (t *transfer) resolvingAngles() (angles []float64) {
	poles := t.poles
	if t.isContinuous() {
		poles = nil
		for _, pole := range t.poles {
			poles = append(poles, (complex(t.rate, 0)+pole)/(complex(t.rate, 0)-pole))
		}
	}
	for angle := 0.0; angle < math.Pi; {
		angles = append(angles, angle)
		nearness, z := 1.0, cmplx.Rect(1, angle)
		for _, pole := range poles {
			nearness += 1 / max(cmplx.Abs(z-pole), 1e-12)
		}
		angle += max(0.1/nearness, 1e-15)
	}
	return append(angles, math.Pi)
}

// excite drives one input at a point z or s.
func (t *transfer) excite(input int, point complex128) {
	for i := range t.re {
		t.re[i], t.im[i] = t.b.At(i, input), 0
	}
	t.input = input
	t.schur.Resolve(point, t.re, t.im)
}

func (t *transfer) read(output int) complex128 {
	return complex(t.d.At(output, t.input)+floats.Dot(t.c.Row(output), t.re), floats.Dot(t.c.Row(output), t.im))
}

// terms is the size of what an output's response sums, to which the rounding of the Schur form is in proportion.
func (t *transfer) terms(output int) float64 {
	return math.Sqrt((floats.Dot(t.re, t.re) + floats.Dot(t.im, t.im)) * floats.Dot(t.c.Row(output), t.c.Row(output)))
}

// refined returns the balanced state's response to the input last excited, with a row for each of its two parts. A step
// of refinement gives each state its own digits, however small it is beside the others.
func (t *transfer) refined(point complex128) linalg.Matrix {
	x := linalg.MulT(linalg.Shaped(2, len(t.re), slices.Concat(t.re, t.im)), t.schur.Z)
	residual := linalg.MulT(x, t.balanced.a.Clone().AddDiagonal(-real(point)))
	floats.Add(residual.Row(0), t.balanced.b.Col(t.input))
	floats.AddScaled(residual.Row(0), imag(point), x.Row(1))
	floats.AddScaled(residual.Row(1), -imag(point), x.Row(0))
	change := linalg.Mul(residual, t.schur.Z)
	t.schur.Resolve(point, change.Row(0), change.Row(1))
	return x.AddMulT(1, change, t.schur.Z)
}

// readFrom is read for a refined state.
func (t *transfer) readFrom(x linalg.Matrix, output int) complex128 {
	parts := x.MulVec(t.balanced.c.Row(output))
	return complex(t.d.At(output, t.input)+parts[0], parts[1])
}

// response returns the real and imaginary parts of the whole matrix at a point.
func (t *transfer) response(point complex128) (re, im linalg.Matrix) {
	const halfLost = 1e-8
	re, im = t.d.Clone(), t.d.Clone()
	for input := range re.Cols {
		var x linalg.Matrix
		t.excite(input, point)
		for output := range re.Rows {
			gain := t.read(output)
			if math.Abs(real(gain))+math.Abs(imag(gain)) < halfLost*t.terms(output) {
				if x.Rows == 0 {
					x = t.refined(point)
				}
				gain = t.readFrom(x, output)
			}
			re.Set(output, input, real(gain))
			im.Set(output, input, imag(gain))
		}
	}
	return re, im
}

// isNearPole reports whether the rounding of the Schur form could spoil the response at a point.
func (t *transfer) isNearPole(point complex128) bool {
	const mostGrowth = 1e10
	if t.probe == nil {
		t.probe = linalg.Gaussian(rand.New(rand.NewPCG(1, 1)), 1, len(t.re)).Scale(t.schur.T.MaxAbs()).Data
	}
	copy(t.re, t.probe)
	clear(t.im)
	t.schur.Resolve(point, t.re, t.im)
	return !(floats.Norm(t.re, 1)+floats.Norm(t.im, 1) < mostGrowth)
}
