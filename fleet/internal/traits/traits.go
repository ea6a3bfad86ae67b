// Package traits gives a fitted plant's physical figures, with their uncertainty carried to first order.
package traits

import (
	"cmp"
	"errors"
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
	// Ambiguous lists the drives of a single output whose dead time was fitted beside free zeros.
	Ambiguous []int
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
	Gains [][]Estimate
	// Delays has an entry per drive. Where the outputs' dead times differ, it has each output's in turn.
	Delays []Estimate
	// Poles are largest first. Zeros has the zeros of each channel that was asked for.
	Poles []Root
	Zeros [][]Root
}

// Of returns a plant's traits. It takes plants that are nudged from the fitted one so that, for any figure, their
// differences over step have squares that sum to its variance.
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
	for _, drive := range plant.Ambiguous {
		zeros, failed := plant.zerosOf(Channel{[]int{drive}, []int{0}})
		t.Delays[drive].Value += delayOf(zeros, t.Poles)
		err = cmp.Or(err, failed)
	}
	for _, channel := range channels {
		zeros, failed := plant.zerosOf(channel)
		if slices.Contains(plant.Ambiguous, channel.Drives[0]) {
			zeros = slices.DeleteFunc(zeros, func(zero Root) bool { return actsAsDelay(zero, t.Poles) })
		}
		t.Zeros, err = append(t.Zeros, zeros), cmp.Or(err, failed)
	}
	return t, err
}

func (p Plant) zerosOf(channel Channel) (roots []Root, _ error) {
	a, b, c := linalg.From(p.A), linalg.From(p.B), linalg.From(p.C)
	states := linalg.Indices(a.Rows)
	part := control.System{A: p.A, B: b.Pick(states, channel.Drives).Dense(), C: c.Pick(channel.Outputs, states).Dense()}
	if p.D != nil {
		part.D = linalg.From(p.D).Pick(channel.Outputs, channel.Drives).Dense()
	}
	zeros, err := part.Zeros()
	for _, z := range zeros {
		roots = append(roots, rootOf(z))
	}
	// The logs cannot support zeros that rounding hides.
	if errors.Is(err, control.ErrIllConditioned) {
		return nil, nil
	}
	return roots, err
}

// actsAsDelay reports whether a real zero is so fast that it only shifts the response. Rows pin down the sum of that
// shift and the dead time, but not either part, so the zero would be a false inverse response beside a wrong dead time.
func actsAsDelay(zero Root, poles []Root) bool {
	const longestShift, timesFaster = 2, 3
	isNear := func(pole Root) bool { return zero.Rate.Value < timesFaster*pole.Rate.Value }
	// A zero past 1 cancels no pole. Beside a pole that is as fast, it is Padé's form of a dead time.
	return imag(zero.Z) == 0 && math.Abs(leadOf(zero)) <= longestShift &&
		(real(zero.Z) > 1 || !slices.ContainsFunc(poles, isNear))
}

// leadOf returns the samples by which a real zero brings a slow signal forward.
func leadOf(zero Root) float64 { return 1 / (1 - real(zero.Z)) }

// delayOf returns the samples of dead time that some zeros stand for.
func delayOf(zeros, poles []Root) (samples float64) {
	// Sampling gives lags in series zeros of their own, which lead by this much on average.
	const samplingLead = 0.5
	for _, zero := range zeros {
		if actsAsDelay(zero, poles) {
			samples += samplingLead - leadOf(zero)
		}
	}
	return samples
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

// widenRoots adds to each root's error its gap from the nearest of the others.
func widenRoots(own, others []Root, step float64) {
	for i := 0; i < len(own) && len(others) > 0; i++ {
		root := &own[i]
		nearest := slices.MinFunc(others, func(a, b Root) int {
			return cmp.Compare(cmplx.Abs(a.Z-root.Z), cmplx.Abs(b.Z-root.Z))
		})
		root.Deviation = math.Hypot(root.Deviation, cmplx.Abs(nearest.Z-root.Z)/step)
		root.Rate.widen(nearest.Rate, step)
		root.Damping.widen(nearest.Damping, step)
	}
}

// IsUnitRoot reports whether a free pole cannot be told from 1, given that it stays within some distance in 95% of the
// posterior. A pole within blur of 1 never can.
func IsUnitRoot(pole complex128, within, blur float64) bool {
	// At an integrator least squares has heavier tails than its posterior, so 1 may lie twice as far away.
	// Further off than nearOne, a pole is only unknown.
	const tails, rounding, nearOne = 2, 1e-9, 0.05
	return cmplx.Abs(pole-1) <= min(max(tails*within+rounding, blur), nearOne)
}

// BlurOver returns a pole's blur in logs of so many rows. A run's own start and offset hide a time constant that is
// twice as long as the run.
func BlurOver(rows int) float64 { return 1 / float64(2*rows) }

// WidenToward counts the gaps to another plant's gains and poles as one more standard error of each.
func (t Traits) WidenToward(plant Plant) error {
	other, err := figuresOf(plant, nil)
	for i := 0; i < len(t.Gains) && other.Gains != nil; i++ {
		widenAll(t.Gains[i], other.Gains[i], 1)
	}
	widenRoots(t.Poles, other.Poles, 1)
	return err
}
