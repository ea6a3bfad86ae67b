package repr_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/repr"
)

func (w *world) sets(tasks []linalg.Matrix, count int) (sets []repr.Pairs) {
	for _, m := range tasks {
		z, y := w.pairs(m, count)
		sets = append(sets, repr.Pairs{Z: z.Dense(), Y: y.Dense()})
	}
	return sets
}

func (w *world) tasks(count int) (tasks []linalg.Matrix) {
	for range count {
		tasks = append(tasks, w.task())
	}
	return tasks
}

func (w *world) nearPhi() *mat.Dense {
	return linalg.OrthonormalRows(linalg.Gaussian(w.rng, w.phi.Rows, w.phi.Cols).Scale(0.2).Add(1, w.phi)).Dense()
}

// The round is written out here as the paper has it: a gradient, times an inverse covariance.
func TestOneRoundIsThePapersUpdate(t *testing.T) {
	const step, ridge, first, rest = 0.05, 0.1, 10, 30
	w := newWorld(1, 7, 3, 2)
	sets, start := w.sets(w.tasks(4), first+rest), w.nearPhi()
	want := linalg.From(start)
	for _, set := range sets {
		z, y, phi := linalg.From(set.Z), linalg.From(set.Y), linalg.From(start)
		features := linalg.MulT(z.RowRange(0, first), phi)
		headT, _ := linalg.Solve(linalg.Gram(features).AddDiagonal(ridge*first), linalg.TMul(features, y.RowRange(0, first)))
		z, y = z.RowRange(first, z.Rows), y.RowRange(first, y.Rows)
		residuals := linalg.Mul(linalg.MulT(z, phi), headT).Add(-1, y)
		gradient := linalg.Mul(headT, linalg.TMul(residuals, z)).Scale(1.0 / rest)
		whitened, _ := linalg.Solve(linalg.Gram(z).Scale(1.0/rest), gradient.T())
		want.Add(-step/4, whitened.T())
	}
	got := mattest.Must(repr.DFW(t.Context(), repr.Reuse(sets), start, []repr.Round{{Step: step, Batch: first + rest}},
		repr.DFWSettings{Ridge: ridge}))
	mattest.Near(t, "phi", got, linalg.OrthonormalRows(want).Dense(), 1e-10)
}

func TestDFWConvergesOnFreshAndFixedData(t *testing.T) {
	w := newWorld(2, 12, 4, 3)
	tasks, schedule := w.tasks(15), slices.Repeat([]repr.Round{{Step: 0.1, Batch: 80}}, 30)
	for name, batches := range map[string]repr.Batches{
		"fresh":  func(_, size int) ([]repr.Pairs, error) { return w.sets(tasks, size), nil },
		"reused": repr.Reuse(w.sets(tasks, 80)),
	} {
		var distances []float64
		mattest.Must(repr.DFW(t.Context(), batches, w.nearPhi(), schedule,
			repr.DFWSettings{Progress: func(_ int, phi *mat.Dense) {
				distances = append(distances, mattest.Must(repr.SubspaceDistance(phi, w.phi.Dense())))
			}}))
		if distances[0] < 0.3 || distances[29] > 0.04 {
			t.Errorf("%s: the distance went from %g to %g", name, distances[0], distances[29])
		}
	}
}

func TestSubspaceDistanceAndDiversity(t *testing.T) {
	tilted := mat.NewDense(1, 3, []float64{5 * math.Cos(0.3), 0, 5 * math.Sin(0.3)})
	plane := mat.NewDense(2, 3, []float64{1, 1, 0, 0, 2, 0})
	mattest.Within(t, "the distance", mattest.Must(repr.SubspaceDistance(tilted, plane)), math.Sin(0.3), 1e-15)
	least, greatest, err := repr.TaskDiversity([]mat.Matrix{
		mat.NewDense(1, 2, []float64{2, 0}), mat.NewDense(1, 2, []float64{0, 4}),
	})
	if least != 2 || greatest != 8 || err != nil {
		t.Errorf("the diversity is %g to %g, %v", least, greatest, err)
	}
}

func TestDFWErrors(t *testing.T) {
	w := newWorld(3, 6, 2, 2)
	sets := w.sets(w.tasks(2), 40)
	try := func(start mat.Matrix, rounds ...repr.Round) error {
		return errorOf(repr.DFW(t.Context(), repr.Reuse(sets), start, rounds, repr.DFWSettings{}))
	}
	for name, c := range map[string]struct{ got, want error }{
		"a set that runs out": {try(w.nearPhi(), repr.Round{Step: 0.1, Batch: 30}, repr.Round{Step: 0.1, Batch: 50}),
			repr.ErrTooFewSamples},
		"too small to whiten": {try(w.nearPhi(), repr.Round{Step: 0.1, Batch: 7}), repr.ErrTooFewSamples},
		"no step":             {try(w.nearPhi(), repr.Round{Batch: 30}), repr.ErrSetting},
		"dependent rows":      {try(mat.NewDense(2, 6, nil)), repr.ErrRank},
		"no start":            {try(nil), repr.ErrShape},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}
