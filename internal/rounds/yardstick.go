package rounds

import (
	"github.com/kindred/kindred/internal/linalg"
	"gonum.org/v1/gonum/floats"
)

// yardstick is pairs on which fits are scored. Of YY that needs only the trace, which costs no product to keep up.
type yardstick struct {
	Moments
	squares float64
}

// yardstickOf is [Prior.reduce] for pairs to be scored on.
func (p Prior) yardstickOf(room *linalg.Room, m Moments) yardstick {
	if m.Count == 0 {
		return yardstick{}
	}
	left := m.withoutYY().residual(room, p.Mean)
	return yardstick{left.project(room, p.Basis), m.YY.Trace() - linalg.Dot(p.Mean, m.ZY) - linalg.Dot(p.Mean, left.ZY)}
}

// meanSquare returns the mean square error of a fit, over all outputs.
func (t yardstick) meanSquare(room *linalg.Room, fit Regression) float64 {
	bias := t.missedBy(room, fit.Weights)
	floats.Sub(bias, fit.Offset)
	scatter := t.squares - 2*linalg.Dot(fit.Weights, room.Clone(t.ZY).AddMul(-0.5, t.ZZ, fit.Weights))
	return floored((scatter/float64(t.Count) + linalg.Inner(bias, bias)) / float64(len(bias)))
}

// errorOfRidge is the mean square error of a fit of other pairs, under a prior in whose coordinates both are.
func (t yardstick) errorOfRidge(room *linalg.Room, others Moments, prior Prior) float64 {
	defer room.Rewind(room.Mark())
	return t.meanSquare(room, prior.ridge(room, others))
}

// reducedFolds returns the folds in the coordinates of a prior.
func (p *plant) reducedFolds(room *linalg.Room, prior Prior) (folds [Folds]yardstick) {
	for f, blocks := range p.record.cut() {
		if len(blocks) != 1 || !blocks[0].verbatim() || blocks[0].count() > p.record.Regressors {
			folds[f] = prior.yardstickOf(room, p.folds()[f])
			continue
		}
		// A short fold is cheaper to reduce as rows.
		z, y := p.units.rows(room, blocks[0].Window)
		features, targets := room.Mul(z, prior.Basis), y.AddMul(-1, z, prior.Mean)
		fold := Moments{Count: z.Rows, ZMean: centre(features), YMean: centre(targets)}
		fold.ZZ, fold.ZY = room.Gram(features), room.TMul(features, targets)
		folds[f] = yardstick{fold, linalg.Dot(targets, targets)}
	}
	return folds
}

// restOf joins all the reduced folds but one.
func restOf(room *linalg.Room, folds [Folds]yardstick, omitted int) Moments {
	var moments [Folds]Moments
	for f, fold := range folds {
		moments[f] = fold.Moments
	}
	return without(room, moments, omitted)
}
