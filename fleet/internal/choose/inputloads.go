package choose

import (
	"slices"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// withInputLoads returns the fleet with loads at the input if a plant's rows call for those, or else nil. A fleet's
// tests seldom have such loads and a loop in service has. Under feedback a noise model without them biases the plant.
func (f *Fleet) withInputLoads(plant *pem.Plant, layout regressor.Layout, earlier Earlier) *Fleet {
	s, isLoadable := f.Chosen().(structure.Loadable)
	if !isLoadable || s.WithInputLoads() == nil ||
		!earlier.Fit.InputLoads && !(pem.UnderFeedback{Units: f.Units}).Answer(plant) {
		return nil
	}
	free, loaded := *f, *f
	free.Methods, loaded.Methods = slices.Clone(f.Methods), slices.Clone(f.Methods)
	for i, m := range f.Methods {
		free.Methods[i] = m.withFreeNoise()
		loaded.Methods[i] = free.Methods[i]
		loaded.Methods[i].Objective.Structure = m.Objective.Structure.(structure.Loadable).WithInputLoads()
	}
	cost := func(f *Fleet) float64 {
		_, m := earlier.method(f, plant, layout)
		q := pem.Fit{Units: f.Units, Objective: m.Objective, Prior: m.Prior}
		q.Objective.Leads = 1
		fit := q.Answer(plant)
		return fit.Cost + m.Prior.Cost(fit.Theta)
	}
	// A change can stand in for the loads, so a comparison always allows for them.
	if earlier.Fit.InputLoads || earlier.Apart || cost(&loaded) < cost(&free) {
		return &loaded
	}
	return nil
}

// withFreeNoise returns the method with a prior that says next to nothing of the noise.
func (m Method) withFreeNoise() Method {
	facts := m.Objective.Structure.Facts()
	added := linalg.Identity(len(facts.Centre))
	for _, i := range slices.Concat(facts.Shared...) {
		added.Set(i, i, 0)
	}
	if m.Spread = m.Spread.Clone().Add(1, added); m.Prior.Precision.Rows > 0 {
		covariance := linalg.FactorSemidefinite(m.Prior.Precision.Clone()).Inverse().Add(1, added)
		m.Prior.Precision = linalg.FactorSemidefinite(covariance).Inverse()
	}
	return m
}
