package pem

import (
	"testing"

	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/regressor"
)

func TestAPlantKeepsBoundedRowsFromAllOfItsLog(t *testing.T) {
	layout := regressor.Layout{States: []string{"x"}, Lags: 1}
	plant := NewPlant(layout, 10)
	const runs, pairs = 5, 200_000
	for r := range runs {
		run := NewPlant(layout, 10)
		for k := r * pairs; k < (r+1)*pairs; k++ {
			run.Add([]float64{float64(k)}, []float64{float64(k + 1)}, k > r*pairs)
		}
		plant.Append(run)
	}
	profile, stretches := profile{}.Answer(plant), plant.Stretches()
	if plant.Pairs != runs*pairs || profile.Pairs > mostPairs || profile.Pairs < mostPairs/4 {
		t.Errorf("%d of %d pairs are kept", profile.Pairs, plant.Pairs)
	}
	mattest.Within(t, "the mean place of a kept pair", profile.Mean[0]/(runs*pairs), 0.5, 0.1)
	if unbroken := regressor.Unbroken(1, stretches...); len(unbroken) != len(stretches) {
		t.Errorf("%d stretches hold %d unbroken ones", len(stretches), len(unbroken))
	}
}
