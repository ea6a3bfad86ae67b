package diagnose

import (
	"fmt"
	"math"
	"slices"

	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/internal/words"
)

// Unconfirmed is for cells far outside their columns, which the logs can neither confirm nor contradict.
// Package screen finds them.
const Unconfirmed Code = "unconfirmed"

// decisiveShare is the part of its column's variance, over all of a plant's runs, at which a fit hangs on some cells.
const decisiveShare = 0.5

func unconfirmed(e *Evidence) string {
	places, count := cellsOf(e.Screened, func(run screen.Run) screen.Cells {
		isDecisive := func(cell screen.Cell) bool { return shareOf(e, cell)*float64(run.Unconfirmed.Count) > decisiveShare }
		if !slices.ContainsFunc(run.Unconfirmed.First, isDecisive) {
			return screen.Cells{}
		}
		return run.Unconfirmed
	})
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("the fit hangs on %s far outside the rest of the column, to which the logs show no answer (%s); "+
		"empty any that is wrong, or name its value with [Files.Missing]", words.Count(count, "cell"), places)
}

// shareOf returns a cell's share of its column's scatter, or 1 if the column is no regressor.
func shareOf(e *Evidence, cell screen.Cell) float64 {
	at := slices.Index(e.Layout.Entries(), regressor.Entry{Column: slices.Index(e.Layout.Columns(), cell.Column)})
	if at < 0 || e.Samples == 0 {
		return 1
	}
	return math.Pow(cell.Value-e.Mean[at], 2) / (float64(e.Samples) * e.Covariance.At(at, at))
}
