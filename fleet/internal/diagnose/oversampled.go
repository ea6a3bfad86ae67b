package diagnose

import (
	"fmt"
	"slices"

	"github.com/kindred/kindred/fleet/internal/structure"
)

// Oversampled is for a log so long that only blocks of it are fitted, in none of which the plant settles. Each block's
// own start then takes the place of the response.
const Oversampled Code = "oversampled"

func oversampled(e *Evidence) string {
	// The plant may be slower than its fit, so the step that is named leaves it many rows.
	const lagsToSettle, rowsPerLag = 3, 100
	switch own := e.PEM; {
	case own.Block == 0 || !own.Physical:
	case lagsToSettle*own.LongestLag > float64(own.Block):
		return fmt.Sprintf("a log this long is fitted in stretches of %d rows, in which the plant does not settle; "+
			"give [Files.Resample] a step about %.0f times the logs'", own.Block, own.LongestLag/rowsPerLag)
	case len(own.Effects) > 0 && slices.Max(own.Effects) < structure.LeastEffect:
		return fmt.Sprintf("a log this long is fitted in stretches of %d rows, which show no response; "+
			"cut the test out with [Files.From] and [Files.To], or for a slow plant give [Files.Resample] a longer step",
			own.Block)
	}
	return ""
}
