package innovations

import (
	"math"

	"github.com/kindred/kindred/fleet/internal/structure"
)

// Friction is the dry friction that one drive works against.
// It opposes the motion, and holds a body at rest while it can.
//
// The body's speed w, in the drive's units, follows Coast·ẇ = u − Centre − Level·sign(w) − w. That owes nothing to a
// sensor's noise, so the plant stays linear in what is left of the drive. With no Coast it is a dead zone.
type Friction struct {
	Level, Coast float64
	// Centre is the drive that just balances any constant load.
	Centre float64
}

// actuatorEntries counts the fields of a Friction, or of a [Valve].
const actuatorEntries = 3

// dual is a number with its derivatives in a friction's fields, or in a valve's.
type dual struct{ value, level, coast, centre float64 }

// plus adds a multiple of another number.
func (d dual) plus(times float64, other dual) dual {
	return dual{
		d.value + times*other.value, d.level + times*other.level, d.coast + times*other.coast, d.centre + times*other.centre,
	}
}

func (d dual) times(other dual) dual {
	product := dual{}.plus(d.value, other).plus(other.value, d)
	product.value = d.value * other.value
	return product
}

// sliding returns the speed to which a drive leads while the body moves one way.
func (f *Friction) sliding(drive, way float64) dual {
	return dual{drive - f.Centre - way*f.Level, -way, 0, -1}
}

// steady returns the speed at which the body settles under a drive.
func (f *Friction) steady(drive float64) dual {
	switch {
	case drive >= f.Centre+f.Level:
		return f.sliding(drive, 1)
	case drive <= f.Centre-f.Level:
		return f.sliding(drive, -1)
	}
	return dual{}
}

// net returns the drive that would lead to a speed if there were no friction.
func (f *Friction) net(speed dual) dual {
	return dual{speed.value + f.Centre, speed.level, speed.coast, speed.centre + 1}
}

// body moves against a friction.
type body struct {
	Friction
	// decay is what one sample leaves of the speed, and slope its logarithm's derivative in the Coast.
	decay, slope float64
	speed        dual
}

// start puts the body as near to its steady speed under a drive as some bounds allow. The derivatives leave out the
// bounds' own, which only time a run's first stop.
func (b *body) start(drive, least, most float64) {
	b.decay, b.slope, b.speed = math.Exp(-1/b.Coast), 1/(b.Coast*b.Coast), b.steady(drive)
	if w := b.speed.value; w < least || w > most {
		b.speed = dual{value: min(max(w, least), most)}
	}
}

// step holds a drive for one sample, and returns the mean of what friction leaves of it.
func (b *body) step(drive float64) dual {
	w, end := b.speed, dual{}
	switch {
	case b.Coast == 0:
		return b.net(b.steady(drive))
	case w.value > 0:
		end = b.sliding(drive, 1)
	case w.value < 0:
		end = b.sliding(drive, -1)
	default:
		end = b.steady(drive)
	}
	gap := w.plus(-1, end)
	next := end.plus(b.decay, gap)
	if next.value*w.value < 0 {
		return b.stop(drive, end)
	}
	next.coast += b.decay*gap.value*b.slope + structure.Faint
	b.speed = next
	return b.net(end)
}

// stop is a step within which the body comes to rest, on its way to some speed.
// Timing that exactly keeps the cost smooth.
func (b *body) stop(drive float64, before dual) dual {
	w, after := b.speed, b.steady(drive)
	lags := math.Log1p(-w.value / before.value)
	at := dual{}.plus(b.Coast/(before.value-w.value), dual{}.plus(w.value/before.value, before).plus(-1, w))
	at.value, at.coast = b.Coast*lags, at.coast+lags
	remains := math.Exp((at.value - 1) / b.Coast)
	left := dual{}.plus(remains/b.Coast, at)
	left.value, left.coast = remains, left.coast+remains*(1-at.value)*b.slope
	b.speed = after.plus(-1, after.times(left))
	return b.net(after.plus(1, at.times(before.plus(-1, after))))
}
