package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/design"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/words"
)

// Dynamics are the plants on which [CloseLoops] tries imitated gains.
type Dynamics struct {
	// name stands for them in messages.
	name    string
	signals design.Signals
	plants  []dynamicPlant
	// model is nil for a truth.
	model *Model
}

type dynamicPlant struct {
	name   string
	system control.System
	// One of truth and fitted is set.
	truth  *datasets.TruePlant
	fitted *Plant
}

// FittedDynamics returns the plants of an identification model.
func FittedDynamics(model *Model) (*Dynamics, error) {
	if err := model.Expect(datasets.Identification); err != nil {
		return nil, err
	}
	d := &Dynamics{signals: design.Signals{Columns: model.Columns, Units: model.Units, Dt: model.Dt}, model: model}
	for i := range model.Plants {
		d.plants = append(d.plants, dynamicPlant{name: model.Plants[i].Name, system: model.System(&model.Plants[i]),
			fitted: &model.Plants[i]})
	}
	return d, nil
}

// TrueDynamics returns the plants of a simulated fleet, whose experts' costs are known.
func TrueDynamics(truth *datasets.Truth) *Dynamics {
	if truth == nil {
		return nil
	}
	d := &Dynamics{signals: design.Signals{Columns: truth.Columns, Dt: truth.Dt}}
	for i, p := range truth.Plants {
		d.plants = append(d.plants, dynamicPlant{name: p.Name, system: p.System, truth: &truth.Plants[i]})
	}
	return d
}

// LoadDynamics reads an identification model, or the JSON of a [datasets.Truth].
func LoadDynamics(path string) (*Dynamics, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	dynamics, err := parseDynamics(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	dynamics.name = path
	return dynamics, nil
}

func parseDynamics(text []byte) (*Dynamics, error) {
	if label := (formatLabel{}); json.Unmarshal(text, &label) == nil && label.Format == datasets.TruthFormat {
		truth := new(datasets.Truth)
		err := truth.UnmarshalJSON(text)
		return TrueDynamics(truth), err
	}
	model := new(Model)
	if err := model.UnmarshalJSON(text); err != nil {
		return nil, err
	}
	return FittedDynamics(model)
}

// plant returns the only plant, or else the plant of an expert's name.
func (d *Dynamics) plant(expert string) (dynamicPlant, error) {
	if len(d.plants) == 1 {
		return d.plants[0], nil
	}
	return d.named(expert)
}

// Only returns dynamics with just one of the plants, on which every gain is then tried. The empty name leaves them all.
func (d *Dynamics) Only(name string) (*Dynamics, error) {
	if name == "" {
		return d, nil
	}
	plant, err := d.named(name)
	return &Dynamics{d.name, d.signals, []dynamicPlant{plant}, d.model}, err
}

func (d *Dynamics) named(name string) (dynamicPlant, error) {
	if at := slices.IndexFunc(d.plants, func(p dynamicPlant) bool { return p.name == name }); at >= 0 {
		return d.plants[at], nil
	}
	var known []string
	for _, p := range d.plants {
		known = append(known, p.name)
	}
	return dynamicPlant{}, fault.Of(ErrUnknownPlant,
		"the dynamics have no plant %q; choose with [LoopSettings.Plant] from %s", name, words.List(known, 20))
}
