package fleet

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/repr"
)

// SimulateSettings for [Model.Simulate].
type SimulateSettings struct {
	// Plant may be empty if the model has just one.
	Plant string
	// Inputs and Disturbances have a row per sample, in the units of the logs.
	// Their first rows are taken to have held before.
	Inputs, Disturbances mat.Matrix
	// Start has the measured columns at which the plant has stood until then. By default they are the equilibrium under
	// the first rows.
	Start []float64
}

// Simulate returns a fitted plant's measured columns with no noise, with a row for each row of the inputs. It applies
// the model's dead times, limits, friction, terms and equations.
func (m *Model) Simulate(ctx context.Context, settings SimulateSettings) (*mat.Dense, error) {
	// So many rows at rest settle any filter and fill any delay line.
	const resting = 2 * MaxHorizon
	if err := m.Expect(datasets.Identification); err != nil {
		return nil, err
	}
	plant, err := m.Plant(settings.Plant)
	if err != nil {
		return nil, err
	}
	inputs, disturbances := linalg.From(settings.Inputs), linalg.From(settings.Disturbances)
	if inputs.Rows == 0 || inputs.Cols != len(m.Inputs) || disturbances.Cols != len(m.Disturbances) ||
		disturbances.Cols > 0 && disturbances.Rows != inputs.Rows {
		return nil, fault.Of(repr.ErrShape,
			"the inputs are %d×%d and the disturbances %d×%d, want a row per sample of %d and of %d columns",
			inputs.Rows, inputs.Cols, disturbances.Rows, disturbances.Cols, len(m.Inputs), len(m.Disturbances))
	}
	drives := inputs
	if disturbances.Cols > 0 {
		drives = linalg.Beside(inputs, disturbances)
	}
	start := settings.Start
	if !drives.Finite() {
		return nil, fault.Of(repr.ErrNotFinite, "an input or a disturbance is not finite")
	} else if start == nil {
		start, err = m.restUnder(plant, drives.Row(0))
	}
	if err := cmp.Or(err, checkValues("start", start, len(m.States))); err != nil {
		return nil, err
	}
	drives = linalg.Stacked(linalg.New(resting, drives.Cols).AddToRows(1, drives.Row(0)), drives)
	run := datasets.Trajectory{
		Plant: plant.Name, States: linalg.New(drives.Rows, len(start)).AddToRows(1, start).Dense(), Dt: m.Dt,
		Inputs: drives.ColRange(0, inputs.Cols).Dense(), Disturbances: drives.ColRange(inputs.Cols, drives.Cols).Dense(),
	}
	outputs := linalg.New(inputs.Rows, len(start))
	_, err = Predict(ctx, m, datasets.Trajectories{run}, PredictSettings{Horizon: FreeRun, WarmUp: resting},
		func(p Prediction) error {
			copy(outputs.Row(p.Line-1-resting), p.Predicted)
			return nil
		})
	if err != nil {
		return nil, err
	}
	return outputs.Dense(), nil
}

// restUnder returns the measured columns at which constant drives hold a plant.
func (m *Model) restUnder(p *Plant, drives []float64) ([]float64, error) {
	const newtonSteps, settled = 30, 1e-9
	outputs, fit := len(m.States), m.fitOf(p)
	columns := append(p.layoutIn(m.Layout).Latest(p.OperatingPoint)[:outputs:outputs], drives...)
	limitsOf(m.Inputs, m.Limits).Clip(columns[outputs:][:len(m.Inputs)])
	unsure := fault.Of(datasets.ErrSetting,
		"the first inputs hold %q at no one place, as when a plant integrates; give SimulateSettings.Start", p.Name)
	if d, err := m.describe(p, nil, nil, fewDraws); err != nil || d.Integrates {
		return nil, cmp.Or(err, unsure)
	}
	if holder, holds := fit.(structure.Holder); holds {
		if held, isHeld := holder.Hold(columns, nil, nil); isHeld {
			return held[:outputs], nil
		}
		return nil, unsure
	}
	for range newtonSteps {
		linear := fit
		if sticking, sticks := fit.(structure.Sticking); sticks {
			linear = sticking.Driven(columns[outputs:])
		} else if tangent, _ := fit.Tangent(columns, nil); tangent != nil {
			linear = tangent
		}
		rows, constant := linear.Balance()
		miss := floats.AddTo(make([]float64, rows.Rows), rows.MulVec(columns), constant)
		step, _ := linalg.LeastNorm(rows.ColRange(0, outputs).Clone(), linalg.Shaped(rows.Rows, 1, miss), settled*settled)
		if floats.Sub(columns[:outputs], step.Data); step.MaxAbs() <= settled*floats.Norm(columns, 2) {
			return columns[:outputs], nil
		}
	}
	return nil, unsure
}
