// Package export writes one plant of a model for other tools: MATLAB, NumPy, spreadsheets, C and Python.
// Users' names stay text in every format.
package export

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/atomicfile"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
)

// Format is a kind of file.
type Format struct {
	atomicfile.Kind
	// Content returns its bytes, for the plant that the settings name.
	Content func(model *fleet.Model, settings Settings) ([]byte, error)
}

// Settings say what is written.
type Settings struct {
	fleet.PolicySettings
	// Setpoint is where a plant with terms is linearised.
	Setpoint map[string]float64
}

// For returns the format of a path's extension.
func For(path string) (Format, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".mat":
		return through(atomicfile.MAT, writeMAT), nil
	case ".npz":
		return through(atomicfile.NPZ, writeNPZ), nil
	case ".csv":
		return through(atomicfile.Matrices, writeCSV), nil
	case ".py":
		return Format{atomicfile.Python, func(model *fleet.Model, settings Settings) ([]byte, error) {
			return model.Python(settings.PolicySettings)
		}}, nil
	case ".h":
		return Format{atomicfile.Header, func(model *fleet.Model, settings Settings) ([]byte, error) {
			return model.CHeader(settings.PolicySettings, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
		}}, nil
	}
	return Format{}, fault.Of(datasets.ErrSetting, "--out %q does not end in .mat, .npz, .csv, .h or .py", path)
}

// array is a named matrix, with a label for each row and, unless it is a vector, each column.
type array struct {
	name       string
	values     linalg.Matrix
	rows, cols []string
}

// list is named text.
type list struct {
	name  string
	items []string
}

const warnings = "warnings"

// bundle is what the formats of data hold.
type bundle struct {
	arrays []array
	lists  []list
	dt     float64
}

func through(kind atomicfile.Kind, write func(bundle) ([]byte, error)) Format {
	return Format{kind, func(model *fleet.Model, settings Settings) ([]byte, error) {
		b, err := bundleOf(model, settings)
		if err != nil {
			return nil, err
		}
		return write(b)
	}}
}

// add passes over a matrix that the plant does not have.
func (b *bundle) add(name string, m mat.Matrix, rows, cols []string) {
	if !linalg.Absent(m) {
		b.arrays = append(b.arrays, array{name, linalg.From(m), rows, cols})
	}
}

func (b *bundle) addVector(name string, values []float64, rows []string) {
	b.add(name, linalg.Shaped(len(values), 1, values).Dense(), rows, nil)
}

func bundleOf(model *fleet.Model, settings Settings) (bundle, error) {
	policy, err := model.ControlLaw(settings.PolicySettings)
	if err != nil && (!errors.Is(err, fleet.ErrNoGain) || len(settings.Limits)+len(settings.Safe) > 0) {
		return bundle{}, err
	}
	p, err := model.Plant(settings.Plant)
	if err != nil {
		return bundle{}, err
	}
	if p.A != nil {
		if p, err = model.Linearize(p, settings.Setpoint); err != nil {
			return bundle{}, err
		}
	}
	regressors, cautions := labels(model.Regressors())[:len(p.OperatingPoint)], p.Cautions()
	if policy != nil {
		cautions = policy.Cautions
	}
	if wording.Hint(cautions); p.A != nil && model.Nonlinear() {
		cautions = append(cautions, wording.Linearized(model, p))
	}
	// To python-control and MATLAB a sample time of 0 means continuous time, so an unknown one is a sample.
	b, offsetName := bundle{dt: 1}, "offset"
	if model.Dt > 0 {
		b.dt = model.Dt
	}
	if p.A != nil {
		stacked := stateNames(model, p, regressors)
		b.add("A", p.A, stacked, stacked)
		b.add("B", p.B, stacked, model.Inputs)
		b.add("Bd", p.Bd, stacked, model.Disturbances)
		b.add("C", model.System(p).C, model.States, stacked)
		b.add("D", cmp.Or(p.D, linalg.New(len(model.States), len(model.Inputs)).Dense()), model.States, model.Inputs)
		b.add("L", p.L, stacked, model.States)
		b.add("Dd", p.Dd, model.States, model.Disturbances)
		b.addVector("output_offset", p.OutputOffset, model.States)
		b.addVector("offset", p.Offset, stacked)
		offsetName = "gain_offset"
		cautions = append(cautions, b.addContinuous(model, p)...)
		if err := b.addParameters(model, settings); err != nil {
			return bundle{}, err
		}
	}
	if policy != nil {
		b.add("K", policy.K, model.Inputs, labels(policy.History))
		b.addVector(offsetName, policy.Offset, model.Inputs)
		b.addLimits("limits", policy.Limits, policy.Inputs)
		b.addLimits("ranges", policy.Ranges, slices.Concat(policy.States, policy.Disturbances))
		if len(settings.Safe) > 0 {
			b.addVector("safe", policy.Safe, policy.Inputs)
		}
		if policy.Forced {
			b.addVector("vouched", []float64{0}, []string{"gain"})
		} else if p.Gain != nil {
			b.addVector("vouched", []float64{1}, []string{"gain"})
		}
		if p.Gain != nil && p.Gain.Tuning != nil {
			b.addPID(*p.Gain.Tuning)
		}
		if policy.OwnStates > 0 {
			b.addController(model.Controller(p), policy)
		}
	}
	b.add("std", p.Std(), model.Outputs(), regressors)
	b.add("noise", p.Noise, model.Outputs(), model.Outputs())
	b.addVector("operating_point", p.OperatingPoint, regressors)
	b.lists = slices.DeleteFunc(append(b.lists, []list{
		{"name", []string{p.Name}}, {"states", model.States}, {"inputs", model.Inputs}, {"disturbances", model.Disturbances},
		{"regressors", regressors}, {warnings, cautions},
	}...), func(l list) bool { return len(l.items) == 0 })
	return b, nil
}

func labels(regressors []datasets.Regressor) (texts []string) {
	for _, r := range regressors {
		texts = append(texts, r.String())
	}
	return texts
}

// addController adds the map from the measurements to the inputs, with its sign, which K alone does not give.
func (b *bundle) addController(k control.System, policy *fleet.ControlLaw) {
	kept := labels(policy.History[len(policy.States):])
	b.add("controller_A", k.A, kept, kept)
	b.add("controller_B", k.B, kept, policy.States)
	b.add("controller_C", linalg.From(k.C).Scale(-1).Dense(), policy.Inputs, kept)
	b.add("controller_D", linalg.From(k.D).Scale(-1).Dense(), policy.Inputs, policy.States)
}

// stateNames numbers hidden states, of which the last hold the dead times.
func stateNames(model *fleet.Model, p *fleet.Plant, regressors []string) (names []string) {
	if model.Order() == 0 {
		return regressors[:len(p.Offset)]
	}
	for i := range p.Offset {
		names = append(names, fmt.Sprint("x", i+1))
		if i >= model.Order() {
			names[i] = fmt.Sprint("delay", i+1-model.Order())
		}
	}
	return names
}

func (b *bundle) addLimits(name string, given []fleet.Limit, columns []string) {
	limits := linalg.New(len(given), 2)
	for i, limit := range given {
		copy(limits.Row(i), []float64{limit.Low, limit.High})
	}
	if slices.ContainsFunc(limits.Data, func(v float64) bool { return !math.IsInf(v, 0) }) {
		b.add(name, limits.Dense(), columns, []string{"low", "high"})
	}
}
