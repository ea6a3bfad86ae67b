package pem

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/regressor"
)

// MostParameters bounds a plant's, since the work grows with their square and more.
const MostParameters = 600

// Survey is what a search for a structure needs to know of a fleet's rows.
type Survey struct {
	Layout regressor.Layout
	Units  structure.Units
	// The order of Plants depends on their rows alone. TypicalRows is the median number of pairs that a plant keeps.
	Plants      []*Plant
	TypicalRows int
	// LongestRun is the pairs in a typical plant's longest stretch, and SpareRows how many of them the horizon leaves.
	LongestRun, SpareRows int
	// Budget is how many pairs one set of parameters may rest on.
	Budget int
	// Hold is for how many rows a typical plant's sensors repeat each reading, or 0.
	Hold int
	// IsUnderFeedback is set for a model for control, where most plants' inputs answer the noise.
	IsUnderFeedback bool
	// Sweeps says that in most plants each part of the log has frequencies of its own.
	Sweeps bool
}

// SearchRows is how many rows all the plants fit together while candidates are compared.
const SearchRows = 16000

// NewSurvey asks the plants for their profiles. SpareRows allows for no horizon yet.
func NewSurvey(ctx context.Context, layout regressor.Layout, plants []*Plant) (Survey, error) {
	profiles, err := ask.All(ctx, plants, profile{})
	if err != nil {
		return Survey{}, err
	}
	order := linalg.Indices(len(plants))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(profiles[a].Roughness, profiles[b].Roughness) })
	s := Survey{Layout: layout}
	var sorted []profile
	var pairs, longest, holds []float64
	sweeping := 0
	for _, i := range order {
		s.Plants, sorted = append(s.Plants, plants[i]), append(sorted, profiles[i])
		holds = append(holds, float64(profiles[i].Hold))
		pairs, longest = append(pairs, float64(profiles[i].Pairs)), append(longest, float64(profiles[i].Longest))
		if profiles[i].Sweeps {
			sweeping++
		}
	}
	s.Units, s.TypicalRows, s.LongestRun = unitsOf(sorted), int(linalg.Median(pairs)), int(linalg.Median(longest))
	s.SpareRows, s.Budget, s.Hold = s.LongestRun, int(floats.Sum(pairs)), int(linalg.Median(holds))
	s.Sweeps = 2*sweeping > len(plants)
	if s.IsAlone() {
		s.Budget = int(slices.Min(pairs))
	}
	return s, nil
}

// IsAlone reports whether the plants are too few to be a fleet.
func (s Survey) IsAlone() bool { return len(s.Plants) < prior.SmallestFleet }

// Sample returns enough of the plants for a first guess.
func (s Survey) Sample() []*Plant {
	const fewest = 8
	return linalg.EvenlySpaced(s.Plants, max(fewest, SearchRows/s.TypicalRows))
}

// profile describes the rows that a plant keeps. A blank profile is also the question that asks for one.
type profile struct {
	// Pairs counts the kept pairs, and Longest the pairs of the longest stretch.
	Pairs, Longest int
	Hold           int
	Sweeps         bool
	// Mean and Variance have an entry per column, and then per term.
	Mean, Variance []float64
	// Roughness is the variance of the first output's steps over the variance of that output. It orders plants whatever
	// their names and units.
	Roughness float64
}

func (profile) Answer(p *Plant) profile {
	stretches := p.Stretches()
	all := linalg.Stacked(stretches...)
	z := all.ColRange(0, p.layout.LinearWidth())
	own := profile{Pairs: all.Rows, Hold: p.Hold(), Mean: p.layout.Latest(z.Means()),
		Variance: p.layout.Latest(z.Variances())}
	if terms := p.layout.TermEntries(); terms != nil {
		values := regressor.WithTerms(z, p.layout.Tape()).ColRange(z.Cols, z.Cols+len(terms))
		means, variances := values.Means(), values.Variances()
		for i, entry := range terms {
			if entry.Lag == 0 {
				own.Mean, own.Variance = append(own.Mean, means[i]), append(own.Variance, variances[i])
			}
		}
	}
	for input := range p.layout.Inputs {
		own.Sweeps = own.Sweeps || isSweep(all.Col(p.layout.StateSize()+input))
	}
	for _, rows := range stretches {
		own.Longest = max(own.Longest, rows.Rows)
	}
	if steps := all.ColRange(z.Cols, z.Cols+1).Clone().Add(-1, all.ColRange(0, 1)); own.Variance[0] > 0 {
		own.Roughness = steps.Variances()[0] / own.Variance[0]
	}
	return own
}

// unitsOf centres and scales each column by all the plants' rows together.
func unitsOf(profiles []profile) (units structure.Units) {
	const rounding = 1e-13
	for column := range profiles[0].Mean {
		var means, variances, weights []float64
		for _, p := range profiles {
			means, variances = append(means, p.Mean[column]), append(variances, p.Variance[column])
			weights = append(weights, float64(p.Pairs))
		}
		centre, between := stat.PopMeanVariance(means, weights)
		scale := math.Sqrt(max(between, 0) + stat.Mean(variances, weights))
		if !(scale > rounding*math.Abs(centre)) {
			scale = cmp.Or(math.Abs(centre), 1)
		}
		units.Centre, units.Scale = append(units.Centre, centre), append(units.Scale, scale)
	}
	return units
}

// Hold returns the rows from one change of the outputs to the next if the sensors have a slower clock than the log,
// or else 0. Rounding repeats a value too, but then noise makes some changes follow at once, and a transient spreads
// them unevenly.
func (p *Plant) Hold() int {
	const fewestChanges, strays = 8, 20
	var gaps []int
	outputs, gap := p.Outputs(), 0
	for _, b := range p.blocks {
		if !b.follows {
			gap = 0
		}
		for k := range b.rows.Rows {
			if row := b.rows.Row(k); !slices.Equal(row[:outputs], row[len(row)-outputs:]) {
				if gap > 0 {
					gaps = append(gaps, gap)
				}
				gap = 1
			} else if gap > 0 {
				gap++
			}
		}
	}
	if slices.Sort(gaps); len(gaps) < fewestChanges {
		return 0
	}
	// Two clocks that are out of step give gaps that differ by a row.
	if least, usual := gaps[len(gaps)/strays], gaps[len(gaps)/2]; least > 1 && usual <= least+1 {
		return usual
	}
	return 0
}
