package fleet

import (
	"cmp"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/names"
	"github.com/kindred/kindred/repr"
)

// Progress is told the stage of some long work, and the part of it that is done, from 0 to 1.
// Calls come one at a time, from any goroutine.
type Progress func(stage string, done float64)

func (p Progress) of(stage string) func(float64) {
	if p == nil {
		return nil
	}
	return func(done float64) { p(stage, done) }
}

// Settings for [Fit]. The zero value identifies plants from the columns x1, x2, … and u1, u2, …, and chooses the rest.
type Settings struct {
	// Kind is datasets.Imitation to learn experts' gains, with their actions as the Inputs.
	Kind datasets.Kind
	// States, Inputs and Disturbances are names or globs, as [datasets.Logs.Select] takes them.
	States, Inputs, Disturbances []string
	// Outputs, in the place of States, are columns that are measured while the state is hidden.
	// A model has them as its States.
	Outputs []string
	// These go with Outputs. Order is the number of states apart from dead times, or 0 to choose it. Delays are dead
	// times in samples, by the name or glob of an input or disturbance, and the others are searched for. Feedthrough
	// lets u[k] act on y[k].
	Order       int
	Delays      map[string]int
	Feedthrough bool
	// Equations, with Outputs, are the plant's structure. Its parameters are then the user's own.
	Equations *Equations `json:",omitempty"`
	// Lags is how many past states, and for identification inputs, to regress on, or 0 for as
	// many as the logs need. That is 1 for imitation, and with SensorNoise or Instruments.
	Lags int
	// InputLags is how many of an expert's past actions to regress on, as a PI loop needs.
	InputLags int
	// Terms are nonlinear regressors, such as v*abs(v), one or several to a string. They are arithmetic on columns,
	// with ^, abs, sign, sqrt, exp, tanh, sin, cos, min, max, and diff(y) for y[k] − y[k−1]. A name with spaces or
	// brackets goes in double quotes.
	Terms []string
	// Degree adds every product of up to so many of the lagged columns. Those that do not help are shrunk.
	Degree int
	// Setpoints gives, for each state that is an expert's setpoint, the state that is to follow it. The expert then
	// acts on their difference, and integrates if held-out rows say so. Unless Lags is given, it is 3, as a PID needs,
	// and InputLags is then by default 1, or 2 if held-out rows show a derivative filter.
	Setpoints map[string]string
	// Limits are the actuators' ranges, by the name or glob of an input. A plant's logged commands are clipped to them,
	// and its controllers inherit them. An expert's actions at a limit do not bias its gain. The limits of a measured
	// column are its sensor's range: a reading outside it is missing in the logs, and lost to a controller.
	Limits map[string]Limit
	// SensorNoise holds known standard deviations of white noise on the states, by name or glob.
	// Instruments is for noise of unknown size. Either removes its bias from a one-lag [A B].
	SensorNoise map[string]float64
	Instruments bool
	// Horizon fits and validates plants for predictions so many steps ahead, or with [FreeRun] for simulation.
	// The default suits both control and simulation. With States that is one step, where it leaves white residuals or
	// simulates as well. Experts are fitted on replays of so many steps. By default that is where it drives better than
	// the one-step fit.
	Horizon int
	// Dynamics, unless they are nil, have the plants on which experts are replayed.
	// By default one is learnt from the demonstrations.
	Dynamics *Dynamics `json:"-"`
	// Angles are columns to unwrap, by name or glob, each with a full turn as [datasets.Layout] has it.
	Angles map[string]float64
	// Rank is the number of rows of Φ, or 0 to choose it.
	// With a Horizon or Outputs, giving it or Structure builds every prior on Φ.
	Rank      int
	Structure repr.Structure
	Progress  Progress `json:"-"`
}

func (s Settings) columns() datasets.Columns {
	return datasets.Columns{States: slices.Concat(s.States, s.Outputs), Inputs: s.Inputs, Disturbances: s.Disturbances}
}

// Layout resolves the settings' names and globs against some logs. If the lags are left to be chosen, it has the
// fewest.
func (s Settings) Layout(logs *datasets.Logs) (datasets.Layout, error) {
	if err := s.checkHidden(); err != nil {
		return datasets.Layout{}, err
	}
	columns, err := logs.Select(s.columns())
	if err != nil {
		return datasets.Layout{}, err
	}
	layout := datasets.Layout{
		Kind: cmp.Or(s.Kind, datasets.Identification), Columns: columns, Lags: cmp.Or(s.Lags, 1), InputLags: s.InputLags,
	}
	if len(s.Setpoints) > 0 && s.Lags == 0 && s.Kind == datasets.Imitation {
		const pidLags = 3
		layout.Lags, layout.InputLags = pidLags, cmp.Or(s.InputLags, 1)
	}
	if layout.Angles, err = s.angles(columns); err != nil {
		return layout, err
	}
	layout, err = s.withTerms(layout)
	return layout, cmp.Or(err, layout.Check())
}

// angles returns the periods by column, or nil if there are none.
func (s Settings) angles(columns datasets.Columns) (map[string]float64, error) {
	periods, err := names.Assign(columns.All(), s.Angles)
	if err != nil || len(periods) == 0 {
		return nil, fault.Wrap(datasets.ErrColumn, "[Settings.Angles]", err)
	}
	angles := map[string]float64{}
	for column, period := range periods {
		angles[columns.All()[column]] = period
	}
	return angles, nil
}

// blankModel returns a model with the columns and settings, and no fit.
func (s Settings) blankModel(layout datasets.Layout) (*Model, error) {
	model := &Model{Layout: layout, Instruments: s.Instruments, Horizon: s.horizon(), fromOutputs: len(s.Outputs) > 0}
	return model, cmp.Or(model.addLimits(s.Limits), model.addSettings(s))
}

// addSettings takes the settings that summaries do not fix, and checks that all go together.
func (m *Model) addSettings(s Settings) error {
	return cmp.Or(m.addSensorNoise(s.SensorNoise), m.addSetpoints(s.Setpoints), m.checkFitHorizon(),
		checkHorizon(datasets.Identification, s.Horizon), m.checkTerms())
}

// horizon returns the settings' horizon as [Model.Horizon] has it.
func (s Settings) horizon() int {
	if s.Horizon == 1 && len(s.Outputs) == 0 || s.Kind == datasets.Imitation {
		return 0
	}
	return s.Horizon
}

func (s Settings) job(source estimate.Source) estimate.Job {
	return estimate.Job{
		Source: source, Rank: s.Rank, Structure: s.Structure, Progress: s.Progress,
		MayLengthen: s.Horizon == 0 && len(s.Outputs) == 0,
		Replaying:   estimate.Replaying{Horizon: s.Horizon},
	}
}
