package design

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/names"
)

// Wiring joins a plant's columns to an expert's.
type Wiring struct {
	// sensed maps the plant's states to the expert's, and driven the expert's actions to the plant's inputs.
	sensed, driven linalg.Matrix
	// inputs has the index of each action among the plant's inputs.
	inputs []int
	dt     float64
}

// Signals are the columns of a plant or an expert, with what is known of their units and sample time.
type Signals struct {
	datasets.Columns
	Units map[string]string
	Dt    float64
	// Setpoints are an expert's setpoint columns, by name. The loop holds them still.
	Setpoints map[string]string
}

// Wire matches columns by name: the actions are the plant's inputs, and each state is one of its states or
// disturbances.
func Wire(expert, plant Signals) (Wiring, error) {
	const sameRate = 0.01
	if expert.Dt > 0 && plant.Dt > 0 && math.Abs(expert.Dt/plant.Dt-1) > sameRate {
		return Wiring{}, fault.Of(datasets.ErrSampleTime,
			"the sample time is %g s in the demonstrations but %g s in the dynamics",
			expert.Dt, plant.Dt)
	}
	states, inputs := plant.States, plant.Inputs
	w := Wiring{
		sensed: linalg.New(len(expert.States), len(states)), driven: linalg.New(len(inputs), len(expert.Inputs)),
		dt: max(expert.Dt, plant.Dt),
	}
	find := func(among []string, name, role string) (int, error) {
		at, err := names.Find(among, name)
		if err != nil {
			return 0, fault.Wrap(datasets.ErrColumn, "among the "+role+" of the dynamics", err)
		}
		if own, other := expert.Units[name], plant.Units[among[at]]; own != "" && other != "" && own != other {
			return 0, fault.Of(datasets.ErrColumn,
				"column %q is in %s in the demonstrations, but in %s in the dynamics", name, own, other)
		}
		return at, nil
	}
	for i, name := range expert.States {
		if expert.Setpoints[name] != "" {
			continue
		}
		at, err := find(slices.Concat(states, plant.Disturbances), name, "states and disturbances")
		if err != nil {
			return w, err
		}
		if at < len(states) {
			w.sensed.Set(i, at, 1)
		}
	}
	for i, name := range expert.Inputs {
		at, err := find(inputs, name, "inputs")
		if err != nil {
			return w, err
		}
		w.inputs = append(w.inputs, at)
		w.driven.Set(at, i, 1)
	}
	for at, name := range inputs {
		if !slices.Contains(w.inputs, at) {
			return w, fault.Of(datasets.ErrColumn,
				"the expert does not set the input %q of the dynamics; if no controller does, "+
					"fit them with it under [Settings.Disturbances]", name)
		}
	}
	return w, nil
}

// Connect returns the controller in the plant's columns.
func (w Wiring) Connect(k control.System) control.System {
	wired := control.System{A: k.A, D: linalg.Mul(w.driven, linalg.Mul(linalg.From(k.D), w.sensed)).Dense()}
	if k.A != nil {
		wired.B, wired.C = linalg.Mul(linalg.From(k.B), w.sensed).Dense(), linalg.Mul(w.driven, linalg.From(k.C)).Dense()
	}
	return wired
}

// Loop is an expert around a plant.
type Loop struct {
	Radius float64
	Stable bool
	// Margins have an entry per action of a stable loop.
	Margins []control.Margin
}

// Close closes the loop.
func (w Wiring) Close(system, expert control.System) (Loop, error) {
	controller := w.Connect(expert)
	system.Dt = w.dt
	closed, err := control.Feedback(system, controller)
	if err != nil {
		return Loop{}, err
	}
	poles, err := closed.Poles()
	if err != nil {
		return Loop{}, err
	}
	loop := Loop{Radius: cmplx.Abs(poles[0].Z)}
	margins, err := control.Margins(system, controller)
	if errors.Is(err, control.ErrUnstable) {
		return loop, nil
	} else if err != nil {
		return loop, err
	}
	loop.Stable = true
	for _, at := range w.inputs {
		loop.Margins = append(loop.Margins, margins[at])
	}
	return loop, nil
}

// CostRatio is the stationary cost of a controller on a true plant, over that of its true expert.
func CostRatio(truth *datasets.TruePlant, controller control.System) (float64, error) {
	noise := control.Noise{Process: truth.Noise.Process, Sensor: truth.Noise.Sensor}
	own, ownErr := control.ClosedLoopCost(truth.System, controller, truth.Cost, noise)
	experts, expertsErr := control.ClosedLoopCost(truth.System, control.Gain(truth.K), truth.Cost, noise)
	if err := errors.Join(ownErr, expertsErr); err != nil || experts == 0 {
		return 0, err
	}
	return own / experts, nil
}

// Seen returns the plant as the expert sees it, from the expert's actions to its states.
func (w Wiring) Seen(plant control.System) (a, b, c linalg.Matrix) {
	a, c = linalg.From(plant.A), w.sensed
	if !linalg.Absent(plant.C) {
		c = linalg.Mul(w.sensed, linalg.From(plant.C))
	}
	return a, linalg.Mul(linalg.From(plant.B), w.driven), c
}
