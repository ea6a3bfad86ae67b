package replay

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
)

// mostLags bounds the lags of a plant that is learnt. One more is tried, to see whether they are enough.
const mostLags = 4

// moments are the moments of an expert's rows about their mean: every column at each lag, and then the next states.
type moments struct {
	Rows, Columns int
	Sums          linalg.Matrix
}

type momentsQuestion struct{ Units structure.Units }

func init() {
	ask.Handle[momentsQuestion]()
	ask.Handle[rangesQuestion]()
}

func (q momentsQuestion) Answer(p *pem.Plant) moments {
	rows := p.Rows(q.Units)
	columns, states := len(q.Units.Scale), len(rows.Layout.States)
	all := linalg.Shaped(0, (mostLags+1)*columns+states, nil)
	for _, pairs := range rows.Stretches {
		for k := mostLags; k < pairs.Rows; k++ {
			for lag := range mostLags + 1 {
				all.Data = append(all.Data, pairs.Row(k - lag)[:columns]...)
			}
			all.Rows, all.Data = all.Rows+1, append(all.Data, pairs.Row(k)[columns:]...)
		}
	}
	if all.Rows == 0 {
		return moments{0, columns, linalg.New(all.Cols, all.Cols)}
	}
	return moments{all.Rows, columns, linalg.Gram(all.Centre())}
}

// regress returns the weights of some targets on other entries, with a column per target, and the variances that they
// leave.
func (m moments) regress(targets, on []int) (weights linalg.Matrix, left []float64) {
	const ridge = 1e-9
	weights = linalg.FactorSemidefinite(m.Sums.Pick(on, on).AddDiagonal(ridge * float64(m.Rows))).
		Solve(m.Sums.Pick(on, targets))
	return weights, m.left(targets, on, weights, m.Rows-len(on))
}

func (m moments) left(targets, on []int, weights linalg.Matrix, freedom int) []float64 {
	// Variances under this, in standard units, are rounding.
	const rounding = 1e-8
	both := slices.Concat(on, targets)
	errors := linalg.Stacked(weights, linalg.Identity(len(targets)).Scale(-1))
	left := linalg.TMul(errors, linalg.Mul(m.Sums.Pick(both, both), errors)).Scale(1 / float64(freedom)).Diag()
	floats.AddConst(rounding, left)
	return left
}

func (m moments) lagged(columns []int, lags int) (places []int) {
	for lag := range lags {
		for _, column := range columns {
			places = append(places, lag*m.Columns+column)
		}
	}
	return places
}

func (m moments) next(states []int) (places []int) {
	for _, state := range states {
		places = append(places, (mostLags+1)*m.Columns+state)
	}
	return places
}

// explained returns, for each of some states, the share of its next value's residual variance that more regressors
// explain.
func (m moments) explained(states, some, more []int) []float64 {
	_, without := m.regress(m.next(states), some)
	_, shares := m.regress(m.next(states), more)
	for i, with := range shares {
		shares[i] = 1 - with/without[i]
	}
	return shares
}

// telling is a share that counts even in a state with a memory of its own.
const telling = 0.2

// moved returns the states that the actions move, directly or through other states. Where a state has a memory of its
// own, an expert that responds to it seems to foretell it, so a small share counts only where it has none.
func (m moments) moved(states int) (moved []int) {
	// A share is sure at so many times what chance gives its weights.
	const memoryless, sure = 0.05, 6
	everything := linalg.Indices(m.Columns)
	longest := m.lagged(everything, mostLags)
	for rest, isGrowing := everything[:states:states], true; isGrowing && len(rest) > 0; {
		far, near := m.explained(rest, m.lagged(rest, mostLags), longest), m.explained(rest, rest, everything)
		memory := m.explained(rest, everything, longest)
		var still []int
		for i, state := range rest {
			if far[i] > telling || memory[i] < memoryless && near[i]*float64(m.Rows) > sure*float64(m.Columns-len(rest)+1) {
				moved = append(moved, state)
			} else {
				still = append(still, state)
			}
		}
		rest, isGrowing = still, len(still) < len(rest)
	}
	slices.Sort(moved)
	return moved
}

// LearnPlant regresses the states on the actions, over all the experts. One expert's actions follow from its states,
// but experts that differ show what the actions do. Where they cannot, it says why instead.
func LearnPlant(ctx context.Context, survey pem.Survey) (_ *Plant, why string, _ error) {
	// The states must leave at least leastOwnAction of an action's variance unexplained.
	const rowsPerWeight, leastOwnAction = 10, 1e-4
	each, err := ask.All(ctx, survey.Sample(), momentsQuestion{survey.Units})
	if err != nil {
		return nil, "", err
	}
	states, columns := len(survey.Layout.States), len(survey.Units.Scale)
	all := moments{0, columns, linalg.New(each[0].Sums.Rows, each[0].Sums.Rows)}
	for _, own := range each {
		all.Rows += own.Rows
		all.Sums.Add(1, own.Sums)
	}
	everything := linalg.Indices(columns)
	if all.Rows < rowsPerWeight*(mostLags+1)*columns {
		return nil, "the demonstrations are too few to show the plant", nil
	}
	moved := all.moved(states)
	if moved == nil {
		return nil, "the demonstrations do not show what the actions do, since those follow from the states", nil
	}
	lags, longest := 1, all.lagged(everything, mostLags+1)
	for lags <= mostLags && slices.Max(all.explained(moved, all.lagged(everything, lags), longest)) > telling {
		lags++
	}
	if lags > mostLags {
		return nil, "the plant has more hidden states or dead time than the demonstrations can show", nil
	}
	on := all.lagged(everything, lags)
	for action := states; action < columns; action++ {
		_, left := all.regress([]int{action}, slices.Delete(slices.Clone(on), action, action+1))
		if left[0] < leastOwnAction {
			return nil, "the demonstrations do not show what each action does, since it follows from the other columns", nil
		}
	}
	weights, _ := all.regress(all.next(moved), on)
	if !areAlike(each, all.next(moved), on, weights) {
		return nil, "the experts' plants differ too much for the demonstrations to show them", nil
	}
	return plantOf(weights, moved, survey.Units, states), "", nil
}

// areAlike reports whether one plant serves most experts about as well as a regression of their own.
// If not, what seems to be an action's effect may only be how the plants differ.
func areAlike(each []moments, targets, on []int, weights linalg.Matrix) bool {
	const worst = 2
	var ratios []float64
	for _, own := range each {
		if own.Rows >= 2*len(on) {
			_, least := own.regress(targets, on)
			ratios = append(ratios, slices.Max(floats.DivTo(least, own.left(targets, on, weights, own.Rows), least)))
		}
	}
	return ratios != nil && linalg.Median(ratios) < worst
}

// plantOf returns a plant whose state is the moved states and the actions at each lag, without the latest actions.
func plantOf(weights linalg.Matrix, moved []int, units structure.Units, states int) *Plant {
	columns := len(units.Scale)
	kept := slices.DeleteFunc(linalg.Indices(weights.Rows), func(place int) bool {
		column := place % columns
		return column < states && !slices.Contains(moved, column) || place >= states && place < columns
	})
	whole := linalg.New(len(kept), weights.Rows)
	p := &Plant{C: linalg.New(states, len(kept))}
	for i, place := range kept {
		if place >= columns {
			whole.Set(i, place-columns, 1)
			continue
		}
		copy(whole.Row(i), weights.Col(i))
		p.C.Set(place, i, units.Scale[place])
	}
	p.A = whole.Pick(linalg.Indices(len(kept)), kept)
	p.B = whole.ColRange(states, columns).Clone().ScaleCols(linalg.Reciprocals(units.Scale[states:]))
	return p
}

type rangesQuestion struct{}

func (rangesQuestion) Answer(p *pem.Plant) (ranges actuator.Limits) {
	all := linalg.Stacked(p.Stretches()...)
	for column := range all.Cols {
		ranges = append(ranges, actuator.Limit{Low: slices.Min(all.Col(column)), High: slices.Max(all.Col(column))})
	}
	return ranges
}

// On returns the structure of a loop, for a fleet.
func (l Loop) On(ctx context.Context, survey pem.Survey) (Structure, error) {
	each, err := ask.All(ctx, survey.Plants, rangesQuestion{})
	if err != nil {
		return Structure{}, err
	}
	s := Structure{l, each[0][:len(l.Layout.States)]}
	for _, own := range each {
		for i, r := range s.Ranges {
			s.Ranges[i] = spanning(r, own[i])
		}
	}
	return s, nil
}
