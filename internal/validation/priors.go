package validation

import (
	"slices"

	"github.com/kindred/kindred/internal/prior"
)

// At returns a shape at each of some strengths.
func At(shape prior.Shape, strengths ...float64) (settings []prior.Setting) {
	for _, strength := range strengths {
		settings = append(settings, prior.Setting{Shape: shape, Strength: strength})
	}
	return settings
}

// ForRegressions returns the priors that regressions are tried under, with the pooled fit first and those of equal
// means next to one another. None wins on every fleet, and each costs only a step.
func ForRegressions() []prior.Setting {
	return slices.Concat(At(prior.Pooled, 1), At(prior.Borrowed, 10, 100, 1000, 1e4),
		At(prior.Ridge, 0.01, 0.1, 1, 10, 100), At(prior.AboutPooled, 4, 32, 256, 2048),
		At(prior.Learnt, 0.25, 1, 4, 16, 64, 256), At(prior.Nominal, 1, 16))
}

// Kept returns the setting for a fleet that has grown since the setting was chosen on so many plants. The fleet's own
// mean and covariance serve better where there was no fleet, or where it was small and has since doubled.
func Kept(s prior.Setting, judged, plants int) prior.Setting {
	const ample = 24
	if s.Shape == "" || s.Shape == prior.Alone || judged < ample && plants > 2*judged {
		s.Shape, s.Strength = prior.Learnt, 1
	}
	return s
}
