package linalg

import (
	"cmp"
	"math"
	"slices"
)

// Indices returns 0, 1, …, n−1.
func Indices(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// EvenlySpaced returns at most limit of the items, from the first on.
func EvenlySpaced[T any](items []T, limit int) []T {
	picked := make([]T, min(limit, len(items)))
	for i := range picked {
		picked[i] = items[i*len(items)/len(picked)]
	}
	return picked
}

// Picked returns the items at some places, or nil for none.
func Picked[T any](items []T, places []int) (picked []T) {
	for _, place := range places {
		picked = append(picked, items[place])
	}
	return picked
}

// NearestInSize returns the first of some items whose size is nearest by ratio.
func NearestInSize[T any](items []T, size int, sizeOf func(T) int) T {
	distance := func(item T) float64 { return math.Abs(math.Log(float64(sizeOf(item)) / float64(size))) }
	return slices.MinFunc(items, func(a, b T) int { return cmp.Compare(distance(a), distance(b)) })
}

// FiniteOrNil returns a number as JSON can hold it.
func FiniteOrNil(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}
