package fleet

import (
	"context"
	"errors"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/linalg"
)

// Inspection says how some logs are read, and whether they can support a fit.
type Inspection struct {
	// Files is empty for trajectories in memory.
	Files []datasets.Description `json:"files"`
	// The rest is empty if no columns were chosen, and none are named x1, x2, ….
	Layout  datasets.Layout   `json:"layout,omitzero"`
	Reading datasets.Reading  `json:"read,omitzero"`
	Plants  []PlantInspection `json:"plants,omitempty"`
	// Whiteness is the verdict on each plant's own regression. If one lag is not White, the columns are not a whole,
	// clean state.
	Whiteness Whiteness `json:"whiteness,omitzero"`
	// MayBeLate says that in most plants an input has a dead time past the lags, or that the logs leave room for one.
	MayBeLate bool `json:"may_be_late,omitzero"`
}

// PlantInspection is what one plant's logs offer a fit.
type PlantInspection struct {
	Name    string `json:"name"`
	Samples int    `json:"samples"`
	// Constant holds the regressed columns that never move.
	Constant []string `json:"constant"`
	// Collinear holds the columns that move as a linear function of one another. It is empty if there are too few samples
	// to tell.
	Collinear []string `json:"collinear"`
	// Excitations has an entry for each input, unless the logs are demonstrations.
	Excitations []Excitation `json:"excitations"`
	// Mixing comes from a least-squares fit to these logs alone. It is nil if there is no such fit, or it is not stable.
	Mixing *Mixing `json:"mixing"`
}

// Inspect reads a source as [Fit] would with the same settings, and learns no model.
func Inspect(ctx context.Context, source datasets.Source, settings Settings) (*Inspection, error) {
	logs, err := datasets.Open(source)
	if err != nil {
		return nil, err
	}
	defer logs.Close()
	inspection := new(Inspection)
	if inspection.Files, err = logs.Describe(ctx, settings.columns()); err != nil {
		return nil, err
	}
	layout, err := settings.Layout(logs)
	if errors.Is(err, datasets.ErrColumn) && len(settings.columns().All()) == 0 {
		return inspection, nil
	} else if err != nil {
		return nil, err
	}
	read, err := estimate.Inspect(ctx, estimate.Job{Layout: layout, Progress: settings.Progress}, logs)
	if err != nil {
		return nil, err
	}
	inspection.Layout, inspection.Reading, inspection.Whiteness = layout, read.Reading, Whiteness(read.Whiteness)
	inspection.MayBeLate = read.MayBeLate
	for _, plant := range read.Plants {
		inspection.Plants = append(inspection.Plants, inspectPlant(layout, plant))
	}
	return inspection, nil
}

func inspectPlant(layout datasets.Layout, plant datasets.Plant) PlantInspection {
	result := PlantInspection{
		Name: plant.Name, Samples: plant.Summary.Count(), Constant: []string{}, Collinear: []string{},
		Excitations: []Excitation{},
	}
	if result.Samples < 2 {
		return result
	}
	mean, scatter := plant.Summary.Regressors()
	covariance := linalg.From(scatter)
	var moving []int
	var names []string
	for i, r := range layout.Regressors()[:arx.LayoutOf(layout).LinearWidth()] {
		if r.Lag == 0 && diagnose.Constant(mean[i], covariance.At(i, i)) {
			result.Constant = append(result.Constant, r.Name)
		} else if r.Lag == 0 {
			moving, names = append(moving, i), append(names, r.Name)
		}
	}
	if result.Samples > len(moving)+2 {
		correlation, _ := linalg.Correlation(covariance.Pick(moving, moving))
		_, involved := diagnose.StillDirections(names, correlation, slices.Repeat([]float64{1}, len(moving)))
		result.Collinear = append(result.Collinear, involved...)
	}
	if layout.Kind == datasets.Identification {
		for _, e := range diagnose.ExcitationsOf(arx.LayoutOf(layout), result.Samples, mean, covariance) {
			result.Excitations = append(result.Excitations, Excitation(e))
		}
		result.Mixing = mixingAlone(arx.LayoutOf(layout), plant.Summary)
	}
	return result
}

// Excitation is how much of an input's motion is its own. B can be identified only from that part.
type Excitation struct {
	Input string `json:"input"`
	// Spread is the input's standard deviation, and Free the share of it that is left after
	// the best linear function of the other regressors: 0 under feedback with no dither.
	Spread float64 `json:"spread"`
	Free   float64 `json:"free"`
	// Partial says that the log is too short to try all of those regressors, so Free may be too high.
	Partial bool `json:"partial"`
}

// Sufficient reports whether the input moves on its own.
func (e Excitation) Sufficient() bool { return diagnose.Excitation(e).Sufficient() }
