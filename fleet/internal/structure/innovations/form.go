package innovations

import (
	"errors"
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Form is a family of systems, and a [structure.Structure]. The model file holds it.
type Form struct {
	Dims
	// Feedthrough says that D is free.
	Feedthrough bool `json:"feedthrough"`
	// ByChannel says that the system has a copy of all the logged drives for each output, with dead times of its own.
	ByChannel bool `json:"by_channel,omitzero"`
	// Hold is as in [Timing].
	Hold int `json:"hold,omitzero"`
	// Centre is the θ that a fit with no fleet starts from. A unit prior about it holds what the rows do not determine.
	Centre linalg.Vector `json:"centre"`
	Origins
	Map Map `json:"-"`
	// fleets is nil, or the form that the fleet has, if this one has input loads.
	fleets *Form
}

// Map turns a θ into a system. It fixes the basis of the state, so that a prior on θ makes sense.
type Map interface {
	// Entries returns the system's entries, at the indices that [Dims] gives them.
	Entries(theta []float64) []float64
	// Facts need only set Name, Labels, Shared, Price and Physical. The parameters that are not Shared describe the
	// noise.
	Facts() structure.Facts
	// Zeros says whether the plant has zeros besides those of sampling, and for which drives a zero can stand in for part
	// of the dead time.
	Zeros() (exist bool, ambiguous []int)
	// Integrates is as in [structure.Plant], for a fit on so many rows.
	Integrates(pole complex128, within float64, rows int) bool
	// Parameters is as in [structure.Plant].
	Parameters(layout regressor.Layout, units structure.Units, fit structure.Fit) []structure.Parameter
}

// FittedMap is the map of a form that is fitted, and is not just the linearisation of another structure.
type FittedMap interface {
	Map
	// Derivatives returns the Jacobian of the entries, with a column for each of θ.
	Derivatives(theta []float64) linalg.Matrix
	// Noiseless counts the first states, which no noise reaches at any θ. They must be stable.
	Noiseless() int
	// Suggest is as in [structure.Suggesting].
	Suggest(rows *structure.Rows, theta []float64) []float64
	// Extended is as in [structure.Extensible], for the form that holds the map.
	Extended(f *Form, rows *structure.Rows, theta []float64) []structure.Structure
	// Suits reports whether the map's parts agree with one another, and with a form's size and the length of its θ.
	Suits(dims Dims, parameters int) bool
}

// Tunable is a map whose plants may lie too far apart for a search to lead from one to another.
type Tunable interface {
	// Retuned is as in [structure.Retuning], for the form that holds the map.
	Retuned(rows *structure.Rows, f *Form) []float64
}

func init() { structure.Register(new(Form)) }

// Dims are the sizes of a system. Its entries are M, row by row, then the dead times, log γ and log(1 − ρ), and last
// any [Valve] or [Friction] of each drive, with its Centre counted from the drive's logged zero.
type Dims struct {
	Order   int `json:"order"`
	Outputs int `json:"outputs"`
	Drives  int `json:"drives"`
	// Cycle says that the last two states are a steady swing. It belongs to the noise, since no drive reaches it.
	Cycle bool `json:"cycle,omitzero"`
	// Valve says that the last entries are valves, and not friction. They may be Curved, or have a rate limit and so
	// be Slow.
	Valve  bool `json:"valve,omitzero"`
	Curved bool `json:"curved,omitzero"`
	Slow   bool `json:"slow,omitzero"`
}

// Driven counts the states that are not a Cycle's.
func (d Dims) Driven() int {
	if d.Cycle {
		return d.Order - 2
	}
	return d.Order
}

// Constant is the column of M that follows the columns of the state and the drives. The columns of v follow it.
func (d Dims) Constant() int { return d.Order + d.Drives }

// Width counts the columns of M.
func (d Dims) Width() int { return d.Constant() + 1 + d.Outputs }

// At and the methods that follow give the indices of entries.
func (d Dims) At(row, col int) int      { return row*d.Width() + col }
func (d Dims) FirstDelay() int          { return d.At(d.Order+d.Outputs, 0) }
func (d Dims) FirstTracking() int       { return d.FirstDelay() + d.Drives }
func (d Dims) FirstFading() int         { return d.FirstTracking() + d.Outputs }
func (d Dims) ActuatorAt(drive int) int { return d.FirstFading() + d.Outputs + drive*actuatorEntries }

// System returns the system at a θ.
func (f *Form) System(theta []float64) *System {
	entries := f.Map.Entries(theta)
	s := &System{
		Dims: f.Dims, M: linalg.Shaped(f.Order+f.Outputs, f.Width(), entries[:f.FirstDelay()]),
		Delays: entries[f.FirstDelay():f.FirstTracking()],
	}
	if f.Zero != nil {
		s.Off = f.Zero[f.Outputs:]
	}
	for own := range slices.Chunk(entries[f.ActuatorAt(0):], actuatorEntries) {
		if f.Valve {
			s.Valves = append(s.Valves, f.valveOf(own))
		} else {
			s.Friction = append(s.Friction, Friction{own[0], own[1], own[2] + s.Off[len(s.Friction)]})
		}
	}
	if s.Friction != nil {
		s.speedometer = s.driven().newSpeedometer(f.Noise[0], f.Map.Integrates(1, 0, 0))
	}
	for i := range f.Outputs {
		s.Tracking = append(s.Tracking, math.Exp(entries[f.FirstTracking()+i]))
		s.Persistence = append(s.Persistence, 1-math.Exp(entries[f.FirstFading()+i]))
	}
	return s
}

// NewForm returns a form centred on θ = 0, for a fleet of whose runs nothing is known. The noise is e's standard
// deviation.
func NewForm(dims Dims, m FittedMap, parameters int, timing Timing, noise []float64) *Form {
	f := &Form{Dims: dims, Feedthrough: timing.Feedthrough, Hold: timing.Hold, Centre: make([]float64, parameters), Map: m}
	f.Origins = blankOrigins(dims, noise, m.Entries(f.Centre)[dims.FirstDelay():dims.FirstTracking()])
	return f
}

// Admits reports whether a θ gives a system that can be run.
func (f *Form) Admits(theta []float64) bool {
	return len(theta) == len(f.Centre) && f.System(theta).M.Finite() && f.System(theta).Forgets()
}

// Facts implements [structure.Structure], as do the methods that follow.
func (f *Form) Facts() structure.Facts {
	const perDeadTime = 0.005
	facts := f.Map.Facts()
	facts.Centre, facts.Lags, facts.Order, facts.Hold = f.Centre, 1, f.Driven(), f.Hold
	facts.DelayRows = f.longestDelayRows()
	for _, reach := range f.DelayRows {
		facts.StartPrice += perDeadTime * float64(min(reach, 1))
	}
	return facts
}

func (f *Form) longestDelayRows() int { return slices.Max(append([]int{0}, f.DelayRows...)) }

func (f *Form) Refined(typical []float64, starts []structure.Starts) structure.Structure {
	refined := *f
	refined.Centre, refined.Origins = typical, f.learnt(f.Dims, starts)
	refined.DelayRows = slices.Clone(f.DelayRows)
	// A dead time may have grown far from its first guess.
	for drive, delay := range f.System(typical).Delays {
		refined.DelayRows[drive] = max(f.DelayRows[drive], delayRowsOf(math.Floor(delay)))
	}
	return &refined
}

func (f *Form) Plant(layout regressor.Layout, units structure.Units, fit structure.Fit) structure.Plant {
	units = structure.Units{Centre: f.Copied(units.Centre), Scale: f.Copied(units.Scale)}
	if loaded, isOther := f.WithInputLoads().(*Form); isOther && fit.InputLoads {
		f = loaded
	}
	plant := Plant{Fit: Fit{f.held(fit.Hold), fit}, Units: units, Layout: layout}
	if f.Curved && fit.Near != nil {
		return plant.Driven(fit.Near[f.Outputs:])
	}
	return plant
}

// Directions returns the rows as they are, since θ has no other units.
func (f *Form) Directions(_ structure.Units, rows linalg.Matrix) linalg.Matrix { return rows }

func (f *Form) Check(layout regressor.Layout) error {
	const highestOrder = 1000
	if f.Driven() < 1 || f.Hold < 0 || f.Hold > LongestDelay || f.Order > highestOrder ||
		f.Outputs != len(layout.States) || f.loggedDrives() != layout.Drives() ||
		f.ByChannel && f.Drives != f.Outputs*layout.Drives() ||
		layout.Lags != 1 || layout.HasTerms() || f.Map == nil || len(f.Centre) == 0 ||
		!f.Map.(FittedMap).Suits(f.Dims, len(f.Centre)) ||
		!f.Origins.suits(f.Dims) || f.Zero == nil && !f.Valve && len(f.Map.Entries(f.Centre)) > f.ActuatorAt(0) {
		return errors.New("the parts of its hidden states do not agree")
	}
	return nil
}

// Loaded implements [structure.Loadable].
func (f *Form) Loaded() structure.Structure {
	loaded := *f
	loaded.OffsetSpread = slices.Repeat([]float64{largestWander}, f.Outputs)
	return &loaded
}

// WithInputLoads implements [structure.Loadable].
func (f *Form) WithInputLoads() structure.Structure {
	loaded := *f
	if m, isLoadable := f.Map.(interface{ WithInputLoads() FittedMap }); isLoadable {
		if loaded.Map, loaded.fleets = m.WithInputLoads(), f; loaded.Map != nil {
			return &loaded
		}
	}
	return nil
}

// Extended implements [structure.Extensible].
func (f *Form) Extended(rows *structure.Rows, theta []float64) []structure.Structure {
	return f.Map.(FittedMap).Extended(f, rows, theta)
}
