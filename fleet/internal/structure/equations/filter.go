package equations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/internal/linalg"
)

// filter runs the predictors of several θ, one in each lane. It is not safe for concurrent use.
type filter struct {
	*integrator
	s *Structure
	// gains map errors in standard units to the correction of the state, output after output for each state. Like the
	// other vectors, they have a row of lanes for each entry.
	gains, delays []float64
	// now holds the drives that reach the plant, in the user's units.
	now []float64
}

func (s *Structure) newFilter(thetas ...[]float64) *filter {
	lanes := len(thetas)
	gains, delays := linalg.New(lanes, len(s.Scales)*len(s.Outputs)), linalg.New(lanes, len(s.Drives))
	for lane, theta := range thetas {
		if copy(delays.Row(lane), s.delaysOf(theta)); lane > 0 && slices.Equal(theta, thetas[0]) {
			copy(gains.Row(lane), gains.Row(0))
			continue
		}
		moves, readings := s.sampled(s.program().machine(theta), s.Reference, s.Units.Centre[len(s.Outputs):])
		copy(gains.Row(lane), s.gainOf(theta, moves, readings).Data)
	}
	return &filter{s.newIntegrator(thetas), s, gains.T().Data, delays.T().Data, make([]float64, len(delays.Data))}
}

// gainOf returns the steady Kalman gain for the current estimate, or zero if the linearisation has none.
func (s *Structure) gainOf(theta []float64, moves, readings linalg.Matrix) linalg.Matrix {
	n, outputs := len(s.Scales), len(s.Outputs)
	variances := slices.Repeat([]float64{1}, n+outputs)
	for i, own := range theta[s.firstNoise():] {
		if i < n {
			variances[i] = math.Exp(2 * (own + usualLogNoise))
		} else {
			variances[i+1] = math.Exp(2 * own)
		}
	}
	a := moves.ColRange(0, n).Clone().ScaleBoth(linalg.Reciprocals(s.Scales), s.Scales)
	c := readings.ColRange(0, n).Clone().ScaleBoth(linalg.Reciprocals(s.Units.Scale), s.Scales)
	kalman, err := control.Kalman(control.System{A: a.Dense(), C: c.Dense()},
		control.Noise{Process: linalg.Diagonal(variances[:n]).Dense(), Sensor: linalg.Diagonal(variances[n:]).Dense()})
	if err != nil {
		return linalg.New(n, outputs)
	}
	return linalg.From(kalman.M).ScaleRows(s.Scales)
}

// reach sets the drives that reach the plant at a log's row. Before the log they are taken to have held their first
// values.
func (f *filter) reach(log linalg.Matrix, row int) {
	for j := range f.s.Drives {
		column := len(f.s.Outputs) + j
		centre, scale, logged := f.s.Units.Centre[column], f.s.Units.Scale[column], log.Data[column:]
		whole, _ := innovations.SplitDelay(f.delays[j*f.lanes])
		value, earlier := logged[max(row-whole, 0)*log.Stride], logged[max(row-whole-1, 0)*log.Stride]
		for at := j * f.lanes; at < (j+1)*f.lanes; at++ {
			f.now[at] = centre + scale*(value+(f.delays[at]-float64(whole))*(earlier-value))
		}
	}
	f.drive(f.now)
}

// miss writes a row's outputs less the outputs of a state.
func (f *filter) miss(errors, x, row []float64) {
	readings := f.reading.at(x)
	for i := range f.s.Outputs {
		centre, perScale := f.s.Units.Centre[i], 1/f.s.Units.Scale[i]
		for at := i * f.lanes; at < (i+1)*f.lanes; at++ {
			errors[at] = row[i] - (readings[at]-centre)*perScale
		}
	}
}

// take writes the errors of a log's row, and moves the state on to the next.
func (f *filter) take(errors, x []float64, log linalg.Matrix, row int) {
	f.reach(log, row)
	f.miss(errors, x, log.Data[row*log.Stride:])
	gains := f.gains
	for state := 0; state < len(x); state += f.lanes {
		for output := 0; output < len(errors); output, gains = output+f.lanes, gains[f.lanes:] {
			for lane, e := range errors[output:][:f.lanes] {
				x[state+lane] += gains[lane] * e
			}
		}
	}
	f.advance(x)
}

// errors returns a row for each lane, with the outputs' errors at each row of a log. Those are the errors of
// simulations that restart from the filter every so many leads. Each of the last lanes starts a finite difference away
// from the origin, in one state.
func (f *filter) errors(log linalg.Matrix, origin []float64, leads int) linalg.Matrix {
	starts, width := linalg.New(f.lanes, len(origin)).AddToRows(1, origin), len(f.s.Outputs)*f.lanes
	starts.RowRange(f.lanes-len(origin), f.lanes).Add(difference, linalg.Diagonal(f.s.Scales))
	all, x := linalg.New(log.Rows*len(f.s.Outputs), f.lanes), starts.T().Data
	simulated, passing := make([]float64, len(x)), make([]float64, width)
	for k := range log.Rows {
		own := all.Data[k*width:][:width]
		if leads == 1 || k == 0 {
			f.take(own, x, log, k)
			continue
		}
		if leadOf(k, leads) == 0 {
			copy(simulated, x)
		}
		f.take(passing, x, log, k)
		f.miss(own, simulated, log.Row(k))
		f.advance(simulated)
	}
	return all.T()
}

// slopesOf turns such errors, in place, into the first lane's and then their derivatives along each other lane.
func slopesOf(errors linalg.Matrix) linalg.Matrix {
	errors.RowRange(1, errors.Rows).AddToRows(-1, errors.Row(0)).Scale(1 / difference)
	return errors
}

// newOriginFilter returns a filter with a lane for a θ, and one more for each state.
func (s *Structure) newOriginFilter(theta []float64) *filter {
	return s.newFilter(slices.Repeat([][]float64{theta}, 1+len(s.Scales))...)
}

// withDepartures appends to slopes the slopes of an origin's departure from rest, in standard deviations.
func (s *Structure) withDepartures(slopes linalg.Matrix, origin, atRest []float64) linalg.Matrix {
	own := linalg.New(slopes.Rows, len(origin))
	floats.Div(floats.SubTo(own.Row(0), origin, atRest), s.Scales)
	own.RowRange(own.Rows-len(origin), own.Rows).AddDiagonal(1)
	return linalg.Beside(slopes, own.Scale(1.0/originSpread))
}

// leadOf returns a row's lead, from 0. A log's first row is predicted from its origin alone.
func leadOf(row, leads int) int { return max(row-1, 0) % leads }

const (
	// A run's origin is fitted to its first originRows. It is expected within originSpread scales of rest.
	originRows, originSpread = 40, 2
	// difference is the step of a finite difference, in θ or in a state's scale.
	difference = 1e-6
)

// origin returns the state at a log's first row, by Gauss–Newton from the state at rest. The filter must come from
// newOriginFilter.
func (f *filter) origin(log linalg.Matrix, atRest []float64) []float64 {
	const mostTries, enough = 10, 0.01
	log = log.RowRange(0, min(log.Rows, originRows))
	perNoise := slices.Repeat(linalg.Reciprocals(f.s.Noise), log.Rows)
	best, least, move := atRest, math.Inf(1), make([]float64, len(atRest))
	for range mostTries {
		origin := floats.AddTo(make([]float64, len(best)), best, move)
		sums := linalg.Outer(f.s.withDepartures(slopesOf(f.errors(log, origin, 1)).ScaleCols(perNoise), origin, atRest))
		if !(sums.At(0, 0) < least) {
			floats.Scale(0.25, move)
			continue
		}
		best, least = origin, sums.At(0, 0)
		n := len(origin)
		move = linalg.FactorSemidefinite(sums.Block(1, 1, n, n).Clone()).Solve(sums.Block(1, 0, n, 1).Clone()).Scale(-1).Data
		if !(-floats.Dot(move, sums.Row(0)[1:]) > enough*max(least/float64(len(perNoise)), 1)) {
			break
		}
		floats.Mul(move, f.s.Scales)
	}
	return best
}

// atRest returns the equilibrium with a log's first outputs.
func (s *Structure) atRest(m *machine, log linalg.Matrix) []float64 {
	columns := floats.MulTo(make([]float64, log.Cols), log.Row(0), s.Units.Scale)
	floats.Add(columns, s.Units.Centre)
	return s.restAt(m, columns).x
}
