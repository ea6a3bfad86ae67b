package traits

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/mattest"
)

func TestOnlyAZeroThatShiftsTheResponseCountsAsDeadTime(t *testing.T) {
	for _, c := range []struct {
		name        string
		zero, delay float64
		shown       bool
	}{
		{"the zero of sampling", -1, 5, false},
		{"a fast zero past 1", 2, 6.5, false},
		{"an inverse response", 1.05, 5, true},
		{"a lead", 0.8, 5, true},
	} {
		// (z − zero)/((z − 0.99)(z − 0.9))
		system := control.System{
			A: mat.NewDense(2, 2, []float64{1.89, -0.891, 1, 0}), B: mat.NewDense(2, 1, []float64{1, 0}), C: mat.NewDense(1, 2,
				[]float64{1, -c.zero}),
		}
		plant := Plant{System: system, Delays: []float64{5}, Ambiguous: []int{0}}
		got := mattest.Must(Of(plant, slices.Values([]Plant{}), 1, []Channel{{[]int{0}, []int{0}}}))
		if math.Abs(got.Delays[0].Value-c.delay) > 1e-9 || (len(got.Zeros[0]) == 1) != c.shown {
			t.Errorf("%s: a dead time of %g and the zeros %v", c.name, got.Delays[0].Value, got.Zeros[0])
		}
	}
}
