// Package regressor says which column and lag each entry of z is, in the regression y = M z + offset.
// It is the only code that says how a history shifts.
//
// For identification y is x[k+1], and z is the stacked state followed by u[k] and d[k]. The stacked state is
// x[k], …, x[k−L+1], then u[k−1], …, u[k−L+1], then past disturbances likewise. For imitation y is u[k], and
// z is x[k], …, x[k−L+1], then u[k−1], …, u[k−InputLags]. Any nonlinear terms follow.
package regressor

import (
	"math"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/terms"
)

// Layout is a choice of y and z. Columns are numbered in the order of [Layout.Columns].
type Layout struct {
	Imitation                    bool
	States, Inputs, Disturbances []string
	Lags, InputLags              int
	// Terms are on the columns that are [Layout.Regressed]. Degree asks for every product of up to so many entries.
	Terms  []terms.Expr
	Degree int
}

// Entry is a column, some steps back.
type Entry struct {
	Column int `json:"column"`
	Lag    int `json:"lag"`
}

// span is consecutive columns of one row, which lies lag steps back.
type span struct{ from, to, lag int }

func (l Layout) spans() (spans []span) {
	inputs := len(l.States)
	disturbances := inputs + len(l.Inputs)
	end := disturbances + len(l.Disturbances)
	add := func(from, to, firstLag, lastLag int) {
		for lag := firstLag; lag <= lastLag; lag++ {
			if last := len(spans) - 1; last >= 0 && spans[last].lag == lag && spans[last].to == from {
				spans[last].to = to
			} else {
				spans = append(spans, span{from, to, lag})
			}
		}
	}
	add(0, inputs, 0, l.Lags-1)
	if l.Imitation {
		add(inputs, disturbances, 1, l.InputLags)
		return spans
	}
	add(inputs, disturbances, 1, l.Lags-1)
	add(disturbances, end, 1, l.Lags-1)
	add(inputs, end, 0, 0)
	return spans
}

// Columns returns the states, the inputs and the disturbances, in that order.
func (l Layout) Columns() []string { return slices.Concat(l.States, l.Inputs, l.Disturbances) }

// Regressed returns the columns whose latest values are in z.
func (l Layout) Regressed() []string {
	if l.Imitation {
		return l.States
	}
	return l.Columns()
}

// Outputs returns the names of the entries of y.
func (l Layout) Outputs() []string {
	if l.Imitation {
		return l.Inputs
	}
	return l.States
}

// Entries returns the entries of z that are no terms, in order.
func (l Layout) Entries() []Entry {
	entries := make([]Entry, 0, max(l.LinearWidth(), 0))
	for _, s := range l.spans() {
		for column := s.from; column < s.to; column++ {
			entries = append(entries, Entry{column, s.lag})
		}
	}
	return entries
}

// Width returns the length of z.
func (l Layout) Width() int {
	if !l.HasTerms() {
		return l.LinearWidth()
	}
	return l.LinearWidth() + len(l.TermEntries()) + int(min(l.CountProducts(), math.MaxInt32))
}

// LinearWidth counts the entries that come before the terms.
func (l Layout) LinearWidth() int {
	if l.Imitation {
		return l.Lags*len(l.States) + l.InputLags*len(l.Inputs)
	}
	return l.Lags * (len(l.States) + l.Drives())
}

// Drives counts the last of the linear entries, which hold u[k] and d[k].
func (l Layout) Drives() int {
	if l.Imitation {
		return 0
	}
	return len(l.Inputs) + len(l.Disturbances)
}

// StateSize returns the length of the stacked state.
func (l Layout) StateSize() int { return l.LinearWidth() - l.Drives() }

// EarlierActions returns the expert's earlier actions that z holds. After an action at a limit, the next one shows the
// expert's anti-windup and not its gains.
func (l Layout) EarlierActions(z []float64) []float64 {
	if !l.Imitation {
		return nil
	}
	return z[l.Lags*len(l.States):][:l.InputLags*len(l.Inputs)]
}

// RowsPerPair returns how many consecutive rows one pair needs.
func (l Layout) RowsPerPair() int {
	if l.Imitation {
		return max(l.Lags, l.InputLags+1)
	}
	return l.Lags + 1
}

// WithLags returns the same columns with another number of lags.
func (l Layout) WithLags(lags int) Layout {
	l.Lags = lags
	return l
}

// PlacesIn returns the index of each entry of z in the z of a layout with at least as many lags.
func (l Layout) PlacesIn(longer Layout) (places []int) {
	all := longer.Entries()
	for _, entry := range l.Entries() {
		places = append(places, slices.Index(all, entry))
	}
	return places
}

// Latest takes a value per entry of z, and picks the values that have no lag: the states', and then the drives'.
func (l Layout) Latest(values []float64) []float64 {
	return slices.Concat(values[:len(l.States)], values[l.StateSize():l.LinearWidth()])
}

// Steady returns the matrix that turns constant values of the columns into z, without its terms.
func (l Layout) Steady() linalg.Matrix {
	repeat := linalg.New(l.LinearWidth(), len(l.Columns()))
	for i, entry := range l.Entries() {
		repeat.Set(i, entry.Column, 1)
	}
	return repeat
}
