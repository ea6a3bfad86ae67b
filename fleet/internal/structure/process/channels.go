package process

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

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
	drafts, g, err := s.firstDrafts(ctx, survey, Shape{Lags: 1, Apart: true})
	if err != nil {
		return err
	}
	// One lag may lie far from a response that overshoots or first turns the wrong way, so zeros have a grid of their own.
	leading, _, err := s.firstDrafts(ctx, survey, Shape{Lags: 2, Pair: true, Zero: true, Apart: true})
	if err != nil {
		return err
	}
	s.Delays, s.Fixed = slices.Repeat(s.Delays, outputs), slices.Repeat(s.Fixed, outputs)
	forms := func(drafts ...draft) (all []structure.Structure) {
		for _, d := range drafts {
			all = append(all, s.form(d, survey.Units, g))
		}
		return all
	}
	found, _, err := try(ctx, forms(drafts...))
	if err != nil || found == nil {
		return err
	}
	first, _ := draftOf(found[0])
	richer := [][]structure.Structure{forms(s.withSecondLags(first)), forms(leading...)}
	if outputs == 1 {
		richer = append(richer, forms(s.intoIntegrator(first, 0)))
		if settling := first.settling(len(s.Fixed), survey.LongestRun); settling != 0 && settling != 1<<len(s.Fixed)-1 {
			richer = append(richer, forms(s.intoIntegrator(first, settling)))
		}
	}
	if found, _, err = try(ctx, richer...); err != nil || found == nil {
		return err
	}
	pairs, _ := draftOf(found[0])
	_, _, err = try(ctx, forms(s.weakestAfresh(pairs)))
	return err
}

func draftOf(t structure.Tried) (_ draft, isProcess bool) {
	if form, isFiltered := t.Structure.(*innovations.Form); isFiltered {
		if m, isProcess := form.Map.(*Model); isProcess {
			return draft{m.Shape, m.at(t.Theta)}, true
		}
	}
	return draft{}, false
}

// guessEach searches a grid for each output, and returns their paths side by side. Several outputs must be Apart.
func (q grid) guessEach(ctx context.Context, survey pem.Survey, shape Shape) (d draft, all guess, _ error) {
	outputs, drives := len(survey.Layout.States), survey.Layout.Drives()
	d = draft{shape, values{}}
	d.Outputs = outputs
	for q.Output = range outputs {
		g, err := q.search(survey.LongestRun, survey.LongestRun, shape, func(q grid) ([]gridAnswer, error) {
			return ask.All(ctx, survey.Sample(), q)
		})
		if err != nil || outputs == 1 {
			return draft{shape, g.values}, g, err
		}
		all.noise, all.startsAtZero = append(all.noise, g.noise...), all.startsAtZero || g.startsAtZero
		d.setOutput(q.Output, g.values, drives, d.Lags)
	}
	return d, all, nil
}

// setOutput takes the values of one output's paths, which are numbered as if it were alone.
func (v values) setOutput(output int, own values, drives, lags int) {
	for k, value := range own {
		each := drives
		if k.Role == Offset {
			each = 1
		} else if k.Role.isOfLags() {
			each *= lags
		}
		v[key{k.Role, output*each + k.of}] = value
	}
}

// weakestAfresh restarts the path with the least slope, with the slowest path's lags and no dead time. The grid may
// have fitted that path to what the other paths' coarse lags left over.
func (s Shapes) weakestAfresh(d draft) draft {
	var lags, slopes []float64
	for path := range s.Fixed {
		lags = append(lags, d.lag(path*d.Lags))
		slopes = append(slopes, math.Abs(d.values[key{Gain, path}])/lags[path])
	}
	own, weakest, slowest := d.clone(), floats.MinIdx(slopes), floats.MaxIdx(lags)
	for _, role := range []Role{LogLag, LogDamping} {
		own.values[key{role, weakest * d.Lags}] = d.values[key{role, slowest * d.Lags}]
	}
	if own.values[key{Gain, weakest}] = 0; !s.Fixed[weakest] {
		own.values[key{Delay, weakest}] = 0
	}
	return own
}

// settling has a bit for each path whose step ends within a run of so many rows.
func (d draft) settling(paths, rows int) (bits uint64) {
	const lagsToSettle = 3
	for path := range paths {
		if lagsToSettle*d.lag(path) < float64(rows) {
			bits |= 1 << path
		}
	}
	return bits
}

// intoIntegrator has each path feed an integrator, but for the settling ones, with the slope that its step started
// with. The path's new lag comes out of the dead time, which stood for it.
func (s Shapes) intoIntegrator(d draft, settling uint64) draft {
	own := d.clone()
	own.Settling = settling
	own.Integrator, own.values[key{Offset, 0}], own.values[key{Load, len(s.Fixed)}] = true, 0, firstLoad
	own.values[key{LogTracking, 0}] = math.Log(innovations.FaintDrift)
	for path, isFixed := range s.Fixed {
		if !own.integrates(path) {
			continue
		}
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
