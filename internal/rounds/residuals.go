package rounds

import (
	"context"
	"sync"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// ResidualCheck asks each plant to try a fit of its own on the rows that it keeps, in the units of its logs.
type ResidualCheck struct {
	Layout regressor.Layout
	// Among holds the plants' indices in ascending order, and Fits has an entry for each.
	Among []int
	Fits  []PlantFit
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
}

// Findings are those of some plants, with the members' residuals summed.
type Findings struct {
	Plants         []Finding
	Autocovariance Autocovariance
	Unmodelled     Unmodelled
}

// MergeSums takes in the sums of other plants.
func (f *Findings) MergeSums(other Findings) {
	f.Autocovariance.Merge(other.Autocovariance)
	f.Unmodelled.merge(other.Unmodelled)
}

// Check answers on every core.
func (l *Local) Check(ctx context.Context, check ResidualCheck) (Findings, error) {
	// The parts are fixed, so that the order of the sum does not depend on the cores.
	var parts [8]Findings
	var workers sync.WaitGroup
	all := Findings{Plants: make([]Finding, len(check.Among))}
	for p := range parts {
		workers.Go(func() {
			for i := p; i < len(check.Among) && ctx.Err() == nil; i += len(parts) {
				own := l.records[check.Among[i]].check(check.Layout, check.Fits[i])
				all.Plants[i] = own.Plants[0]
				if check.Fits[i].Member {
					parts[p].MergeSums(own)
				}
			}
		})
	}
	workers.Wait()
	for _, part := range parts {
		all.MergeSums(part)
	}
	return all, ctx.Err()
}

func (r *Record) check(layout regressor.Layout, fit PlantFit) Findings {
	total, stretches := r.Total(), r.Stretches()
	sums := residualAutocovariance(stretches, fit)
	covariance := linalg.From(total.ZZ.Scale(1 / float64(total.Count)).Sym())
	return Findings{
		Plants:         []Finding{{total.Count, total.ZMean, covariance, sums.Largest()}},
		Autocovariance: sums,
		Unmodelled:     unmodelledOf(layout, stretches, fit),
	}
}

// residuals returns those of rows (z, y).
func (f PlantFit) residuals(rows linalg.Matrix) linalg.Matrix {
	z, y := rows.ColRange(0, f.M.Cols), rows.ColRange(f.M.Cols, rows.Cols)
	return y.Clone().AddMulT(-1, z, f.M).AddToRows(-1, f.Offset)
}

func residualAutocovariance(stretches []linalg.Matrix, fit PlantFit) Autocovariance {
	if len(stretches) == 0 {
		return AutocovarianceOf(nil, fit.Noise)
	}
	var residuals, outputs []linalg.Matrix
	for _, rows := range stretches {
		outputs = append(outputs, rows.ColRange(fit.M.Cols, rows.Cols))
		residuals = append(residuals, fit.residuals(rows))
	}
	// The rows' own spread is the surest measure of the noise, but needs many rows.
	all := linalg.Stacked(residuals...)
	weight := float64(all.Cols)
	spread := linalg.Gram(all).Add(weight, fit.Noise).Scale(1 / (float64(all.Rows) + weight))
	return AutocovarianceOf(residuals, Whitener(spread, linalg.Stacked(outputs...).Variances()))
}
