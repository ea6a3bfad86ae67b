package moments

import (
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/regressor"
)

var oneLoop = regressor.Layout{States: []string{"x"}, Inputs: []string{"u"}, Lags: 1}

// checkFirstOrder tries x⁺ = x/2 + u on a plant that also has an echo of its input three steps on, and noise with a
// pole.
func checkFirstOrder(t *testing.T, echo, noisePole float64) Findings {
	rng := mattest.Seeded(1)
	var plants []*Kept
	check := ResidualCheck{Layout: oneLoop}
	for range 10 {
		record, inputs := &Record{Regressors: 2, Outputs: 1}, linalg.Gaussian(rng, 1003, 1).Data
		x, noise := 0.0, 0.0
		for k := 3; k < len(inputs); k++ {
			noise = noisePole*noise + 0.1*rng.NormFloat64()
			next := x/2 + inputs[k] + echo*inputs[k-3] + noise
			record.Add([]float64{x, inputs[k]}, []float64{next})
			x = next
		}
		plants = append(plants, Keep(*record))
		fit := PlantFit{
			M: linalg.Shaped(1, 2, []float64{0.5, 1}), Offset: []float64{0},
			Noise: linalg.Diagonal([]float64{0.01}), Member: true,
		}
		check.Fits = append(check.Fits, fit)
	}
	check.AskForUnmodelled()
	return mattest.Must(check.On(t.Context(), plants))
}

func TestAutocorrelationIsThatOfTheNoise(t *testing.T) {
	for _, pole := range []float64{0, 0.6} {
		found := checkFirstOrder(t, 0, pole)
		for _, c := range []Correlation{found.Autocovariance.Largest(), found.Plants[0].Autocorrelation} {
			mattest.Within(t, "the largest autocorrelation", c.Size, pole, c.SamplingError())
		}
		if unmodelled := found.Omitted(1); (unmodelled.Rows > 0) != (pole > 0) {
			t.Errorf("noise with the pole %g leaves the unmodelled dynamics %v", pole, unmodelled.Data)
		}
	}
}

func TestUnmodelledDynamicsAreFoundAtTheirLag(t *testing.T) {
	m := checkFirstOrder(t, 0.3, 0).Omitted(1)
	longer := oneLoop.WithLags(UnmodelledLags(oneLoop))
	// The history has near aliases of each input, so it is the response to one that is determined.
	a := longer.StateSpace(m.Clone())
	a.Set(0, 0, a.At(0, 0)+0.5)
	state := a.Col(a.Cols - 1)
	state[0]++
	for range 3 {
		state = a.MulVec(append(state, 0))
	}
	mattest.Within(t, "the response after three steps", state[0], 0.125+0.3, 0.01)
}
