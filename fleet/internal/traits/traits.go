// Package traits gives a fitted plant's physical figures, with their uncertainty carried to first order.
package traits

import (
	"cmp"
	"iter"
	"math"
	"math/cmplx"
	"slices"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/linalg"
)

// Plant is a system from all its drives, and their dead times in samples.
type Plant struct {
	control.System
	Delays []float64
}

// Estimate is a figure and its standard error.
type Estimate struct{ Value, Deviation float64 }

// Root is a pole or a zero.
type Root struct {
	Z complex128
	// Deviation is the RMS of its error in the plane. Rate is |log z| and Damping −Re(log z)/|log z|.
	Deviation     float64
	Rate, Damping Estimate
}

// Channel is some drives and some outputs of a plant.
type Channel struct{ Drives, Outputs []int }

// Traits are per sample.
type Traits struct {
	// Gains has a row per output and an entry per drive, or is nil if there is a pole at 1.
	Gains  [][]Estimate
	Delays []Estimate
	// Poles are largest first. Zeros has those of each channel that was asked for.
	Poles []Root
	Zeros [][]Root
}

// Of takes plants nudged from the fitted one, so that their differences in any figure, over step, have squares that sum to its variance.
func Of(plant Plant, nudges iter.Seq[Plant], step float64, channels []Channel) (Traits, error) {
	own, err := figuresOf(plant, channels)
	if err != nil {
		return Traits{}, err
	}
	for nudged := range nudges {
		other, err := figuresOf(nudged, channels)
		if err != nil {
			return Traits{}, err
		}
		for i := 0; i < len(own.Gains) && other.Gains != nil; i++ {
			widenAll(own.Gains[i], other.Gains[i], step)
		}
		widenAll(own.Delays, other.Delays, step)
		widenRoots(own.Poles, other.Poles, step)
		for i, zeros := range own.Zeros {
			widenRoots(zeros, other.Zeros[i], step)
		}
	}
	return own, nil
}

func figuresOf(plant Plant, channels []Channel) (t Traits, _ error) {
	plant.Dt = 0
	if gains, err := plant.DCGain(); err == nil {
		for i := range gains.RawMatrix().Rows {
			t.Gains = append(t.Gains, exact(gains.RawRowView(i)))
		}
	}
	t.Delays = exact(plant.Delays)
	poles, err := plant.Poles()
	for _, pole := range poles {
		t.Poles = append(t.Poles, rootOf(pole.Z))
	}
	for _, channel := range channels {
		states := linalg.Indices(len(poles))
		part := control.System{
			A: plant.A, B: linalg.From(plant.B).Pick(states, channel.Drives).Dense(), C: linalg.From(plant.C).Pick(channel.Outputs, states).Dense(),
		}
		if plant.D != nil {
			part.D = linalg.From(plant.D).Pick(channel.Outputs, channel.Drives).Dense()
		}
		zeros, failed := part.Zeros()
		var roots []Root
		for _, z := range zeros {
			roots = append(roots, rootOf(z))
		}
		t.Zeros, err = append(t.Zeros, roots), cmp.Or(err, failed)
	}
	return t, err
}

func exact(values []float64) (estimates []Estimate) {
	for _, v := range values {
		estimates = append(estimates, Estimate{Value: v})
	}
	return estimates
}

func rootOf(z complex128) Root {
	rate := cmplx.Log(z)
	return Root{Z: z, Rate: Estimate{Value: cmplx.Abs(rate)}, Damping: Estimate{Value: -real(rate) / cmplx.Abs(rate)}}
}

func (e *Estimate) widen(other Estimate, step float64) {
	e.Deviation = math.Hypot(e.Deviation, (other.Value-e.Value)/step)
}

func widenAll(own, other []Estimate, step float64) {
	for i := range own {
		own[i].widen(other[i], step)
	}
}

// widenRoots pairs each with the nearest of the others.
func widenRoots(own, others []Root, step float64) {
	for i := 0; i < len(own) && len(others) > 0; i++ {
		root := &own[i]
		nearest := slices.MinFunc(others, func(a, b Root) int { return cmp.Compare(cmplx.Abs(a.Z-root.Z), cmplx.Abs(b.Z-root.Z)) })
		root.Deviation = math.Hypot(root.Deviation, cmplx.Abs(nearest.Z-root.Z)/step)
		root.Rate.widen(nearest.Rate, step)
		root.Damping.widen(nearest.Damping, step)
	}
}
