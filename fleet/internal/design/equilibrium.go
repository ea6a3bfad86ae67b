package design

import (
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/names"
)

// ErrNoEquilibrium means a setpoint at which no constant inputs hold the plant.
var ErrNoEquilibrium = errors.New("no equilibrium")

// Distances below are in each column's standard deviations in the fleet's logs.
const (
	// reached is how near a setpoint must be met, since a fit is never exactly right on what can stand still.
	reached = 0.05
	// feeble is the effect on a setpoint of a move that is not worth making unless it must be.
	feeble = 0.02
	// stillDrift is the change in a step that counts as none, and negligible the move that does.
	stillDrift, negligible = 1e-6, 1e-9
	// singular is the singular value that counts as zero.
	singular = 1e-12
)

// equilibrium returns the value of each column at the equilibrium that meets the setpoint
// and lies nearest the logs' mean. Disturbances stay at their mean unless they are set.
func (p Plant) equilibrium(setpoint map[string]float64) ([]float64, error) {
	columns, n, free := p.Layout.Columns(), len(p.Layout.States), len(p.Layout.States)+len(p.Layout.Inputs)
	wanted, err := names.Assign(columns, setpoint)
	if err != nil {
		return nil, fault.Wrap(datasets.ErrColumn, "[LQRSettings.Setpoint]", err)
	}
	point, spreads := slices.Clone(p.Mean), p.Spreads
	var held []int
	for _, i := range slices.Sorted(maps.Keys(wanted)) {
		if !(math.Abs(wanted[i]) <= math.MaxFloat64) {
			return nil, fault.Of(datasets.ErrSetting, "[LQRSettings.Setpoint]: %s is %g", columns[i], wanted[i])
		}
		point[i] = wanted[i]
		if i < free {
			held = append(held, i)
		}
	}
	change := linalg.Mul(p.M, p.Layout.Steady()).AddDiagonal(-1)
	drift := linalg.Shaped(n, 1, change.MulVec(point)).Add(1, linalg.Shaped(n, 1, p.Offset)).ScaleRows(linalg.Reciprocals(spreads))
	change = change.ScaleBoth(linalg.Reciprocals(spreads), spreads).ColRange(0, free)
	nearest, along := linalg.LeastNorm(change, drift.Clone().Scale(-1), singular)
	if !(drift.AddMul(1, change, nearest).MaxAbs() <= stillDrift*(1+nearest.MaxAbs())) {
		return nil, fault.Of(ErrNoEquilibrium, "plant %q has no equilibrium as fitted: it drifts whatever the inputs are", p.Name)
	}
	var move linalg.Matrix
	for _, cutoff := range []float64{feeble, negligible} {
		shift, _ := linalg.LeastNorm(along.Pick(held, linalg.Indices(along.Cols)), nearest.Pick(held, []int{0}), cutoff)
		move = nearest.Clone().AddMul(-1, along, shift)
		if move.Pick(held, []int{0}).MaxAbs() <= reached {
			for i, step := range move.Data {
				if !slices.Contains(held, i) || math.Abs(step) > negligible {
					point[i] += step * spreads[i]
				}
			}
			return point, nil
		}
	}
	worst := slices.MaxFunc(held, func(a, b int) int { return int(math.Copysign(1, math.Abs(move.Data[a])-math.Abs(move.Data[b]))) })
	return nil, fault.Of(ErrNoEquilibrium, "no equilibrium of plant %q meets [LQRSettings.Setpoint]: the nearest has %s=%.4g, not %g; "+
		"set at most as many columns as there are inputs (%d)",
		p.Name, columns[worst], point[worst]+move.Data[worst]*spreads[worst], point[worst], len(p.Layout.Inputs))
}
