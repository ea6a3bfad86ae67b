package process

import (
	"math"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestNoisyStepsDwellAndARampDoesNotHoweverLongTheRest(t *testing.T) {
	for _, rest := range []int{100, 3000} {
		steps, ramp := linalg.Gaussian(mattest.Seeded(1), rest+300, 2).Scale(0.03), linalg.New(rest+300, 2)
		ramp.Copy(steps)
		for k := range 300 {
			steps.Row(rest + k)[1] += float64(1 - 2*(k/150))
			ramp.Row(rest + k)[1] += 2 / math.Pi * math.Asin(math.Sin(2*math.Pi*float64(k)/300))
		}
		if !strokeIn([]gridRun{{rows: steps}}, 1).Dwells || strokeIn([]gridRun{{rows: ramp}}, 1).Dwells {
			t.Errorf("after a rest of %d rows, steps and a ramp are not told apart", rest)
		}
	}
}
