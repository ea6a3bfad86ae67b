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
	first := draft{m.Shape, m.at(found[0].Theta)}
	richer := [][]structure.Structure{{s.form(s.withSecondLags(first), survey.Units, g)}}
	if outputs == 1 {
		richer = append(richer, []structure.Structure{s.form(s.intoIntegrator(first), survey.Units, g)})
	}
	_, _, err = try(ctx, richer...)
	return err
}

// intoIntegrator has each path feed one, with the slope that its step started with.
// The path's new lag comes out of the dead time, which stood for it.
func (s Shapes) intoIntegrator(d draft) draft {
	own := d.clone()
	own.Integrator, own.values[key{Offset, 0}], own.values[key{Load, len(s.Fixed)}] = true, 0, firstLoad
	own.values[key{LogTracking, 0}] = math.Log(innovations.FaintDrift)
	for path, isFixed := range s.Fixed {
		short := d.values[key{Delay, path}] / 3
		own.values[key{Gain, path}] /= d.lag(path)
		if own.values[key{LogLag, path}] = math.Log(max(short, 1)); !isFixed {
			own.values[key{Delay, path}] -= short
		}
	}
	return own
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
