// Package process is the model of one loop in an engineer's terms: a gain, lags and a dead time from each drive to
// one output, perhaps with an integrator, a zero or dry friction. The drives' effects add up.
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

	"github.com/kindred/kindred/fleet/internal/ask"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/fleet/internal/traits"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/words"
)

// Model is an [innovations.Map] from physical parameters.
type Model struct {
	Shape
	Drives int `json:"drives"`
	// FrictionUntried says that the fleet's logs could not have shown any.
	FrictionUntried bool `json:"friction_untried,omitzero"`
	// Values has every one that the shape has. Those with a Scale are in θ, in this order.
	Values []Parameter `json:"parameters"`
}

func init() {
	gob.Register(new(Model))
	ask.Meet(new(Model))
}

// Shape is the parts that a process has.
type Shape struct {
	// Lags are in series. With Pair there are two, and they may be complex.
	Lags int  `json:"lags"`
	Pair bool `json:"pair,omitzero"`
	// An Integrator follows the lags, and a Zero acts on the last of them.
	Integrator bool `json:"integrator,omitzero"`
	Zero       bool `json:"zero,omitzero"`
	// Friction is that of [innovations.Friction], on some of the inputs.
	Friction bool `json:"friction,omitzero"`
	// Loads says that noise enters the lags, and not only the output.
	Loads bool `json:"loads,omitzero"`
	// Calm keeps the drift from taking up more than half of each error.
	// Past that it is a random walk, which hides the timing of a response.
	Calm bool `json:"calm,omitzero"`
	// Trend says that the output's level moves steadily over a run, as in a room that warms.
	Trend bool `json:"trend,omitzero"`
	// Apart gives each drive lags of its own.
	Apart bool `json:"apart,omitzero"`
}

// Parameter is Base + Scale·θ, for the drive or the state that it is Of.
type Parameter struct {
	Role  Role    `json:"role"`
	Of    int     `json:"of"`
	Base  float64 `json:"base"`
	Scale float64 `json:"scale"`
}

// Role is what a parameter does.
type Role string

const (
	// These are of a drive. An integrator's Gain is per sample, and Direct is D.
	Gain        Role = "gain"
	Delay       Role = "delay"
	Direct      Role = "direct"
	LogFriction Role = "log_friction"
	// LogCoast is that of the friction's Coast over the sum of the lags, and is absent in a dead zone. Bias is its Centre.
	LogCoast Role = "log_coast"
	Bias     Role = "bias"
	// These are of a state. A pair's first has its damping ζ, and as its lag 2ζ/ω, which is the sum of two that are real.
	// The Lead of a path's last lag is the time constant of its zero, and Load is an entry of L.
	LogLag     Role = "log_lag"
	LogDamping Role = "log_damping"
	Lead       Role = "lead"
	Load       Role = "load"
	// Offset is the output's, or an integrator's rate. The last two are the drift's log γ and log(1 − ρ).
	Offset      Role = "offset"
	LogTracking Role = "log_tracking"
	LogFading   Role = "log_fading"
)

func (r Role) isOfNoise() bool { return r == Load || r == LogTracking || r == LogFading }

// values are parameters at some θ. One that is absent is 0.
type values map[key]float64

type key struct {
	Role
	of int
}

// exp undoes a logarithm, and gives 0 for one that is absent.
func (v values) exp(role Role, of int) float64 {
	if logarithm, has := v[key{role, of}]; has {
		return math.Exp(logarithm)
	}
	return 0
}

func (m *Model) at(theta []float64) values {
	v := make(values, len(m.Values))
	for _, p := range m.Values {
		v[key{p.Role, p.Of}] = p.Base
		if p.Scale != 0 {
			v[key{p.Role, p.Of}], theta = p.Base+p.Scale*theta[0], theta[1:]
		}
	}
	return v
}

func (m *Model) free() []Parameter {
	return slices.DeleteFunc(slices.Clone(m.Values), func(p Parameter) bool { return p.Scale == 0 })
}

// timing has the dead times at a θ.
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

func (s Shape) dims(drives int) innovations.Dims {
	dims := innovations.Dims{Order: s.Lags * s.paths(drives), Outputs: 1, Drives: drives}
	if s.Integrator {
		dims.Order++
	}
	return dims
}

// continuous returns ẋ = rates·[x; w], with a w for each path, and the output's weights on x.
func (m *Model) continuous(v values) (rates linalg.Matrix, output []float64) {
	n, paths := m.dims(m.Drives).Order, m.paths(m.Drives)
	rates, output = linalg.New(n+paths, n+paths), make([]float64, n)
	for path := range paths {
		first, last, from := path*m.Lags, (path+1)*m.Lags-1, n+path
		for state := first; state <= last && !m.Pair; state++ {
			rate := math.Exp(-v[key{LogLag, state}])
			rates.Set(state, from, rate)
			rates.Set(state, state, -rate)
			from = state
		}
		if omega := 2 * math.Exp(v[key{LogDamping, first}]-v[key{LogLag, first}]); m.Pair {
			rates.Set(first, from, omega)
			rates.Set(first, first, -2*math.Exp(v[key{LogDamping, first}])*omega)
			rates.Set(first, last, -omega)
			rates.Set(last, first, omega)
		}
		output[last]++
		floats.AddScaled(output, v[key{Lead, last}], rates.Row(last)[:n])
	}
	if m.Integrator {
		copy(rates.Row(n-1), output)
		clear(output)
		output[n-1] = 1
	}
	return rates, output
}

// Entries implements [innovations.Map], as do the methods that follow.
func (m *Model) Entries(theta []float64) []float64 { return m.entries(m.at(theta), new(sampled)) }

// sampled is the exponential of some rates, which most parameters leave as they are.
type sampled struct{ rates, held linalg.Matrix }

// entries fills in the known exponential if that is empty.
func (m *Model) entries(v values, known *sampled) []float64 {
	dims := m.dims(m.Drives)
	n, entries := dims.Order, make([]float64, dims.FirstFriction())
	rates, output := m.continuous(v)
	if !rates.Finite() {
		entries[0] = math.NaN()
		return entries
	}
	held, whole := known.held, linalg.Shaped(n+1, dims.Width(), entries[:dims.FirstDelay()])
	if !slices.Equal(rates.Data, known.rates.Data) {
		held = linalg.Exp(rates)
	}
	if known.held.Rows == 0 {
		*known = sampled{rates, held}
	}
	whole.Block(0, 0, n, n).Copy(held.Block(0, 0, n, n))
	copy(whole.Row(n), output)
	for drive := range m.Drives {
		whole.Block(0, n+drive, n, 1).Add(v[key{Gain, drive}], held.Block(0, n+drive%m.paths(m.Drives), n, 1))
		whole.Set(n, n+drive, v[key{Direct, drive}])
		entries[dims.FirstDelay()+drive] = v[key{Delay, drive}]
	}
	for state := range n {
		whole.Set(state, dims.Width()-1, v[key{Load, state}])
	}
	whole.Set(n, dims.Width()-1, 1)
	if m.Integrator {
		whole.Set(n-1, dims.Constant(), v[key{Offset, 0}])
	} else {
		whole.Set(n, dims.Constant(), v[key{Offset, 0}])
	}
	entries[dims.FirstTracking()], entries[dims.FirstFading()] = v[key{LogTracking, 0}], v[key{LogFading, 0}]
	if m.Calm {
		const mostTracking = 0.5
		entries[dims.FirstTracking()] = -math.Log(1/mostTracking + math.Exp(-v[key{LogTracking, 0}]))
	}
	for drive := 0; drive < m.Drives && m.Friction; drive++ {
		lags := 0.0
		for state := range m.Lags {
			lags += v.exp(LogLag, drive%m.paths(m.Drives)*m.Lags+state)
		}
		entries = append(entries, v.exp(LogFriction, drive), lags*v.exp(LogCoast, drive), v[key{Bias, drive}])
	}
	return entries
}

// Moving takes differences, since the entries are few and cheap beside a pass over the rows.
func (m *Model) Moving(theta []float64) (places []int, derivatives linalg.Matrix) {
	const step = 1e-7
	v, known := m.at(theta), new(sampled)
	here := m.entries(v, known)
	all := linalg.New(len(theta), len(here))
	for j, p := range m.free() {
		own := key{p.Role, p.Of}
		value := v[own]
		v[own] += p.Scale * step
		floats.Scale(1/step, floats.SubTo(all.Row(j), m.entries(v, known), here))
		v[own] = value
	}
	all = all.T()
	for place := range all.Rows {
		if floats.Norm(all.Row(place), 1) > 0 {
			places = append(places, place)
		}
	}
	return places, all.Pick(places, linalg.Indices(all.Cols))
}

func (m *Model) Facts() structure.Facts {
	// Each part that is added to one lag must earn this much, which is half what a free state must.
	const perPart = 0.005
	f, parts := structure.Facts{Name: m.name(), Shared: [][]int{nil}, Physical: true, RicherNoise: !m.Calm}, 0
	for i, p := range m.free() {
		if !p.Role.isOfNoise() {
			f.Shared[0], f.Labels = append(f.Shared[0], i),
				append(f.Labels, fmt.Sprint(strings.ReplaceAll(string(p.Role), "_", " "), " ", p.Of+1))
		}
		if slices.Contains([]Role{LogLag, LogDamping, Lead, LogFriction}, p.Role) {
			parts++
		}
	}
	f.Mimics = m.Zero || m.Lags == mostLags
	for _, has := range []bool{m.Integrator, m.Loads, m.Trend} {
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
	parts := []string{words.Count(s.Lags, "time constant")}
	if s.Pair {
		parts[0] = "a second-order lag"
	}
	if s.Apart {
		parts[0] += " for each input"
	}
	for i, has := range []bool{s.Integrator, s.Zero, s.Friction} {
		if has {
			parts = append(parts, []string{"an integrator", "a zero", "dry friction"}[i])
		}
	}
	return strings.Join(parts, ", ") + " and a dead time"
}

func (m *Model) Zeros() (exist bool, ambiguous []int) {
	return m.Zero || slices.ContainsFunc(m.Values, func(p Parameter) bool { return p.Role == Direct }), nil
}

// Integrates holds only for an integrator, which has had to win on held-out rows. A lag is one however long it may be.
func (m *Model) Integrates(pole complex128, _ float64, _ int) bool {
	return m.Integrator && traits.IsUnitRoot(pole, 0, 0)
}

// Parameters gives each input's friction, in its own unit.
func (m *Model) Parameters(layout regressor.Layout, units structure.Units,
	fit structure.Fit) (all []structure.Parameter) {
	for i, p := range m.free() {
		if p.Role != LogFriction {
			continue
		}
		name, value := "friction", math.Exp(p.Base+p.Scale*fit.Theta[i])*units.Scale[1+p.Of]
		if len(layout.Inputs) > 1 {
			name += " of " + layout.Columns()[1+p.Of]
		}
		ratio := math.Exp(traits.Confidence * p.Scale * floats.Norm(fit.Factor.Row(i), 2))
		all = append(all, structure.Parameter{Name: name, Value: value, Low: value / ratio, High: value * ratio})
	}
	return all
}

func (m *Model) Suits(dims innovations.Dims, parameters int) bool {
	isAstray := func(p Parameter) bool { return p.Of < 0 || p.Role == LogFriction && p.Of >= m.Drives }
	hasDrift := func(role Role) bool {
		return slices.ContainsFunc(m.free(), func(p Parameter) bool { return p.Role == role && p.Of == 0 })
	}
	return m.Lags >= 1 && m.Drives >= 1 && dims == m.dims(m.Drives) && len(m.free()) == parameters &&
		(m.Lags == 2 || !m.Pair) &&
		!slices.ContainsFunc(m.Values, isAstray) && hasDrift(LogTracking) && hasDrift(LogFading)
}
