package innovations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// start is one way in which a run may have begun.
type start struct {
	// expected is the prior's quadratic form of [origin; 1].
	expected linalg.Matrix
	// logOdds is the logarithm of the start's probability, with the constant that makes that form a density.
	logOdds float64
}

const (
	// freshOffset is the chance that a run's offset is unlike any that the fleet's runs had, as on another day.
	freshOffset = 0.05
	// jolted is the chance that a run starts far faster than any of the fleet's moved. That must not be taken for an
	// offset.
	jolted, joltedPace = 0.05, 10 * movingPace
)

// starts returns the ways that a run may begin: steady, in motion or at rest, each with a usual offset or a fresh one,
// and after a jolt.
func (h Origins) starts(s *System, first signals) (all []start) {
	fresh := h
	fresh.OffsetSpread = slices.Clone(h.OffsetSpread)
	floats.AddConst(anyOffset, fresh.OffsetSpread)
	room := linalg.TakeRoom()
	defer room.Release()
	none := room.New(s.originSize()+1, s.originSize()+1)
	add := func(origins Origins, how Start, pace, chance float64) {
		expected := linalg.Gram(origins.expectations(room, s, first, how, pace))
		l := leastOf(room.Floats(len(none.Data)), expected, none)
		all = append(all, start{expected, math.Log(chance) + (l.value()+l.logDet())/2})
	}
	kinds := []Start{Moving, Steady, AtRest}
	if h.Zero == nil {
		kinds = kinds[:AtRest]
	}
	for _, how := range kinds {
		chance := h.RestShare / float64(len(kinds)-1)
		if how == Moving {
			chance = 1 - h.RestShare
		}
		add(h, how, paceOf(how), chance*(1-freshOffset))
		add(fresh, how, paceOf(how), chance*freshOffset)
	}
	add(h, Moving, joltedPace, (1-h.RestShare)*jolted)
	return all
}

// weigh writes the posterior mean of the origin. Each start is weighed by how well it explains the errors, whose
// quadratic form is logged. Unless jitter is nil, the mean is moved by so many of its standard deviations.
// It returns the logarithm of the errors' marginal likelihood, but for a constant.
func weigh(mean []float64, starts []start, logged linalg.Matrix, jitter []float64) (logEvidence float64) {
	// A start whose odds against the best have a logarithm under hopeless changes nothing.
	const hopeless = -20
	room, size := linalg.TakeRoom(), logged.Rows-1
	defer room.Release()
	factors, odds := room.Unset(len(starts), len(logged.Data)), room.Floats(len(starts))
	for i, s := range starts {
		l := leastOf(factors.Row(i), s.expected, logged)
		odds[i] = s.logOdds - (l.value()+l.logDet())/2
	}
	origins, best := room.New(len(starts), size), slices.Max(odds)
	for i := range odds {
		if odds[i] -= best; odds[i] < hopeless {
			odds[i] = 0
			continue
		}
		odds[i] = math.Exp(odds[i])
		least{factors.Row(i), size}.origin(origins.Row(i))
	}
	total := floats.Sum(odds)
	floats.Scale(1/total, odds)
	linalg.Shaped(1, size, mean).Zero().AddMul(1, linalg.Shaped(1, len(odds), odds), origins)
	if logEvidence = best + math.Log(total); jitter == nil {
		return logEvidence
	}
	spread := room.TMul(origins.AddToRows(-1, mean), room.Clone(origins).ScaleRows(odds))
	for i, chance := range odds {
		if chance > 0 {
			least{factors.Row(i), size}.addCovariance(spread, chance, room.Unset(size, size))
		}
	}
	floats.Add(mean, linalg.FactorSemidefinite(spread).Lower().MulVec(jitter))
	return logEvidence
}
