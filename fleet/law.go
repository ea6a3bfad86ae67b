package fleet

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/law"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/names"
)

// feedbackOf returns the part of a plant's controller that its K(z) needs. The plant must have a controller.
func (m *Model) feedbackOf(p *Plant) *law.Law {
	layout, l := arx.LayoutOf(m.Layout), new(law.Law)
	switch {
	case p.Gain == nil:
		l.History, l.K, l.Offset = layout.Entries(), linalg.From(p.K), p.Offset
	case p.Gain.law == nil:
		l.History = layout.Entries()[:layout.StateSize()]
	default:
		*l = *p.Gain.law
		l.Controlled = placesIn(m.States, p.Gain.Controlled)
	}
	if p.Gain != nil {
		l.K, l.Offset, l.Point = linalg.From(p.Gain.K), p.Gain.Offset, m.pointOf(p.Gain)
	}
	l.States, l.Inputs, l.Disturbances = len(m.States), len(m.Inputs), len(m.Disturbances)
	if p.Gain == nil && m.hasTerms(p) {
		l.Terms, l.Own = layout.Tape(), layout.TermLabels()
		l.Next, l.Settled = linalg.New(len(l.Own), l.Signals()), linalg.New(len(l.Own), len(m.All()))
	}
	return l
}

// lawOf returns the whole of a plant's controller.
func (m *Model) lawOf(p *Plant) *law.Law {
	// After a takeover the mismatch halves in 14 steps.
	// An expert that acts on its own past actions carries it on by itself.
	const fading = 0.95
	l := m.feedbackOf(p)
	if p.Gain == nil {
		l.Point = slices.Concat(p.OperatingPoint[:l.States],
			floats.SubTo(make([]float64, l.Inputs), l.Offset, l.K.MulVec(p.OperatingPoint)))
		for _, loop := range m.policy().Loops {
			l.Logged, l.Controlled = append(l.Logged, loop.Setpoint), append(l.Controlled, loop.Measured)
			l.Point[loop.Setpoint] = l.Point[loop.Measured]
		}
		l.Carry = m.carryOf(p)
	} else if p.Gain.law == nil {
		near, _ := m.linearized(p, nil) // Only a setpoint can fail.
		l = near.Plain(l.K, l.Offset, l.Point, placesIn(m.States, p.Gain.Controlled))
	}
	if m.InputLags == 0 {
		l.Fading = fading
	}
	turns := map[int]float64{}
	for column, name := range m.All() {
		if turn, isAngle := m.Angles[name]; isAngle && names.InDegrees(name, m.Units[name]) {
			turns[column] = cmp.Or(turn, 360)
		} else if isAngle {
			turns[column] = cmp.Or(turn, 2*math.Pi)
		}
	}
	l.Wrap(turns, p.Gain != nil)
	return l
}

// carryOf returns the anti-windup of an expert that is a PID: back-calculation over the usual time √(Ti·Td).
// An expert acts on its clipped actions, so it would otherwise take back the whole of a derivative's kick that the
// limits had cut short, and swing to the other limit.
func (m *Model) carryOf(p *Plant) (carry float64) {
	for _, action := range m.Following(p) {
		for _, t := range action.Tunings {
			if t.Kd*t.Ki > 0 {
				carry = max(carry, math.Exp(-cmp.Or(m.Dt, 1)/math.Sqrt(t.Kd/t.Ki)))
			}
		}
	}
	return carry
}

func (m *Model) pointOf(g *Gain) (point []float64) {
	for _, name := range m.All() {
		point = append(point, g.Setpoint[name])
	}
	return point
}

func historyOf(l *law.Law, columns []string) (history []datasets.Regressor) {
	for _, entry := range l.History {
		history = append(history, datasets.Regressor{Name: columns[entry.Column], Lag: entry.Lag})
	}
	for _, name := range l.Own {
		history = append(history, datasets.Regressor{Name: name})
	}
	return history
}

func placesIn(columns, chosen []string) (places []int) {
	for _, name := range chosen {
		places = append(places, slices.Index(columns, name))
	}
	return places
}
