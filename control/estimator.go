package control

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/argument"
	"github.com/kindred/kindred/internal/linalg"
)

// Estimator is a running Kalman filter: the mean and covariance of x[k], given the readings so far. At each sample call
// [Estimator.Correct], and then [Estimator.Predict] with the inputs that were applied. Get one from [NewEstimator].
//
// It keeps a square root of the covariance, which therefore stays semidefinite. No method allocates, except to report
// an error, after which the estimate is unchanged. It is not safe for concurrent use.
type Estimator struct {
	plant system
	// noise is a factor of what the noises add to x[k+1] and y[k].
	noise linalg.Matrix
	// The rows of mean and factor are x[k], x[k+1] and y[k], without what u[k] adds.
	// The first columns of factor, which are spent on readings, are zero.
	mean   []float64
	factor linalg.Matrix
	spent  int
	// sizes are the readings' standard deviations before any was taken.
	sizes, room, estimate []float64
}

// NewEstimator starts from a mean and a covariance of x[0]. A nil mean is zero, and a nil covariance that of the
// steady-state [Kalman] filter.
func NewEstimator(plant System, noise Noise, mean []float64, covariance mat.Matrix) (*Estimator, error) {
	s, err := dynamic(plant)
	if err != nil {
		return nil, err
	}
	joined, err := noise.joined(s)
	if err != nil {
		return nil, err
	}
	if linalg.Absent(covariance) {
		steady, err := s.filter(joined)
		if err != nil {
			return nil, err
		}
		covariance = steady.Predicted
	}
	var read argument.Reader
	n, p := s.states(), s.outputs()
	first := read.Optional("the mean", linalg.Shaped(len(mean), 1, mean).Dense(), n, 1)
	spread := read.Semidefinite("the covariance", covariance, n)
	if read.Err != nil {
		return nil, read.Err
	}
	e := &Estimator{
		plant: s, noise: linalg.Mul(linalg.Beside(linalg.Stacked(s.b, s.d), linalg.Identity(n+p)), rootOf(joined)),
		mean:  make([]float64, 2*n+p),
		sizes: make([]float64, p), estimate: make([]float64, n),
	}
	e.noise = linalg.Narrowed(e.noise)
	e.factor, e.room = linalg.New(2*n+p, n+e.noise.Cols), make([]float64, 2*n+p+e.noise.Cols)
	root := rootOf(spread)
	copy(e.mean, first.Data)
	e.factor.Block(0, 0, n, root.Cols).Copy(root)
	e.lookAhead()
	return e, nil
}

// rootOf returns L with L Lᵀ a semidefinite matrix, in which a channel with no variance has none.
func rootOf(covariance linalg.Matrix) linalg.Matrix {
	correlation, scales := linalg.Correlation(covariance)
	values, vectors := linalg.EigenSym(correlation)
	for i, value := range values {
		values[i] = math.Sqrt(max(value, 0))
		if covariance.At(i, i) == 0 {
			scales[i] = 0
		}
	}
	return vectors.ScaleBoth(values, scales).T()
}

// lookAhead fills in x[k+1] and y[k] from x[k], whose factor lies in the first columns.
func (e *Estimator) lookAhead() {
	n := e.plant.states()
	for i := range e.noise.Rows {
		var weights []float64
		if i < n {
			weights = e.plant.a.Row(i)
		} else {
			weights = e.plant.c.Row(i - n)
		}
		row := e.factor.Row(n + i)
		clear(row[:n])
		for j, weight := range weights {
			floats.AddScaled(row[:n], weight, e.factor.Row(j)[:n])
		}
		copy(row[n:], e.noise.Row(i))
		e.mean[n+i] = floats.Dot(weights, e.mean[:n])
		if i >= n {
			e.sizes[i-n] = floats.Norm(row, 2)
		}
	}
	e.spent = 0
}

// gather reflects the columns of some rows from one on, so that the pivot row has nothing after that column.
func (e *Estimator) gather(pivot, column, fromRow, toRow int) {
	mirror := e.room[:copy(e.room, e.factor.Row(pivot)[column:])]
	size := math.Copysign(floats.Norm(mirror, 2), mirror[0])
	if size == 0 {
		return
	}
	floats.Scale(1/size, mirror)
	mirror[0]++
	for i := fromRow; i < toRow; i++ {
		row := e.factor.Row(i)[column:]
		floats.AddScaled(row, -floats.Dot(row, mirror)/mirror[0], mirror)
	}
	clear(e.factor.Row(pivot)[column+1:])
}

func (e *Estimator) checkInputs(u []float64, needed bool) error {
	switch {
	case e.factor.Rows == 0:
		return fmt.Errorf("%w: an Estimator comes from NewEstimator", ErrSetting)
	case len(u) != e.plant.inputs() && (needed || len(u) > 0):
		return fmt.Errorf("%w: there are %d inputs, want %d", ErrShape, len(u), e.plant.inputs())
	case !linalg.Shaped(1, len(u), u).Finite():
		return fmt.Errorf("%w: an input is NaN or infinite", ErrNotFinite)
	case !e.factor.Finite() || !linalg.Shaped(1, len(e.mean), e.mean).Finite():
		return overflow("the estimate")
	}
	return nil
}

// Correct takes the readings y[k], and returns the estimate of x[k], which the next call overwrites. A reading that is
// NaN or infinite is missing, and may follow in another call. The inputs u[k] may be nil if D is zero.
func (e *Estimator) Correct(y, u []float64) ([]float64, error) {
	if err := e.checkInputs(u, e.plant.d.MaxAbs() > 0); err != nil {
		return nil, err
	}
	n := e.plant.states()
	if len(y) != e.plant.outputs() {
		return nil, fmt.Errorf("%w: there are %d readings, want %d", ErrShape, len(y), e.plant.outputs())
	}
	for i, reading := range y {
		// One that follows from the others tells nothing, and would only divide by rounding.
		own := e.factor.Row(2*n + i)
		if !(math.Abs(reading) <= math.MaxFloat64) ||
			floats.Norm(own, 2) <= rankRoundings*linalg.Epsilon*e.sizes[i]*float64(len(own)) {
			continue
		}
		e.gather(2*n+i, e.spent, 0, e.factor.Rows)
		surprise := (reading - e.mean[2*n+i] - floats.Dot(e.plant.d.Row(i)[:len(u)], u)) / own[e.spent]
		for j := range e.mean {
			e.mean[j] += surprise * e.factor.At(j, e.spent)
			e.factor.Set(j, e.spent, 0)
		}
		e.spent++
	}
	return e.estimate[:copy(e.estimate, e.mean)], nil
}

// Predict moves on a sample under the inputs u[k], and returns the estimate of x[k+1], which the next call overwrites.
func (e *Estimator) Predict(u []float64) ([]float64, error) {
	if err := e.checkInputs(u, true); err != nil {
		return nil, err
	}
	n := e.plant.states()
	for i := range n {
		e.gather(n+i, i, n+i, 2*n)
		copy(e.factor.Row(i), e.factor.Row(n+i))
		e.mean[i] = e.mean[n+i]
		if len(u) > 0 {
			e.mean[i] += floats.Dot(e.plant.b.Row(i), u)
		}
	}
	e.lookAhead()
	return e.estimate[:copy(e.estimate, e.mean)], nil
}

// CovarianceTo writes the covariance of the latest estimate's error to a matrix, which is resized if it is empty.
func (e *Estimator) CovarianceTo(covariance *mat.SymDense) error {
	n := e.plant.states()
	if covariance != nil && covariance.IsEmpty() && n > 0 {
		covariance.ReuseAsSym(n)
	}
	if covariance == nil || covariance.SymmetricDim() != n {
		return fmt.Errorf("%w: the covariance must be %d×%[2]d, or empty", ErrShape, n)
	}
	for i := range n {
		for j := range i + 1 {
			covariance.SetSym(i, j, floats.Dot(e.factor.Row(i), e.factor.Row(j)))
		}
	}
	return nil
}
