// Package rounds is the plants' side of the learner: what each plant keeps, what
// it can be asked, and the arithmetic of its answers. The learner reaches plants
// through [Plants] alone, so they need not be on its machine.
//
// Invariants:
//   - Requests and answers are plain values that encoding/gob can carry. An
//     answer is a sum over plants or a list with an entry for each, never rows.
//   - An answer depends on the request alone, so a request may be repeated.
//   - Sums are taken in an order that does not depend on the number of cores.
//   - The learner poses its questions in standard [Units], where z ends in a constant 1.
//   - Coefficients are stored transposed, a column per output: "weights" are Mᵀ,
//     a "basis" is Φᵀ and a "head" is Fᵀ.
package rounds
