package fleet

import (
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/design"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/names"
)

// LQRSettings for [LQR].
type LQRSettings struct {
	// Plant may be empty if the model has just one.
	Plant string
	// Q weighs the measured columns, and R the inputs. By default each is diagonal, with one
	// over the channel's variance in the fleet's logs, so that units do not matter.
	Q, R mat.Matrix
	// Setpoint holds columns, by name or glob, at values. The others take those of the
	// equilibrium nearest the logs' mean.
	Setpoint map[string]float64
	// Integral has names or globs of measured columns that are to settle at their setpoints whatever the load.
	Integral []string
	// RequireStable turns any doubt into [ErrNotVouched]. Force gives a gain in spite of [ErrUnidentifiable].
	RequireStable, Force bool
}

// LQR designs the regulator for one of a model's plants, with an observer if its states are hidden. It does not move
// the disturbances.
func LQR(model *Model, settings LQRSettings) (*Design, error) {
	d, err := model.design(settings.Plant, settings.Setpoint, settings.Force, settings.RequireStable,
		func(p design.Plant) (*design.Regulator, error) {
			integral, err := names.Places(model.States, settings.Integral)
			if err != nil {
				return nil, fault.Wrap(datasets.ErrColumn, "[LQRSettings.Integral], among the measured columns", err)
			}
			return p.LQR(settings.Q, settings.R, settings.Setpoint, integral)
		})
	if err == nil && d.Vouched && d.law == nil && (model.Lags == 1 || len(settings.Setpoint) == 0) {
		plant, _ := d.Model.Plant(d.Plant) // The design has found it.
		d.SettlesWithin = model.linear(plant).fit(model.Layout).SettlesWithin(linalg.From(d.K), model.pointOf(&d.Gain))
	}
	return d, err
}
