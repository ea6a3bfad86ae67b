package innovations

import (
	"math"
)

// Friction is the dry friction that one drive works against. It opposes the motion, and holds a body at rest while it can.
//
// The body's speed w, in the drive's units, follows Coast·ẇ = u − Centre − Level·sign(w) − w. That owes nothing to a sensor's
// noise, so the plant stays linear in what is left of the drive. With no Coast it is a dead zone.
type Friction struct {
	Level, Coast float64
	// Centre is the drive that just bears any constant load.
	Centre float64
}

// These are the places of a friction's entries, and of the derivatives in them.
const (
	inLevel = iota
	inCoast
	inCentre
	frictionEntries
)

// net is what friction leaves of a drive, as a mean over one sample.
type net struct {
	value       float64
	derivatives [frictionEntries]float64
}

// settled returns that of a drive which has held for long.
func (f Friction) settled(drive float64) net {
	switch {
	case drive >= f.Centre+f.Level:
		return f.sliding(drive, 1)
	case drive <= f.Centre-f.Level:
		return f.sliding(drive, -1)
	}
	return net{f.Centre, [frictionEntries]float64{inCentre: 1}}
}

func (f Friction) sliding(drive, way float64) net {
	return net{drive - way*f.Level, [frictionEntries]float64{inLevel: -way}}
}

// body moves against a friction. Its speed is counted from the Centre.
type body struct {
	Friction
	// decay is what one sample leaves of the speed.
	decay float64
	speed net
}

// toward returns the speed to which a net drive leads.
func (b *body) toward(n net) net {
	n.value, n.derivatives[inCentre] = n.value-b.Centre, n.derivatives[inCentre]-1
	return n
}

// start puts it as near to its steady speed under a drive as some bounds allow. The derivatives leave out those of the bounds,
// which only time a run's first stop.
func (b *body) start(drive, least, most float64) {
	b.decay, b.speed = math.Exp(-1/b.Coast), b.toward(b.settled(drive))
	if w := b.speed.value; w < least || w > most {
		b.speed = net{value: min(max(w, least), most)}
	}
}

// step holds a drive for one sample.
func (b *body) step(drive float64) net {
	if b.Coast == 0 {
		return b.settled(drive)
	}
	w := &b.speed
	if w.value == 0 {
		return b.fromRest(drive, net{})
	}
	moving := b.sliding(drive, math.Copysign(1, w.value))
	end := b.toward(moving)
	if next := end.value + b.decay*(w.value-end.value); next*w.value > 0 {
		for i, own := range end.derivatives {
			w.derivatives[i] = own + b.decay*(w.derivatives[i]-own) + faint
		}
		w.derivatives[inCoast] += (next - end.value) / (b.Coast * b.Coast)
		w.value = next
		return moving
	}
	// It stops within the sample. Timing that exactly keeps the cost smooth.
	lags := math.Log1p(-w.value / end.value)
	if !(b.Coast*lags <= 1) {
		return b.fromRest(drive, net{})
	}
	stop := net{value: b.Coast * lags}
	for i, own := range end.derivatives {
		stop.derivatives[i] = b.Coast * (w.value*own/end.value - w.derivatives[i]) / (end.value - w.value)
	}
	stop.derivatives[inCoast] += lags
	mean := b.fromRest(drive, stop)
	gap := moving.value - mean.value
	for i, own := range mean.derivatives {
		mean.derivatives[i] += stop.value*(moving.derivatives[i]-own) + stop.derivatives[i]*gap
	}
	mean.value += stop.value * gap
	return mean
}

// fromRest takes the body to the end of a sample from some time within it, and returns the net drive meanwhile.
func (b *body) fromRest(drive float64, from net) net {
	after := b.settled(drive)
	end, left := b.toward(after), b.decay
	if from.value > 0 {
		left = math.Exp((from.value - 1) / b.Coast)
	}
	b.speed.value = end.value * (1 - left)
	for i, own := range end.derivatives {
		b.speed.derivatives[i] = own*(1-left) - end.value*left*from.derivatives[i]/b.Coast
	}
	b.speed.derivatives[inCoast] -= end.value * left * (1 - from.value) / (b.Coast * b.Coast)
	return after
}
