package innovations

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/loop"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

const (
	// vouchedDeviations is how many standard errors must lie between the loop and instability, at every frequency.
	vouchedDeviations = 3
	// leastError is the relative error in the response that is allowed for however sure the fit is, since no model's
	// order is exact.
	leastError = 0.05
)

// Balance is the steady prediction less y. The filter has a steady state even where the plant has none.
func (f Plant) Balance() (linalg.Matrix, []float64) {
	s := f.undelayed()
	offset, outputOffset := s.Offsets()
	direct := linalg.Beside(linalg.Identity(s.Outputs).Scale(-1), f.Form.merged(s.D()),
		linalg.Shaped(s.Outputs, 1, outputOffset))
	driven := linalg.Beside(linalg.New(s.Order, s.Outputs), f.Form.merged(s.B()), linalg.Shaped(s.Order, 1, offset)).
		AddMul(-1, s.L(), direct)
	state, _ := linalg.Solve(linalg.Identity(s.Order).Add(-1, s.A()).AddMul(1, s.L(), s.C()), driven) // A − LC is stable.
	direct.AddMul(1, s.C(), state)
	return direct.ColRange(0, direct.Cols-1), direct.Col(direct.Cols - 1)
}

// Observers are Kalman filters.
// One that expects larger loads trusts the model less, and so recovers more of the regulator's margins.
func (f Plant) Observers(spreads, loads []float64) []linalg.Matrix {
	s, noise := f.undelayed(), f.Noise.Clone().ScaleBoth(f.Units.Scale, f.Units.Scale)
	plant := control.System{A: s.A().Dense(), B: f.Form.merged(s.B()).ColRange(0, len(spreads)).Dense(), C: s.C().Dense()}
	var gains []linalg.Matrix
	for _, share := range loads {
		filter, err := control.Kalman(plant, control.Noise{
			Input:   linalg.Gram(linalg.Diagonal(spreads).Scale(share)).Sym(),
			Process: linalg.Congruence(s.L().T(), noise).Sym(), Cross: linalg.Mul(s.L(), noise).Dense(), Sensor: noise.Sym(),
		})
		if share > 0 && err == nil {
			gains = append(gains, linalg.From(filter.L))
		} else {
			gains = append(gains, s.L())
		}
	}
	return gains
}

func (f Plant) Judge(controller control.System, dt float64) structure.Verdict {
	clearance, angle, err := f.clearance(controller)
	if err != nil {
		return structure.Doubt("%v", err)
	}
	for rival := range f.rivals() {
		if s, err := loop.InputSensitivity(rival.StateSpace().System(0), controller); err != nil ||
			!linalg.NewCompanion(linalg.From(s.A), 0).Decays() {
			return structure.Doubt("the logs do not tell the response from a load that is not logged, " +
				"and the loop may then be unstable; log a step there and back, or fit with [Settings.Delays]")
		}
	}
	var verdict structure.Verdict
	if clearance < vouchedDeviations {
		verdict = structure.Doubt("the logs leave the plant so unsure near %s that there is a "+
			"%.2g%% chance of an unstable loop",
			loop.Frequency(angle, dt), 100*math.Erfc(clearance/math.Sqrt2))
	}
	verdict.Stability = new(math.Erf(clearance / math.Sqrt2))
	return verdict
}

// clearance is a small-gain test.
// It returns the fewest standard errors that could put a pole of the loop on the unit circle, and where.
//
// Such a pole is a relative change of −1 in det(I + GK), which is to say a zero of that, and of that times det(zI − A).
// The first overstates the risk where a pole of the plant is near the circle and unsure, and the second where the loop
// leaves such a pole alone. Either is enough at any one frequency.
func (f Plant) clearance(controller control.System) (least, at float64, _ error) {
	s, err := loop.InputSensitivity(f.StateSpace().System(0), controller)
	if err != nil {
		return 0, 0, err
	}
	closed, err := s.Poles()
	if err != nil || cmplx.Abs(closed[0].Z) >= 1 {
		return 0, 0, err
	}
	angles, poles := loop.Angles(closed), linalg.Eigenvalues(f.undelayed().A())
	controller.Dt = 0
	responses := make([][]*mat.CDense, 3)
	for i, respond := range []func([]float64) ([]*mat.CDense, error){
		s.FrequencyResponse, controller.FrequencyResponse, f.responses,
	} {
		if responses[i], err = respond(angles); err != nil {
			return 0, 0, err
		}
	}
	missed, err := f.missed(angles)
	if err != nil {
		return 0, 0, err
	}
	own, weights, variances := responses[2], make([][]complex128, len(angles)), linalg.New(len(angles), 2)
	changes := make(structure.Response, len(angles))
	for k := range angles {
		// log det(I + GK) changes by the trace of S K ΔG.
		weights[k] = transposedProduct(responses[0][k], responses[1][k])
		for input := range f.Layout.Inputs {
			floor := leastError * cmplx.Abs(1-responses[0][k].At(input, input))
			variances.RowRange(k, k+1).AddToRows(floor*floor, []float64{1, 1})
		}
		for i, weight := range weights[k] {
			variances.RowRange(k, k+1).AddToRows(math.Pow(cmplx.Abs(weight)*missed[k].Data[i]/linalg.Confidence, 2),
				[]float64{1, 1})
		}
		changes[k].AddRound(math.Sqrt(2 * variances.At(k, 0)))
	}
	for nudged := range f.nudges() {
		other, err := nudged.responses(angles)
		if err != nil {
			return 0, 0, err
		}
		moved := linalg.Eigenvalues(nudged.undelayed().A())
		for k, angle := range angles {
			var change complex128
			for i, weight := range weights[k] {
				change += weight * (other[k].RawCMatrix().Data[i] - own[k].RawCMatrix().Data[i])
			}
			changes[k].Add(change / Nudge)
			ratio := characteristic(moved, angle) / characteristic(poles, angle)
			for i, relative := range []complex128{change, ratio*(1+change) - 1} {
				variances.Row(k)[i] += math.Pow(real(relative)/Nudge, 2)
			}
		}
	}
	least = math.Inf(1)
	isPhysical := f.Form.Facts().Physical && f.Form.Outputs == 1
	for k, angle := range angles {
		clearance := 1 / math.Sqrt(min(variances.At(k, 0), variances.At(k, 1)))
		if isPhysical {
			changes[k].Value = transposedProduct(own[k], responses[1][k])[0]
			if other := logClearance(changes[k]); other > clearance {
				clearance = other
			}
		}
		if !(clearance >= least) {
			least, at = max(clearance, 0), angle
		}
	}
	if math.IsNaN(least) {
		return 0, at, nil
	}
	return least, at, nil
}

// logClearance takes a single loop's gain L with the error of log(1 + L). It returns the standard errors from log L to
// log(−1). A lag that is unsure multiplies the gain, and cannot take it through zero as a sum could. Its sign has a
// test of its own.
func logClearance(l structure.Gain) float64 {
	way := cmplx.Log(-1 / l.Value)
	return cmplx.Abs(way) / l.Times((1+l.Value)/l.Value*cmplx.Rect(1, -cmplx.Phase(way))).Along()
}

// transposedProduct returns the entries of (AB)ᵀ, row by row.
func transposedProduct(a, b *mat.CDense) []complex128 {
	rows, inner := a.Dims()
	_, cols := b.Dims()
	product := make([]complex128, cols*rows)
	for i := range rows {
		for j := range cols {
			for k := range inner {
				product[j*rows+i] += a.At(i, k) * b.At(k, j)
			}
		}
	}
	return product
}

func characteristic(poles []complex128, angle float64) complex128 {
	factors := cmplxs.ScaleRealTo(make([]complex128, len(poles)), -1, poles)
	cmplxs.AddConst(cmplx.Rect(1, angle), factors)
	return cmplxs.Prod(factors)
}
