package diagnose

import (
	"fmt"

	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/internal/words"
)

// Unconfirmed is for cells far outside their columns, which the logs can neither confirm nor contradict. Package screen finds them.
const Unconfirmed Code = "unconfirmed"

func unconfirmed(e *Evidence) string {
	places, count := cellsOf(e.Screened, func(run screen.Run) screen.Cells { return run.Unconfirmed })
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("the fit hangs on %s far outside the rest of the column, to which the logs show no answer (%s); "+
		"empty any that is wrong, or name its value with [Files.Missing]", words.Count(count, "cell"), places)
}
