package fleet

import (
	"fmt"
	"slices"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/design"
	"github.com/kindred/kindred/internal/fault"
)

// LoopSettings for [CloseLoops].
type LoopSettings struct {
	// Plant names the plant that every gain is tried on. By default each is tried on the plant of its expert's name, or
	// on the only plant.
	Plant string
}

// Loop is an imitated gain around a plant, for signals within the actuators' limits.
type Loop struct {
	Expert, Plant string
	// Radius is the closed loop's spectral radius.
	Radius float64
	Stable bool
	// Margins have an entry per action. They are nil unless the loop is stable.
	Margins []control.Margin
	// CostRatio is the stationary cost under the plant's noise, over the cost of the true expert's gain, each about its
	// own equilibrium. It is 0 where that is unknown or the loop is unstable.
	CostRatio float64
	// Stability is the probability that the loop is stable, over the uncertainty of a fitted
	// plant. It is nil for a true one, and where error bars do not hold.
	Stability *float64
	// Doubts are sentences on why the verdict may not hold for the real plant, or the gain may not be the expert's.
	Doubts []string

	// Systems are the plant and the gain as they were joined.
	Systems LoopSystems
}

// CloseLoops tries each gain of an imitation model on its plant. Columns are matched by name:
// the actions are the plant's inputs, and each state is one of its states or disturbances.
func CloseLoops(model *Model, dynamics *Dynamics, settings LoopSettings) ([]Loop, error) {
	if err := model.Expect(datasets.Imitation); err != nil {
		return nil, err
	}
	if dynamics == nil {
		return nil, fault.Of(datasets.ErrSetting, "there are no dynamics")
	}
	dynamics, err := dynamics.Only(settings.Plant)
	if err != nil {
		return nil, err
	}
	wiring, err := model.wire(dynamics)
	if err != nil {
		return nil, err
	}
	loops := make([]Loop, len(model.Plants))
	for i := range model.Plants {
		expert := &model.Plants[i]
		plant, err := dynamics.plant(expert.Name)
		if err != nil {
			return nil, err
		}
		if loops[i], err = dynamics.close(wiring, plant, model.Controller(expert)); err != nil {
			return nil, fmt.Errorf("expert %q: %w", expert.Name, err)
		}
		loops[i].Expert = expert.Name
		// Actions that were filled in, or a fit on the loop, cost the gain its error bars and no more.
		loops[i].Doubts = slices.Concat(loops[i].Doubts, expert.doubtsBut(Censored, Replayed), expert.replayDoubts())
		if model.Nonlinear() || plant.fitted != nil && dynamics.model.Nonlinear() {
			loops[i].Doubts = append(loops[i].Doubts,
				"the model was linearised near the logs' mean, and the verdict holds only there")
		}
		if (model.Dt == 0) != (dynamics.signals.Dt == 0) {
			loops[i].Doubts = append(loops[i].Doubts,
				"only one of the demonstrations and the dynamics has a known sample time, "+
					"so they may differ; give the other with [Files.Dt]")
		}
	}
	return loops, nil
}

func (d *Dynamics) close(wiring design.Wiring, plant dynamicPlant, expert control.System) (Loop, error) {
	closed, err := wiring.Close(plant.system, expert)
	if err != nil {
		return Loop{}, err
	}
	loop := Loop{Plant: plant.name, Radius: closed.Radius, Stable: closed.Stable, Margins: closed.Margins}
	loop.Systems = LoopSystems{
		Plant: plant.system, Controller: wiring.Connect(expert), Outputs: d.signals.States, Inputs: d.signals.Inputs,
	}
	if plant.fitted != nil {
		near, _ := d.model.linearized(plant.fitted, nil) // Only a setpoint can fail.
		verdict := near.Judge(wiring.Connect(expert))
		loop.Stability, loop.Doubts = verdict.Stability, slices.Concat(verdict.Doubts, near.Jump())
	} else if loop.Stable && plant.truth.K != nil {
		loop.CostRatio, err = design.CostRatio(plant.truth, wiring.Connect(expert))
	}
	return loop, err
}
