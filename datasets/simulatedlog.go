package datasets

import (
	"iter"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
)

// Log simulates a settled run of Plants[plant]. Each number of a run gives another, and always the same.
// It needs a truth from [Simulate].
func (t *Truth) Log(plant, run, rows int) (Trajectory, error) {
	parts, err := t.LogInParts(plant, run, rows)
	if err != nil {
		return Trajectory{}, err
	}
	whole, at := linalg.New(rows, len(t.All())), 0
	for dense := range parts {
		part := linalg.From(dense)
		at += whole.RowRange(at, at+part.Rows).Copy(part).Rows
	}
	states, inputs := whole.ColRange(0, len(t.States)), whole.ColRange(len(t.States), whole.Cols)
	return Trajectory{Plant: t.Plants[plant].Name, States: states.Dense(), Inputs: inputs.Dense(), Dt: t.Dt}, nil
}

// LogInParts gives the rows of [Truth.Log] some at a time, with the states and then the inputs.
func (t *Truth) LogInParts(plant, run, rows int) (iter.Seq[*mat.Dense], error) {
	const settling, mostEntries, partRows = 300, 1 << 28, 4096
	if most := mostEntries / max(len(t.All()), 1); t.hold == 0 || plant < 0 || plant >= len(t.Plants) ||
		rows < 1 || rows > most {
		return nil, fault.Of(ErrSetting, "cannot log %d rows of plant %d: that needs a simulated fleet, "+
			"one of its %d plants, and 1 to %d rows", rows, plant, len(t.Plants), most)
	}
	return func(yield func(*mat.Dense) bool) {
		p, total := &t.Plants[plant], settling+rows
		n, m := p.B.Dims()
		source := rand.NewPCG(t.seed, uint64(run)<<32+uint64(plant)+1)
		sensor, dither := newNoise(source, p.Noise.Sensor, len(t.States), total), newNoise(source, p.Noise.Input, m, total)
		process := newNoise(source, p.Noise.Process, n, 0)
		a, b, c, gain, x := linalg.From(p.A), linalg.From(p.B), linalg.From(p.C), p.gain(), p.equilibrium()
		// A part holds whole draws of the dither.
		for from, most := 0, partRows*t.hold; from < total; from += most {
			count := min(most, total-from)
			seen, held, pushes := sensor.next(count), dither.next((count+t.hold-1)/t.hold), process.next(count)
			inputs := linalg.New(count, m)
			for k := range count {
				if p.C == nil {
					floats.Add(seen.Row(k), x)
					floats.SubTo(inputs.Row(k), p.Offset, gain.MulVec(seen.Row(k)))
				} else {
					floats.Add(seen.Row(k), c.MulVec(x))
					copy(inputs.Row(k), p.Offset)
				}
				floats.Add(inputs.Row(k), held.Row(k/t.hold))
				floats.Add(floats.AddTo(x, a.MulVec(x), b.MulVec(inputs.Row(k))), pushes.Row(k))
			}
			if !yield(linalg.Beside(seen, inputs).RowRange(max(settling-from, 0), count).Dense()) {
				return
			}
		}
	}, nil
}

// noise gives rows of Gaussian draws. They are zero if root is empty.
type noise struct {
	rng  *rand.Rand
	root linalg.Matrix
	cols int
}

// newNoise takes over from a source, and moves that on past so many rows.
func newNoise(source *rand.PCG, covariance mat.Matrix, cols, rows int) noise {
	if linalg.Absent(covariance) {
		return noise{cols: cols}
	}
	own, skipping := *source, rand.New(source)
	for range rows * cols {
		skipping.NormFloat64()
	}
	return noise{rand.New(&own), linalg.MapEigenvalues(linalg.From(covariance), func(v float64) float64 {
		return math.Sqrt(max(v, 0))
	}), cols}
}

func (n noise) next(rows int) linalg.Matrix {
	if n.root.Rows == 0 {
		return linalg.New(rows, n.cols)
	}
	return linalg.Mul(linalg.Gaussian(n.rng, rows, n.cols), n.root)
}
