package fleet

import (
	"cmp"
	"math"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/design"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/law"
	"github.com/kindred/kindred/internal/names"
	"github.com/kindred/kindred/internal/words"
)

// PIDSettings for [PID]. Plant, Setpoint, RequireStable and Force are as in [LQRSettings].
type PIDSettings struct {
	Plant string
	// Output is the measured column to hold, and Input the one to move. Either may be empty if the model has just one.
	Output, Input string
	// Derivative asks for a PID in the place of a PI.
	Derivative bool
	// MaxSensitivity bounds the peaks of the sensitivity and its complement, and is 1.6 by default.
	// Lower is gentler and more robust.
	MaxSensitivity float64
	// Gains, unless they are nil, are judged in the place of tuning.
	Gains                *Gains
	Setpoint             map[string]float64
	RequireStable, Force bool
}

// Tuning is a PID in the parallel form, u = Kp·(SetpointWeight·r − y) + Ki·∫(r − y) − Kd·ẏ. Times are in seconds, or in
// samples if the sample time is unknown. The integral includes the present error, and ẏ is a backward difference
// through a lag of the time Filter.
type Tuning struct {
	Output         string  `json:"output"`
	Input          string  `json:"input"`
	Kp             float64 `json:"kp"`
	Ki             float64 `json:"ki"`
	Kd             float64 `json:"kd"`
	Filter         float64 `json:"filter"`
	SetpointWeight float64 `json:"setpoint_weight"`
	// Given says that the gains were not tuned for this plant alone.
	Given bool `json:"given,omitzero"`
}

// PID tunes one loop of one of a model's plants, for the least summed error after a step of load.
// Other inputs stay where they are. With Gains it gives their loop, which may be unstable, and the tuned one beside it.
func PID(model *Model, settings PIDSettings) (*Design, error) {
	d, err := model.pid(settings)
	if err == nil && settings.Gains != nil {
		settings.Derivative, settings.Gains = settings.Derivative || settings.Gains.Kd != 0, nil
		settings.RequireStable = false
		d.Tuned, _ = model.pid(settings) // The gains are judged even where no tuning meets the limit.
	}
	return d, err
}

func (m *Model) pid(s PIDSettings) (*Design, error) {
	return m.design(s.Plant, s.Setpoint, s.Force, s.RequireStable, func(p design.Plant) (*design.Regulator, error) {
		loop, err := m.loopOf(s)
		if err != nil {
			return nil, err
		}
		plant, _ := m.Plant(p.Name)
		if p.Doubts = plant.doubtsOn(m.Inputs[loop.Input]); s.Gains == nil {
			return p.PID(loop)
		}
		given, err := s.Gains.tuning(m.States[loop.Output], m.Inputs[loop.Input])
		if err != nil {
			return nil, err
		}
		return p.Judged(m.perSample(given), s.Setpoint)
	})
}

func (m *Model) loopOf(s PIDSettings) (design.Request, error) {
	const usual = 1.6
	limit := cmp.Or(s.MaxSensitivity, usual)
	if !(limit > 1) || math.IsInf(limit, 0) {
		return design.Request{}, fault.Of(datasets.ErrSetting,
			"[PIDSettings.MaxSensitivity] is %g, and must be over 1; from 1.2 to 2 is usual", limit)
	}
	output, outputErr := chosen(m.States, s.Output, "[PIDSettings.Output]")
	input, inputErr := chosen(m.Inputs, s.Input, "[PIDSettings.Input]")
	return design.Request{
		Output: output, Input: input, Derivative: s.Derivative, Limit: limit, Setpoint: s.Setpoint,
	}, cmp.Or(outputErr, inputErr)
}

// chosen returns the index of a column. The empty name will do if there is only one column.
func chosen(columns []string, name, setting string) (int, error) {
	if name == "" && len(columns) == 1 {
		return 0, nil
	}
	if name == "" {
		return 0, fault.Of(datasets.ErrColumn, "a PID serves one loop; choose with %s from %s",
			setting, words.List(columns, 20))
	}
	place, err := names.Find(columns, name)
	return place, fault.Wrap(datasets.ErrColumn, setting, err)
}

func (m *Model) tuningOf(t design.Tuning) Tuning {
	dt := cmp.Or(m.Dt, 1)
	return Tuning{m.States[t.Output], m.Inputs[t.Input], t.Gain, t.Gain / (t.Integral * dt), t.Gain * t.Derivative * dt,
		t.Filter * dt, t.Weight, t.IsGiven}
}

// perSample undoes tuningOf.
func (m *Model) perSample(t Tuning) design.Tuning {
	dt := cmp.Or(m.Dt, 1)
	return design.Tuning{
		Output: slices.Index(m.States, t.Output), Input: slices.Index(m.Inputs, t.Input), Gain: t.Kp,
		Integral:   math.Abs(t.Kp / (t.Ki * dt)),
		Derivative: t.Kd / (t.Kp * dt), Filter: t.Filter / dt, Weight: t.SetpointWeight, IsGiven: t.Given,
	}
}

// Gains are the gains of a [Tuning] that is in use. Ki and Kd may be 0.
type Gains struct {
	Kp, Ki, Kd float64
	// By default the Filter is a tenth of Kd/Kp, and the SetpointWeight is 1.
	Filter, SetpointWeight *float64
}

// Gains returns the tuning's gains.
func (t Tuning) Gains() *Gains { return &Gains{t.Kp, t.Ki, t.Kd, &t.Filter, &t.SetpointWeight} }

func (g Gains) tuning(output, input string) (Tuning, error) {
	t := Tuning{output, input, g.Kp, g.Ki, g.Kd, g.Kd / g.Kp / design.DerivativeOverFilter, 1, true}
	t.Filter, t.SetpointWeight = *cmp.Or(g.Filter, &t.Filter), *cmp.Or(g.SetpointWeight, &t.SetpointWeight)
	if !law.Usable([]float64{t.Kp, t.Ki, t.Kd, t.Filter, t.SetpointWeight}) || t.Kp == 0 ||
		min(t.Ki*t.Kp, t.Kd*t.Kp, t.Filter, t.SetpointWeight) < 0 {
		return t, fault.Of(datasets.ErrSetting,
			"[PIDSettings.Gains] need a kp that is not 0, and any ki and kd with the same sign; "+
				"times and the setpoint's weight cannot be negative")
	}
	return t, nil
}
