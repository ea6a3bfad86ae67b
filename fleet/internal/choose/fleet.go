package choose

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/words"
	"github.com/kindred/kindred/repr"
)

// Fleet is what a fleet says of a newcomer, for one horizon. The model file holds it.
type Fleet struct {
	Units structure.Units
	// Methods are in ascending order of rows, and then of motion.
	Methods []Method
	// WarmUp is how many rows set a hidden state before each test, or 0 if there is none.
	WarmUp int
	// Judged counts the plants on which the methods were chosen.
	Judged int
	// Tested is nil, or a typical plant's [structure.Fit.Tested]. The structure holds that far for a newcomer too.
	Tested []float64

	// The rest is set by [Learn], and is for the model to keep.
	Horizon   int
	Structure repr.Structure
	Phi       linalg.Matrix
	// BaselineError is the last method's Error with the settings' Baseline or References, if there are any.
	BaselineError float64
	// plainest is nil, except for a plant alone, where it is the result of [learner.plainestOf].
	plainest []Method
}

// Method is the way of fitting that served best from some number of rows.
type Method struct {
	Rows int `json:"rows"`
	// LeastMotion is the least [structure.Rows.Motion] of the logs that the method serves. Logs that hardly move tell
	// less of a plant, and may have a method of their own.
	LeastMotion float64             `json:"least_motion"`
	Objective   structure.Objective `json:"objective"`
	// Prior is what the Setting stands for.
	prior.Setting
	Prior pem.Prior `json:"prior"`
	// CovarianceFloor, Spread and Bias are as in [pem.Fit].
	CovarianceFloor linalg.Matrix `json:"jitter,omitzero"`
	Spread          linalg.Matrix `json:"spread"`
	Bias            linalg.Vector `json:"bias"`
	// Error is the typical error of left-out plants at the horizon, in the columns' standard deviations. OneStepError is
	// the same for the structure's best one-step fit, and PooledError for the pooled fit, or 0 with no fleet.
	Error        float64 `json:"error"`
	OneStepError float64 `json:"one_step_error"`
	PooledError  float64 `json:"pooled_error"`
	// These are the Each and Slow of a [structure.ErrorRatio].
	ErrorRatio     float64 `json:"excess"`
	SlowErrorRatio float64 `json:"slow_excess,omitzero"`
}

// Whole returns the method for whole logs.
func (f *Fleet) Whole() Method { return f.Methods[len(f.Methods)-1] }

// Chosen returns the structure that was chosen.
func (f *Fleet) Chosen() structure.Structure { return f.Whole().Objective.Structure }

// HasWindows reports whether any method fits over more than one step.
func (f *Fleet) HasWindows() bool {
	return slices.ContainsFunc(f.Methods, func(m Method) bool { return m.Objective.Leads > 1 })
}

// LearnTested sets Tested from the fits of the fleet's own plants.
func (f *Fleet) LearnTested(estimates []Estimate) {
	var angles [][]float64
	for _, e := range estimates {
		for input, angle := range e.Fit.Tested {
			if input == len(angles) {
				angles = append(angles, nil)
			}
			angles[input] = append(angles[input], angle)
		}
	}
	for _, own := range angles {
		f.Tested = append(f.Tested, linalg.Median(own))
	}
}

// higher returns a plant's tested angles, raised to any others.
func higher(own, others []float64) []float64 {
	own = slices.Clone(own)
	for input := range min(len(own), len(others)) {
		own[input] = max(own[input], others[input])
	}
	return own
}

// Standardised returns a θ with each entry over its spread in the fleet, if there is one.
func (f *Fleet) Standardised(theta []float64) []float64 {
	theta = slices.Clone(theta)
	for i, variance := range f.Whole().Spread.Diag() {
		theta[i] /= cmp.Or(math.Sqrt(variance), 1)
	}
	return theta
}

// methodFor returns the index of the method for so much motion, among those whose number of rows is nearest by ratio.
func (f *Fleet) methodFor(rows int, motion float64) (place int) {
	nearest := linalg.NearestInSize(f.Methods, rows, func(m Method) int { return m.Rows })
	place = slices.IndexFunc(f.Methods, func(m Method) bool { return m.Rows == nearest.Rows })
	for i, m := range f.Methods {
		if m.Rows == nearest.Rows && m.LeastMotion <= motion {
			place = i
		}
	}
	return place
}

// Check returns an error unless the parts agree with one another and with a layout.
func (f *Fleet) Check(layout regressor.Layout) error {
	for _, m := range f.Methods {
		if m.Objective.Structure == nil {
			return errors.New("a method has no structure")
		} else if err := m.Objective.Structure.Check(layout); err != nil {
			return err
		}
	}
	isBroken := func(m Method) bool {
		o, own, chosen := m.Objective, m.Objective.Structure.Facts(), f.Chosen().Facts()
		p := len(own.Centre)
		isSquare := func(m linalg.Matrix) bool { return m.Rows == p && m.Cols == p && m.Finite() }
		return own.Order != chosen.Order || p != len(chosen.Centre) || own.Order > 0 && f.WarmUp < 1 ||
			m.Rows < 1 || o.Leads < 1 || o.Leads > mostLeads || !(o.Inflation > 0) ||
			o.Variances.Rows > 0 && (o.Variances.Cols != len(layout.States) || slices.Min(o.Variances.Data) < 0) ||
			len(m.Prior.Mean) != p || len(m.Bias) != p || !isSquare(m.Spread) || slices.Min(m.Spread.Diag()) < 0 ||
			m.CovarianceFloor.Rows > 0 && !isSquare(m.CovarianceFloor) ||
			m.Prior.Precision.Rows > 0 && (!isSquare(m.Prior.Precision) || !(slices.Min(m.Prior.Precision.Diag()) > 0))
	}
	columns := len(layout.Columns()) + len(layout.Terms)
	if len(f.Units.Centre) != columns || len(f.Units.Scale) != columns || !(slices.Min(f.Units.Scale) > 0) ||
		len(f.Methods) == 0 || slices.ContainsFunc(f.Methods, isBroken) {
		return errors.New("the parts of learnt.methods do not agree")
	}
	return nil
}

// Words describes the method for users.
func (m Method) Words() string {
	fit := "fitted to predict " + words.Count(m.Objective.Leads, "step") + " ahead"
	switch m.Shape {
	case prior.Pooled:
		return "one model for the whole fleet, " + fit
	case prior.Alone:
		return fit + ", on its own rows only"
	}
	return fit + ", with the fleet's help"
}
