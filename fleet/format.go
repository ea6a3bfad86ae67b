package fleet

import (
	"cmp"
	"encoding/json"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/fleet/internal/modelfile"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/policy"
	"github.com/kindred/kindred/fleet/internal/structure/replay"
	"github.com/kindred/kindred/internal/law"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/repr"
)

// The types here are the model file, which docs/model-file.md describes. A field may be added.
// To rename one, or to give it another meaning, takes a new version and a migration.

type formatLabel struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type modelFile struct {
	formatLabel
	datasets.Layout
	Dt          *float64             `json:"dt"`
	Units       map[string]string    `json:"units"`
	Setpoints   map[string]string    `json:"setpoints,omitempty"`
	Measured    []string             `json:"outputs,omitempty"`
	Order       int                  `json:"order,omitzero"`
	Horizon     steps                `json:"horizon,omitzero"`
	Regressors  []datasets.Regressor `json:"regressors"`
	Structure   repr.Structure       `json:"structure"`
	Rank        int                  `json:"rank"`
	Phi         linalg.Matrix        `json:"phi"`
	PhiColumns  []string             `json:"phi_columns,omitempty"`
	Validation  *repr.Validation     `json:"validation"`
	SensorNoise map[string]float64   `json:"sensor_noise,omitempty"`
	Instruments bool                 `json:"instruments,omitzero"`
	LagTrials   []LagTrial           `json:"lag_trials,omitempty"`
	TermTrial   *TermTrial           `json:"term_trial,omitempty"`
	Ranges      linalg.Matrix        `json:"ranges,omitzero"`
	Whiteness   Whiteness            `json:"whiteness"`
	Unexcited   []string             `json:"unexcited_inputs,omitempty"`
	Plants      []plantFile          `json:"plants"`
	Learnt      learntFile           `json:"learnt"`
	Tracking    *Tracking            `json:"tracking,omitempty"`
	earlierFields
}

// learntFile is what new plants inherit from the fleet. Other programs have no need of it.
type learntFile struct {
	Regression       *repr.Prior        `json:"regression"`
	Methods          *modelfile.Methods `json:"methods,omitempty"`
	Policies         []policy.Prior     `json:"setpoints,omitempty"`
	Unmodelled       *arx.Unmodelled    `json:"omission,omitempty"`
	Delay            *diagnose.Delay    `json:"missed_delay,omitempty"`
	IsWhiteAtOneStep bool               `json:"white_at_one_step,omitzero"`
	Map              fleetMap           `json:"map"`
	Replay           *replayFile        `json:"replay,omitempty"`
}

type replayFile struct {
	Plant   *replay.Plant      `json:"plant,omitempty"`
	Why     string             `json:"no_plant,omitempty"`
	Units   structure.Units    `json:"units,omitzero"`
	Rows    int                `json:"rows,omitzero"`
	Failing float64            `json:"failing,omitzero"`
	Methods *modelfile.Methods `json:"methods,omitempty"`
}

func replayFileOf(r *estimate.Replays) *replayFile {
	if r == nil {
		return nil
	}
	return &replayFile{r.Plant, r.Why, r.Units, r.Rows, r.Failing, modelfile.MethodsOf(r.Methods)}
}

func (f *replayFile) replays(layout datasets.Layout) *estimate.Replays {
	if f == nil {
		return nil
	}
	r := &estimate.Replays{Plant: f.Plant, Why: f.Why, Units: f.Units, Rows: f.Rows, Failing: f.Failing}
	if f.Plant != nil {
		r.Methods = f.Methods.FleetOf(replay.Structure{Loop: replay.Loop{Plant: *f.Plant, Layout: arx.LayoutOf(layout)}})
	}
	return r
}

// steps is a horizon: a number, or "free".
type steps int

const freeSteps = `"free"`

func (s steps) MarshalJSON() ([]byte, error) {
	if s == FreeRun {
		return []byte(freeSteps), nil
	}
	return json.Marshal(int(s))
}

func (s *steps) UnmarshalJSON(text []byte) error {
	if string(text) == freeSteps {
		*s = FreeRun
		return nil
	}
	return json.Unmarshal(text, (*int)(s))
}

type plantFile struct {
	Name     string             `json:"name"`
	Samples  int                `json:"samples"`
	Warnings []Warning          `json:"warnings"`
	Details  map[Warning]string `json:"details,omitempty"`
	K        linalg.Matrix      `json:"K,omitzero"`
	A        linalg.Rows        `json:"A,omitempty"`
	B        linalg.Matrix      `json:"B,omitzero"`
	Bd       linalg.Matrix      `json:"Bd,omitzero"`
	Offset   linalg.Vector      `json:"offset"`
	Terms    linalg.Matrix      `json:"term_weights,omitzero"`
	observerFile
	Fit *fitFile `json:"fit,omitempty"`
	// Hidden is version 2's name for Fit.
	Hidden          *fitFile         `json:"hidden,omitempty"`
	Std             linalg.Rows      `json:"std"`
	OperatingPoint  linalg.Vector    `json:"operating_point"`
	InputCovariance linalg.Matrix    `json:"input_covariance,omitzero"`
	Commands        []screen.Command `json:"commands,omitempty"`
	Leeway          []int            `json:"leeway,omitempty"`
	Untold          []string         `json:"unexcited_inputs,omitempty"`
	Noise           linalg.Rows      `json:"noise"`
	Posterior       linalg.Rows      `json:"posterior"`
	Joint           linalg.Matrix    `json:"joint_posterior,omitzero"`
	Ahead           linalg.Matrix    `json:"variances_ahead,omitzero"`
	Own             affineFile       `json:"own"`
	Gain            *gainFile        `json:"gain,omitempty"`
	Replay          *Replay          `json:"replay,omitempty"`
	Past            estimate.Past    `json:"past,omitzero"`
}

type gainFile struct {
	K          linalg.Matrix      `json:"K"`
	Offset     linalg.Vector      `json:"offset"`
	Setpoint   map[string]float64 `json:"setpoint"`
	Q          linalg.Matrix      `json:"q"`
	R          linalg.Matrix      `json:"r"`
	Vouched    bool               `json:"vouched"`
	Doubts     []string           `json:"doubts"`
	Stability  *float64           `json:"stability_probability"`
	Controlled []string           `json:"controlled,omitzero"`
	Tuning     *Tuning            `json:"pid,omitempty"`
	Law        *law.Law           `json:"law,omitempty"`
}

func (g *Gain) file() *gainFile {
	if g == nil {
		return nil
	}
	return &gainFile{
		linalg.From(g.K), g.Offset, g.Setpoint, linalg.From(g.Q), linalg.From(g.R), g.Vouched,
		append([]string{}, g.Doubts...), g.Stability,
		g.Controlled, g.Tuning, g.law,
	}
}

func (f *gainFile) gain() *Gain {
	if f == nil {
		return nil
	}
	return &Gain{
		f.K.Dense(), f.Offset, f.Setpoint, symmetric(f.Q), symmetric(f.R), f.Vouched, f.Doubts, f.Stability,
		f.Controlled, f.Tuning, f.Law,
	}
}

// symmetric returns nil for an oblong matrix, which the model's check then refuses.
func symmetric(m linalg.Matrix) *mat.SymDense {
	if m.Rows != m.Cols {
		return nil
	}
	return m.Sym()
}

type affineFile struct {
	M      linalg.Rows   `json:"M"`
	Offset linalg.Vector `json:"offset"`
}

func rowsOf(m mat.Matrix) linalg.Rows { return linalg.RowsOf(linalg.From(m)) }

func fileOf(m *Model) modelFile {
	file := modelFile{
		formatLabel: formatLabel{formatName, formatVersion}, Layout: m.Layout, Units: m.Units,
		Setpoints: m.Setpoints, Regressors: m.Regressors(), Horizon: steps(m.Horizon),
		Structure: m.Structure, Rank: m.Rank(), Phi: linalg.From(m.Phi), PhiColumns: m.phiColumns, Validation: m.Validation,
		SensorNoise: m.SensorNoise, Instruments: m.Instruments, LagTrials: m.LagTrials,
		Whiteness: m.Whiteness, Unexcited: m.Unexcited,
		Tracking: m.Tracking, TermTrial: m.TermTrial, Ranges: m.ranges,
		Learnt: learntFile{m.Prior, modelfile.MethodsOf(m.methods), m.policies, m.unmodelled, m.delay,
			m.isWhiteAtOneStep, m.fleetMap, replayFileOf(m.replays)},
	}

	file.Inputs, file.Disturbances = append([]string{}, m.Inputs...), append([]string{}, m.Disturbances...)

	if m.fromOutputs {
		file.Measured, file.Order = m.States, cmp.Or(m.Order(), m.Lags*len(m.States))
	}
	if m.Dt > 0 {
		file.Dt = &m.Dt
	}
	for _, p := range m.Plants {
		a := linalg.From(p.A)
		// With no columns a matrix is still written with its rows, so that [A B] joins in any language.
		besideA := func(b *mat.Dense) linalg.Matrix {
			if b == nil {
				return linalg.Matrix{Rows: a.Rows}
			}
			return linalg.From(b)
		}
		file.Plants = append(file.Plants, plantFile{
			Name: p.Name, Samples: p.Samples, Warnings: append([]Warning{}, p.Warnings...),
			Details: p.Details, K: linalg.From(p.K),
			A: linalg.RowsOf(a), B: besideA(p.B), Bd: besideA(p.Bd), Terms: linalg.From(p.TermWeights), Offset: p.Offset,
			OperatingPoint: p.OperatingPoint, Noise: rowsOf(p.Noise), Posterior: rowsOf(p.Posterior), Joint: p.joint,
			Ahead: p.ahead,
			Own:   affineFile{rowsOf(p.Own.M), p.Own.Offset}, InputCovariance: linalg.From(p.InputCovariance),
			Commands: p.commands(),
			Leeway:   p.delaySlack, Untold: p.unidentifiedInputs, Gain: p.Gain.file(), Replay: p.Replay, Past: p.past,
		})

		if m.fromOutputs {
			file.Plants[len(file.Plants)-1].addObserver(m, &p)
		}
		if std := p.Std(); std != nil {
			file.Plants[len(file.Plants)-1].Std = rowsOf(std)
		}
	}
	return file
}

func (f modelFile) model() *Model {
	m := &Model{
		Layout: f.Layout, Units: f.Units, Structure: f.Structure, Phi: f.Phi.Dense(), phiColumns: f.PhiColumns,
		Prior: f.Learnt.Regression, Validation: f.Validation, Setpoints: f.Setpoints, policies: f.Learnt.Policies,
		SensorNoise: f.SensorNoise, Instruments: f.Instruments, LagTrials: f.LagTrials,
		Whiteness: f.Whiteness, Unexcited: f.Unexcited,
		fleetMap: f.Learnt.Map, unmodelled: f.Learnt.Unmodelled, delay: f.Learnt.Delay,
		isWhiteAtOneStep: f.Learnt.IsWhiteAtOneStep,
		Horizon:          int(f.Horizon), methods: f.Learnt.Methods.Fleet(arx.LayoutOf(f.Layout)), Tracking: f.Tracking,
		fromOutputs: f.Measured != nil, TermTrial: f.TermTrial, ranges: f.Ranges, replays: f.Learnt.Replay.replays(f.Layout),
	}
	if f.Dt != nil {
		m.Dt = *f.Dt
	}
	for _, p := range f.Plants {
		m.Plants = append(m.Plants, Plant{
			Name: p.Name, Samples: p.Samples, Warnings: p.Warnings, Details: p.Details, K: p.K.Dense(),
			A: p.A.Dense(), B: p.B.Dense(), Bd: p.Bd.Dense(), TermWeights: p.Terms.Dense(), Offset: p.Offset,
			OperatingPoint: p.OperatingPoint, Posterior: p.Posterior.Dense(), joint: p.Joint, ahead: p.Ahead,
			Own:   repr.Affine{M: p.Own.M.Dense(), Offset: p.Own.Offset},
			Noise: symmetric(p.Noise.Matrix()), InputCovariance: symmetric(p.InputCovariance), Gain: p.Gain.gain(),
			Replay: p.Replay, past: p.Past,
		})
		m.Plants[len(m.Plants)-1].setCommands(p.Commands)
		m.Plants[len(m.Plants)-1].delaySlack, m.Plants[len(m.Plants)-1].unidentifiedInputs = p.Leeway, p.Untold
		p.addFit(m, &m.Plants[len(m.Plants)-1])
	}
	return m
}
