// Package process is the model of one loop in an engineer's terms: a gain, lags and a dead time from each drive to
// each output, and with one output perhaps an integrator, a zero or dry friction. The drives' effects add up.
//
// Times are in samples. The noise drifts, and loads may pass through the lags too.
package process

import (
	"encoding/gob"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/fleet/internal/traits"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/words"
)

// Model is an [innovations.Map] from physical parameters.
type Model struct {
	Shape
	Drives int `json:"drives"`
	// FrictionUntried says that the fleet's logs could not have shown friction.
	FrictionUntried bool `json:"friction_untried,omitzero"`
	// hasInputLoads lets the drift's share of each error into the last lag too. It is set for a plant, not for a fleet.
	hasInputLoads bool
	// Values has all the shape's parameters. Those with a Scale are in θ, in this order.
	Values []Parameter `json:"parameters"`
}

func init() {
	gob.Register(new(Model))
	ask.Meet(new(Model))
}

// Shape is the parts that a process has.
type Shape struct {
	// Lags are in series. With Pair, the first two may be complex.
	Lags int  `json:"lags"`
	Pair bool `json:"pair,omitzero"`
	// An Integrator follows the lags, and a Zero acts on the last of them.
	Integrator bool `json:"integrator,omitzero"`
	Zero       bool `json:"zero,omitzero"`
	// Unstable feeds the Integrator back on itself, so that it grows.
	Unstable bool `json:"unstable,omitzero"`
	// Friction says that some of the inputs have an [innovations.Friction].
	Friction bool `json:"friction,omitzero"`
	// These say that the only input is an [innovations.Valve], and which of its fields are fitted.
	Backlash bool `json:"backlash,omitzero"`
	Slow     bool `json:"slow,omitzero"`
	Curved   bool `json:"curved,omitzero"`
	Floor    bool `json:"floor,omitzero"`
	Ceiling  bool `json:"ceiling,omitzero"`
	// Loads says that noise enters the lags, and not only the output.
	Loads bool `json:"loads,omitzero"`
	// Calm keeps the drift from taking up more than half of each error.
	// Past that it is a random walk, which hides the timing of a response.
	Calm bool `json:"calm,omitzero"`
	// Trend says that the output's level moves steadily over a run, as in a room that warms.
	Trend bool `json:"trend,omitzero"`
	// Cycle says that the output has a steady swing of its own, such as a hum or a day's warming and cooling.
	Cycle bool `json:"cycle,omitzero"`
	// Apart gives each drive lags of its own.
	Apart bool `json:"apart,omitzero"`
	// Settling has a bit for each path that is Apart and bypasses the Integrator.
	Settling uint64 `json:"settling,omitzero"`
	// Outputs is 0 for a single output. Several outputs are Apart, and each has a copy of the logged drives, as in
	// [innovations.Form].
	Outputs int `json:"outputs,omitzero"`
}

// Parameter belongs to the drive, the state or the output that it is Of.
type Parameter struct {
	Role Role `json:"role"`
	Of   int  `json:"of"`
	innovations.Axis
}

// Role is what a parameter does.
type Role string

const (
	// These belong to a drive. An integrator's Gain is per sample, and Direct is D.
	Gain        Role = "gain"
	Delay       Role = "delay"
	Direct      Role = "direct"
	LogFriction Role = "log_friction"
	// LogCoast is the logarithm of the friction's Coast over the sum of the lags, and is absent in a dead zone. Bias is
	// the friction's Centre.
	LogCoast Role = "log_coast"
	Bias     Role = "bias"
	// These are a valve's.
	LogPlay    Role = "log_play"
	LogRate    Role = "log_rate"
	Curve      Role = "curve"
	LowerLimit Role = "lower_limit"
	UpperLimit Role = "upper_limit"
	// These belong to a state. A pair's first state has the damping ζ, and as its lag 2ζ/ω, which is the sum of two real
	// lags. The Lead of a path's last lag is the time constant of its zero, and Load is an entry of L.
	LogLag     Role = "log_lag"
	LogDamping Role = "log_damping"
	Lead       Role = "lead"
	Load       Role = "load"
	// LogGrowth is the logarithm of the rate at which an Unstable process grows.
	LogGrowth Role = "log_growth"
	// A Cycle turns by an angle each sample, and takes up a share of each error.
	LogAngle         Role = "log_angle"
	LogCycleTracking Role = "log_cycle_tracking"
	// Offset is the output's offset, or an integrator's drift per sample. The last two are the drift's log γ and log(1 −
	// ρ).
	Offset      Role = "offset"
	LogTracking Role = "log_tracking"
	LogFading   Role = "log_fading"
)

func (r Role) isOfNoise() bool {
	return slices.Contains([]Role{Load, LogTracking, LogFading, LogAngle, LogCycleTracking}, r)
}

// values holds the parameters at some θ. An absent parameter is 0.
type values map[key]float64

type key struct {
	Role
	of int
}

func (m *Model) at(theta []float64) values {
	v := make(values, len(m.Values))
	for i, value := range m.valuesAt(theta) {
		v[key{m.Values[i].Role, m.Values[i].Of}] = value
	}
	return v
}

func (m *Model) free() []Parameter {
	return slices.DeleteFunc(slices.Clone(m.Values), func(p Parameter) bool { return p.Scale == 0 })
}

// timing returns the dead times at a θ.
func (m *Model) timing(theta []float64) (t innovations.Timing) {
	v, free := m.at(theta), m.free()
	for drive := range m.Drives {
		isFree := slices.ContainsFunc(free, func(p Parameter) bool { return p.Role == Delay && p.Of == drive })
		t.Delays, t.Fixed = append(t.Delays, max(v[key{Delay, drive}], 0)), append(t.Fixed, !isFree)
	}
	return t
}

// paths counts the chains of lags.
func (s Shape) paths(drives int) int {
	if s.Apart {
		return drives
	}
	return 1
}

func (s Shape) integrates(path int) bool { return s.Integrator && s.Settling>>path&1 == 0 }

func (s Shape) dims(drives int) innovations.Dims {
	dims := innovations.Dims{Order: s.Lags * s.paths(drives), Outputs: max(s.Outputs, 1), Drives: drives}
	if dims.Valve, dims.Curved, dims.Slow = s.hasValve(), s.Curved, s.Slow; s.Integrator {
		dims.Order++
	}
	if dims.Cycle = s.Cycle; s.Cycle {
		dims.Order += 2
	}
	return dims
}

// WithInputLoads is as in [structure.Loadable].
func (m *Model) WithInputLoads() innovations.FittedMap {
	if m.Loads || m.Integrator || m.Apart || m.hasInputLoads {
		return nil
	}
	own := *m
	own.hasInputLoads, own.Calm = true, false
	return &own
}

// Facts implements [innovations.Map], as do the methods that follow.
func (m *Model) Facts() structure.Facts {
	// Each part that is added to a single lag has this price, which is half the price of a free state.
	const perPart = 0.005
	f, parts := structure.Facts{Name: m.name(), Shared: [][]int{nil}, Physical: true, RicherNoise: !m.Calm}, 0
	for i, p := range m.free() {
		if !p.Role.isOfNoise() {
			f.Shared[0], f.Labels = append(f.Shared[0], i),
				append(f.Labels, fmt.Sprint(strings.ReplaceAll(string(p.Role), "_", " "), " ", p.Of+1))
		}
		if p.Role == Offset {
			f.Levels = append(f.Levels, i)
		} else if p.Role == Delay {
			f.Delays = append(f.Delays, structure.Delay{Place: i, Axis: p.Axis})
		}
		if p.Role.isOfLags() || p.Role.isOfValve() || p.Role == LogFriction {
			parts++
		}
	}
	f.HasConfoundedPart, f.Unstable, f.Nonlinear = m.Zero || m.Lags == mostLags || m.hasValve(), m.Unstable, m.Curved
	for _, has := range []bool{m.Integrator, m.Loads, m.Trend, m.Cycle, m.hasValve()} {
		if has {
			parts++
		}
	}
	if f.Price = perPart * float64(parts); m.Integrator {
		f.Tier = structure.Integrating
	} else if m.Loads {
		f.Tier = structure.Loaded
	}
	return f
}

func (s Shape) name() string {
	parts, end := []string{words.Count(s.Lags, "time constant")}, ""
	if s.Pair {
		parts[0] = map[int]string{2: "a second-order lag", mostLags: "a third-order lag"}[s.Lags]
	}
	if s.Cycle {
		end = ", beside a steady cycle that no input causes"
	}
	if s.Outputs > 1 {
		end = " from each input to each output"
	} else if s.Apart {
		parts[0] += " for each input"
	}
	for _, part := range []struct {
		has  bool
		name string
	}{
		{s.Integrator && !s.Unstable, "an integrator"}, {s.Unstable, "an unstable pole"}, {s.Zero, "a zero"},
		{s.Friction, "dry friction"}, {s.Backlash, "backlash"}, {s.Curved, "a gain that varies with the input"},
		{s.Floor || s.Ceiling, "an input that saturates"}, {s.Slow, "a rate limit"},
	} {
		if part.has {
			parts = append(parts, part.name)
		}
	}
	return strings.Join(parts, ", ") + " and a dead time" + end
}

func (m *Model) Zeros() (exist bool, ambiguous []int) {
	// Channels with dead times of their own have none in common.
	if m.Outputs > 1 {
		return false, nil
	}
	hasFeedthrough := slices.ContainsFunc(m.Values, func(p Parameter) bool { return p.Role == Direct })
	for _, p := range m.free() {
		if p.Role == Delay && m.Zero && !hasFeedthrough {
			ambiguous = append(ambiguous, p.Of)
		}
	}
	return m.Zero || hasFeedthrough, ambiguous
}

// Integrates holds only for an integrator, which has had to win on held-out rows. A lag stays a lag, however long. With
// several outputs no integrator is tried, so there a lag of over half the logs stands for one if the fit cannot tell
// them apart. A shorter lag is only unsure, as where a zero cancels it.
func (m *Model) Integrates(pole complex128, within float64, rows int) bool {
	if m.Outputs > 1 {
		return traits.IsUnitRoot(pole, min(within, 1/float64(rows)), traits.BlurOver(rows))
	}
	return m.Integrator && traits.IsUnitRoot(pole, 0, 0)
}

// Parameters gives each input's friction, backlash and limits, in its own unit.
func (m *Model) Parameters(layout regressor.Layout, units structure.Units,
	fit structure.Fit) (all []structure.Parameter) {
	names := map[Role]string{
		LogFriction: "friction", LogPlay: "backlash", LowerLimit: "lower limit", UpperLimit: "upper limit",
		LogRate: "rate limit",
	}
	for i, p := range m.free() {
		name, isShown := names[p.Role]
		if !isShown {
			continue
		} else if len(layout.Inputs) > 1 {
			name += " of " + layout.Columns()[1+p.Of]
		}
		at := func(deviations float64) float64 {
			value := p.At(fit.Theta[i] + deviations*floats.Norm(fit.Factor.Row(i), 2))
			switch p.Role {
			case LogFriction, LogRate:
				return math.Exp(value) * units.Scale[1+p.Of]
			case LogPlay:
				return 2 * math.Exp(value) * units.Scale[1+p.Of]
			}
			return units.Centre[1+p.Of] + value*units.Scale[1+p.Of]
		}
		all = append(all, structure.Parameter{
			Name: name, Value: at(0), Low: at(-linalg.Confidence), High: at(linalg.Confidence),
			Stops: map[Role]float64{LowerLimit: -1, UpperLimit: 1}[p.Role], IsRate: p.Role == LogRate,
		})
	}
	return all
}

func (m *Model) Suits(dims innovations.Dims, parameters int) bool {
	isAstray := func(p Parameter) bool {
		count := m.Drives
		if p.Role.isOfLags() || p.Role == Load {
			count = dims.Driven()
		} else if p.Role == Offset || p.Role.isOfNoise() {
			count = dims.Outputs
		} else if !m.Friction && (p.Role == LogFriction || p.Role == LogCoast || p.Role == Bias) ||
			!m.hasValve() && p.Role.isOfValve() {
			count = 0
		}
		return p.Of < 0 || p.Of >= count || dims.Outputs > 1 && (p.Role == Direct || p.Role == Load)
	}
	hasDrift := func(role Role) bool {
		drifts := slices.DeleteFunc(m.free(), func(p Parameter) bool { return p.Role != role })
		return slices.EqualFunc(drifts, linalg.Indices(dims.Outputs), func(p Parameter, of int) bool { return p.Of == of })
	}
	return m.Lags >= 1 && m.Drives >= 1 && dims == m.dims(m.Drives) && len(m.free()) == parameters &&
		(m.Lags == 2 || m.Lags == mostLags || !m.Pair) &&
		(dims.Outputs == 1 || m.Apart && !m.Integrator && !m.Friction && !m.Cycle && !m.hasValve()) &&
		!(m.Friction && m.hasValve()) &&
		!slices.ContainsFunc(m.Values, isAstray) && hasDrift(LogTracking) && hasDrift(LogFading)
}
