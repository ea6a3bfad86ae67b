package rounds

import (
	"context"

	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/regressor"
)

// ResidualCheck asks each plant to try a fit of its own on the rows that it keeps, in the units of its logs.
type ResidualCheck struct {
	Layout regressor.Layout
	// Among holds the plants' indices in ascending order, and Fits has an entry for each.
	Among []int
	Fits  []PlantFit
	// Reference is the M that the fleet gives every plant, or empty if there is no fleet.
	Reference linalg.Matrix
}

// PlantFit is y = M z + Offset + noise.
type PlantFit struct {
	M, Noise linalg.Matrix
	Offset   []float64
	// Member says that its residuals count toward the fleet's.
	Member bool
	// UnmodelledRows is how many of its rows, at most, go into the fleet's [Unmodelled].
	UnmodelledRows int
}

// Finding is what one plant's logs say of its fit.
type Finding struct {
	Samples int
	// Mean and Covariance are those of z.
	Mean       []float64
	Covariance linalg.Matrix
	// Autocorrelation is that of the residuals.
	Autocorrelation Correlation
	// These are for identification: how the residuals follow a drive's past, whether the inputs are in
	// their right rows, where each drive's motion comes from, and how still each state is, if any rows are kept.
	Delay     DelayedCorrelation
	Alignment Alignment
	Motions   []DriveMotion
	Stillness []Stillness
	// Extremes are those of an expert's actions, or of the states of a plant with terms, in the rows that are kept.
	Extremes []actuator.Extremes
}

// Findings are those of some plants, with the members' residuals summed.
type Findings struct {
	Plants          []Finding
	Autocovariance  Autocovariance
	CrossCovariance CrossCovariance
	Unmodelled      Unmodelled
	// Omission is that of the plants whose rows were dropped.
	Omission Omission
}

// MergeSums takes in the sums of other plants.
func (f *Findings) MergeSums(other Findings) {
	f.Autocovariance.Merge(other.Autocovariance)
	f.CrossCovariance.Merge(other.CrossCovariance)
	f.Unmodelled.merge(other.Unmodelled)
	f.Omission = f.Omission.with(other.Omission)
}

// Check answers on every core.
func (l *Local) Check(ctx context.Context, check ResidualCheck) (Findings, error) {
	// The parts are fixed, so that the order of the sum does not depend on the cores.
	var parts [8]Findings
	all := Findings{Plants: make([]Finding, len(check.Among))}
	parallel.Each(len(parts), func(p int) {
		for i := p; i < len(check.Among) && ctx.Err() == nil; i += len(parts) {
			own := l.records[check.Among[i]].check(check, check.Fits[i])
			all.Plants[i] = own.Plants[0]
			if check.Fits[i].Member {
				parts[p].MergeSums(own)
			}
		}
	})
	for _, part := range parts {
		all.MergeSums(part)
	}
	return all, ctx.Err()
}

func (r *Record) check(check ResidualCheck, fit PlantFit) (f Findings) {
	room := linalg.TakeRoom()
	defer room.Release()
	total, stretches, layout := r.joined(room, r.blocks()), r.Stretches(), check.Layout
	own := Finding{
		Samples: total.Count, Mean: total.ZMean, Covariance: total.ZZ.Clone().Scale(1 / float64(total.Count)).Symmetrize(),
	}
	if len(stretches) == 0 && r.Checks != nil {
		return r.Checks.findings(layout, own)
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

// residuals returns those of stretches of rows (z, y), and their [Whitener].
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
