package choose

import (
	"context"
	"slices"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
)

// sample is what structures with hidden states are compared on: so many rows of some plants, or all their rows for 0.
type sample struct {
	plants []*pem.Plant
	rows   int
}

// sampleOf takes the first rows of many plants, unless those leave part of the test out. Then it takes all the rows of
// a few.
func sampleOf(ctx context.Context, survey pem.Survey) (sample, error) {
	const fewestRows = 1200
	few := max(pem.SearchRows/survey.TypicalRows, prior.SmallestFleet+1)
	whole := sample{plants: linalg.EvenlySpaced(survey.Plants, few)}
	if survey.Sweeps {
		return whole, nil
	}
	s := sample{
		plants: linalg.EvenlySpaced(survey.Plants, pem.SearchRows/min(survey.TypicalRows, fewestRows)),
		rows:   max(pem.SearchRows/len(survey.Plants), fewestRows),
	}
	if survey.IsAlone() {
		s.rows = max(pem.SearchRows/2/len(survey.Layout.States), 2*fewestRows)
	}
	answers, err := ask.All(ctx, s.plants, pem.Unsampled{Units: survey.Units, Rows: s.rows})
	if 2*len(slices.DeleteFunc(answers, func(lacks bool) bool { return !lacks })) >= len(s.plants) {
		return whole, err
	}
	return s, err
}
