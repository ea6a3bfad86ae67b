package innovations

import (
	"testing"

	"github.com/kindred/kindred/internal/mattest"
)

func TestADeadTimeMovesByRatiosOnlyWhereItIsLong(t *testing.T) {
	for _, guess := range []float64{0, 2, 40, 400} {
		p := DelayAxis(guess)
		mattest.Within(t, "the centre", p.At(0), guess, 1e-9)
		for _, delay := range []float64{-0.2, 0, 1.5, 900} {
			mattest.Within(t, "a dead time, there and back", p.At(p.ThetaAt(delay)), delay, 1e-9)
		}
	}
	long := DelayAxis(100)
	mattest.Within(t, "twice as late, against twice as early", long.ThetaAt(200), -long.ThetaAt(50), 0.01)
	short := DelayAxis(0)
	mattest.Within(t, "a sample, against half of one", short.ThetaAt(1), 2*short.ThetaAt(0.5), 0.01)
}
