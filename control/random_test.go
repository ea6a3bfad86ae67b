package control_test

import (
	"reflect"
	"testing"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestRandomPlants(t *testing.T) {
	for seed := range 12 {
		spec := control.PlantSpec{States: 2 + seed, Radius: 0.99, Normal: seed%2 == 0, Seed: uint64(seed)}
		plant := mattest.Must(control.RandomPlant(spec))
		mattest.Within(t, "the radius", radius(plant), 0.99, 1e-12)
		a := linalg.From(plant.A)
		if normal := linalg.Gram(a).Add(-1, linalg.Outer(a)).MaxAbs() < 1e-12; normal != spec.Normal {
			t.Errorf("%+v is normal: %v", spec, normal)
		}
		if !reflect.DeepEqual(plant, mattest.Must(control.RandomPlant(spec))) {
			t.Errorf("%+v gave two plants", spec)
		}
	}
}

func TestRandomFleetsSharePhi(t *testing.T) {
	for _, spec := range []control.FleetSpec{{}, {Plants: 2, States: 120, Diversity: 1}, {States: 1}} {
		fleet := mattest.Must(control.RandomFleet(spec))
		largest := 0.0
		for _, plant := range fleet.Plants {
			operator := linalg.Beside(linalg.From(plant.A), linalg.From(plant.B))
			mattest.Near(t, "[A B] within phi", linalg.Mul(operator, linalg.Gram(linalg.From(fleet.Phi))).Dense(),
				operator.Dense(), 1e-13)
			largest = max(largest, radius(plant))
		}
		mattest.Within(t, "the largest radius", largest, 0.9, 1e-12)
		if _, definite := linalg.FactorCholesky(linalg.From(fleet.Noise.Process)); !definite {
			t.Errorf("%+v: the noise is not positive definite", spec)
		}
	}
}

func TestRandomExpertsAreOptimalOnTheirObservations(t *testing.T) {
	experts := mattest.Must(control.RandomExperts(control.ExpertSpec{Experts: 4, Seed: 3}))
	weights := 1.0
	for i, gain := range experts.Gains {
		mattest.Near(t, "the gain", gain, mattest.Must(control.LQR(experts.Plant, experts.Costs[i])).K, 1e-10)
		weights *= linalg.From(experts.Costs[i].Q).Trace() / 4
	}
	mattest.Within(t, "the product of the weights", weights, 1*10*100*1000, 1e-6)
}
