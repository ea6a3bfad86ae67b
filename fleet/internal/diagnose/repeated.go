package diagnose

import (
	"fmt"

	"github.com/kindred/kindred/internal/words"
)

// Repeated is for a run whose rows are in another run too, as screen.Originals finds.
const Repeated Code = "repeated"

// Repeat names such a run, and the other.
type Repeat struct {
	Run, Original string
	// OtherPlant is the plant of the original run, or empty if that is this plant.
	OtherPlant string
}

func repeated(e *Evidence) string {
	if len(e.Repeats) == 0 {
		return ""
	}
	var pairs []string
	effect := "so they count once"
	for _, r := range e.Repeats {
		pairs = append(pairs, fmt.Sprintf("the rows of %s are also in %s", r.Run, r.Original))
		if r.OtherPlant != "" && e.Newcomer {
			effect = fmt.Sprintf("so this fit and that of %s are not independent", r.OtherPlant)
		} else if r.OtherPlant != "" {
			effect = fmt.Sprintf("so this plant is fitted, but only %s counts in what the fleet shares", r.OtherPlant)
		}
	}
	return words.List(pairs, 3) + ", " + effect
}
