// Package equations is the structure of a user's own differential equations:
//
//	dx/dt = f(x, ũ, p), y = h(x, ũ, p) + e
//
// Here ũ holds each drive after its dead time, and is held over a sample. The predictor corrects x by the errors e,
// through the steady Kalman gain of a linearisation, so that logs under feedback give the plant and a rough guess does
// not diverge.
//
// Invariants:
//   - x and p are in the user's units, and rows in standard ones.
//   - θ has a place for each parameter, then each free dead time, each state's noise, and the noise of each output
//     but the first. At 0 a parameter is its guess.
package equations
