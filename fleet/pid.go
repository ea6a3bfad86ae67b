package fleet

import (
	"cmp"
	"math"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/design"
	"github.com/kindred/kindred/internal/fault"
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
	// MaxSensitivity bounds the peaks of the sensitivity and its complement, and is 1.6 by default. Lower is gentler and more robust.
	MaxSensitivity       float64
	Setpoint             map[string]float64
	RequireStable, Force bool
}

// Tuning is a PID in the parallel form, u = Kp·(SetpointWeight·r − y) + Ki·∫(r − y) − Kd·ẏ. Times are in seconds, or in samples if the
// sample time is unknown. The integral includes the present error, and ẏ is a backward difference through a lag of the time Filter.
type Tuning struct {
	Output         string  `json:"output"`
	Input          string  `json:"input"`
	Kp             float64 `json:"kp"`
	Ki             float64 `json:"ki"`
	Kd             float64 `json:"kd"`
	Filter         float64 `json:"filter"`
	SetpointWeight float64 `json:"setpoint_weight"`
}

// PID tunes one loop of one of a model's plants, for the least summed error after a step of load. Other inputs stay where they are.
func PID(model *Model, settings PIDSettings) (*Design, error) {
	const usual = 1.6
	limit := cmp.Or(settings.MaxSensitivity, usual)
	if !(limit > 1) || math.IsInf(limit, 0) {
		return nil, fault.Of(datasets.ErrSetting, "[PIDSettings.MaxSensitivity] is %g, and must be over 1; from 1.2 to 2 is usual", limit)
	}
	return model.design(settings.Plant, settings.Setpoint, settings.Force, settings.RequireStable,
		func(p design.Plant) (*design.Regulator, error) {
			output, outputErr := chosen(model.States, settings.Output, "[PIDSettings.Output]")
			input, inputErr := chosen(model.Inputs, settings.Input, "[PIDSettings.Input]")
			if err := cmp.Or(outputErr, inputErr); err != nil {
				return nil, err
			}
			return p.PID(output, input, settings.Derivative, limit, settings.Setpoint)
		})
}

// chosen returns the place of a column, for which the empty name will do if it is the only one.
func chosen(columns []string, name, setting string) (int, error) {
	if name == "" && len(columns) == 1 {
		return 0, nil
	}
	if name == "" {
		return 0, fault.Of(datasets.ErrColumn, "a PID serves one loop; choose with %s from %s", setting, words.List(columns, 20))
	}
	place, err := names.Find(columns, name)
	return place, fault.Wrap(datasets.ErrColumn, setting, err)
}

func (m *Model) tuningOf(t design.Tuning) Tuning {
	dt := cmp.Or(m.Dt, 1)
	return Tuning{m.States[t.Output], m.Inputs[t.Input], t.Gain, t.Gain / (t.Integral * dt), t.Gain * t.Derivative * dt, t.Filter * dt,
		t.Weight}
}
