package control

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
)

// PlantSpec describes a plant for [RandomPlant].
type PlantSpec struct {
	// States defaults to 4, and Inputs to 1.
	States, Inputs int
	// Radius is the spectral radius of A, under 1. The default is 0.9.
	Radius float64
	// Normal makes A commute with its transpose, so that no state grows before it decays.
	Normal bool
	Seed   uint64
}

// RandomPlant draws a dense, stable plant. The same spec gives the same plant.
func RandomPlant(spec PlantSpec) (System, error) {
	n, m, radius := cmp.Or(spec.States, 4), cmp.Or(spec.Inputs, 1), cmp.Or(spec.Radius, 0.9)
	if err := cmp.Or(checkSizes(1, n, m), checkRadius(radius)); err != nil {
		return System{}, err
	}
	rng := seeded(spec.Seed)
	a := linalg.Gaussian(rng, n, n)
	if spec.Normal {
		a = normalMatrix(rng, n)
	}
	return System{A: a.Scale(radius / linalg.SpectralRadius(a)).Dense(), B: linalg.Gaussian(rng, n, m).Dense()}, nil
}

// normalMatrix turns a block-diagonal matrix of scaled rotations by an orthogonal one.
func normalMatrix(rng *rand.Rand, n int) linalg.Matrix {
	blocks := linalg.Diagonal(linalg.Gaussian(rng, 1, n).Data)
	for i := 1; i < n; i += 2 {
		spin := rng.NormFloat64()
		blocks.Block(i-1, i-1, 2, 2).Copy(linalg.Shaped(2, 2, []float64{blocks.At(i, i), spin, -spin, blocks.At(i, i)}))
	}
	turn := orthonormalRows(rng, n, n)
	return linalg.TMul(turn, linalg.Mul(blocks, turn))
}

// FleetSpec describes plants for [RandomFleet]. The defaults are those of the DFW paper's section 4.2.
type FleetSpec struct {
	// Plants and States default to 25, Inputs to 2, and Rank to 6 or the number of states.
	Plants, States, Inputs, Rank int
	// Diversity scales the rotation between plants: at the default of 0.01 they are nearly alike, and at 1 unrelated
	// but for Φ.
	Diversity float64
	// Radius is the largest spectral radius of an A, under 1. The default is 0.9.
	Radius float64
	Seed   uint64
}

// Fleet is stable plants with [A B] = F Φ, each with an F of its own.
type Fleet struct {
	// Phi has orthonormal rows.
	Phi    *mat.Dense
	Plants []System
	// Noise has unit inputs, and a process noise that is not isotropic.
	Noise Noise
}

// RandomFleet draws plants that share a representation. The same spec gives the same fleet.
func RandomFleet(spec FleetSpec) (Fleet, error) {
	count, n, m := cmp.Or(spec.Plants, 25), cmp.Or(spec.States, 25), cmp.Or(spec.Inputs, 2)
	rank, diversity, radius := cmp.Or(spec.Rank, min(6, n)), cmp.Or(spec.Diversity, 0.01), cmp.Or(spec.Radius, 0.9)
	if err := cmp.Or(checkSizes(count, n, m), checkRadius(radius)); err != nil {
		return Fleet{}, err
	}
	if rank < 1 || rank > n+m || !(diversity > 0 && diversity <= 100) {
		return Fleet{}, fmt.Errorf("%w: the rank %d must be from 1 to %d, and the diversity %g from 0 to 100",
			ErrSetting, rank, n+m, diversity)
	}
	rng := seeded(spec.Seed)
	phi := orthonormalRows(rng, rank, n+m)
	fleet := Fleet{Phi: phi.Dense(), Noise: unevenNoise(rng, n, m, 2)}
	nominal, largest := linalg.Mul(linalg.Gaussian(rng, n, rank), phi), 0.0
	operators := make([]linalg.Matrix, count)
	for t := range operators {
		spin := linalg.Gaussian(rng, n, n).Scale(diversity / 2)
		operators[t] = linalg.Mul(linalg.Exp(spin.Add(-1, spin.T())), nominal)
		largest = max(largest, linalg.SpectralRadius(operators[t].ColRange(0, n)))
	}
	for _, operator := range operators {
		operator.Scale(radius / largest)
		fleet.Plants = append(fleet.Plants, System{A: operator.ColRange(0, n).Dense(), B: operator.ColRange(n, n+m).Dense()})
	}
	return fleet, nil
}

// ExpertSpec describes controllers for [RandomExperts]. The defaults are those of the DFW paper's appendix C.3.
type ExpertSpec struct {
	// Experts defaults to 25, and States and Inputs to 4.
	Experts, States, Inputs int
	// Observations is how many channels show the states. The default is 25, or the number of states if that is more.
	Observations int
	// The experts' weights on the state are evenly spaced by ratio from Least to Most: by default 1 to 1000.
	Least, Most float64
	Seed        uint64
}

// Experts are regulators of one plant, whose few states are seen through many observations.
type Experts struct {
	// Plant has the observations as its state. It is usually unstable.
	Plant System
	// Phi has orthonormal rows, and maps observations to the hidden states.
	Phi *mat.Dense
	// Gains and Costs have an entry per expert, in random order. Every gain is F Φ for some F.
	Gains []*mat.Dense
	Costs []Cost
	// Noise has unit noise on the actions, and a process noise that is not isotropic.
	Noise Noise
}

// RandomExperts draws a plant with entries uniform from 0 to 1, and designs regulators with
// R = I/4 and Q a multiple of I. The same spec gives the same experts.
func RandomExperts(spec ExpertSpec) (Experts, error) {
	count, n, m := cmp.Or(spec.Experts, 25), cmp.Or(spec.States, 4), cmp.Or(spec.Inputs, 4)
	seen, least, most := cmp.Or(spec.Observations, max(25, n)), cmp.Or(spec.Least, 1), cmp.Or(spec.Most, 1000)
	if err := cmp.Or(checkSizes(count, n, m), checkSizes(count, seen, m)); err != nil {
		return Experts{}, err
	}
	if seen < n || !(least > 0 && most >= least) {
		return Experts{},
			fmt.Errorf("%w: %d observations must cover %d states, and weights from %g to %g must be positive and rise",
				ErrSetting, seen, n, least, most)
	}
	rng := seeded(spec.Seed)
	a, b, phi := uniform(rng, n, n), uniform(rng, n, m), orthonormalRows(rng, n, seen)
	experts := Experts{
		Plant: System{A: linalg.TMul(phi, linalg.Mul(a, phi)).Dense(), B: linalg.TMul(phi, b).Dense()},
		Phi:   phi.Dense(), Noise: unevenNoise(rng, seen, m, 1),
	}
	for _, place := range rng.Perm(count) {
		weight, r := least*math.Pow(most/least, float64(place)/float64(max(count-1, 1))), linalg.Identity(m).Scale(0.25).Sym()
		regulator, err := LQR(System{A: a.Dense(), B: b.Dense()}, Cost{Q: linalg.Identity(n).Scale(weight).Sym(), R: r})
		if err != nil {
			return Experts{}, err
		}
		experts.Gains = append(experts.Gains, linalg.Mul(linalg.From(regulator.K), phi).Dense())
		experts.Costs = append(experts.Costs, Cost{Q: linalg.Gram(phi).Scale(weight).Sym(), R: r})
	}
	return experts, nil
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func checkSizes(count, states, inputs int) error {
	const largest = 2000
	if slices.Min([]int{count, states, inputs}) < 1 || max(states, inputs) > largest ||
		count > mostEntries/((states+inputs)*(states+inputs)) {
		return fmt.Errorf("%w: cannot draw %d systems of %d states and %d inputs", ErrSetting, count, states, inputs)
	}
	return nil
}

func checkRadius(radius float64) error {
	if !(radius > 0 && radius < 1) {
		return fmt.Errorf("%w: a spectral radius of %g is not between 0 and 1", ErrSetting, radius)
	}
	return nil
}

func orthonormalRows(rng *rand.Rand, rows, cols int) linalg.Matrix {
	return linalg.OrthonormalRows(linalg.Gaussian(rng, rows, cols))
}

func uniform(rng *rand.Rand, rows, cols int) linalg.Matrix {
	m := linalg.New(rows, cols)
	for i := range m.Data {
		m.Data[i] = rng.Float64()
	}
	return m
}

// unevenNoise follows the paper's 5I + spread·V, with V uniform and a mean variance of 1.
// That has negative eigenvalues at larger sizes, so they are floored.
func unevenNoise(rng *rand.Rand, states, inputs int, spread float64) Noise {
	recipe := uniform(rng, states, states).Scale(spread).AddDiagonal(5).Symmetrize()
	process := linalg.MapEigenvalues(recipe, func(v float64) float64 { return max(v, 0.25) })
	return Noise{Input: linalg.Identity(inputs).Sym(), Process: process.Scale(float64(states) / process.Trace()).Sym()}
}
