package innovations

import (
	"math"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// System is a plant, as the package's equations have it.
type System struct {
	Dims
	// M is [A B c L; C D o I].
	M linalg.Matrix
	// Delays has an entry per drive, in samples. A delay just under 0 extrapolates.
	Delays []float64
	// Friction is nil, or has an entry per drive.
	Friction    []Friction
	speedometer speedometer
	// Valves is likewise. A system has one or the other.
	Valves []Valve
	// Off is where each drive's logged zero lies, or nil if that means nothing.
	Off []float64
	// Tracking is γ and Persistence is ρ, with an entry per output.
	Tracking, Persistence []float64
}

func (s *System) A() linalg.Matrix { return s.M.Block(0, 0, s.Order, s.Order) }
func (s *System) B() linalg.Matrix { return s.M.Block(0, s.Order, s.Order, s.Drives) }
func (s *System) C() linalg.Matrix { return s.M.Block(s.Order, 0, s.Outputs, s.Order) }
func (s *System) D() linalg.Matrix { return s.M.Block(s.Order, s.Order, s.Outputs, s.Drives) }
func (s *System) L() linalg.Matrix { return s.M.Block(0, s.Constant()+1, s.Order, s.Outputs) }

// driven returns the system without any cycle. It shares the rest.
func (s *System) driven() *System {
	if !s.Cycle {
		return s
	}
	own := *s
	without := func(count int) []int { return slices.Delete(linalg.Indices(count), s.Driven(), s.Order) }
	own.M, own.Order, own.Cycle = s.M.Pick(without(s.M.Rows), without(s.M.Cols)), s.Driven(), false
	return &own
}

// Offsets returns c and o.
func (s *System) Offsets() (state, output []float64) {
	both := s.M.Col(s.Constant())
	return both[:s.Order], both[s.Order:]
}

// filter returns the matrix that maps [x; ũ; 1; y] to [the next x; v].
func (s *System) filter() linalg.Matrix {
	g := s.M.Clone()
	residual := g.Block(s.Order, 0, s.Outputs, s.Constant()+1).Scale(-1)
	g.Block(0, 0, s.Order, residual.Cols).AddMul(1, s.L(), residual)
	return g
}

// Forgets reports whether the filter's errors die away.
func (s *System) Forgets() bool {
	return s.isBounded() && linalg.SpectralRadius(s.filter().Block(0, 0, s.Order, s.Order)) < 1
}

// isBounded reports whether the drift dies away, and the dead times are not too long.
func (s *System) isBounded() bool {
	for i, tracking := range s.Tracking {
		if !(s.Persistence[i] >= 0 && s.Persistence[i]-tracking > -1) {
			return false
		}
	}
	for _, delay := range s.Delays {
		if !(math.Abs(delay) <= LongestDelay) {
			return false
		}
	}
	return true
}

// LongestDelay bounds a dead time, in samples, since each is a state of the whole plant.
const LongestDelay = 1000

// SplitDelay returns the whole samples of a dead time, and the share of a drive that comes one later still.
func SplitDelay(delay float64) (whole int, fraction float64) {
	whole = max(int(math.Floor(delay)), 0)
	return whole, delay - float64(whole)
}

// WithDrift returns the transition of [x; d], the gain of e on that, and the map from it to y.
func (s *System) WithDrift() (transition, gain, observed linalg.Matrix) {
	transition = linalg.BlockDiagonal(s.A(), linalg.Diagonal(s.Persistence))
	transition.Block(0, s.Order, s.Order, s.Outputs).Copy(s.L())
	return transition, linalg.Stacked(s.L(), linalg.Diagonal(s.Tracking)), linalg.Beside(s.C(), linalg.Identity(s.Outputs))
}
