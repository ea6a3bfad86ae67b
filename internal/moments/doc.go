// Package moments is the estimator's fast path, for a regression one step ahead. The moments of its pairs are its
// normal equations, so a plant keeps those in flat memory, and each fit or held-out error has a closed form.
//
// Invariants:
//   - Fits are in standard [Units], where z ends in a constant 1.
//   - Coefficients are stored transposed, a column per output: "weights" are Mᵀ, and a "basis" is Φᵀ.
//   - Held-out errors are the logarithms of RMS errors, as package validation takes them.
package moments
