package linalg

import "slices"

// Median sorts some values, of which there must be one, and returns the middle.
func Median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// Confidence is the standard errors on each side of a 95% interval.
const Confidence = 1.96
