package control_test

import (
	"math"
	"testing"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/mattest"
)

func TestMinimalDropsACopyInAnyUnits(t *testing.T) {
	inAnyUnits(func(plant control.Continuous, _ []float64) {
		twice := mattest.Must(control.Parallel(plant, densePlant(row{1, 2, 3, 4})))
		minimal := mattest.Must(twice.Minimal())
		if states, _ := minimal.A.Dims(); states != 4 {
			t.Errorf("%d states are left, want 4", states)
		}
		nearResponse(t, "the response", responseAt(minimal, 1), responseAt(twice, 1), 1e-10)
	})
}

func TestTruncationKeepsAnIntegratorAndItsBound(t *testing.T) {
	inAnyUnits(func(plant control.Continuous, _ []float64) {
		whole := mattest.Must(mattest.Must(control.Parallel(mattest.Must(plant.Channels([]int{0}, []int{1})),
			rational(row{3}, row{1, 0}))).Sample(0.1))
		if values := mattest.Must(whole.HankelSingularValues()); !math.IsInf(values[0], 1) || math.IsInf(values[1], 1) {
			t.Errorf("the Hankel values are %v, want one infinite", values)
		}
		reduced, bound, err := whole.Truncate(3)
		mattest.Within(t, "the first pole", real(mattest.Must(mattest.Must(reduced, err).Poles())[0].Z), 1, 1e-12)
		for _, frequency := range (row{1e-3, 0.3, 1, 3, 30}) {
			nearResponse(t, "the reduced response", responseAt(reduced, frequency), responseAt(whole, frequency), bound)
		}
	})
}
