package process

import (
	"maps"
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/internal/linalg"
)

// travel is what some runs could show of a drive's friction, which otherwise passes for an offset, or for less gain.
type travel struct {
	// Varies says that the drive comes near zero, and takes other sizes that differ twofold.
	Varies bool
	// Returns says that within a run it comes back to zero or passes it, so that a body coasts.
	Returns bool
	// Reverses says that it or the output goes both ways within a run, which tells friction from a constant load.
	Reverses bool
	// Stroke is zero unless the drive is a loop's only input.
	Stroke stroke
}

// nearZero is a share of a column's largest size.
const nearZero = 0.05

// travelsIn returns the travel of each drive, given the columns' zeros. Only the inputs can have friction.
func travelsIn(logs []linalg.Matrix, inputs int, zero []float64) []travel {
	const rounding = 1e-9
	fromRest := someStartAtZero(logs, zero)
	sizes, travels := linalg.Stacked(logs...).AddToRows(-1, zero).Abs(), make([]travel, len(zero)-1)
	_, outputReverses := turns(logs, 0, zero[0], slices.Max(sizes.Col(0)))
	for drive := range inputs {
		own, t := sizes.Col(1+drive), &travels[drive]
		least, largest := slices.Min(own), slices.Max(own)
		isBetween := func(size float64) bool { return size > rounding*largest && 2*size <= largest*(1+rounding) }
		t.Varies = (fromRest || least < nearZero*largest) && slices.ContainsFunc(own, isBetween)
		t.Returns, t.Reverses = turns(logs, 1+drive, zero[1+drive], largest)
		if outputReverses && len(travels) == 1 {
			t.Returns, t.Reverses = true, true
		}
	}
	return travels
}

// turns reports whether in some run a column goes a good way from zero and comes back, and whether it goes as far both
// ways.
func turns(logs []linalg.Matrix, column int, zero, largest float64) (returns, reverses bool) {
	const far = 0.25
	for _, rows := range logs {
		way := 0.0
		for _, v := range rows.Col(column) {
			share := (v - zero) / largest
			returns = returns || way != 0 && way*share < nearZero
			if math.Abs(share) > far {
				way, reverses = math.Copysign(1, share), reverses || way*share < 0
			}
		}
	}
	return returns, reverses
}

// withFriction adds friction to the drives whose logs could show it. Where a body would coast, a dead zone is tried
// too. Elsewhere the logs cannot tell the two apart, and dry friction is the more common.
func (d draft) withFriction(drives []travel) []draft {
	const share = 0.1
	if d.hasValve() {
		return nil
	}
	dry, dead, differ := d.withoutFriction(), d.withoutFriction(), false
	for drive, t := range drives {
		if t.Varies {
			dead.Friction, dead.values[key{LogFriction, drive}] = true, math.Log(share)
		}
		if t.Varies || t.Returns {
			dry.Friction, dry.values[key{LogFriction, drive}], dry.values[key{LogCoast, drive}] = true, math.Log(share), 0
		}
		differ = differ || t.Returns
	}
	if differ && dead.Friction {
		return []draft{dry, dead}
	} else if dry.Friction {
		return []draft{dry}
	}
	return nil
}

func (d draft) withoutFriction() draft {
	d = d.clone()
	d.Friction = false
	maps.DeleteFunc(d.values, func(k key, _ float64) bool {
		return k.Role == LogFriction || k.Role == LogCoast || k.Role == Bias
	})
	return d
}

// typicalTravel returns a fleet's travel. One plant whose supply dropped out is too little to learn a coast from.
func typicalTravel(plants []travel) (t travel) {
	returning, reversing := 0, 0
	for _, own := range plants {
		if t.Varies = t.Varies || own.Varies; own.Returns {
			returning++
		}
		if own.Reverses {
			reversing++
		}
	}
	t.Returns, t.Reverses = 2*returning >= len(plants), 2*reversing >= len(plants)
	byTurns := slices.Clone(plants)
	slices.SortStableFunc(byTurns, func(a, b travel) int { return a.Stroke.Turns - b.Stroke.Turns })
	t.Stroke = byTurns[len(plants)/2].Stroke
	return t
}

// Extended implements [innovations.FittedMap].
func (m *Model) Extended(f *innovations.Form, rows *structure.Rows, theta []float64) (forms []structure.Structure) {
	if !m.FrictionUntried {
		return nil
	}
	d, g := draft{m.Shape, m.at(theta)}, guess{noise: f.Noise}
	g.travels = travelsIn(rows.Logs(false), len(rows.Layout.Inputs), rows.Units.Zero())
	drafts, s := d.withFriction(g.travels), Shapes{Timing: m.timing(theta)}
	if drafts == nil {
		return nil
	}
	s.Feedthrough, s.Hold = f.Feedthrough, f.Hold
	for _, own := range append([]draft{d}, drafts...) {
		forms = append(forms, s.form(own, rows.Units, g))
	}
	return forms
}
