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

// searchChannels gives each channel a lag and a dead time of its own, and then a second lag.
func (s Shapes) searchChannels(ctx context.Context, survey pem.Survey, try structure.Try) error {
	// The work grows with the cube of the channels, and a black box shares its states among them.
	const mostChannels = 36
	outputs := len(survey.Layout.States)
	if channels := outputs * survey.Layout.Drives(); channels == 1 || channels > mostChannels || s.Feedthrough ||
		s.Order != 0 {
		return nil
	}
	drafts, g, err := s.firstDrafts(ctx, survey, true)
	if err != nil {
		return err
	}
	s.Delays, s.Fixed = slices.Repeat(s.Delays, outputs), slices.Repeat(s.Fixed, outputs)
	var starts []structure.Structure
	for _, d := range drafts {
		starts = append(starts, s.form(d, survey.Units, g))
	}
	found, _, err := try(ctx, starts)
	if err != nil || found == nil {
		return err
	}
	m := found[0].Structure.(*innovations.Form).Map.(*Model)
	_, _, err = try(ctx, []structure.Structure{
		s.form(s.withSecondLags(draft{m.Shape, m.at(found[0].Theta)}), survey.Units, g),
	})
	return err
}

// withSecondLags makes a well damped pair of each path's lag.
// The shorter comes out of the dead time, which stood for it.
func (s Shapes) withSecondLags(d draft) draft {
	const leastRatio = 8
	pairs := d.clone()
	pairs.Lags, pairs.Pair = 2, true
	for path, isFixed := range s.Fixed {
		lag, delay := d.lag(path), d.values[key{Delay, path}]
		short := min(lag/leastRatio, max(delay, 1))
		pairs.values[key{LogLag, 2 * path}], pairs.values[key{LogDamping, 2 * path}] = math.Log(lag), math.Log(lag/short/4)/2
		if !isFixed {
			pairs.values[key{Delay, path}] = max(delay-short/2, 0)
		}
	}
	return pairs
}

// guessEach searches a grid for each output, and returns their lags side by side. Several outputs must be apart.
func (q grid) guessEach(ctx context.Context, survey pem.Survey, apart bool) (d draft, all guess, _ error) {
	outputs, drives := len(survey.Layout.States), survey.Layout.Drives()
	d = draft{Shape{Lags: 1, Apart: true, Outputs: outputs}, values{}}
	for q.Output = range outputs {
		g, err := q.search(survey.Reach, survey.Reach, apart, func(q grid) ([]gridAnswer, error) {
			return ask.All(ctx, survey.Sample(), q)
		})
		if err != nil || outputs == 1 {
			return draft{Shape{Lags: 1, Apart: apart}, g.values}, g, err
		}
		all.noise, all.startsAtZero = append(all.noise, g.noise...), all.startsAtZero || g.startsAtZero
		d.values[key{Offset, q.Output}] = g.values[key{Offset, 0}]
		for drive := range drives {
			path := q.Output*drives + drive
			d.values[key{LogLag, path}] = g.values[key{LogLag, drive}]
			d.values[key{Gain, path}], d.values[key{Delay, path}] = g.values[key{Gain, drive}], g.values[key{Delay, drive}]
		}
	}
	return d, all, nil
}
