package datasets

import (
	"fmt"
	"slices"

	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/terms/notation"
)

// Kind is the choice of y and z.
type Kind string

const (
	// Identification regresses the next state on states, inputs and disturbances.
	Identification Kind = "sysid"
	// Imitation regresses an expert's action, which is the plant's input, on states.
	Imitation Kind = "imitate"
)

// MaxRegressors bounds the length of z, since memory grows with its square.
const MaxRegressors = 2000

// Columns name the channels of a log.
type Columns struct {
	States []string `json:"states"`
	Inputs []string `json:"inputs"`
	// Disturbances are measured inputs that no controller sets.
	Disturbances []string `json:"disturbances"`
}

// All returns the states, the inputs and the disturbances, in that order.
func (c Columns) All() []string { return slices.Concat(c.States, c.Inputs, c.Disturbances) }

// Layout says how rows become pairs (z, y).
//
// For Identification y is x[k+1], and z is x[k], …, x[k−L+1], then u[k−1], …,
// u[k−L+1], then past disturbances likewise, then u[k] and d[k]. For Imitation y
// is u[k], and z is x[k], …, x[k−L+1], then u[k−1], …, u[k−InputLags]. Any terms follow, and then the products.
type Layout struct {
	Kind Kind `json:"kind"`
	Columns
	// Lags is L, at least 1.
	Lags int `json:"lags"`
	// InputLags is for Imitation only.
	InputLags int `json:"input_lags"`
	// Angles are the columns to unwrap, each with a full turn: or 0 for 360 if its name or unit says degrees, and else 2π.
	Angles map[string]float64 `json:"angles,omitempty"`
	// Limits are the ranges of some actuators and sensors.
	// An identification's commands are clipped to them as they are read, and a reading outside its range is missing.
	Limits map[string]Limit `json:"limits,omitempty"`
	// Terms are nonlinear regressors, such as v*abs(v). Each enters z at every lag, but for the last few if it has a diff.
	Terms []string `json:"terms,omitempty"`
	// Degree, if it is over 1, adds every product of up to so many of the lagged columns.
	Degree int `json:"degree,omitzero"`
}

// Regressor is one entry of z: a column, some steps back, or a term whose Name says its lags.
type Regressor struct {
	Name string `json:"name"`
	Lag  int    `json:"lag"`
}

// String returns "speed" or "speed[k-2]".
func (r Regressor) String() string {
	if r.Lag == 0 {
		return r.Name
	}
	return fmt.Sprintf("%s[k-%d]", r.Name, r.Lag)
}

// Outputs returns the names of the entries of y.
func (l Layout) Outputs() []string { return l.regression().Outputs() }

func (l Layout) regression() regressor.Layout {
	layout := regressor.Layout{
		Imitation: l.Kind == Imitation, States: l.States, Inputs: l.Inputs, Disturbances: l.Disturbances, Lags: l.Lags,
		InputLags: l.InputLags, Degree: l.Degree,
	}
	layout.Terms, _ = notation.Parse(layout.Regressed(), l.Terms...) // Check has the error.
	return layout
}

// Regressors returns the entries of z, in order.
func (l Layout) Regressors() []Regressor {
	names := l.All()
	var regressors []Regressor
	for _, entry := range l.regression().Entries() {
		regressors = append(regressors, Regressor{names[entry.Column], entry.Lag})
	}
	if l.regression().CountProducts() > mostProducts {
		return regressors
	}
	for _, label := range l.regression().TermLabels() {
		regressors = append(regressors, Regressor{Name: label})
	}
	return regressors
}

// RowsPerPair returns how many consecutive rows one pair needs.
func (l Layout) RowsPerPair() int { return l.regression().RowsPerPair() }

// Check returns an error if the layout describes no regression.
func (l Layout) Check() error {
	switch {
	case l.Kind != Identification && l.Kind != Imitation:
		return fault.Of(ErrSetting, "the kind %q is neither %q nor %q", l.Kind, Identification, Imitation)
	case len(l.States) == 0:
		return fault.Of(ErrColumn, "there are no states; name them with [Settings.States]")
	case l.Kind == Imitation && len(l.Inputs) == 0:
		return fault.Of(ErrColumn, "there are no actions to imitate; name them with [Settings.Inputs]")
	case l.Kind == Imitation && len(l.Disturbances) > 0:
		return fault.Of(ErrSetting, "imitation has no disturbances; list all that the expert sees under [Settings.States]")
	case l.Kind == Identification && l.InputLags != 0:
		return fault.Of(ErrSetting, "input lags are for imitation; in identification, lags cover the inputs too")
	case l.Lags < 1 || l.InputLags < 0:
		return fault.Of(ErrSetting, "lags must be at least 1 and input lags at least 0, not %d and %d", l.Lags, l.InputLags)
	case max(l.Lags, l.InputLags, len(l.All())) > MaxRegressors || l.regression().LinearWidth() > MaxRegressors:
		return fault.Of(ErrSetting, "%d columns with %d lags make more than the limit of %d regressors; use fewer of either",
			len(l.All()), max(l.Lags, l.InputLags), MaxRegressors)
	}
	seen := map[string]bool{}
	for _, name := range l.All() {
		if seen[name] {
			return fault.Of(ErrColumn, "column %q is chosen twice; a column is a state, an input or a disturbance", name)
		}
		seen[name] = true
	}
	for name, period := range l.Angles {
		if !seen[name] || !(period >= 0 && period <= largestValue) {
			return fault.Of(ErrSetting, "the angle %q is no chosen column, or %g is no full turn", name, period)
		}
	}
	for name, limit := range l.Limits {
		if !(limit.Low < limit.High) || !seen[name] {
			return fault.Of(ErrSetting, "%q is no chosen column, or cannot have the limits %g to %g",
				name, limit.Low, limit.High)
		}
	}
	return l.checkTerms()
}
