package diagnose

import (
	"fmt"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/words"
)

// Unexcited is for demonstrations that never move in some direction of the state.
const Unexcited Code = "unexcited"

const (
	// stillVariance is the variance of a direction that moves by a thousandth of its channels' spreads.
	stillVariance = 1e-6
	// involvedShare is the part that a channel must have in such directions, beside the largest part, to be named.
	involvedShare = 0.01
)

func unexcited(e *Evidence) string {
	if !e.Layout.Imitation {
		return ""
	}
	n := len(e.Layout.States)
	count, involved := StillDirections(e.Layout.States, e.Covariance.Block(0, 0, n, n), e.Spreads[:n])
	if count == 0 {
		return ""
	}
	source := "there K comes from the fleet alone, and is a guess if no expert moved that way"
	if e.found.Has(Alone) {
		source = "with no fleet, K is a guess there"
	}
	return fmt.Sprintf("the demonstrations never move in %d of the state's %s, which involve %s; %s",
		count, words.Count(n, "direction"), words.List(involved, mostNamed), source)
}

// StillDirections counts the directions in which some channels hardly move,
// and names the channels that those directions involve.
func StillDirections(channels []string, covariance linalg.Matrix, spreads []float64) (count int, involved []string) {
	perSpread := linalg.Reciprocals(spreads)
	variances, directions := linalg.EigenSym(covariance.Clone().ScaleBoth(perSpread, perSpread))
	moving := slices.IndexFunc(variances, func(v float64) bool { return v < stillVariance })
	if moving < 0 {
		return 0, nil
	}
	shares := linalg.Gram(directions.RowRange(moving, directions.Rows)).Diag()
	for i, share := range shares {
		if share > involvedShare*slices.Max(shares) {
			involved = append(involved, channels[i])
		}
	}
	return len(variances) - moving, involved
}
