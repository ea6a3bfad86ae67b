package fleet

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/design"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/names"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/words"
)

// SharedDesign is one set of gains for several plants.
type SharedDesign struct {
	Tuning Tuning
	// Plants has the loop that the gains make on each plant, sorted by name. Its Tuned is the plant's own tuning, unless
	// none meets the limit.
	Plants []*Design
	// Limiting is the plant that keeps the gains from being stiffer, or on which given gains have the highest peak
	// sensitivity.
	Limiting string
	// Vouched says that every plant's loop is vouched for.
	Vouched bool
	// Model is a copy of the given model, with the gains in each of those plants.
	Model *Model
}

// SharedPID tunes the stiffest single loop that holds on every plant whose name matches the settings' Plant, which is a
// glob. With Gains it judges those on each. A plant whose error bars do not hold has no say in the tuning, and is not
// vouched for.
func SharedPID(ctx context.Context, model *Model, settings PIDSettings) (*SharedDesign, error) {
	if err := model.Expect(datasets.Identification); err != nil {
		return nil, err
	}
	var all []string
	for _, p := range model.Plants {
		all = append(all, p.Name)
	}
	places := names.Glob(all, cmp.Or(settings.Plant, "*"))
	if places == nil {
		return nil, fault.Of(ErrUnknownPlant, "no plant matches %q; choose with [Plant.Name] from %s",
			settings.Plant, words.List(all, 20))
	}
	s, each := &SharedDesign{Vouched: true, Model: new(*model)}, settings
	if each.Force, each.RequireStable = true, false; settings.Gains == nil {
		tuning, limiting, err := model.tuneShared(ctx, places, settings)
		if err != nil {
			return nil, err
		}
		each.Gains, s.Limiting = tuning.Gains(), limiting
	}
	var err error
	if s.Plants, err = parallel.Map(ctx, len(places), func(i int) (*Design, error) {
		alone, own := *model, each
		alone.Plants, own.Plant = model.Plants[places[i]:][:1], ""
		return PID(&alone, own)
	}); err != nil {
		return nil, err
	}
	s.Tuning, s.Model.Plants = *s.Plants[0].Tuning, slices.Clone(model.Plants)
	for i, d := range s.Plants {
		if s.Model.Plants[places[i]].Gain, d.Model = &d.Gain, s.Model; !d.Vouched && settings.RequireStable {
			return nil, fmt.Errorf("%w: %s", ErrNotVouched, strings.Join(d.Doubts, "; and "))
		}
		s.Vouched = s.Vouched && d.Vouched
	}
	worst := slices.MaxFunc(s.Plants, func(a, b *Design) int {
		return cmp.Compare(a.PeakSensitivity(), b.PeakSensitivity())
	})
	s.Limiting = cmp.Or(s.Limiting, worst.Plant)
	return s, nil
}

// PeakSensitivity is the highest peak at any input, or +Inf for an unstable loop.
func (d *Design) PeakSensitivity() float64 {
	if d.PeakSensitivities == nil {
		return math.Inf(1)
	}
	return slices.Max(d.PeakSensitivities)
}

func (m *Model) tuneShared(ctx context.Context, places []int,
	settings PIDSettings) (_ Tuning, limiting string, _ error) {
	loop, err := m.loopOf(settings)
	if err != nil {
		return Tuning{}, "", err
	}
	doubts := func(place int) []string { return m.Plants[place].doubtsOn(m.Inputs[loop.Input]) }
	sound := slices.DeleteFunc(slices.Clone(places), func(place int) bool { return doubts(place) != nil })
	if len(sound) > 0 {
		places = sound
	}
	plants, err := parallel.Map(ctx, len(places), func(i int) (design.Plant, error) {
		near, err := m.forDesign(&m.Plants[places[i]]).Linearized(settings.Setpoint)
		near.Doubts = doubts(places[i])
		return near, cmp.Or(m.Plants[places[i]].checkIdentifiable(settings.Force), err)
	})
	if err != nil {
		return Tuning{}, "", err
	}
	best, at, err := design.SharedPID(ctx, plants, loop)
	return m.tuningOf(best), plants[at].Name, err
}
