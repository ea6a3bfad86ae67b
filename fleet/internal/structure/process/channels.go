package process

import (
	"context"
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/internal/ask"
)

// searchChannels is for several outputs. Each channel gets a lag and a dead time of its own, and then a second lag.
func (s Shapes) searchChannels(ctx context.Context, survey pem.Survey, try structure.Try) error {
	// A black box shares its states among the channels, and so serves better past so many.
	const mostChannels = 16
	outputs, drives := len(survey.Layout.States), survey.Layout.Drives()
	if outputs*drives > mostChannels || s.Feedthrough || s.Order != 0 {
		return nil
	}
	if err := s.Check(survey.Layout, survey.Reach); err != nil {
		return err
	}
	first, all := draft{Shape{Lags: 1, Apart: true, Outputs: outputs}, values{}}, guess{}
	for output := range outputs {
		q := grid{Units: survey.Units, Timing: s.Timing, Output: output}
		g, err := q.search(survey.Reach, survey.Reach, func(q grid) ([]gridAnswer, error) {
			return ask.All(ctx, survey.Sample(), q)
		})
		if err != nil {
			return err
		}
		first.values[key{Offset, output}], all.noise = g.values[key{Offset, 0}], append(all.noise, g.noise...)
		for drive := range drives {
			path := output*drives + drive
			first.values[key{LogLag, path}] = g.values[key{LogLag, 0}]
			first.values[key{Gain, path}], first.values[key{Delay, path}] = g.values[key{Gain, drive}],
				g.values[key{Delay, drive}]
		}
	}
	s.Delays, s.Fixed = slices.Repeat(s.Delays, outputs), slices.Repeat(s.Fixed, outputs)
	found, _, err := try(ctx, []structure.Structure{s.form(first, survey.Units, all)})
	if err != nil || found == nil {
		return err
	}
	single := found[0].Structure.(*innovations.Form).Map.(*Model).at(found[0].Theta)
	_, _, err = try(ctx, []structure.Structure{s.form(s.withSecondLags(draft{first.Shape, single}), survey.Units, all)})
	return err
}

// withSecondLags makes a well damped pair of each path's lag.
func (s Shapes) withSecondLags(d draft) draft {
	const damping = 1.4
	pairs := d.clone()
	pairs.Lags, pairs.Pair = 2, true
	for path, isFixed := range s.Fixed {
		pairs.values[key{LogLag, 2 * path}], pairs.values[key{LogDamping, 2 * path}] = math.Log(d.lag(path)),
			math.Log(damping)
		if !isFixed {
			pairs.values[key{Delay, path}] = max(d.values[key{Delay, path}]-d.lag(path)/(8*damping*damping), 0)
		}
	}
	return pairs
}
