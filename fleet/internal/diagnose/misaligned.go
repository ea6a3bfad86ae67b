package diagnose

import (
	"fmt"

	"github.com/kindred/kindred/internal/words"
)

// Misaligned is for inputs that the fleet's model fits far better a few rows from where they are logged.
// It is [Delayed] for logs too short to show a correlation, and for inputs logged late, which no lags can mend.
const Misaligned Code = "misaligned"

// The shift must leave at most misalignedRatio of an output's squared error, and raise the log-likelihood by
// misalignedGain.
const misalignedRatio, misalignedGain = 0.5, 10

func misaligned(e *Evidence) string {
	a := e.Alignment
	if a.Gain < misalignedGain || a.Ratio > misalignedRatio || e.found.Has(Outlier) {
		return ""
	}
	shift := words.Count(a.Late, "row") + " late"
	if a.Late < 0 {
		shift = words.Count(-a.Late, "row") + " early, or to act with that delay"
	}
	return fmt.Sprintf("beside the fleet's, the inputs (%s) seem to be logged %s; "+
		"a row must hold the inputs applied from that instant on",
		words.List(e.Layout.Inputs, mostNamed), shift)
}
