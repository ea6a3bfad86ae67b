// Package innovations is the arithmetic of a plant whose state is hidden:
//
//	x[k+1] = A x + B ũ + c + L v
//	y[k]   = C x + D ũ + o + (the run's own offset) + v
//	v[k]   = d + e,   d[k+1] = ρ d + γ e
//
// Here ũ holds each drive after its actuator and dead time, e is the one-step error, and d is slow drift. Drift passes
// through L as e does, so it leaves the filter of an integrating or unstable plant stable, and it spends none of the
// order. A dead time is a real number: its fraction interpolates between two rows.
//
// What a run does not log of its own start is called its origin: x, d, its offset, and how far each drive was from its
// first logged value before that. Errors are linear in the origin, so it is solved for exactly, whatever the model.
//
// Invariants:
//   - Rows hold y and then the drives, in standard units.
//   - A [Form] maps a vector θ to a [System], and fixes the basis of the state, so that a prior on θ makes sense.
package innovations
