package fleet_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/cmplxs"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// threeMasses is a motor's speed, with two loads in a chain. The second resonance is weak. It returns the upper pole
// of each.
func threeMasses(rng *rand.Rand) (m machine, poles []complex128) {
	const friction, c = 0.01, 0.012
	k, second, third := math.Pow(scattered(rng, 0.27), 2), 1/scattered(rng, 1.5), 1/scattered(rng, 0.7)
	a := []float64{
		0, 1, -1, 0, 0,
		-k, -c - friction, c, 0, 0,
		k * second, c * second, -2 * c * second, -1.6 * k * second, c * second,
		0, 0, 1, 0, -1,
		0, 0, c * third, 1.6 * k * third, -c * third,
	}
	m = machineOf(1, 5, a, []float64{0, 1, 0, 0, 0}, []float64{0, 1, 0, 0, 0})
	m.delay, m.noise = 1+rng.IntN(3), 0.1
	for _, pole := range linalg.Eigenvalues(linalg.Shaped(5, 5, a)) {
		if imag(pole) > 0 {
			poles = append(poles, cmplx.Exp(pole))
		}
	}
	return m, poles
}

func TestEachPlantOfAFleetGetsItsOwnTwoResonances(t *testing.T) {
	const members, newcomers = 6, 3
	rng, truths := mattest.Seeded(1), map[string][]complex128{}
	var logs datasets.Trajectories
	for i := range members + newcomers {
		m, poles := threeMasses(rng)
		name, rows := fmt.Sprint("drive", i), 600
		if i >= members {
			rows = 300
		}
		logs, truths[name] = append(logs, m.shaken(rng, name, rows, 2)), poles
	}
	model := fitHidden(t, logs[:members], nil)
	for _, own := range []*fleet.Model{model, fewShot(t, model, logs[members:])} {
		for _, plant := range own.Plants {
			// The second resonance may be too nearly cancelled to be described, so the poles are read from the system.
			poles := linalg.Eigenvalues(linalg.From(own.System(&plant).A))
			for _, truth := range truths[plant.Name] {
				if nearest := poles[cmplxs.NearestIdx(poles, truth)]; cmplx.Abs(nearest-truth) > 0.02 {
					t.Errorf("%s has a pole at %.3f, and its fit at %.3f", plant.Name, truth, nearest)
				}
			}
		}
	}
}
