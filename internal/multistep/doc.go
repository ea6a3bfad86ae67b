// Package multistep is the plants' side of a fit for the horizon, as package rounds is for one step: the rows that each
// plant keeps, the questions on them, and the arithmetic of the answers.
//
// A model is a vector θ, the rows of [M offset] one after another, in standard [Units]. It is run from measured rows
// for some leads, on the logged inputs. Each error is divided by its own standard deviation, per plant, lead and output.
//
// Invariants:
//   - Questions and answers are plain values, and an answer holds no rows.
//   - The rows that a plant keeps, and the windows that a question runs, are bounded however long its logs are.
package multistep
