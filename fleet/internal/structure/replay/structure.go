package replay

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Structure is a loop in the units of its logs. Its θ is the rows of [M offset], in standard units.
type Structure struct {
	Loop Loop
	// Ranges has each state's range in the whole fleet's logs, for [Structure.Score].
	Ranges actuator.Limits
}

func init() { structure.Register(Structure{}) }

// PlantLayout returns the layout of the rows that are kept of an expert.
func PlantLayout(expert regressor.Layout) regressor.Layout {
	return regressor.Layout{States: expert.States, Inputs: expert.Inputs, Lags: 1}
}

// Serves reports whether the gains of a layout can be replayed.
func Serves(expert regressor.Layout) bool {
	const mostColumns, mostParameters = 32, 120
	return expert.Imitation && !expert.HasTerms() && len(expert.Columns()) <= mostColumns &&
		Structure{Loop: Loop{Layout: expert}}.size() <= mostParameters
}

func (s Structure) size() int { return len(s.Loop.Layout.Inputs) * (s.Loop.Layout.Width() + 1) }

// Search implements the validation's Family, as does WarmUp. The structure is its only member.
func (s Structure) Search(ctx context.Context, _ pem.Survey, try structure.Try) error {
	_, _, err := try(ctx, []structure.Structure{s})
	return err
}

func (s Structure) WarmUp(pem.Survey) int { return s.Loop.Layout.RowsPerPair() }

// Facts implements [structure.Structure], as do the methods that follow.
func (s Structure) Facts() structure.Facts {
	return structure.Facts{
		Name: "a gain in its loop", Centre: make([]float64, s.size()), Lags: s.Loop.Layout.RowsPerPair(), Regression: true,
		Shared: [][]int{linalg.Indices(s.size())},
	}
}

func (s Structure) Bind(rows *structure.Rows, _ structure.Objective) structure.Problem {
	return s.demonstrations(rows)
}

// Score counts each test's worst stray, as a share of the room that the fleet's range left on that side. It is the
// exponential of their mean square, so that a mean of logarithms does not make light of the experts that come near an
// edge.
func (s Structure) Score(rows *structure.Rows, tests structure.Tests, thetas [][]float64) (scores []structure.Score) {
	d, worst := s.demonstrations(rows), make([]float64, len(s.Ranges))
	var low, high []float64
	for i, r := range s.Ranges {
		centre, scale := rows.Units.Centre[i], rows.Units.Scale[i]
		low, high = append(low, (r.Low-centre)/scale-Slack), append(high, (r.High-centre)/scale+Slack)
	}
	for _, theta := range thetas {
		run, sum := d.Start(d.gainOf(theta)), 0.0
		for _, w := range tests.Windows {
			run.Reset()
			clear(worst)
			for k := range w.Length {
				pair := d.stretches[w.Stretch].Row(w.From + 1 - d.Layout.RowsPerPair() + k)
				d.step(run, pair)
				for i, stray := range run.Latest()[:len(worst)] {
					worst[i] = max(worst[i], stray/(high[i]-pair[i]), stray/(low[i]-pair[i]))
				}
			}
			sum += math.Pow(slices.Max(worst), 2)
		}
		scores = append(scores, structure.Score{Ahead: math.Exp(sum / float64(len(tests.Windows)))})
	}
	return scores
}

// Slack is how far past a range a state may go, in the fleet's standard deviations.
const Slack = 0.25

// ErrorRatio is 1, since such a gain is given no error bars.
func (s Structure) ErrorRatio(*structure.Rows, structure.Tests, structure.Fit) structure.ErrorRatio {
	return structure.ErrorRatio{Each: 1}
}

func (s Structure) Refined([]float64, []structure.Starts) structure.Structure { return s }

func (s Structure) Plant(_ regressor.Layout, units structure.Units, fit structure.Fit) structure.Plant {
	gain := s.Gain(units, fit.Theta)
	return arx.Plant{
		Fit: arx.Fit{Layout: s.Loop.Layout, M: gain.ColRange(0, gain.Cols-1).Clone(), Offset: gain.Col(gain.Cols - 1)},
	}
}

func (s Structure) Directions(_ structure.Units, rows linalg.Matrix) linalg.Matrix { return rows }
func (s Structure) Admits(theta []float64) bool                                    { return len(theta) == s.size() }

func (s Structure) Check(regressor.Layout) error {
	if !s.Loop.Plant.Suits(s.Loop.Layout) {
		return errors.New("the plant of its replay does not suit its columns")
	}
	return nil
}

// Gain returns a θ as [M offset], in the units of the logs.
func (s Structure) Gain(units structure.Units, theta []float64) linalg.Matrix {
	states, gain := len(s.Loop.Layout.States), s.Loop.gainOf(theta).Clone()
	gain.ScaleRows(units.Scale[states:])
	for i := range gain.Rows {
		row := gain.Row(i)
		row[gain.Cols-1] += units.Centre[states+i]
		for j, entry := range s.Loop.Layout.Entries() {
			row[j] /= units.Scale[entry.Column]
			row[gain.Cols-1] -= row[j] * units.Centre[entry.Column]
		}
	}
	return gain
}

func (l Loop) gainOf(theta []float64) linalg.Matrix {
	return linalg.Shaped(len(l.Layout.Inputs), len(theta)/len(l.Layout.Inputs), theta)
}

// demonstrations are a plant's pairs with the history that a gain needs, and a loop in their units.
// They are not safe for concurrent use.
type demonstrations struct {
	Loop
	stretches []linalg.Matrix
	// places has the index in a pair of each regressor, and then of each action. Their values are gathered in row.
	places []int
	row    []float64
}

func (l Loop) on(stretches []linalg.Matrix) demonstrations {
	d := demonstrations{Loop: l, stretches: stretches}
	longer := PlantLayout(l.Layout).WithLags(l.Layout.RowsPerPair())
	d.places = append(l.Layout.PlacesIn(longer), linalg.Indices(longer.Width())[longer.StateSize():]...)
	d.row = make([]float64, len(d.places))
	return d
}

func (s Structure) demonstrations(rows *structure.Rows) demonstrations {
	l, states, units := s.Loop, len(s.Loop.Layout.States), rows.Units
	l.Plant.B, l.Plant.C = l.Plant.B.Clone().ScaleCols(units.Scale[states:]),
		l.Plant.C.Clone().ScaleRows(linalg.Reciprocals(units.Scale[:states]))
	l.Limits = nil
	for i, limit := range s.Loop.Limits {
		centre, scale := units.Centre[states+i], units.Scale[states+i]
		l.Limits = append(l.Limits, actuator.Limit{Low: (limit.Low - centre) / scale, High: (limit.High - centre) / scale})
	}
	return l.on(rows.Lagged(l.Layout.RowsPerPair()))
}

func (d demonstrations) step(run *Run, pair []float64) {
	for i, place := range d.places {
		d.row[i] = pair[place]
	}
	run.Step(d.row[:len(run.places)], d.row[len(run.places):])
}

// Strays replays some of a plant's stretches, in the units of the logs, and returns an entry per state.
func (l Loop) Strays(gain linalg.Matrix, stretches []linalg.Matrix) []Stray {
	rows := structure.Rows{Layout: PlantLayout(l.Layout), Stretches: stretches}
	strays, run := make([]Stray, len(l.Layout.States)), l.Start(gain)
	d := l.on(rows.Lagged(l.Layout.RowsPerPair()))
	for _, pairs := range d.stretches {
		run.Reset()
		for k := range pairs.Rows {
			d.step(run, pairs.Row(k))
			for i := range strays {
				strays[i].Add(pairs.At(k, i), run.Latest()[i])
			}
		}
	}
	return strays
}
