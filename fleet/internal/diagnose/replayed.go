package diagnose

import "slices"

// Replayed is for an expert's gain that was fitted on its loop.
const Replayed Code = "replayed"

// OfReplayed adapts the warnings of a one-step fit to such a gain, whose residuals were never meant to be white.
func (w Warnings) OfReplayed() Warnings {
	kept := slices.DeleteFunc(slices.Clone(w), func(own Warning) bool {
		return own.Code == Coloured || own.Code == Censored || own.Code == FewRows
	})
	return append(kept, Warning{
		Replayed, "the gain is fitted to drive as the expert does, and not to match each action, so it has no error bars",
	})
}
