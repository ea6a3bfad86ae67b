package fleet

import (
	"errors"
	"slices"

	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/modelfile"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/policy"
	"github.com/kindred/kindred/repr"
)

// earlierFields are the fields of versions 1 and 2 that version 3 has moved. They are only ever read.
type earlierFields struct {
	Prior        *repr.Prior             `json:"prior,omitempty"`
	HorizonPrior *modelfile.HorizonPrior `json:"horizon_prior,omitempty"`
	Policies     []policy.Prior          `json:"setpoint_priors,omitempty"`
	Unmodelled   *arx.Unmodelled         `json:"omission,omitempty"`
	Delay        *diagnose.Delay         `json:"missed_delay,omitempty"`
	Map          *fleetMap               `json:"map,omitempty"`
}

// upgrade moves those fields to where they now stand. In versions 1 and 2 a fit for a horizon kept the phi, validation
// and whiteness of a one-step fit, and such a model still does.
func (f *modelFile) upgrade() error {
	if f.Version >= formatVersion {
		return nil
	}
	if f.Version == 1 && f.Horizon != 0 {
		return errors.New("version 1 has no horizon")
	}
	old := f.earlierFields
	hasHiddenStates := slices.ContainsFunc(f.Plants, func(p plantFile) bool { return p.Hidden != nil })
	f.Learnt = learntFile{
		Regression: old.Prior, Methods: old.HorizonPrior.Upgraded(), Policies: old.Policies,
		Unmodelled: old.Unmodelled, Delay: old.Delay,
		IsWhiteAtOneStep: old.HorizonPrior != nil && f.Whiteness.White && !hasHiddenStates,
	}
	if old.Map != nil {
		f.Learnt.Map = *old.Map
	}
	for i := range f.Plants {
		f.Plants[i].Fit = f.Plants[i].Hidden
	}
	return nil
}
