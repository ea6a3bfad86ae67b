package innovations

import "math"

// Valve is an actuator that follows its drive only across some play or at some rate, and then either within limits or
// along a curve. Where it stood at first is part of a run's origin, as the drive's earlier departure.
type Valve struct {
	// Play is half of the backlash.
	Play, Low, High float64
	// Rate is 0, or the furthest that it moves in a sample. The first entry is then that, and not the Play.
	Rate float64
	// Curve is the rise in the logarithm of its gain for each unit of its position, as in an equal-percentage valve.
	Curve float64
	// IsCurved says that the second entry is the Curve, and not Low.
	IsCurved bool
}

func (d Dims) valveOf(entries []float64) Valve {
	v := Valve{Play: entries[0], Low: entries[1], High: entries[2], IsCurved: d.Curved}
	if d.Curved {
		v.Curve, v.Low, v.High = v.Low, math.Inf(-1), math.Inf(1)
	}
	if d.Slow {
		v.Rate, v.Play = v.Play, 0
	}
	return v
}

// opening returns what reaches the plant at a position. The derivatives are in the valve's entries, in their order.
func (v *Valve) opening(position dual) dual {
	switch x := position.value; {
	case x < v.Low:
		return dual{v.Low, 0, 1, 0}
	case x > v.High:
		return dual{v.High, 0, 0, 1}
	case !v.IsCurved:
		return position
	case math.Abs(v.Curve*x) < 1e-6:
		return dual{x + v.Curve*x*x/2, position.level, x * x / 2, 0}
	default:
		rise := math.Expm1(v.Curve * x)
		return dual{rise / v.Curve, (1 + rise) * position.level, (x*(1+rise) - rise/v.Curve) / v.Curve, 0}
	}
}

// Apply replaces a run's drives by what reaches the plant.
func (v Valve) Apply(drives []float64) []float64 {
	s := stem{Valve: v}
	s.start(drives[0])
	for k, drive := range drives {
		drives[k] = s.step(drive).value
	}
	return drives
}

// stem is a valve as it moves.
type stem struct {
	Valve
	position dual
	// behind is how far below its first drive a stem with a Rate starts.
	behind float64
	// isPlaced says that its position no longer depends on where it started.
	isPlaced bool
}

// start puts the stem in the middle of its play, or on its way, and returns the opening.
func (s *stem) start(drive float64) dual {
	s.position, s.isPlaced = dual{value: drive - s.behind}, s.Play == 0 && s.behind == 0
	return s.step(drive)
}

// step returns the opening under a drive.
func (s *stem) step(drive float64) dual {
	if gap := drive - s.position.value; s.Rate > 0 && math.Abs(gap) > s.Rate {
		s.position = s.position.plus(math.Copysign(1, gap), dual{s.Rate, 1, 0, 0})
	} else if s.Rate > 0 {
		s.position, s.isPlaced = dual{value: drive}, true
	} else if drive-s.Play > s.position.value {
		s.position, s.isPlaced = dual{drive - s.Play, -1, 0, 0}, true
	} else if drive+s.Play < s.position.value {
		s.position, s.isPlaced = dual{drive + s.Play, 1, 0, 0}, true
	}
	return s.opening(s.position)
}
