package diagnose

import (
	"fmt"

	"github.com/kindred/kindred/internal/words"
)

// Borrowed is [Unidentifiable] for a newcomer whose fleet was well excited, so that its B comes from the fleet alone.
const Borrowed Code = "borrowed"

func borrowed(e *Evidence) string {
	_, inputs, why := lackingExcitation(e)
	if inputs == nil {
		return ""
	}
	if len(e.UnidentifiedInputs()) < len(e.Excitations) {
		why.remedy += "; a PID on another input does not need that"
	}
	return fmt.Sprintf("what %s does comes only from the fleet, since in this plant's logs it %s; to confirm it, %s",
		words.List(inputs, mostNamed), why.cause, why.remedy)
}
