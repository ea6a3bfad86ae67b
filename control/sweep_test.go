package control_test

import (
	"errors"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// stiffModes returns a block-diagonal A whose rates spread over some decades.
func stiffModes(rng *rand.Rand, states int, decades float64) linalg.Matrix {
	a := linalg.New(states, states)
	for i := 0; i < states; i++ {
		rate := math.Pow(10, decades*(rng.Float64()-0.5))
		if a.Set(i, i, -rate); i+1 < states && rng.IntN(2) == 0 {
			decay := rate * (0.02 + 0.7*rng.Float64())
			a.Block(i, i, 2, 2).Copy(linalg.Shaped(2, 2, row{-decay, rate, -rate, -decay}))
			i++
		}
	}
	return a
}

// mixed returns the same system in a dense basis, with units that differ by up to six orders.
func mixed(rng *rand.Rand, a, b, c linalg.Matrix) control.Continuous {
	turn, units := linalg.OrthonormalRows(linalg.Gaussian(rng, a.Rows, a.Rows)), mattest.Units(rng, a.Rows, 3)
	inverse := linalg.Reciprocals(units)
	return control.Continuous{
		A: linalg.TMul(turn, linalg.Mul(a, turn)).ScaleBoth(units, inverse).Dense(),
		B: linalg.TMul(turn, b).ScaleRows(units).Dense(),
		C: linalg.Mul(c, turn).ScaleCols(inverse).Dense(),
	}
}

// hardSystem has modes that are not moved, others that are not seen, and perhaps a copy of those that count.
// It returns their number.
func hardSystem(seed int) (control.Continuous, int) {
	rng := mattest.Seeded(seed)
	order, unmoved, unseen, decades := 2+rng.IntN(11), rng.IntN(4), rng.IntN(4), float64(1+rng.IntN(4))
	inputs, outputs := 1+rng.IntN(3), 1+rng.IntN(3)
	core := stiffModes(rng, order, decades)
	others := stiffModes(rng, unmoved, decades)
	isCopy := rng.IntN(4) == 0
	if isCopy {
		others, unmoved = core, order
	}
	// The states are those not seen, those that count, and those not moved, and each kind is driven by the later ones.
	a := linalg.BlockDiagonal(stiffModes(rng, unseen, decades), linalg.BlockDiagonal(core, others))
	n := unseen + order + unmoved
	b, c := linalg.Gaussian(rng, n, inputs), linalg.Gaussian(rng, outputs, n)
	c.ColRange(0, unseen).Zero()
	b.RowRange(unseen+order, n).Zero()
	a.Block(0, unseen, unseen, n-unseen).Copy(linalg.Gaussian(rng, unseen, n-unseen).Scale(0.1))
	if !isCopy {
		a.Block(unseen, unseen+order, order, unmoved).Copy(linalg.Gaussian(rng, order, unmoved).Scale(0.1))
	}
	return mixed(rng, a, b, c), order
}

func TestMinimalFindsTheOrderOfHardSystems(t *testing.T) {
	refused := 0
	for seed := range 240 {
		c, order := hardSystem(1000 + seed)
		continuous, continuousErr := c.Minimal()
		sampled, sampledErr := mattest.Must(c.Sample(row{0.01, 0.1}[seed%2])).Minimal()
		for i, err := range []error{continuousErr, sampledErr} {
			if got := linalg.From([]*mat.Dense{continuous.A, sampled.A}[i]).Rows; errors.Is(err, control.ErrIllConditioned) {
				refused++
			} else if got != order {
				t.Errorf("seed %d gives %d states and %v, want %d", seed, got, err, order)
			}
		}
	}
	if refused > 2 {
		t.Errorf("%d are refused", refused)
	}
}

func TestHardSystemsHaveTheirTransferFunctions(t *testing.T) {
	for seed := range 60 {
		c, order := hardSystem(1000 + seed)
		if got := len(mattest.Must(c.TransferFunctions())[0][0].Denominator) - 1; got != order {
			t.Errorf("seed %d has the degree %d, want %d", seed, got, order)
		}
		mattest.Must(mattest.Must(c.Sample(0.01)).ZerosPolesGains())
	}
}

// As the sample time shrinks, the zeros of n lags near the roots of the nth Eulerian polynomial.
func TestLagsThatAreSampledFastHaveTheirZerosOrAnError(t *testing.T) {
	eulerian := row{1}
	for n := 2; n <= 10; n++ {
		eulerian = append(eulerian, 0)
		for k := n - 1; k > 0; k-- {
			eulerian[k] = float64(k+1)*eulerian[k] + float64(n-k)*eulerian[k-1]
		}
		want := mattest.Must(rational(row{1}, eulerian).Poles())
		chain := mattest.Must(control.ZerosPolesGain{Gain: 1, Poles: slices.Repeat([]complex128{-1}, n)}.Continuous())
		canonical := mattest.Must(mattest.Must(chain.TransferFunctions())[0][0].Continuous())
		dense := mixed(mattest.Seeded(n), linalg.From(chain.A), linalg.From(chain.B), linalg.From(chain.C))
		for _, dt := range (row{1e-2, 1e-3, 1e-4, 1e-6}) {
			for form, c := range []control.Continuous{chain, canonical, dense} {
				zeros, err := mattest.Must(c.Sample(dt)).Zeros()
				if c == dense && errors.Is(err, control.ErrIllConditioned) {
					continue
				}
				slices.Reverse(zeros)
				if !slices.EqualFunc(zeros, want, func(z complex128, root control.Pole) bool {
					return cmplx.Abs(z/root.Z-1) < dt+1e-4
				}) {
					t.Errorf("%d lags in form %d, at %g s, give %.5g and %v", n, form, dt, zeros, err)
				}
			}
		}
	}
}

func TestPlaceServesStiffPlants(t *testing.T) {
	for seed := range 60 {
		rng := mattest.Seeded(1000 + seed)
		n, decades := 3+rng.IntN(6), float64(2+rng.IntN(3))
		plant := mixed(rng, stiffModes(rng, n, decades), linalg.Gaussian(rng, n, 1+rng.IntN(3)), linalg.Identity(n))
		poles := linalg.Eigenvalues(linalg.From(plant.A).Scale(2))
		found := linalg.Eigenvalues(linalg.From(plant.A).AddMul(-1, linalg.From(plant.B),
			linalg.From(mattest.Must(control.Place(plant, poles)))))
		for _, pole := range poles {
			if gap := cmplx.Abs(found[cmplxs.NearestIdx(found, pole)]/pole - 1); gap > 1e-4 {
				t.Errorf("seed %d misses %g by %g", seed, pole, gap)
			}
		}
	}
}
