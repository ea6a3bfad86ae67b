package design

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/names"
	"github.com/kindred/kindred/internal/words"
)

// ErrNoEquilibrium means a setpoint at which no constant inputs hold the plant.
var ErrNoEquilibrium = errors.New("no equilibrium")

// Distances below are in each column's standard deviations in the fleet's logs.
const (
	// reached is how near a setpoint must be met, since a fit is never exactly right on what can stand still.
	reached = 0.05
	// feeble is an effect on a setpoint so small that the move is made only if it must be.
	feeble = 0.02
	// stillDrift is a change per step that counts as none, and negligible is a move that counts as none.
	stillDrift, negligible = 1e-6, 1e-9
	// singular is the singular value that counts as zero.
	singular = 1e-12
)

// aim returns the logs' mean with a setpoint put in, and the states and inputs that are set.
func (p Plant) aim(setpoint map[string]float64) (point []float64, held []int, _ error) {
	columns := p.Layout.Columns()
	wanted, err := names.Assign(columns, setpoint)
	if err != nil {
		return nil, nil, fault.Wrap(datasets.ErrColumn, "[LQRSettings.Setpoint]", err)
	}
	point = slices.Clone(p.Near)
	if point == nil {
		point = slices.Clone(p.Mean)
	}
	for _, i := range slices.Sorted(maps.Keys(wanted)) {
		if !(math.Abs(wanted[i]) <= math.MaxFloat64) {
			return nil, nil, fault.Of(datasets.ErrSetting, "[LQRSettings.Setpoint]: %s is %g", columns[i], wanted[i])
		}
		point[i] = wanted[i]
		if i < len(p.Layout.States)+len(p.Layout.Inputs) {
			held = append(held, i)
		}
	}
	return point, held, nil
}

// equilibrium returns the value of each column at the equilibrium that meets the setpoint
// and lies nearest the logs' mean. Disturbances stay at their mean unless they are set.
// It also returns the states and inputs that are set.
func (p Plant) equilibrium(setpoint map[string]float64) (point []float64, held []int, _ error) {
	columns, spreads, n := p.Layout.Columns(), p.Spreads, len(p.Layout.States)
	free := len(p.Layout.States) + len(p.Layout.Inputs)
	point, held, err := p.aim(setpoint)
	if err != nil {
		return nil, nil, err
	}
	change, constant := p.Fit.Balance()
	drift := linalg.Shaped(n, 1, change.MulVec(point)).Add(1, linalg.Shaped(n, 1, constant)).
		ScaleRows(linalg.Reciprocals(spreads))
	change = change.ScaleBoth(linalg.Reciprocals(spreads), spreads).ColRange(0, free)
	nearest, along := linalg.LeastNorm(change, drift.Clone().Scale(-1), singular)
	if !(drift.AddMul(1, change, nearest).MaxAbs() <= stillDrift*(1+nearest.MaxAbs())) {
		return nil, nil, fault.Of(ErrNoEquilibrium,
			"plant %q has no equilibrium as fitted: it drifts whatever the inputs are", p.Name)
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
			return point, held, nil
		}
	}
	worst := slices.MaxFunc(held, func(a, b int) int {
		return int(math.Copysign(1, math.Abs(move.Data[a])-math.Abs(move.Data[b])))
	})
	return nil, nil, fault.Of(ErrNoEquilibrium,
		"no equilibrium of plant %q meets [LQRSettings.Setpoint]: the nearest has %s=%.4g, not %g; "+
			"set at most as many columns as there are inputs (%d)",
		p.Name, columns[worst], point[worst]+move.Data[worst]*spreads[worst], point[worst], len(p.Layout.Inputs))
}

// equilibria returns orthonormal columns that span the moves from one equilibrium to another, of the states and some
// inputs.
func (p Plant) equilibria(moving []int) (along linalg.Matrix) {
	_, along = linalg.LeastNorm(p.standardBalance(p.freeColumns(moving)), linalg.New(len(p.Layout.States), 1), singular)
	return along
}

func (p Plant) freeColumns(moving []int) []int {
	free := linalg.Indices(len(p.Layout.States))
	for _, input := range moving {
		free = append(free, len(p.Layout.States)+input)
	}
	return free
}

func (p Plant) standardBalance(columns []int) linalg.Matrix {
	rows, _ := p.Fit.Balance()
	return rows.ScaleBoth(linalg.Reciprocals(p.Spreads), p.Spreads).Pick(linalg.Indices(rows.Rows), columns)
}

// canHold reports whether moves along the equilibria take some states to any values.
func canHold(along linalg.Matrix, states []int) bool {
	return len(states) <= along.Cols &&
		slices.Min(linalg.SingularValues(along.Pick(states, linalg.Indices(along.Cols)))) > feeble
}

// checkHoldable returns an error unless some inputs can hold some states at setpoints.
func (p Plant) checkHoldable(states, moving []int) error {
	if len(states) == 0 || len(states) <= len(moving) && canHold(p.equilibria(moving), states) {
		return nil
	}

	reason := "in the steady state they hardly move, or only together"
	if len(states) > len(moving) {
		reason = "each needs an input of its own"
	} else if len(states) == 1 {
		reason = "in the steady state it hardly moves, as the speed of something that stands still"
	}
	return fault.Of(ErrNoEquilibrium, "%s cannot hold %s of plant %q at a setpoint: %s; choose other columns",
		words.List(linalg.Picked(p.Layout.Inputs, moving), len(moving)),
		words.List(linalg.Picked(p.Layout.States, states), len(states)), p.Name, reason)
}

// holdable returns, in order, states that the inputs can hold together. They come from the wished states, or if there
// are none, from those that the inputs move most freely.
func (p Plant) holdable(wished []int) []int {
	n, along := len(p.Layout.States), p.equilibria(linalg.Indices(len(p.Layout.Inputs)))
	candidates := slices.DeleteFunc(slices.Clone(wished), func(column int) bool { return column >= n })
	if len(candidates) == 0 {
		candidates = linalg.Indices(n)
		slices.SortStableFunc(candidates, func(a, b int) int {
			return cmp.Compare(along.RowRange(b, b+1).Norm(), along.RowRange(a, a+1).Norm())
		})
	}
	states := []int{}
	for _, state := range candidates {
		if more := append(slices.Clone(states), state); len(more) <= len(p.Layout.Inputs) && canHold(along, more) {
			states = more
		}
	}
	slices.Sort(states)
	return states
}

// slopes returns the change in each column's equilibrium for each disturbance, and then each setpoint, with only some
// inputs moving.
func (p Plant) slopes(controlled, moving []int) linalg.Matrix {
	n, columns := len(p.Layout.States), len(p.Spreads)
	given := slices.Concat(linalg.Indices(columns)[n+len(p.Layout.Inputs):], controlled)
	free := slices.DeleteFunc(p.freeColumns(moving), func(column int) bool { return slices.Contains(controlled, column) })
	slopes := linalg.New(columns, len(given))
	if len(given) == 0 {
		return slopes
	}
	moves, _ := linalg.LeastNorm(p.standardBalance(free), p.standardBalance(given).Scale(-1), singular)
	for j, cause := range given {
		slopes.Set(cause, j, 1)
		for i, column := range free {
			slopes.Set(column, j, moves.At(i, j)*p.Spreads[column]/p.Spreads[cause])
		}
	}
	return slopes
}
