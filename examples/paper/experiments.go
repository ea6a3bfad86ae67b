package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/repr"
)

const (
	allTasks = 25
	ours     = "Kindred, on all the data so far"
)

func (e effort) figures() []*figure {
	rivals := func(dfwStep, fedRepStep float64, tasks ...int) func(*world) []method {
		return func(*world) (methods []method) {
			for _, count := range tasks {
				methods = append(methods, method{fmt.Sprint("DFW, T = ", count), count, dfw(dfwStep, headShare)})
			}
			for _, count := range tasks {
				if count == allTasks || count == 1 && len(tasks) > 2 {
					methods = append(methods, method{fmt.Sprint("FedRep, T = ", count), count, fedRep(fedRepStep)})
				}
			}
			return methods
		}
	}
	// The paper gives no steps for imitation. These are half of the largest that are safe.
	safeRivals := func(w *world) []method {
		step := 0.5 / w.greatestDiversity()
		return rivals(step, step/w.greatestVariance(), allTasks, 1)(w)
	}
	ablations := func(whitenedStep, plainStep float64) func(*world) []method {
		return func(*world) []method {
			return []method{
				{"DFW", allTasks, dfw(whitenedStep, headShare)},
				{"DFW, split evenly", allTasks, dfw(whitenedStep, 0.5)},
				{"FedRep", allTasks, fedRep(plainStep)},
				{"de-biasing alone", allTasks, alternating{step: plainStep, debiased: true}.update},
				{"whitening alone", allTasks, alternating{step: whitenedStep, whiten: true}.update},
			}
		}
	}
	return []*figure{
		e.convergence("1a", "Regression", regression, 0, true, rivals(7.5e-3, 7.5e-3, allTasks, 1)),
		e.againstNetwork(),
		e.convergence("1c", "Identification", identification(0.01), 0, true, rivals(0.1, 2e-3, allTasks, 1)),
		e.convergence("2", "Regression, by number of tasks", regression, 100, true, rivals(7.5e-3, 7.5e-5, allTasks, 5, 1)),
		e.convergence("3", "Identification, by number of tasks", identification(0.01), 100, true,
			rivals(0.1, 2e-3, allTasks, 5, 1)),
		e.convergence("4", "Imitation", imitation, 0, true, safeRivals),
		e.convergence("4-centred", "Imitation, with entries about zero", centredImitation, 0, true, safeRivals),
		e.stepSearch(),
		e.convergence("ablation-regression", "Regression, with one change at a time", regression, 0, false,
			ablations(7.5e-3, 7.5e-3)),
		e.convergence("ablation-identification", "Identification, with one change at a time", identification(0.01), 0, false,
			ablations(0.1, 2e-3)),
		e.scaling(), e.fewShot(), e.averagedSGD(),
	}
}

func (w *world) greatestDiversity() float64 {
	var heads []mat.Matrix
	for _, m := range w.truth {
		heads = append(heads, linalg.MulT(m, w.phi).Dense())
	}
	_, greatest, _ := repr.TaskDiversity(heads) // The heads are finite and alike in shape.
	return greatest
}

func (w *world) greatestVariance() float64 {
	b, _ := w.draw(0, 1000) // An error here comes again with the first batch.
	return math.Pow(slices.Max(append(linalg.SingularValues(b.z), 1)), 2) / 1000
}

func (w *world) distance(phi mat.Matrix) float64 {
	distance, err := repr.SubspaceDistance(phi, w.phi.Dense())
	if err != nil {
		return 1
	}
	return distance
}

// recorded thins the rounds of a curve to about 20 a decade.
func recorded(round, last int) bool {
	return round == last || int(20*math.Log10(float64(round))) != int(20*math.Log10(float64(round+1)))
}

// convergence gives every method the same start and the same fresh batches.
func (e effort) convergence(name, title string, makeWorld worldMaker, firstSeed uint64, withOurs bool,
	methodsFor func(*world) []method) *figure {
	return &figure{name: name, title: title, xLabel: "round", yLabel: "subspace distance", trials: e.trials,
		trial: func(ctx context.Context, seed uint64) (samples []sample, err error) {
			w, err := makeWorld(firstSeed+seed, allTasks)
			if err != nil {
				return nil, err
			}
			methods, learning := methodsFor(w), withOurs && int(seed) < e.slowTrials
			var all pile
			var learnt []sample
			for round, phis := 1, slices.Repeat([]linalg.Matrix{w.start()}, len(methods)); round <= e.rounds; round++ {
				tasks, err := w.batches(allTasks, w.batchSize)
				for i, m := range methods {
					if err == nil {
						phis[i], err = m.update(ctx, phis[i], tasks[:m.tasks])
					}
					if recorded(round, e.rounds) {
						samples = append(samples, sample{m.name, float64(round), w.distance(phis[i].Dense())})
					}
				}
				if err == nil && learning {
					err = all.add(tasks)
				}
				if err == nil && learning && (round == 1 || e.thorough && (round == 20 || round == e.rounds)) {
					var result *repr.Result
					if result, err = all.learn(ctx, w); err == nil {
						learnt = append(learnt, sample{ours, float64(round), w.distance(result.Phi)})
					}
				}
				if err != nil {
					return nil, err
				}
			}
			return append(samples, learnt...), nil
		}}
}

// againstNetwork is figure 1b. The paper gives no step for the network, so it has FedRep's.
func (e effort) againstNetwork() *figure {
	const step, hidden, few = 7.5e-3, 64, 5
	return &figure{name: "1b", title: "Regression, against a ReLU network", xLabel: "round",
		yLabel: "loss over that of the truth",
		trials: max(2, e.slowTrials), trial: func(ctx context.Context, seed uint64) (samples []sample, err error) {
			w, _ := regression(seed, allTasks)
			check, _ := w.draw(allTasks, 5000) // Regression cannot fail.
			best := loss(linalg.MulT(check.z, w.phi), check.y)
			record := func(curve string, round int, features linalg.Matrix) {
				samples = append(samples, sample{curve, float64(round), loss(features, check.y) / best})
			}
			phi, many, some := w.start(), newNetwork(w.rng, w.phi.Cols, hidden, w.phi.Rows),
				newNetwork(w.rng, w.phi.Cols, hidden, w.phi.Rows)
			single := phi
			for round := 1; round <= e.networkRounds; round++ {
				tasks, _ := w.batches(allTasks, w.batchSize)
				if round <= e.rounds {
					var singleErr error
					phi, err = dfw(step, headShare)(ctx, phi, tasks)
					single, singleErr = dfw(step, headShare)(ctx, single, tasks[:1])
					if err := cmp.Or(err, singleErr); err != nil {
						return nil, err
					}
				}
				if round <= e.rounds && recorded(round, e.rounds) {
					record(fmt.Sprint("DFW, T = ", allTasks), round, linalg.MulT(check.z, phi))
					record("DFW, T = 1", round, linalg.MulT(check.z, single))
				}
				many.descend(step, tasks)
				some.descend(step, tasks[:few])
				if recorded(round, e.networkRounds) {
					record(fmt.Sprint("network, T = ", allTasks), round, many.features(check.z))
					record(fmt.Sprint("network, T = ", few), round, some.features(check.z))
				}
				if round == 1 {
					result, err := learnFrom(ctx, w, tasks)
					if err != nil {
						return nil, err
					}
					record(ours, round, linalg.MulT(check.z, linalg.From(result.Phi)))
				}
			}
			return samples, ctx.Err()
		}}
}

func learnFrom(ctx context.Context, w *world, tasks []batch) (*repr.Result, error) {
	var all pile
	if err := all.add(tasks); err != nil {
		return nil, err
	}
	return all.learn(ctx, w)
}

// settleEach runs some updates on the same fresh batches, from the paper's start.
func (w *world) settleEach(ctx context.Context, updates []update,
	tasks, batchSize, rounds int) ([]linalg.Matrix, error) {
	phis := slices.Repeat([]linalg.Matrix{w.start()}, len(updates))
	for range rounds {
		batches, err := w.batches(tasks, batchSize)
		for i := 0; i < len(updates) && err == nil; i++ {
			phis[i], err = updates[i](ctx, phis[i], batches)
		}
		if err != nil {
			return phis, err
		}
	}
	return phis, nil
}

func (w *world) settle(ctx context.Context, u update, tasks, batchSize, rounds int) (linalg.Matrix, error) {
	phis, err := w.settleEach(ctx, []update{u}, tasks, batchSize, rounds)
	return phis[0], err
}

// scaling grows the plants and their samples together. Theory puts the slope at −½.
func (e effort) scaling() *figure {
	sizes := [][2]int{{5, 100}, {10, 200}}
	if e.thorough {
		sizes = append(sizes, [2]int{20, 400}, [2]int{40, 800})
	}
	return &figure{name: "scaling", title: "Identification, by amount of data", xLabel: "plants × samples",
		yLabel: "subspace distance",
		trials: 1 + e.slowTrials, sloped: true, trial: func(ctx context.Context, seed uint64) (samples []sample, err error) {
			for _, size := range sizes {
				// The same seed keeps Φ and the nominal plant as the fleet grows.
				w, err := identification(1)(seed, sizes[len(sizes)-1][0])
				if err != nil {
					return nil, err
				}
				phi, dfwErr := w.settle(ctx, dfw(0.5/w.greatestDiversity(), headShare), size[0], size[1], e.rounds/3)
				tasks, drawErr := w.batches(size[0], size[1])
				if err := cmp.Or(dfwErr, drawErr); err != nil {
					return nil, err
				}
				result, err := learnFrom(ctx, w, tasks)
				if err != nil {
					return nil, err
				}
				x := float64(size[0] * size[1])
				samples = append(samples, sample{"DFW, on that many a round", x, w.distance(phi.Dense())},
					sample{"Kindred, on that many in all", x, w.distance(result.Phi)})
			}
			return samples, nil
		}}
}

// fewShot fits the task that was kept back.
func (e effort) fewShot() *figure {
	return &figure{name: "few-shot", title: "Identification of a new plant", xLabel: "its samples",
		yLabel: "relative error of [A B]",
		trials: e.trials, trial: func(ctx context.Context, seed uint64) (samples []sample, err error) {
			w, err := identification(1)(seed, allTasks)
			if err != nil {
				return nil, err
			}
			byDFW, dfwErr := w.settle(ctx, dfw(0.1, headShare), allTasks, w.batchSize, e.rounds/3)
			byFedRep, fedRepErr := w.settle(ctx, fedRep(2e-3), allTasks, w.batchSize, e.rounds/3)
			tasks, drawErr := w.batches(allTasks, w.batchSize)
			if err := cmp.Or(dfwErr, fedRepErr, drawErr); err != nil {
				return nil, err
			}
			result, err := learnFrom(ctx, w, tasks)
			if err != nil {
				return nil, err
			}
			truth := w.truth[allTasks]
			for _, count := range []int{10, 20, 50, 100, 200} {
				b, err := w.draw(allTasks, count)
				summary := new(repr.Summary)
				if err := cmp.Or(err, addTo(summary, b)); err != nil {
					return nil, err
				}
				fits, err := result.Prior.FewShot(ctx, summary)
				if err != nil {
					return nil, err
				}
				record := func(curve string, m linalg.Matrix) {
					samples = append(samples, sample{curve, float64(count), m.Add(-1, truth).Norm() / truth.Norm()})
				}
				within := func(phi linalg.Matrix) linalg.Matrix {
					return linalg.TMul(leastSquares(linalg.MulT(b.z, phi), b.y), phi)
				}
				record("least squares on DFW's Φ", within(byDFW))
				record("on the true Φ", within(w.phi))
				record("on FedRep's Φ", within(byFedRep))
				record("Kindred, from one batch", linalg.From(fits[0].M))
				record("alone", leastSquares(b.z, b.y).T())
			}
			return samples, nil
		}}
}

// averagedSGD has unit noise, and regressors whose variances fall as 1/i.
func (e effort) averagedSGD() *figure {
	const d = 10
	return &figure{name: "sgd", title: "Averaged SGD", xLabel: "samples", yLabel: "excess risk", trials: 5 * e.trials,
		trial: func(ctx context.Context, seed uint64) (samples []sample, err error) {
			rng, scales, trace := rand.New(rand.NewPCG(seed, 43)), make([]float64, d), 0.0
			for i := range scales {
				scales[i], trace = 1/math.Sqrt(float64(i+1)), trace+1/float64(i+1)
			}
			best, count := linalg.OrthonormalRows(linalg.Gaussian(rng, 1, d)), 100*e.rounds
			z := linalg.Gaussian(rng, count, d).ScaleCols(scales)
			y := linalg.Gaussian(rng, count, 1).AddMulT(1, z, best)
			fit, err := repr.NewAveragedSGD(linalg.Identity(d).Dense(), mat.NewDense(1, d, nil))
			for n := 1; n <= count && err == nil; n++ {
				if err = fit.Update(z.Row(n-1), y.Row(n-1)); n >= 10 && recorded(n, count) {
					// For normal regressors R² is tr Σ + 2‖Σ‖, and the start is 1 from the best.
					x, bound := float64(n), 4*math.Pow(math.Sqrt(d)+math.Sqrt(trace+2), 2)
					samples = append(samples, sample{"measured", x,
						math.Pow(linalg.From(fit.Head()).Add(-1, best).ScaleCols(scales).Norm(), 2)},
						sample{"σ²d/n", x, d / x}, sample{"the bound", x, bound / x})
				}
			}
			return samples, cmp.Or(err, ctx.Err())
		}}
}
