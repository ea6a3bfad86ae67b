package main

import (
	"context"
	"math"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/repr"
)

// update is one round of a method on a batch of each task.
type update func(ctx context.Context, phi linalg.Matrix, tasks []batch) (linalg.Matrix, error)

// method is an update on the first few tasks.
type method struct {
	name   string
	tasks  int
	update update
}

// headShare is the part of a batch that fits F, which the paper leaves unstated.
const headShare = 0.25

func dfw(step, headShare float64) update {
	return func(ctx context.Context, phi linalg.Matrix, tasks []batch) (linalg.Matrix, error) {
		pairs := make([]repr.Pairs, len(tasks))
		for t, b := range tasks {
			pairs[t] = repr.Pairs{Z: b.z.Dense(), Y: b.y.Dense()}
		}
		next, err := repr.DFW(ctx, repr.Reuse(pairs), phi.Dense(), []repr.Round{{Step: step, Batch: tasks[0].z.Rows}},
			repr.DFWSettings{HeadShare: headShare})
		return linalg.From(next), err
	}
}

// leastSquares returns the weights of least norm that map z to y.
func leastSquares(z, y linalg.Matrix) linalg.Matrix {
	gram := linalg.Gram(z)
	return linalg.FactorSemidefinite(gram.AddDiagonal(1e-10 * gram.Trace() / float64(gram.Rows))).Solve(linalg.TMul(z, y))
}

// alternating is minimisation in F and descent in Φ. With neither of DFW's two changes it is FedRep.
type alternating struct {
	step             float64
	debiased, whiten bool
	// preconditioned divides the step by the mean of FᵀF, which the paper does not.
	preconditioned bool
}

func (a alternating) update(ctx context.Context, phi linalg.Matrix, tasks []batch) (linalg.Matrix, error) {
	descent, curvature := linalg.New(phi.Rows, phi.Cols), linalg.New(phi.Rows, phi.Rows)
	for _, all := range tasks {
		first, second := all, all
		if split := int(math.Round(headShare * float64(all.z.Rows))); a.debiased {
			first, second = all.rows(0, split), all.rows(split, all.z.Rows)
		}
		head := leastSquares(linalg.MulT(first.z, phi), first.y)
		errors := linalg.Mul(linalg.MulT(second.z, phi), head).Add(-1, second.y)
		gradient := linalg.TMul(linalg.MulT(errors, head), second.z).Scale(1 / float64(second.z.Rows))
		if a.whiten {
			gradient = linalg.FactorSemidefinite(linalg.Gram(second.z).Scale(1 / float64(second.z.Rows))).SolveRight(gradient)
		}
		descent.Add(-1/float64(len(tasks)), gradient)
		curvature.AddMulT(1/float64(len(tasks)), head, head)
	}
	if a.preconditioned {
		descent = linalg.FactorSemidefinite(curvature).Solve(descent)
	}
	return linalg.OrthonormalRows(phi.Clone().Add(a.step, descent)), ctx.Err()
}

func fedRep(step float64) update { return alternating{step: step}.update }

func addTo(summary *repr.Summary, b batch) error {
	for k := range b.z.Rows {
		if err := summary.Add(b.z.Row(k), b.y.Row(k)); err != nil {
			return err
		}
	}
	return nil
}

// pile keeps all the pairs that some tasks have given, for Kindred's own learner.
type pile []*repr.Summary

func (p *pile) add(tasks []batch) error {
	for t, b := range tasks {
		if t == len(*p) {
			*p = append(*p, new(repr.Summary))
		}
		if err := addTo((*p)[t], b); err != nil {
			return err
		}
	}
	return nil
}

// learn gives the learner the rank and the structure, which the other methods are given too.
func (p pile) learn(ctx context.Context, w *world) (*repr.Result, error) {
	return repr.Learn(ctx, p, repr.Settings{Rank: w.phi.Rows, Structure: repr.LowRank})
}
