package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/names"
)

// checkHidden returns an error if a setting needs Outputs and has none, or cannot go with them.
func (s Settings) checkHidden() error {
	if err := s.checkEquations(); err != nil {
		return err
	}
	var unsuited string
	switch {
	case len(s.Outputs) == 0 && (s.Order != 0 || len(s.Delays) > 0 || s.Feedthrough):
		return fault.Of(datasets.ErrSetting,
			"[Settings.Order], [Settings.Delays] and [Settings.Feedthrough] are for hidden states, "+
				"so name the measured columns with [Settings.Outputs]")
	case len(s.Outputs) == 0:
		return nil
	case len(s.States) > 0:
		return fault.Of(datasets.ErrSetting,
			"give [Settings.States] where the whole state is logged, or [Settings.Outputs] where it is "+
				"hidden, but not both")
	case s.Kind == datasets.Imitation:
		return fault.Of(datasets.ErrSetting, "an expert has no hidden states; list what it sees under [Settings.States]")
	case s.Order < 0:
		return fault.Of(datasets.ErrSetting, "[Settings.Order] is %d", s.Order)
	case s.Lags != 0:
		unsuited = "[Settings.Lags]; their number is [Settings.Order]"
	case len(s.SensorNoise) > 0 || s.Instruments:
		unsuited = "[Settings.SensorNoise] or [Settings.Instruments]; their filter allows for the noise"
	default:
		return nil
	}
	return fault.Of(datasets.ErrSetting, "hidden states take no %s", unsuited)
}

// Order returns the number of hidden states, without the states of dead times. It is 0 for a lagged regression, which
// [Settings] with Outputs also gives where that predicts clearly better, or has terms.
func (m *Model) Order() int {
	if m.methods == nil || m.methods.WarmUp == 0 {
		return 0
	}
	return m.facts().Order
}

// hiddenFault checks a plant with hidden states. It is run from its θ, so matrices that say otherwise must not pass.
func (m *Model) hiddenFault(p *Plant) error {
	fit, outputs := p.fitted, len(m.States)
	if fit == nil || fit.method >= len(m.methods.Methods) ||
		!m.methods.Methods[fit.method].Objective.Structure.Admits(fit.Theta) {
		return errors.New("its hidden states are missing, or have no stable filter")
	}
	if err := cmp.Or(hasShape("fit.posterior", fit.Factor.Dense(), len(fit.Theta), len(fit.Theta)),
		hasShape("noise", p.Noise, outputs, outputs), hasShape("variances_ahead", fit.Ahead.Dense(),
			fit.Ahead.Rows, outputs)); err != nil {
		return err
	}
	if w := fit.ModelError.Weights; len(fit.ModelError.Chance) != w.Rows ||
		w.Rows > 0 && (w.Rows != outputs*len(m.Inputs) || w.Cols == 0) {
		return errors.New("its misfit is for other columns")
	}
	if missed := fit.MissedGains; missed.Rows > 0 && (missed.Rows != outputs || missed.Cols != len(m.Inputs)) {
		return errors.New("its missed_gains are for other columns")
	}
	if len(fit.Tested) > 0 && (len(fit.Tested) != len(m.Inputs) || !(slices.Min(fit.Tested) > 0)) {
		return errors.New("its tested_to is not a frequency for each input")
	}
	for i := range fit.Rivals.Rows {
		if !m.methods.Methods[fit.method].Objective.Structure.Admits(fit.Rivals.Row(i)) {
			return errors.New("one of its rivals is no fit of its structure")
		}
	}
	if fit.Factor.MaxAbs() == 0 || !(slices.Min(fit.Noise.Diag()) > 0) {
		return errors.New("its posterior or noise claim no uncertainty")
	}
	const rounding = 1e-9
	want := matricesOf(m.fitOf(p))
	for i, pair := range [][2]*mat.Dense{
		{p.A, want.A}, {p.B, want.B}, {p.Bd, want.Bd}, {p.C, want.C}, {p.D, want.D}, {p.Dd, want.Dd}, {p.L, want.L},
	} {
		got, own := linalg.From(pair[0]), linalg.From(pair[1])
		if got.Rows != own.Rows || got.Cols != own.Cols || !(got.Add(-1, own).MaxAbs() <= rounding*own.MaxAbs()) {
			return fmt.Errorf("%s is not that of its fit", []string{"A", "B", "Bd", "C", "D", "Dd", "L"}[i])
		}
	}
	return cmp.Or(hasLength("offset", p.Offset, len(want.Offset)), hasLength("output_offset", p.OutputOffset, outputs))
}

// checkNoHidden returns an error if the settings ask for hidden states, which summaries cannot give.
func (s Settings) checkNoHidden() error {
	if err := s.checkHidden(); err != nil || len(s.Outputs) == 0 {
		return err
	}
	return fault.Of(datasets.ErrSetting,
		"hidden states need whole runs, which summaries do not give; fit [Settings.Outputs] from the logs")
}

// outputs returns what is asked of a model whose state is not logged, or nil if it is.
func (s Settings) outputs(layout datasets.Layout) (*estimate.Outputs, error) {
	if len(s.Outputs) == 0 {
		return nil, nil
	}
	drives := slices.Concat(layout.Inputs, layout.Disturbances)
	given, err := names.Assign(drives, s.Delays)
	if err != nil {
		return nil, fault.Wrap(datasets.ErrColumn, "[Settings.Delays]", err)
	}
	o := &estimate.Outputs{Order: s.Order, IsOpen: s.Order == 0 && len(given) == 0 && !s.Feedthrough}
	if !o.IsOpen && arx.LayoutOf(layout).HasTerms() {
		return nil, fault.Of(datasets.ErrSetting,
			"[Settings.Terms] and [Settings.Degree] act on lagged columns, so they give a model with "+
				"lags, which has no [Settings.Order], [Settings.Delays] or [Settings.Feedthrough]; leave those out")
	}
	o.Timing = innovations.Timing{
		Feedthrough: s.Feedthrough, Delays: make([]float64, len(drives)), Fixed: make([]bool, len(drives)),
	}
	for drive, name := range drives {
		delay, isGiven := given[drive]
		if delay < 0 || delay > innovations.LongestDelay {
			return nil, fault.Of(datasets.ErrSetting,
				"[Settings.Delays] gives %s a dead time of %d samples, which is not from 0 to %d; "+
					"for a longer one, use [Files.Resample]", name, delay, innovations.LongestDelay)
		}
		o.Delays[drive], o.Fixed[drive] = float64(delay), isGiven
	}
	o.Equations, err = s.equations(layout)
	return o, err
}

// FromOutputs reports whether the measured columns were given as Outputs, whichever model was then chosen.
func (m *Model) FromOutputs() bool { return m.fromOutputs }
