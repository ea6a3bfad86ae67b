package innovations

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// Form is a family of systems. A system's entries are those of M, row by row, then the dead times, log γ and log(1 − ρ).
// θ moves some of them from a base, and the rest fix the basis of the state. The model file holds it.
type Form struct {
	Order   int `json:"order"`
	Outputs int `json:"outputs"`
	Drives  int `json:"drives"`
	// Chain says that the plant is first-order lags in series, with no zeros. The diagonal of A then holds the
	// logarithms of their time constants, and the first row of B the steady-state gains.
	Chain bool `json:"chain"`
	// Feedthrough says that D is free.
	Feedthrough bool          `json:"feedthrough"`
	Base        linalg.Vector `json:"base"`
	// Entry Free[i] is its base plus Scale[i]·θ[i].
	Free  []int         `json:"free"`
	Scale linalg.Vector `json:"scale"`
	// Centre is the θ that a fit with no fleet starts from. A unit normal about it holds what no rows determine.
	Centre linalg.Vector `json:"centre"`
	Habits
}

func (f *Form) shape() System { return System{Order: f.Order, Outputs: f.Outputs, Drives: f.Drives} }

// These are the places of entries.
func (f *Form) at(row, col int) int { return row*f.shape().width() + col }
func (f *Form) firstDelay() int     { return f.at(f.Order+f.Outputs, 0) }
func (f *Form) firstTracking() int  { return f.firstDelay() + f.Drives }
func (f *Form) firstFading() int    { return f.firstTracking() + f.Outputs }

// System returns the one at a θ.
func (f *Form) System(theta []float64) System {
	entries, s := f.entries(theta), f.shape()
	s.M, s.Delays = linalg.Shaped(f.Order+f.Outputs, s.width(), entries[:f.firstDelay()]), entries[f.firstDelay():f.firstTracking()]
	for i := range f.Outputs {
		s.Tracking = append(s.Tracking, math.Exp(entries[f.firstTracking()+i]))
		s.Persistence = append(s.Persistence, 1-math.Exp(entries[f.firstFading()+i]))
	}
	return s
}

func (f *Form) entries(theta []float64) []float64 {
	entries := slices.Clone(f.Base)
	for i, place := range f.Free {
		entries[place] += f.Scale[i] * theta[i]
	}
	if f.Chain {
		sampleChain(linalg.Shaped(f.Order, f.shape().width(), entries[:f.at(f.Order, 0)]), f.Drives)
	}
	return entries
}

// sampleChain turns the time constants and gains in the top rows of M into A and B.
func sampleChain(m linalg.Matrix, drives int) {
	n := m.Rows
	rates := linalg.New(n+1, n+1)
	for i := range n {
		rate := math.Exp(-m.At(i, i))
		rates.Set(i+1, i, rate)
		rates.Set(i+1, i+1, -rate)
	}
	held, gains := linalg.Exp(rates), slices.Clone(m.Row(0)[n:n+drives])
	m.ColRange(0, n).Copy(held.Block(1, 1, n, n))
	m.ColRange(n, n+drives).Zero().AddOuter(1, held.Col(0)[1:], gains)
}

// moving returns the entries that depend on θ, in ascending order, and their derivatives with a column for each of θ.
// Those are empty where they are just the Scale.
func (f *Form) moving(theta []float64) (places []int, derivatives linalg.Matrix) {
	if !f.Chain {
		return f.Free, derivatives
	}
	for place := range f.Base {
		if isSampled := place < f.at(f.Order, 0) && place%f.shape().width() < f.Order+f.Drives; isSampled || slices.Contains(f.Free, place) {
			places = append(places, place)
		}
	}
	const step = 1e-7
	derivatives = linalg.New(len(places), len(theta))
	here := f.entries(theta)
	for j, own := range f.Free {
		if row, col := own/f.shape().width(), own%f.shape().width(); row >= f.Order || col >= f.Order+f.Drives {
			derivatives.Set(slices.Index(places, own), j, f.Scale[j])
			continue
		}
		there := slices.Clone(theta)
		there[j] += step
		there = f.entries(there)
		for i, place := range places {
			derivatives.Set(i, j, (there[place]-here[place])/step)
		}
	}
	return places, derivatives
}

// Wishes are what is known of a plant before any fit.
type Wishes struct {
	Feedthrough bool
	// Delays has an entry per drive. Those that are Fixed are not fitted.
	Delays []float64
	Fixed  []bool
}

// These are the standard deviations that hold a fit where no rows do. States and columns have a spread near 1.
const (
	entryScale                 = 3
	delayScale, delayShare     = 3, 0.3
	trackingScale, fadingScale = 2, 1.5
	// Drift starts faint and slow.
	firstTracking, firstFading = 0.004, 0.004
)

// blankForm has the entries of M, and the habits of a fleet of which nothing is known. The noise is e's standard deviation.
func blankForm(m linalg.Matrix, noise []float64, wishes Wishes) *Form {
	f := &Form{Order: m.Rows - len(noise), Outputs: len(noise), Drives: len(wishes.Delays), Feedthrough: wishes.Feedthrough}
	f.Base = slices.Concat(m.Data, wishes.Delays, slices.Repeat([]float64{math.Log(firstTracking)}, f.Outputs),
		slices.Repeat([]float64{math.Log(firstFading)}, f.Outputs))
	f.Habits = blankHabits(f.Order, noise, wishes.Delays)
	return f
}

// scaleOf returns that of an entry of M.
func (f *Form) scaleOf(place int) float64 {
	if output := place%f.shape().width() - f.shape().constant() - 1; output >= 0 {
		return entryScale / f.Noise[output]
	}
	return entryScale
}

// free lets θ move some entries of M, and then the rest that may move.
func (f *Form) free(places []int, wishes Wishes) *Form {
	add := func(place int, scale float64) { f.Free, f.Scale = append(f.Free, place), append(f.Scale, scale) }
	for _, place := range slices.Sorted(slices.Values(places)) {
		add(place, f.scaleOf(place))
	}
	for j, delay := range wishes.Delays {
		// With no dead time to speak of, a free zero does the work of its fraction.
		if !wishes.Fixed[j] && (delay > 0 || f.Chain) {
			add(f.firstDelay()+j, delayScale+delayShare*delay)
		}
	}
	for i := range f.Outputs {
		add(f.firstTracking()+i, trackingScale)
	}
	for i := range f.Outputs {
		add(f.firstFading()+i, fadingScale)
	}
	f.Centre = make([]float64, len(f.Free))
	return f
}

// generalForm frees all of M but the entries that best pin the basis and the origin of the state.
func generalForm(m linalg.Matrix, noise []float64, wishes Wishes) *Form {
	f := blankForm(m, noise, wishes)
	n, constant := f.Order, f.shape().constant()
	var places []int
	for row := range m.Rows {
		for col := range m.Cols {
			if row < n || col < n || col == constant || col < constant && wishes.Feedthrough {
				places = append(places, f.at(row, col))
			}
		}
	}
	// A row holds the change in M when state i takes on a little of state j, or of the constant.
	changes := linalg.New(n*(n+1), len(places))
	for i := range n {
		for t, j := range append(linalg.Indices(n), constant) {
			change := linalg.New(m.Rows, m.Cols)
			if j < n {
				copy(change.Row(i), m.Row(j))
			} else {
				change.Set(i, j, 1)
			}
			change.ColRange(j, j+1).Add(-1, m.ColRange(i, i+1))
			for k, place := range places {
				changes.Set(i*(n+1)+t, k, change.Data[place]/f.scaleOf(place))
			}
		}
	}
	pinned := pivots(changes)
	var free []int
	for k, place := range places {
		if !slices.Contains(pinned, k) {
			free = append(free, place)
		}
	}
	return f.free(free, wishes)
}

// pivots returns as many columns as a has rows, each the furthest from the span of those before it.
func pivots(a linalg.Matrix) (chosen []int) {
	columns := a.T()
	for range a.Rows {
		best, largest := 0, -1.0
		for k := range columns.Rows {
			if size := floats.Dot(columns.Row(k), columns.Row(k)); size > largest && !slices.Contains(chosen, k) {
				best, largest = k, size
			}
		}
		chosen = append(chosen, best)
		if pivot := slices.Clone(columns.Row(best)); largest > 0 {
			columns.AddOuter(-1/largest, columns.MulVec(pivot), pivot)
		}
	}
	return chosen
}

// ChainLike returns the chain of lags that has about the gains and the slowest modes of a stable system with
// one output, or nil if it is another.
func ChainLike(s System, order int, noise []float64, wishes Wishes) *Form {
	// A chain's filter starts as that of a mildly noisy sensor, and a lag that the system lacks as a fraction of the last.
	const firstGain, nextLag, shortestLag = 0.1, 0.15, 0.3
	settled, ok := linalg.Solve(linalg.Identity(s.Order).Add(-1, s.A()), s.M.Block(0, s.Order, s.Order, s.Drives+1))
	if !ok || s.Outputs != 1 || s.Drives == 0 || !(linalg.SpectralRadius(s.A()) < 1) {
		return nil
	}
	gains := s.M.Block(s.Order, s.Order, 1, s.Drives+1).Clone().AddMul(1, s.C(), settled).Data
	var lags []float64
	for _, pole := range linalg.Eigenvalues(s.A()) {
		lags = append(lags, -1/math.Log(cmplx.Abs(pole)))
	}
	slices.Sort(lags)
	lag, m := lags[len(lags)-1], linalg.New(order+1, order+s.Drives+2)
	f := &Form{Order: order, Outputs: 1, Drives: s.Drives}
	places := []int{f.at(order, m.Cols-2)}
	for i := range order {
		m.Set(i, i, math.Log(max(lag, shortestLag)))
		m.Set(i, m.Cols-1, firstGain)
		places, lag = append(places, f.at(i, i), f.at(i, m.Cols-1)), nextLag*lag
	}
	for j, gain := range gains[:s.Drives] {
		m.Set(0, order+j, gain)
		places = append(places, f.at(0, order+j))
		if wishes.Feedthrough {
			places = append(places, f.at(order, order+j))
		}
	}
	m.Set(order, order-1, 1)
	copy(m.Row(order)[m.Cols-2:], []float64{gains[s.Drives], 1})
	f = blankForm(m, noise, wishes)
	f.Chain = true
	return f.free(places, wishes)
}

// About returns the same family, with another θ as its centre.
func (f Form) About(theta []float64) *Form {
	f.Centre, f.Reach = theta, slices.Clone(f.Reach)
	// A dead time may have grown far from the one that it started as.
	for drive, delay := range f.System(theta).Delays {
		f.Reach[drive] = max(f.Reach[drive], reachOf(math.Floor(delay)))
	}
	return &f
}

// Check returns an error unless the parts agree.
func (f *Form) Check() error {
	const highestOrder = 1000
	isPlace := func(place int) bool { return place >= 0 && place < len(f.Base) }
	if f.Order < 1 || f.Order > highestOrder || f.Outputs < 1 || f.Drives < 0 || len(f.Base) != f.firstFading()+f.Outputs ||
		len(f.Free) == 0 || !slices.IsSorted(f.Free) || !isPlace(f.Free[0]) || !isPlace(f.Free[len(f.Free)-1]) ||
		len(f.Scale) != len(f.Free) || len(f.Centre) != len(f.Free) || !f.Habits.suits(f.shape()) {
		return errors.New("the parts of its form do not agree")
	}
	return nil
}

// Admits reports whether a θ gives a system that can be run.
func (f *Form) Admits(theta []float64) bool {
	return len(theta) == len(f.Free) && f.System(theta).M.Finite() && f.System(theta).forgets()
}

// FirstDelays returns the dead times that were wished for.
func (f *Form) FirstDelays() []float64 { return f.Base[f.firstDelay():f.firstTracking()] }

// FitsDelay reports whether a drive's dead time is among the parameters.
func (f *Form) FitsDelay(drive int) bool { return slices.Contains(f.Free, f.firstDelay()+drive) }
