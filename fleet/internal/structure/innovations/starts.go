package innovations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// start is one way in which a run may have begun.
type start struct {
	// expected is the quadratic form of [origin; 1] that it gives.
	expected linalg.Matrix
	// logOdds is the logarithm of its chance, and of what makes that form a density.
	logOdds float64
}

const (
	// freshOffset is the chance that a run's offset is unlike any that the fleet's runs had, as on another day.
	freshOffset = 0.05
	// jolted is the chance that it starts far faster than any of them moved. That must not be taken for an offset.
	jolted, joltedPace = 0.05, 10 * movingPace
)

// starts returns those that are steady, in motion or at rest, each with a usual offset and a fresh one, and one after a
// jolt.
func (h Origins) starts(s System, first []drive) (all []start) {
	fresh := h
	fresh.Wander = slices.Clone(h.Wander)
	floats.AddConst(anyOffset, fresh.Wander)
	add := func(origins Origins, how Start, pace, chance float64) {
		expected := linalg.Gram(origins.expectations(linalg.Heap, &s, first, how, pace))
		origin, precision := likeliest(expected.Clone())
		all = append(all, start{expected, math.Log(chance) + (quadratic(expected, origin)+precision.LogDet())/2})
	}
	kinds := []Start{Moving, Steady, AtRest}
	if h.Zero == nil {
		kinds = kinds[:AtRest]
	}
	for _, how := range kinds {
		chance := h.Rest / float64(len(kinds)-1)
		if how == Moving {
			chance = 1 - h.Rest
		}
		add(h, how, how.pace(), chance*(1-freshOffset))
		add(fresh, how, how.pace(), chance*freshOffset)
	}
	add(h, Moving, joltedPace, (1-h.Rest)*jolted)
	return all
}

// weigh returns the mean of the origin, with each start weighed by how well it explains the errors whose quadratic form
// is logged. Unless jitter is nil, that is moved by so many of its standard deviations.
func weigh(starts []start, logged linalg.Matrix, jitter []float64) []float64 {
	room := linalg.TakeRoom()
	defer room.Release()
	origins, odds := room.Unset(len(starts), logged.Rows-1), room.Floats(len(starts))
	precisions := make([]linalg.Cholesky, len(starts))
	for i, s := range starts {
		var origin []float64
		origin, precisions[i] = likeliest(room.Clone(s.expected).Add(1, logged))
		copy(origins.Row(i), origin)
		odds[i] = s.logOdds - (quadratic(s.expected, origin)+quadratic(logged, origin)+precisions[i].LogDet())/2
	}
	total := floats.LogSumExp(odds)
	for i := range odds {
		odds[i] = math.Exp(odds[i] - total)
	}
	mean := origins.TMulVec(odds)
	if jitter != nil {
		spread := linalg.TMul(origins.AddToRows(-1, mean), origins.Clone().ScaleRows(odds))
		for i, chance := range odds {
			spread.Add(chance, precisions[i].Inverse())
		}
		floats.Add(mean, linalg.FactorSemidefinite(spread).Lower().MulVec(jitter))
	}
	return mean
}

// quadratic returns the value of a form of [origin; 1].
func quadratic(form linalg.Matrix, origin []float64) float64 {
	size := len(origin)
	sum := form.Data[size*form.Stride+size]
	for i, x := range origin {
		row, own := form.Data[i*form.Stride:][:size+1], 0.0
		for j, y := range origin {
			own += row[j] * y
		}
		sum += x * (own + 2*row[size])
	}
	return sum
}
