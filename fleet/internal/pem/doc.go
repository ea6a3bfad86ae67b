// Package pem is the prediction-error method: one plant's fit of any structure under a prior, and its covariance.
//
// It is the plants' side of a fit. Each keeps a bounded sample of its rows, and answers questions on them with normal
// equations, fits and held-out errors, so the rows may be at another site.
//
// Invariants:
//   - Questions and answers are plain values, and an answer holds no rows.
//   - The rows that a plant keeps, and the windows that a question runs, are bounded however long its logs are.
package pem
