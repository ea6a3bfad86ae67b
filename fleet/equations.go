package fleet

import (
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure/equations"
	"github.com/kindred/kindred/internal/fault"
)

// Equations are a plant's differential equations, with the parameters that are to be fitted.
type Equations struct {
	// Name stands for them in messages.
	Name string
	// Text is TOML, with the tables parameters, constants, derivatives and outputs. The manual describes it.
	Text string
}

// ReadEquations returns the equations in a file. They are checked when they are fitted.
func ReadEquations(path string) (*Equations, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, equations.LongestText+1))
	return &Equations{filepath.Base(path), string(text)}, err
}

// equations returns the settings' equations, or nil if there are none.
func (s Settings) equations(layout datasets.Layout) (*equations.Source, error) {
	if s.Equations == nil {
		return nil, nil
	}
	source := equations.Source(*s.Equations)
	if source.Name == "" {
		source.Name = "the equations"
	}
	return &source, source.Check(layout.States, slices.Concat(layout.Inputs, layout.Disturbances))
}

func (s Settings) checkEquations() error {
	switch {
	case s.Equations == nil:
	case len(s.Outputs) == 0:
		return fault.Of(datasets.ErrSetting, "[Settings.Equations] need the measured columns under [Settings.Outputs]")
	case s.Order != 0 || s.Feedthrough || len(s.Terms) > 0 || s.Degree > 1:
		return fault.Of(datasets.ErrSetting, "[Settings.Equations] are the whole structure, so leave out [Settings.Order], "+
			"[Settings.Feedthrough], [Settings.Terms] and [Settings.Degree]")
	}
	return nil
}

// PhysicsTrial compares a model's equations with the best process model or black box. Its errors are as in
// [HorizonTrial], on whole logs.
type PhysicsTrial struct {
	Error    float64 `json:"error"`
	BlackBox float64 `json:"black_box"`
	// Misses says that the black box predicts clearly better, so that the equations leave something out.
	Misses bool `json:"misses"`
}

// HasEquations reports whether the model was fitted with [Settings.Equations].
func (m *Model) HasEquations() bool { return m.facts().IsGiven }

// PhysicsTrial is nil unless the model has equations, and some black box could be fitted.
func (m *Model) PhysicsTrial() *PhysicsTrial {
	// The black box is the best of many, and gains about a tenth by that alone.
	const clearly = 1.2
	if !m.HasEquations() || m.methods.BaselineError == 0 {
		return nil
	}
	own, other := m.methods.Whole().Error, m.methods.BaselineError
	return &PhysicsTrial{own, other, own > clearly*other}
}
