// Package repr learns what many linear regressions y = M z + offset + noise have
// in common, so that a new one can be fitted from a few pairs. It knows matrices
// only; package fleet adds files, names and units.
//
// Reduce each plant's pairs to a [Summary], call [Learn] on the summaries, and fit
// a newcomer with the result's [Prior.FewShot]. [DFW] is the de-biased,
// feature-whitened descent of "Sample-Efficient Linear Representation Learning
// from Non-IID Non-Isotropic Data" as published, for those who set its steps;
// Learn takes the same steps on the summaries' moments.
// [Recursive] and [AveragedSGD] go on fitting one plant a pair at a time.
//
// Invariants:
//   - Arguments are never modified, and results are in the units of the pairs.
//   - Learn's conclusions do not change with the scale or origin of a channel.
//   - The same summaries in the same order give the same bits on any number of cores.
//   - A result is finite. Bad input gives one of this package's errors, never a panic.
package repr
