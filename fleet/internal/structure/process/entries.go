package process

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// valuesAt returns each of the Values at a θ.
func (m *Model) valuesAt(theta []float64) []float64 {
	all := make([]float64, len(m.Values))
	for i := range all {
		p := &m.Values[i]
		if all[i] = p.Base; p.Scale != 0 {
			all[i], theta = p.At(theta[0]), theta[1:]
		}
	}
	return all
}

// lags is a process without its gains and dead times.
type lags struct {
	// held is the sampled [A b], with a b for each path.
	held linalg.Matrix
	// output weighs the state, and sums has each path's time constants added up.
	output, sums []float64
}

func (r Role) isOfLags() bool { return r == LogLag || r == LogDamping || r == Lead || r == LogGrowth }

// lagsAt samples ẋ = rates·[x; w], which has a w for each path.
func (m *Model) lagsAt(values []float64) lags {
	n, paths := m.dims(m.Drives).Driven(), m.paths(m.Drives)
	byState := linalg.New(5, n)
	logLags, logDampings, leads := byState.Row(0), byState.Row(1), byState.Row(2)
	rates, l := linalg.New(n+paths, n+paths), lags{output: byState.Row(3), sums: byState.Row(4)}
	for i, value := range values {
		switch p := &m.Values[i]; p.Role {
		case LogLag:
			logLags[p.Of] = value
			l.sums[p.Of/m.Lags] += math.Exp(value)
		case LogDamping:
			logDampings[p.Of] = value
		case Lead:
			leads[p.Of] = value
		case LogGrowth:
			rates.Set(n-1, n-1, math.Exp(value))
		}
	}
	for path := range paths {
		first, last, from := path*m.Lags, (path+1)*m.Lags-1, n+path
		state := first
		if m.Pair {
			omega := 2 * math.Exp(logDampings[first]-logLags[first])
			rates.Set(first, from, omega)
			rates.Set(first, first, -2*math.Exp(logDampings[first])*omega)
			rates.Set(first, first+1, -omega)
			rates.Set(first+1, first, omega)
			from, state = first+1, first+2
		}
		for ; state <= last; from, state = state, state+1 {
			rate := math.Exp(-logLags[state])
			rates.Set(state, from, rate)
			rates.Set(state, state, -rate)
		}
		into := l.output
		if m.integrates(path) {
			into = rates.Row(n - 1)[:n]
		}
		into[last]++
		floats.AddScaled(into, leads[last], rates.Row(last)[:n])
	}
	if m.Integrator {
		l.output[n-1] = 1
	}
	l.held = linalg.Exp(rates)
	return l
}

// fill sets the entries that are not zero.
func (m *Model) fill(entries, values []float64, l *lags) {
	// A cycle that could change within so many rows or radians would follow the ringing of a resonance, and hide it.
	const mostCalmTracking, steadyRows, steadyRadians = 0.5, 50, 4
	dims, paths := m.dims(m.Drives), m.paths(m.Drives)
	n, driven := dims.Order, dims.Driven()
	for state := range driven {
		copy(entries[dims.At(state, 0):], l.held.Row(state)[:driven])
	}
	var angle, cycleTracking float64
	for output, states := 0, driven/dims.Outputs; output < dims.Outputs; output++ {
		copy(entries[dims.At(n+output, output*states):], l.output[output*states:][:states])
		entries[dims.At(n+output, dims.Constant()+1+output)] = 1
	}
	for drive := 0; drive < m.Drives && dims.Valve && !dims.Curved; drive++ {
		copy(entries[dims.ActuatorAt(drive):], []float64{0, -unlimited, unlimited})
	}
	for i, value := range values {
		switch p := &m.Values[i]; p.Role {
		case Gain:
			for state := range driven {
				entries[dims.At(state, n+p.Of)] = value * l.held.At(state, driven+p.Of%paths)
			}
		case Direct:
			entries[dims.At(n, n+p.Of)] = value
		case Delay:
			entries[dims.FirstDelay()+p.Of] = value
		case Load:
			entries[dims.At(p.Of, dims.Constant()+1)] = value
		case Offset:
			if m.Integrator {
				entries[dims.At(driven-1, dims.Constant())] = value
			} else {
				entries[dims.At(n+p.Of, dims.Constant())] = value
			}
		case LogTracking:
			if m.Calm {
				value = -math.Log(1/mostCalmTracking + math.Exp(-value))
			}
			if entries[dims.FirstTracking()+p.Of] = value; m.hasInputLoads {
				entries[dims.At(driven-1, dims.Constant()+1)] = math.Exp(value)
			}
		case LogFading:
			entries[dims.FirstFading()+p.Of] = value
		case LowerLimit, Curve:
			entries[dims.ActuatorAt(p.Of)+1] = value
		case UpperLimit:
			entries[dims.ActuatorAt(p.Of)+2] = value
		case LogFriction, LogPlay, LogRate:
			entries[dims.ActuatorAt(p.Of)] = math.Exp(value)
		case LogCoast:
			entries[dims.ActuatorAt(p.Of)+1] = l.sums[p.Of%paths] * math.Exp(value)
		case Bias:
			entries[dims.ActuatorAt(p.Of)+2] = value
		case LogAngle:
			angle = math.Exp(value)
		case LogCycleTracking:
			cycleTracking = math.Exp(value)
		}
	}
	if sin, cos := math.Sincos(angle); m.Cycle {
		cycleTracking = 1 / (1/cycleTracking + steadyRows + steadyRadians/angle)
		// The state that is read takes up its share of the error, and then the pair turns.
		for i, turn := range [][]float64{{cos, -sin}, {sin, cos}} {
			copy(entries[dims.At(driven+i, driven):], turn)
			entries[dims.At(driven+i, dims.Constant()+1)] = cycleTracking * turn[0]
		}
		entries[dims.At(n, driven)] = 1
	}
}

func (m *Model) entryCount() int {
	if m.Friction || m.hasValve() {
		return m.dims(m.Drives).ActuatorAt(m.Drives)
	}
	return m.dims(m.Drives).ActuatorAt(0)
}

// Entries implements [innovations.Map].
func (m *Model) Entries(theta []float64) []float64 {
	entries, values := make([]float64, m.entryCount()), m.valuesAt(theta)
	l := m.lagsAt(values)
	m.fill(entries, values, &l)
	return entries
}

// Noiseless counts the lags' states, unless loads enter them.
func (m *Model) Noiseless() int {
	if m.Loads || m.hasInputLoads {
		return 0
	}
	return m.Lags * m.paths(m.Drives)
}

// Derivatives takes finite differences, since the entries are few and cheap beside a pass over the rows.
func (m *Model) Derivatives(theta []float64) linalg.Matrix {
	const step = 1e-7
	values, all := m.valuesAt(theta), linalg.New(len(theta)+1, m.entryCount())
	usual, here, j := m.lagsAt(values), all.Row(len(theta)), 0
	m.fill(here, values, &usual)
	for i, value := range values {
		p, l := &m.Values[i], usual
		if p.Scale == 0 {
			continue
		}
		if values[i] = p.At(theta[j] + step); p.Role.isOfLags() {
			l = m.lagsAt(values)
		}
		m.fill(all.Row(j), values, &l)
		values[i], j = value, j+1
	}
	return all.RowRange(0, j).AddToRows(-1, here).Scale(1 / step).T()
}
