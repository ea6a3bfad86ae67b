package choose

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/validation"
)

// simplest returns the best structure of the lowest tier, unless a higher tier's best displaces it.
func (l *learner) simplest(all []scored) (best scored) {
	byTier, lowest := map[structure.Tier][]scored{}, math.Inf(1)
	for _, s := range all {
		byTier[l.tierOf(s)] = append(byTier[l.tierOf(s)], s)
	}
	for i, tier := range slices.Sorted(maps.Keys(byTier)) {
		// A structure must beat every plainer one, even those that were passed over.
		own := l.cheapest(byTier[tier])
		// For control, the rows that were fitted count too. Held-out ones may be too few to make a large gain sure, and
		// a fit on a few of them may miss a resonance. An integrator is no more flexible than a lag in any case.
		ownRowsCount := tier == structure.Integrating || tier == structure.BlackBox && l.forControl
		if i == 0 || own.score < lowest && l.wins(own, best) {
			best = own
		} else if ownRowsCount {
			isUnproven := func(s scored) bool { return !l.refutesPlainer(s, all) }
			if refuting := slices.DeleteFunc(slices.Clone(byTier[tier]), isUnproven); len(refuting) > 0 {
				best = l.cheapest(refuting)
			}
		}
		lowest = min(lowest, slices.MinFunc(byTier[tier], byScore).score)
	}
	return best
}

// tierOf counts loads as no more flexible than a drift under feedback, where a wrong noise model biases the plant.
func (l *learner) tierOf(s scored) structure.Tier {
	if tier := s.facts().Tier; tier != structure.Loaded || !l.IsUnderFeedback {
		return tier
	}
	return structure.Settling
}

// wins reports whether a structure displaces one of a lower tier. A special case of the other, as an integrator is of a
// lag, need only predict better and fit no worse. A more flexible structure must predict clearly better. For control it
// must also fit more closely, and not just by following part of the noise; otherwise it is the same plant in terms that
// nobody can read.
func (l *learner) wins(own, lower scored) bool {
	// A special case fits a little worse even where it is right. Only a fleet's held-out rows are enough to overrule that.
	allowed := clearlyCloser
	if l.IsAlone() {
		allowed = 0
	}
	if own.facts().Tier == structure.Integrating && own.explainsNoise() && own.logNoise() <= lower.logNoise()+allowed {
		return own.score < lower.score
	}
	isCloser := own.logNoise()+l.closerBy() < lower.logNoise()
	isBetterAhead := own.ahead.Mean()+l.margin(own.ahead, lower.ahead) < lower.ahead.Mean()
	if l.forControl && !(isCloser && (own.explainsNoise() || isBetterAhead)) {
		return false
	}
	return own.score+l.margin(own.logErrors, lower.logErrors) < lower.score
}

// refutesPlainer reports whether a structure refutes every one of a lower tier. Some of those can follow its noise as
// closely, so a closer fit than theirs must come from the response.
func (l *learner) refutesPlainer(own scored, all []scored) bool {
	// Under feedback held-out rows cannot tell an integrator from a slow lag, so the likelihood alone must.
	isTied := l.IsUnderFeedback && own.facts().Tier == structure.Integrating
	return !slices.ContainsFunc(all, func(s scored) bool {
		isCloser := isTied || own.logNoise()+clearlyCloser < s.logNoise()
		return s.facts().Tier < own.facts().Tier && !(isCloser && own.explainsNoiseBeside(s) && l.refutes(own, s))
	})
}

// explainsNoise reports whether the one-step errors are nearly independent, so that a row counts for over half of an
// independent one.
func (s scored) explainsNoise() bool { return s.candidates[0].Objective.Inflation <= 2 }

// explainsNoiseBeside also holds where a row counts for twice as much as it does under another structure.
func (s scored) explainsNoiseBeside(other scored) bool {
	return s.explainsNoise() || 2*s.candidates[0].Objective.Inflation <= other.candidates[0].Objective.Inflation
}

// One-step errors are so many that a fall of clearlyCloser in the logarithm of their RMS is no chance.
const clearlyCloser = 0.01

// closerBy is how much more closely another kind of structure must fit, for control. With several outputs a tie is
// enough: a process gives each its own states, which is wrong where one output is, say, the rate of another.
func (l *learner) closerBy() float64 {
	if len(l.Layout.States) > 1 {
		return -clearlyCloser
	}
	return clearlyCloser
}

// margin is by how much another kind of structure must predict better. Where a horizon was asked for, the error there
// is all that matters. A model for control should be one that an engineer can read, unless a one-sided test at 5%
// rejects it.
func (l *learner) margin(a, b validation.Errors) float64 {
	const size = 0.05
	if !l.forControl || len(a) < prior.SmallestFleet {
		return 0
	}
	return byChance(size, a, b)
}

// byChance is the gap between the means of two lists of errors that a one-sided test of some size allows.
func byChance(size float64, a, b validation.Errors) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: float64(max(len(a)-1, 1))}.Quantile(1-size) * a.StandardError(b)
}

// cheapest returns the structure with the lowest price, among those whose score is within chance of the best.
func (l *learner) cheapest(all []scored) scored {
	isRefuted := func(s scored) bool {
		return slices.ContainsFunc(all, func(rival scored) bool { return l.refutes(rival, s) })
	}
	// The more flexible a wrong noise model is, the more of the response it takes for noise.
	isRicher := func(s scored) bool { return s.facts().RicherNoise }
	plain := slices.DeleteFunc(slices.Clone(all), isRicher)
	if l.forControl && len(plain) > 0 && !slices.MinFunc(all, byScore).explainsNoise() {
		all = plain
	}
	if standing := slices.DeleteFunc(slices.Clone(all), isRefuted); l.forControl && len(standing) > 0 {
		all = standing
	}
	best := slices.MinFunc(all, byScore)
	isWorse := func(s scored) bool {
		if l.fitCounts(best, s) && s.logNoise() > best.logNoise()+clearlyCloser {
			return s.score > best.score
		}
		// The prior makes up for a lag or a physical part too many, but a short test cannot hold free states.
		if l.IsAlone() || s.facts().Regression || s.facts().Physical {
			return s.score > best.score
		}
		return s.score-best.score > s.logErrors.StandardError(best.logErrors)
	}
	return slices.MinFunc(slices.DeleteFunc(slices.Clone(all), isWorse), func(a, b scored) int {
		return cmp.Or(cmp.Compare(a.price, b.price), byScore(a, b))
	})
}

// refutes reports whether a rival fits the plants' own rows better by the BIC, and is not clearly worse on held-out
// rows. What is held out of a step test is mostly its flat end, which cannot tell a second lag from more dead time.
func (l *learner) refutes(rival, s scored) bool {
	// That is three deviations of a normal. A plant alone has so few pieces that they need Student's t.
	const size = 0.00135
	own, other := rival.last(), s.last()
	values := float64(l.TypicalRows*len(l.Layout.States)/max(s.facts().Hold, 1)) / max(own.Objective.Inflation,
		other.Objective.Inflation)
	chance := (max(float64(len(own.Pooled)-len(other.Pooled)), 1) + own.FreeStarts() - other.FreeStarts()) *
		math.Log(values) / (2 * values)
	if fewer := len(other.Pooled) - len(own.Pooled); (s.facts().Physical || l.goesByLikelihood(rival, s)) && fewer > 0 {
		// Each part of a physical model must show in the likelihood. Where the noise model is wrong, only held-out rows can
		// judge most parts.
		if !rival.explainsNoise() && (!s.facts().HasConfoundedPart || rival.facts().HasConfoundedPart) {
			return false
		}
		chance = (own.FreeStarts()-other.FreeStarts())*math.Log(values)/(2*values) -
			l.chanceGain(fewer, len(own.plants), values)
	}
	// A loop needs no simulation of an unstable plant, in which a stable model of it often does better.
	isNoWorse := l.forControl && rival.facts().Unstable || l.goesByLikelihood(rival, s) ||
		rival.score-s.score <= byChance(size, rival.logErrors, s.logErrors)
	return l.fitCounts(rival, s) && rival.logNoise()+chance < s.logNoise() && isNoWorse
}

// goesByLikelihood reports whether a rival with white, or far whiter, errors needs no help from held-out rows. Those
// of a sweep are no fair test, since any fit must guess at their frequencies. And a rival that halves the errors has
// not done so by chance: if it loses there, its brief fits have ended in far minima.
func (l *learner) goesByLikelihood(rival, s scored) bool {
	return rival.explainsNoiseBeside(s) && (l.Sweeps || l.forControl && rival.logNoise()+math.Ln2 < s.logNoise())
}

// fitCounts reports whether a rival's closer fit to its training rows counts for it. In a fleet, a structure with many
// free states must win on held-out rows alone: they can follow a sensor's filtered noise, and a short test then cannot
// determine them.
func (l *learner) fitCounts(rival, s scored) bool {
	const fewStates = 3
	// More lags leave out more of each run's first rows, so the fits are not to the same ones.
	if rival.facts().RicherNoise && !s.facts().RicherNoise || rival.facts().Lags != s.facts().Lags {
		return false
	}
	// Spare states also help the few plants whose search has stalled, so they must help most.
	isBorneOut := l.goesByLikelihood(rival, s) && (rival.facts().Order <= s.facts().Order || rival.isCloserOnMost(s))
	return rival.last().Objective.Leads == s.last().Objective.Leads &&
		(l.IsAlone() || isBorneOut || rival.facts().Order <= fewStates || rival.facts().Physical)
}

// isCloserOnMost reports whether most plants' own rows are fitted clearly more closely than by another structure.
func (s scored) isCloserOnMost(other scored) bool {
	own, others := s.candidates[0].logNoises(), other.candidates[0].logNoises()
	return len(own) != len(others) || linalg.Median(floats.SubTo(own, others, own)) > clearlyCloser
}

// chanceGain is the most that so many needless parameters take off the logarithm of the RMS error of so many values.
// That is the BIC's penalty for a plant alone, and a likelihood-ratio test at 5% on a fleet's plants together.
func (l *learner) chanceGain(parameters, plants int, values float64) float64 {
	const size = 0.05
	if l.IsAlone() {
		return float64(parameters) * math.Log(values) / (2 * values)
	}
	return distuv.ChiSquared{K: float64(plants * parameters)}.Quantile(1-size) / (2 * float64(plants) * values)
}
