package estimate

import (
	"cmp"

	"github.com/kindred/kindred/fleet/internal/choose"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/equations"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/fleet/internal/structure/process"
	"github.com/kindred/kindred/fleet/internal/structure/statespace"
)

// Outputs is what is asked of a model whose state is not logged.
type Outputs struct {
	// Order is 0 to choose it.
	Order int
	// The dead times that are not fixed are searched for.
	innovations.Timing
	// IsOpen says that no setting rules out a regression.
	IsOpen bool
	// Equations is nil unless the user gave the structure.
	Equations *equations.Source
}

// families lists the structures that a job may take. A regression may have up to so many lags.
func (p *pipeline) families(mostLags int) (settings choose.Settings) {
	regression := arx.Lags{Most: mostLags}
	if p.layout().HasTerms() {
		settings.Baseline = func(s structure.Structure) structure.Structure {
			return arx.Structure{Layout: p.layout().Linear().WithLags(s.Facts().Lags)}
		}
	}
	// Terms act on lagged columns, which only a regression has.
	if p.Outputs == nil || p.layout().HasTerms() {
		settings.Families, settings.Frugal = []choose.Family{regression}, p.isUnasked && !arx.Affords(p.layout())
		return settings
	}
	settings.Families = []choose.Family{
		process.Shapes{Order: p.Outputs.Order, Timing: p.Outputs.Timing},
		statespace.Orders{Order: p.Outputs.Order, Timing: p.Outputs.Timing},
	}
	if given := p.Outputs.Equations; given != nil {
		settings.References, settings.Frugal = settings.Families, p.Horizon == 0
		settings.Families = []choose.Family{
			equations.Family{Source: *given, Timing: p.Outputs.Timing, Dt: cmp.Or(p.Dt, p.reading.Tick)},
		}
	} else if p.Outputs.IsOpen && arx.Affords(p.layout()) {
		settings.Rival = regression
	}
	return settings
}
