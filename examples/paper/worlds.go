package main

import (
	"math"
	"math/rand/v2"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/linalg"
)

// batch is one task's pairs, a row of z and of y for each.
type batch struct{ z, y linalg.Matrix }

func (b batch) rows(from, to int) batch { return batch{b.z.RowRange(from, to), b.y.RowRange(from, to)} }

// world is tasks with y = M z + noise, whose M share the rows of phi. The last is kept for few-shot fits.
type world struct {
	phi   linalg.Matrix
	truth []linalg.Matrix
	// batchSize is the paper's N.
	batchSize int
	rng       *rand.Rand
	// draw returns fresh pairs of a task.
	draw func(task, count int) (batch, error)
}

// worldMaker draws so many tasks and one more.
type worldMaker func(seed uint64, tasks int) (*world, error)

// rotation is the paper's random rotation about the identity.
func rotation(rng *rand.Rand, size int, scale float64) linalg.Matrix {
	spin := linalg.Gaussian(rng, size, size).Scale(scale / 2)
	return linalg.Exp(spin.Add(-1, spin.T()))
}

func (w *world) start() linalg.Matrix { return linalg.Mul(w.phi, rotation(w.rng, w.phi.Cols, 1)) }

func (w *world) batches(tasks, count int) (all []batch, err error) {
	all = make([]batch, tasks)
	for task := range all {
		if all[task], err = w.draw(task, count); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// regression is section 4.1, with the unit noise that the paper leaves unstated.
func regression(seed uint64, tasks int) (*world, error) {
	const size, rank = 50, 7
	rng := rand.New(rand.NewPCG(seed, 41))
	w := &world{phi: linalg.OrthonormalRows(linalg.Gaussian(rng, rank, size)), batchSize: 100, rng: rng}
	nominal := linalg.Mul(linalg.Gaussian(rng, size, rank), w.phi)
	for range tasks {
		w.truth = append(w.truth, linalg.Mul(rotation(rng, size, 0.01), nominal))
	}
	w.truth = append(w.truth, nominal)
	covariance := linalg.Identity(size).Scale(5)
	for i := range covariance.Data {
		covariance.Data[i] += rng.Float64()
	}
	covariance.Symmetrize().Scale(size / covariance.Trace())
	root := linalg.MapEigenvalues(covariance, func(v float64) float64 { return math.Sqrt(max(v, 0)) })
	w.draw = func(task, count int) (batch, error) {
		z := linalg.Mul(linalg.Gaussian(rng, count, size), root)
		return batch{z, linalg.Gaussian(rng, count, size).AddMulT(1, z, w.truth[task])}, nil
	}
	return w, nil
}

// identification is section 4.2.
func identification(diversity float64) worldMaker {
	return func(seed uint64, tasks int) (*world, error) {
		return simulated(datasets.Simulation{Paper: true, Plants: tasks, Diversity: diversity, Seed: seed}, 100, nil)
	}
}

// imitation is appendix C.3.
func imitation(seed uint64, tasks int) (*world, error) {
	return simulated(datasets.Simulation{Paper: true, Kind: datasets.Imitation, Plants: tasks, Seed: seed}, 75, nil)
}

// centredImitation reads the paper's "uniform distribution" as one from −1 to 1, where imitation has 0 to 1.
func centredImitation(seed uint64, tasks int) (*world, error) {
	const mostWeight = 1000
	experts := datasets.Simulation{Paper: true, Kind: datasets.Imitation, Plants: tasks, Seed: seed}
	return simulated(experts, 75, func(truth *datasets.Truth) error {
		rng, phi := rand.New(rand.NewPCG(seed, 44)), linalg.From(truth.Phi)
		n := phi.Rows
		a, b := linalg.New(n, n), linalg.New(n, n)
		for i := range a.Data {
			a.Data[i], b.Data[i] = 2*rng.Float64()-1, 2*rng.Float64()-1
		}
		for i, place := range rng.Perm(len(truth.Plants)) {
			weight := math.Pow(mostWeight, float64(place)/float64(tasks))
			regulator, err := control.LQR(control.System{A: a.Dense(), B: b.Dense()},
				control.Cost{Q: linalg.Identity(n).Scale(weight).Sym(), R: linalg.Identity(n).Scale(0.25).Sym()})
			if err != nil {
				return err
			}
			p := &truth.Plants[i]
			p.A, p.B = linalg.TMul(phi, linalg.Mul(a, phi)).Dense(), linalg.TMul(phi, b).Dense()
			p.K = linalg.Mul(linalg.From(regulator.K), phi).Dense()
		}
		return nil
	})
}

// simulated deals out long runs in consecutive batches, after any change to the plants.
func simulated(s datasets.Simulation, batchSize int, change func(*datasets.Truth) error) (*world, error) {
	const runLength = 2000
	truth, err := datasets.Simulate(s)
	if err == nil && change != nil {
		err = change(truth)
	}
	if err != nil {
		return nil, err
	}
	w := &world{phi: linalg.From(truth.Phi), batchSize: batchSize, rng: rand.New(rand.NewPCG(s.Seed, 42))}
	for _, p := range truth.Plants {
		if s.Kind == datasets.Imitation {
			w.truth = append(w.truth, linalg.From(p.K).Scale(-1))
		} else {
			w.truth = append(w.truth, linalg.Beside(linalg.From(p.A), linalg.From(p.B)))
		}
	}
	left, runs := make([]batch, len(w.truth)), 0
	w.draw = func(task, count int) (batch, error) {
		if left[task].z.Rows < count {
			runs++
			log, err := truth.Log(task, runs, max(count, runLength)+1)
			if err != nil {
				return batch{}, err
			}
			x, u := linalg.From(log.States), linalg.From(log.Inputs)
			left[task] = (batch{x, u})
			if s.Kind != datasets.Imitation {
				left[task] = batch{linalg.Beside(x, u).RowRange(0, x.Rows-1), x.RowRange(1, x.Rows)}
			}
		}
		drawn := left[task].rows(0, count)
		left[task] = left[task].rows(count, left[task].z.Rows)
		return drawn, nil
	}
	return w, nil
}
