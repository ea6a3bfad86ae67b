package fleet

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// Place is where a plant lies along the two directions in which the fleet's coefficients
// differ most, once every channel is scaled by its spread.
type Place struct {
	Name    string  `json:"name"`
	X       float64 `json:"x"`
	Y       float64 `json:"y"`
	Outlier bool    `json:"outlier,omitzero"`
	// Newcomer says that the plant was fitted by [FewShot].
	Newcomer bool `json:"newcomer,omitzero"`
}

// fleetMap is the map of a fleet.
type fleetMap struct {
	// Centre and the two rows of Axes have an entry per coefficient.
	Centre linalg.Vector `json:"centre"`
	Axes   linalg.Matrix `json:"axes"`
	Places []Place       `json:"places"`
	// Figures has, in a model of newcomers, each figure's values in the fleet.
	Figures map[string][]float64 `json:"figures,omitempty"`
}

// Places returns the map of the fleet: its own plants, and then any newcomers that this model holds.
func (m *Model) Places() []Place { return append([]Place{}, m.fleetMap.Places...) }

func scaledCoefficients(m *Model, p *Plant) []float64 {
	if p.fitted != nil {
		return m.methods.Standardised(p.fitted.Theta)
	}
	regressors, outputs := m.Prior.Spreads()
	return p.fit(m.Layout).M.Clone().ScaleBoth(linalg.Reciprocals(outputs), regressors).Data
}

// mapSize is the length of a plant's scaled coefficients.
func (m *Model) mapSize() int {
	if m.Order() > 0 {
		return len(m.facts().Centre)
	}
	return len(m.Regressors()) * len(m.Outputs())
}

// drawMap finds the axes by subspace iteration on the plants that are no outliers.
func drawMap(m *Model) fleetMap {
	const iterations, mostPlants = 30, 500
	var members []linalg.Matrix
	for i := range m.Plants {
		if coefficients := scaledCoefficients(m, &m.Plants[i]); !m.Plants[i].Has(Outlier) &&
			(len(members) == 0 || i%(1+len(m.Plants)/mostPlants) == 0) {
			members = append(members, linalg.Shaped(1, len(coefficients), coefficients))
		}
	}
	rows := linalg.Stacked(members...)
	drawn := fleetMap{Centre: rows.Means(), Axes: linalg.New(2, rows.Cols)}
	axes := linalg.Gaussian(rand.New(rand.NewPCG(1, 1)), min(2, rows.Cols), rows.Cols)
	for rows, round := rows.Centre(), 0; round < iterations; round++ {
		axes = linalg.OrthonormalRows(linalg.Mul(linalg.MulT(axes, rows), rows))
	}
	drawn.Axes.RowRange(0, axes.Rows).Copy(axes)
	return drawn
}

// placing returns the map with the model's plants on it, in the place of any earlier newcomers.
func (f fleetMap) placing(m *Model, newcomers bool) fleetMap {
	var places []Place
	for _, place := range f.Places {
		if !place.Newcomer {
			places = append(places, place)
		}
	}
	for i := range m.Plants {
		coefficients := scaledCoefficients(m, &m.Plants[i])
		floats.Sub(coefficients, f.Centre)
		at := f.Axes.MulVec(coefficients)
		places = append(places, Place{m.Plants[i].Name, at[0], at[1], m.Plants[i].Has(Outlier), newcomers})
	}
	f.Places = places
	return f
}
