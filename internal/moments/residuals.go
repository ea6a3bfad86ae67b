package moments

import (
	"context"
	"slices"

	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// ResidualCheck has each plant try a fit of its own on the rows that it keeps, in the units of its logs.
type ResidualCheck struct {
	Layout regressor.Layout
	// Fits has an entry per plant.
	Fits []PlantFit
	// Reference is the M that the fleet gives every plant, or empty if there is no fleet.
	Reference linalg.Matrix
}

// PlantFit is y = M z + Offset + noise.
type PlantFit struct {
	M, Noise linalg.Matrix
	Offset   []float64
	// Member says that the plant's residuals count toward the fleet's.
	Member bool
	// UnmodelledRows is the most of the plant's rows that go into the fleet's [Unmodelled].
	UnmodelledRows int
}

// Finding is what one plant's logs say of its fit.
type Finding struct {
	Samples int
	// Mean and Covariance are the moments of z.
	Mean       []float64
	Covariance linalg.Matrix
	// Autocorrelation is the largest in the residuals.
	Autocorrelation Correlation
	// These are for identification: how the residuals follow a drive's past, whether the inputs are in
	// their right rows, where each drive's motion comes from, and how still each state is, if any rows are kept.
	Delay     DelayedCorrelation
	Alignment Alignment
	Motions   []DriveMotion
	Stillness []Stillness
	// Extremes has the extremes, in the kept rows, of an expert's actions or of the states of a plant with terms.
	Extremes []actuator.Extremes
}

// Findings has the findings of some plants, with the members' residuals summed.
type Findings struct {
	Plants          []Finding
	Autocovariance  Autocovariance
	CrossCovariance CrossCovariance
	Unmodelled      Unmodelled
	// Omission comes from the plants whose rows were dropped.
	Omission Omission
}

// MergeSums takes in the sums of other plants.
func (f *Findings) MergeSums(other Findings) {
	f.Autocovariance.Merge(other.Autocovariance)
	f.CrossCovariance.Merge(other.CrossCovariance)
	f.Unmodelled.merge(other.Unmodelled)
	f.Omission = f.Omission.with(other.Omission)
}

func (r *Record) check(check residualCheck) (f Findings) {
	room := linalg.TakeRoom()
	defer room.Release()
	stretches, layout, fit, own := r.Stretches(), check.Layout, check.Fit, Finding{}
	if len(stretches) == 0 && r.Checks != nil {
		return r.Checks.findings(layout)
	} else if len(stretches) == 0 {
		return Findings{Plants: []Finding{own}}
	}
	residuals, whitener := fit.residuals(room, stretches)
	f.Autocovariance = AutocovarianceOf(residuals, whitener)
	own.Autocorrelation = f.Autocovariance.Largest()
	if layout.Imitation || layout.HasTerms() {
		own.Extremes = extremesOf(stretches, r.Outputs)
	}
	if !layout.Imitation {
		unbroken := regressor.Unbroken(r.Outputs, stretches...)
		f.CrossCovariance, own.Motions = CrossCovarianceOf(layout, unbroken, room.Mul(room.Stacked(residuals...), whitener))
		own.Delay, own.Alignment = f.CrossCovariance.Clearest(layout.Lags), alignmentOf(layout, unbroken, check.Reference)
		own.Stillness = stillnessOf(layout, stretches)
		f.Unmodelled = unmodelledOf(layout, UnmodelledLags(layout), unbroken, fit)
	}
	if r.Checks != nil {
		f.MergeSums(r.Checks.sums())
		own.Autocorrelation, own.Delay = f.Autocovariance.Largest(), f.CrossCovariance.Clearest(layout.Lags)
	}
	f.Plants = []Finding{own}
	return f
}

func extremesOf(stretches []linalg.Matrix, outputs int) []actuator.Extremes {
	extremes := make([]actuator.Extremes, outputs)
	for _, rows := range stretches {
		for k := range rows.Rows {
			for i, action := range rows.Row(k)[rows.Cols-outputs:] {
				extremes[i].Add(action)
			}
		}
	}
	return extremes
}

// residuals returns the residuals of stretches of rows (z, y), and their [Whitener].
func (f PlantFit) residuals(room *linalg.Room,
	stretches []linalg.Matrix) (residuals []linalg.Matrix, whitener linalg.Matrix) {
	var outputs []linalg.Matrix
	for _, rows := range stretches {
		z, y := rows.ColRange(0, f.M.Cols), rows.ColRange(f.M.Cols, rows.Cols)
		outputs, residuals = append(outputs, y), append(residuals, room.Clone(y).AddMulT(-1, z, f.M).AddToRows(-1, f.Offset))
	}
	// The rows' own spread is the surest measure of the noise, but needs many rows.
	all := room.Stacked(residuals...)
	weight := float64(all.Cols)
	spread := linalg.Gram(all).Add(weight, f.Noise).Scale(1 / (float64(all.Rows) + weight))
	return residuals, Whitener(spread, room.Stacked(outputs...).Variances())
}

// residualCheck is one plant's part of a ResidualCheck. Its correlations come back only if they are to be Summed.
type residualCheck struct {
	Layout    regressor.Layout
	Fit       PlantFit
	Reference linalg.Matrix
	Summed    bool
}

// On checks some plants. It sums the correlations of only evenly spaced members, so that memory is bounded however
// large the fleet.
func (c ResidualCheck) On(ctx context.Context, plants []*Kept) (all Findings, _ error) {
	const mostNumbers, fewestSummed = 2 << 20, 8
	outputs, isSummed := len(c.Layout.Outputs()), make([]bool, len(plants))
	each := outputs * (CorrelationSteps*outputs + longestDelay*c.Layout.Drives())
	for _, member := range linalg.EvenlySpaced(c.members(), max(mostNumbers/each, fewestSummed)) {
		isSummed[member] = true
	}
	answers, err := ask.Each(ctx, plants, func(i int) residualCheck {
		return residualCheck{c.Layout, c.Fits[i], c.Reference, isSummed[i]}
	})
	if err != nil {
		return all, err
	}
	for i, total := range FleetOf(plants).Totals {
		own := answers[i].Plants[0]
		own.Samples, own.Mean = total.Count, total.ZMean
		own.Covariance = total.ZZ.Clone().Scale(1 / float64(total.Count)).Symmetrize()
		if all.Plants = append(all.Plants, own); c.Fits[i].Member {
			all.MergeSums(answers[i])
		}
	}
	return all, nil
}

func (c ResidualCheck) members() []int {
	return slices.DeleteFunc(linalg.Indices(len(c.Fits)), func(i int) bool { return !c.Fits[i].Member })
}

func (q residualCheck) Answer(k *Kept) Findings {
	f := k.record.check(q)
	if !q.Summed {
		f.Autocovariance, f.CrossCovariance = Autocovariance{}, CrossCovariance{}
	}
	return f
}
