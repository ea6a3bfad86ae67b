package estimate

import (
	"cmp"
	"context"
	"slices"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/policy"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/repr"
)

// Past is what a model keeps of a plant's rows, so that more can be added and the fleet's prior learnt again without
// them.
type Past struct {
	Moments Moments `json:"moments,omitzero"`
	// Fit is zero for a fit from moments.
	Fit  pem.Past       `json:"fit,omitzero"`
	Runs []screen.Marks `json:"runs,omitempty"`
	// IsCopy says that a plant with more rows has some of the same rows.
	IsCopy bool `json:"copy,omitzero"`
}

// MostKeptRegressors is the most regressors with which a model keeps its plants' moments. Past that they would be most
// of its file.
const MostKeptRegressors = 200

// Moments are the moments of the pairs (z, y). Scatter has the lower triangle of their centred products, row by row.
type Moments struct {
	Count   int           `json:"count"`
	Mean    linalg.Vector `json:"mean"`
	Scatter linalg.Vector `json:"scatter"`
}

func momentsKept(summary *repr.Summary) (m Moments) {
	if regressors, _ := summary.Dims(); regressors > MostKeptRegressors {
		return m
	}
	total := recordOf(summary).Total()
	m.Count, m.Mean = total.Count, slices.Concat(total.ZMean, total.YMean)
	scatter := total.Scatter()
	for i := range scatter.Rows {
		m.Scatter = append(m.Scatter, scatter.Row(i)[:i+1]...)
	}
	return m
}

// Suits reports whether the moments are absent, or are for pairs with so many entries.
func (m Moments) Suits(width int) bool {
	return m.Count == 0 || m.Count > 0 && len(m.Mean) == width && len(m.Scatter) == width*(width+1)/2
}

// Summary returns a summary with a share of the pairs' weight, and none of their rows.
func (m Moments) Summary(regressors int, share float64) *repr.Summary {
	count, width := max(int(share*float64(m.Count)), 1), len(m.Mean)
	scatter, outputs := linalg.New(width, width), width-regressors
	for i, rest := 0, m.Scatter; i < width; i, rest = i+1, rest[i+1:] {
		for j, product := range rest[:i+1] {
			scatter.Set(i, j, product)
			scatter.Set(j, i, product)
		}
	}
	scatter.Scale(float64(count) / float64(m.Count))
	return (*repr.Summary)(moments.Elsewhere(ask.Place{}, moments.Moments{
		Count: count, ZMean: slices.Clone(m.Mean[:regressors]), YMean: slices.Clone(m.Mean[regressors:]),
		ZZ: scatter.Block(0, 0, regressors, regressors), ZY: scatter.Block(0, regressors, regressors, outputs),
		YY: scatter.Block(regressors, regressors, outputs, outputs),
	}))
}

// Allow reports whether the pairs fail to reject a regression's weights, at any offset.
func (m Moments) Allow(fit arx.Fit) bool {
	outputs, width := fit.M.Rows, fit.M.Cols
	if m.Count <= width+1 || len(m.Mean) != width+outputs {
		return false
	}
	errors := linalg.Stacked(fit.M.T().Scale(-1), linalg.Identity(outputs))
	scatter := recordOf(m.Summary(width, 1)).Total().Scatter()
	return !isBeyondChance(excess(scatter, errors, m.Count-1), width*outputs, m.Count-1-width)
}

// before returns a share of the moments, merged with a later summary.
func (m Moments) before(later *repr.Summary, share float64) *repr.Summary {
	if m.Count == 0 {
		return later
	}
	regressors, _ := later.Dims()
	both := m.Summary(regressors, share)
	_ = both.Merge(later) // The model's check has seen to their shapes.
	return both
}

// keepPasts sets each plant's Past. A stream that forgets has none.
func (p *pipeline) keepPasts(ctx context.Context, plants []Plant) error {
	if p.stream != nil {
		if earlier := p.stream.Earlier; p.Continuation.History.Memory == 0 &&
			(earlier.Samples == 0 || earlier.Past.Moments.Count > 0) {
			plants[0].Past.Moments = momentsKept(earlier.Past.Moments.before(p.stream.Summary, 1))
		}
		return nil
	}
	summaries := p.summaries()
	kept, err := parallel.Map(ctx, len(plants), func(i int) (Moments, error) { return momentsKept(summaries[i]), nil })
	for i := 0; i < len(plants) && err == nil; i++ {
		past := &plants[i].Past
		past.Moments, past.Runs = kept[i], slices.Clone(p.Continuation.past(plants[i].Name).Runs)
		past.IsCopy = p.screened[plants[i].Name].isCopy || p.Continuation.past(plants[i].Name).IsCopy
		for _, run := range p.screened[plants[i].Name].runs {
			past.Runs = append(past.Runs, run.Fingerprint.Marks())
		}
		slices.SortFunc(past.Runs, func(a, b screen.Marks) int {
			return cmp.Or(cmp.Compare(a.Last, b.Last), cmp.Compare(a.First, b.First))
		})
		if p.pemFits != nil {
			past.Fit = p.pemFits[i].Past
		}
	}
	return err
}

// Relearnt returns a fleet with its priors learnt again from its members, or as it is if those are too few.
func (f Fleet) Relearnt(ctx context.Context, layout regressor.Layout, loops []policy.Loop,
	members []Past) (Fleet, error) {
	if len(members) < prior.SmallestFleet {
		return f, nil
	}
	var summaries []*repr.Summary
	var fits []pem.Past
	for _, member := range members {
		if summaries = append(summaries, member.Moments.Summary(layout.Width(), 1)); member.Fit.Theta != nil {
			fits = append(fits, member.Fit)
		}
	}
	if f.Methods != nil {
		// The moments then give only the baselines, and the bounds past which a plant is an outlier.
		baseline, err := repr.Learn(ctx, summaries, repr.Settings{Baseline: true})
		if err != nil {
			return f, err
		}
		f.Prior, f.Methods = baseline.Prior, f.Methods.Relearnt(ctx, fits, linalg.From(f.Phi).Rows, f.Structure)
		if f.Methods.Phi.Rows > 0 {
			f.Phi = f.Methods.Phi.Dense()
		}
		return f, ctx.Err()
	}
	learnt, err := f.Prior.Relearn(ctx, summaries)
	if err != nil {
		return f, err
	}
	f.Prior, f.Phi, f.Policies = learnt.Prior, learnt.Phi, slices.Clone(f.Policies)
	for action, usual := range f.Policies {
		tied := make([]*repr.Summary, len(summaries))
		for i, summary := range summaries {
			tied[i] = policy.Structure{Layout: layout, Loops: loops}.Restricted(summary, action, usual.Form)
		}
		if learnt, err = usual.Weights.Relearn(ctx, tied); err != nil {
			return f, err
		}
		f.Policies[action].Weights = learnt.Prior
	}
	if f.Replays != nil && f.Replays.Methods != nil {
		f.Replays = new(*f.Replays)
		f.Replays.Methods = f.Replays.Methods.Relearnt(ctx, fits, 0, repr.Nominal)
	}
	return f, ctx.Err()
}
