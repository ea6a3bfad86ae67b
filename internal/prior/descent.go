package prior

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
)

// task is a plant's normal equations for one row of shared parameters. They are about the directions' origin, and in
// their units.
type task struct{ information, downhill linalg.Matrix }

// descend runs DFW from the leading principal directions, and returns Φ.
//
// Each round fits every plant's F, and takes the gradient in Φ. The paper de-biases the gradient by fitting F on other
// rows. Normal equations have no other rows, so F's own covariance is allowed for instead. The step is whitened by the
// regressors' covariance, which these units make the identity, and by the covariance of the plants' F.
func (d directions) descend(rank int) linalg.Matrix {
	// The sampling error is worth half a nat for each parameter.
	const settled, mostRounds = 5e-4, 30
	phi := d.principal.RowRange(0, rank)
	if rank == phi.Cols {
		return phi
	}
	remainder := 0.0
	if d.shape == Nominal {
		remainder = stat.Mean(d.variances[rank:], nil)
	}
	tasks, moment := d.tasks(remainder), linalg.Congruence(d.whiten, d.population.meanBlock(d.moment))
	diversities := make([]linalg.Matrix, len(tasks))
	for range mostRounds {
		basis, before := phi.T(), inverse(linalg.Congruence(phi.T(), moment).AddDiagonal(1/Vague))
		sums := sumOver(len(tasks), len(moment.Data)*rank, func(room *linalg.Room, i int) []linalg.Matrix {
			t := tasks[i]
			spanned := room.Mul(t.information, basis)
			precision := linalg.FactorSemidefinite(room.Clone(before).AddSymTMul(1, basis, spanned))
			head := precision.Solve(room.TMul(basis, t.downhill))
			diversities[i] = precision.Inverse().AddSymMulT(1, head, head)
			return []linalg.Matrix{
				room.MulT(t.downhill, head).AddMul(-1, spanned, diversities[i]),
				room.Clone(diversities[i]).Scale(t.information.Trace()),
			}
		})
		ascent := sums[0].AddMul(-1, basis, linalg.Mul(phi, sums[0]))
		step := linalg.FactorSemidefinite(sums[1].AddDiagonal(sums[1].Trace() / Vague)).SolveRight(ascent)
		curvature := linalg.Dot(step,
			sumOver(len(tasks), len(moment.Data)*rank, func(room *linalg.Room, i int) []linalg.Matrix {
				return []linalg.Matrix{room.Mul(tasks[i].information, room.Mul(step, diversities[i]))}
			})[0])
		length := linalg.Dot(step, ascent) / curvature
		// Where the plants do not differ, or some plant's equations are not finite, there is no gain at all.
		if !(d.learnt.noise.Outputs*length*linalg.Dot(step, ascent)/2 > settled*float64(rank*(phi.Cols-rank))) {
			break
		}
		phi = linalg.OrthonormalRows(basis.Add(length, step).T())
	}
	return phi
}

// tasks returns the plants' tasks. Each leaves free all of a plant's other parameters, and a remainder of some
// variance.
func (d directions) tasks(remainder float64) []task {
	rows := d.population.Shared
	tasks := make([]task, len(d.among)*len(rows))
	parallel.Each(len(tasks), func(i int) {
		e, row := d.population.Own[d.among[i/len(rows)]], rows[i%len(rows)]
		others := slices.DeleteFunc(linalg.Indices(e.At.Rows), func(place int) bool { return slices.Contains(row, place) })
		all := d.learnt.noise.whitened(linalg.Heap, e.downhillAt(linalg.Heap, d.origin))
		information, downhill := e.Information.Pick(row, row), all.Pick(row, linalg.Indices(all.Cols))
		if len(others) > 0 {
			free := linalg.FactorSemidefinite(e.Information.Pick(others, others).AddDiagonal(1 / Vague))
			taken := free.Whiten(e.Information.Pick(others, row))
			information.AddSymTMul(-1, taken, taken)
			downhill.AddTMul(-1, taken, free.Whiten(all.Pick(others, linalg.Indices(all.Cols))))
		}
		information, downhill = linalg.Congruence(d.colour.T(), information), linalg.Mul(d.colour, downhill)
		if remainder > 0 {
			blur := linalg.FactorSemidefinite(information.Clone().Scale(remainder).AddDiagonal(1))
			information, downhill = blur.Solve(information).Symmetrize(), blur.Solve(downhill)
		}
		tasks[i] = task{information, downhill}
	})
	return tasks
}
