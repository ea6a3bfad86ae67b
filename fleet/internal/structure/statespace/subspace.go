package statespace

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/riccati"
)

// Moments are the moments of a row together with the rows before it, latest first. Each drive is shifted by its dead
// time, in whole samples.
type Moments struct {
	// Scatter is about each run's own mean, which takes out its offset. Sum has an entry per column of one row.
	Scatter linalg.Matrix
	Sum     []float64
	Count   int
}

// shifted returns a run's rows with each drive some rows late. A drive's first value stands for its values before the
// log.
func shifted(rows linalg.Matrix, delays []float64) linalg.Matrix {
	late := rows.Clone()
	for j, delay := range delays {
		for k, col := 0, rows.Cols-len(delays)+j; k < rows.Rows; k++ {
			late.Set(k, col, rows.At(max(k-int(delay), 0), col))
		}
	}
	return late
}

// MomentsOf returns the moments of some runs, looking so many rows into the past.
func MomentsOf(runs []linalg.Matrix, delays []float64, past int) Moments {
	cols := runs[0].Cols
	m := Moments{Scatter: linalg.New((past+1)*cols, (past+1)*cols), Sum: make([]float64, cols)}
	for _, rows := range runs {
		skipped := 0
		if len(delays) > 0 {
			skipped = min(int(slices.Max(delays)), rows.Rows/4)
		}
		count := rows.Rows - past - skipped
		if count < 2 {
			continue
		}
		// With time reversed, each row of the Hankel matrix starts one step along the same numbers.
		late, reversed := shifted(rows, delays), linalg.New(rows.Rows, cols)
		for k := range rows.Rows {
			copy(reversed.Row(k), late.Row(rows.Rows-1-k))
		}
		hankel := linalg.Matrix{Rows: count, Cols: (past + 1) * cols, Stride: cols, Data: reversed.Data}.Clone()
		floats.AddScaled(m.Sum, float64(count), hankel.ColRange(0, cols).Means())
		hankel.Centre()
		m.Scatter.AddSymTMul(1, hankel, hankel)
		m.Count += count
	}
	return m
}

// Merge takes in other runs' moments.
func (m Moments) Merge(other Moments) Moments {
	return Moments{m.Scatter.Clone().Add(1, other.Scatter), floats.AddTo(make([]float64, len(m.Sum)), m.Sum,
		other.Sum), m.Count + other.Count}
}

// Subspace is the map Φ from the past to the state, with its rows in order of what they say of the outputs to come.
// It comes from a long regression on the past, which holds under feedback too.
type Subspace struct {
	covariance linalg.Matrix
	mean       []float64
	outputs    int
	// phi has a column for each entry of the past, and gives states of unit variance.
	phi linalg.Matrix
}

// regress returns the coefficients that predict some signals from others.
// Each is a row that acts on the moments' entries.
func (s Subspace) regress(targets, from linalg.Matrix, ridge float64) linalg.Matrix {
	const rounding = 1e-10
	seen := linalg.Mul(from, s.covariance)
	return linalg.FactorSemidefinite(linalg.MulT(seen, from).Symmetrize().AddDiagonal(ridge + rounding)).
		Solve(linalg.MulT(seen, targets)).T()
}

// predictor regresses y on so many rows of its past, under a prior that the coefficients have a norm of about 1.
// Without that they are wild at frequencies that a sweep never reached, and the states would describe those.
func (s Subspace) predictor(past linalg.Matrix, rows int) linalg.Matrix {
	y := s.entries(0, s.outputs)
	all := s.regress(y, past, 0)
	for i, variance := range linalg.Congruence(y.Clone().AddMul(-1, all, past).T(), s.covariance).Diag() {
		all.RowRange(i, i+1).Copy(s.regress(y.RowRange(i, i+1), past, max(variance, 0)*float64(past.Rows)/float64(rows)))
	}
	return all
}

func (s Subspace) entries(from, to int) linalg.Matrix {
	return linalg.Identity(s.covariance.Rows).RowRange(from, to)
}

// direct returns the drives that act on y at once.
func (s Subspace) direct(feedthrough bool) linalg.Matrix {
	if feedthrough {
		return s.entries(s.outputs, len(s.mean))
	}
	return s.entries(0, 0)
}

// NewSubspace needs moments of at least one row.
func NewSubspace(m Moments, outputs int, feedthrough bool) Subspace {
	// A state that says less than this of the future, beside the first, is rounding.
	const negligible = 1e-15
	s := Subspace{covariance: m.Scatter.Clone().Scale(1 / float64(m.Count)), mean: slices.Clone(m.Sum), outputs: outputs}
	floats.Scale(1/float64(m.Count), s.mean)
	cols, size := len(s.mean), s.covariance.Rows
	steps := size/cols - 1
	long := s.predictor(linalg.Stacked(s.entries(cols, size), s.direct(feedthrough)), m.Count)
	future := linalg.New(steps*outputs, size-cols)
	for step := range steps {
		own := future.RowRange(step*outputs, (step+1)*outputs)
		own.ColRange(0, own.Cols-step*cols).Copy(long.ColRange(step*cols, size-cols))
		for back := range step {
			own.AddMul(1, long.ColRange(back*cols, back*cols+outputs),
				future.RowRange((step-1-back)*outputs, (step-back)*outputs))
		}
	}
	values, vectors := linalg.EigenSym(linalg.Congruence(future.T(), s.covariance.Block(cols, cols, size-cols, size-cols)))
	var scales []float64
	for _, v := range values {
		if v > negligible*values[0] {
			scales = append(scales, 1/math.Sqrt(v))
		}
	}
	s.phi = linalg.Mul(vectors.RowRange(0, len(scales)), future).ScaleRows(scales)
	return s
}

// Start returns the form about the system of some order that the first rows of Φ give, or nil if there is none.
func (s Subspace) Start(order int, timing innovations.Timing) *innovations.Form {
	if order > s.phi.Rows {
		return nil
	}
	system, noise := s.system(order, timing.Feedthrough)
	if !system.M.Finite() || !system.Forgets() && !stabilise(system, noise) {
		return nil
	}
	return formAbout(system, separateModes(system), deviationsOf(noise), timing)
}

func deviationsOf(noise linalg.Matrix) []float64 {
	deviations := noise.Diag()
	for i, variance := range deviations {
		deviations[i] = math.Sqrt(max(variance, structure.LeastVariance))
	}
	return deviations
}

// system returns a system whose states have unit variance, and the covariance of its e.
func (s Subspace) system(order int, feedthrough bool) (innovations.System, linalg.Matrix) {
	cols, size := len(s.mean), s.covariance.Rows
	phi, drives := s.phi.RowRange(0, order), s.entries(s.outputs, cols)
	x, next, y := linalg.Mul(phi, s.entries(cols, size)), linalg.Mul(phi, s.entries(0, size-cols)), s.entries(0, s.outputs)
	seen := linalg.Stacked(x, s.direct(feedthrough))
	bottom := s.regress(y, seen, 0)
	e := y.Clone().AddMul(-1, bottom, seen)
	noise := linalg.Congruence(e.T(), s.covariance).AddDiagonal(structure.LeastVariance)
	deviations := deviationsOf(noise)
	top := s.regress(next, linalg.Stacked(x, drives, e.ScaleRows(linalg.Reciprocals(deviations))), 0)

	system := innovations.System{Dims: innovations.Dims{Order: order, Outputs: s.outputs, Drives: drives.Rows}}
	system.M = linalg.New(order+s.outputs, system.Width())
	constant := system.Constant()
	system.M.Block(0, 0, order, constant).Copy(top.ColRange(0, constant))
	system.M.Block(order, 0, s.outputs, bottom.Cols).Copy(bottom)
	system.M.Block(order, constant+1, s.outputs, s.outputs).AddDiagonal(1)
	system.L().Copy(top.ColRange(constant, top.Cols)).ScaleCols(linalg.Reciprocals(deviations))
	// The state is 0 at the means.
	offsets := system.M.ColRange(constant, constant+1).AddMul(-1, system.M.ColRange(order, constant),
		linalg.Shaped(drives.Rows, 1, s.mean[s.outputs:]))
	offsets.RowRange(order, offsets.Rows).Add(1, linalg.Shaped(s.outputs, 1, s.mean[:s.outputs]))
	return system, noise
}

// stabilise replaces L by the gain of a stable Kalman filter for about the same noise, and reports whether there is
// one.
func stabilise(s innovations.System, noise linalg.Matrix) bool {
	const everyState = 1e-2
	process := linalg.Congruence(s.L().T(), noise)
	process.AddDiagonal(everyState*process.Trace()/float64(s.Order) + structure.LeastVariance)
	return setKalmanGain(s, process, noise)
}

// setKalmanGain sets L for some covariances of the states' noise and the outputs', and reports whether it could.
func setKalmanGain(s innovations.System, process, noise linalg.Matrix) bool {
	dual, err := riccati.Discrete(riccati.Problem{
		A: s.A().T().Dense(), B: s.C().T().Dense(), Q: process.Sym(), R: noise.Sym(),
	})
	if err == nil {
		s.L().CopyT(linalg.From(dual.K))
	}
	return err == nil
}
