package diagnose

import (
	"fmt"

	"github.com/kindred/kindred/internal/words"
)

// Unidentifiable is for an input whose effect the covariance of the plant's own fit leaves unknown.
const Unidentifiable Code = "unidentifiable"

func unidentifiable(e *Evidence) string {
	inputs, _, why := lackingExcitation(e)
	if inputs == nil {
		return ""
	}
	return fmt.Sprintf("the logs cannot tell what %s does, since it %s; the model still predicts, but for a gain, %s",
		words.List(inputs, mostNamed), why.cause, why.remedy)
}
