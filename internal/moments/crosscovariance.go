package moments

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

const (
	// longestDelay is how far back an input is compared with the residuals. Kept rows come in stretches of 128.
	longestDelay = 100
	// inputOrder is the order of the autoregression that whitens an input, so that its correlation peaks at the delay
	// alone.
	inputOrder = 4
	// fewestInputRows is the fewest rows that fit such an autoregression.
	fewestInputRows = 3 * inputOrder
)

// CrossCovariance sums the products of whitened residuals with each drive's innovations, 0, 1, … steps before.
type CrossCovariance struct {
	// Products has a row per output, and for each number of steps a column per drive.
	Products linalg.Matrix
	// Counts has an entry for each number of steps.
	Counts []float64
}

// DelayedCorrelation is the correlation of the residuals with a drive, some steps before.
type DelayedCorrelation struct {
	Correlation
	Drive, Steps int
}

// DriveMotion says where a drive's motion comes from.
type DriveMotion struct {
	// Fresh is the share of the drive's standard deviation that its own past does not predict, or 1 if that is unknown.
	Fresh float64
	// Feedback is the largest correlation of that part with a residual of the step before, or 0 if that may be chance.
	Feedback float64
}

// ShowsFeedback reports whether some drive answers the residuals by a correlation that is large enough to matter.
func ShowsFeedback(motions []DriveMotion) bool {
	const least = 0.15
	return slices.ContainsFunc(motions, func(m DriveMotion) bool { return m.Feedback > least })
}

// CrossCovarianceOf takes unbroken stretches of rows (z, y), and the whitened residuals of them all.
func CrossCovarianceOf(layout regressor.Layout, stretches []linalg.Matrix,
	whitened linalg.Matrix) (CrossCovariance, []DriveMotion) {
	if layout.Drives() == 0 {
		return CrossCovariance{}, nil
	}
	var residuals, drives []linalg.Matrix
	first := 0
	for _, rows := range stretches {
		residuals = append(residuals, whitened.RowRange(first, first+rows.Rows))
		drives = append(drives, rows.ColRange(layout.StateSize(), layout.LinearWidth()))
		first += rows.Rows
	}
	m, outputs := drives[0].Cols, residuals[0].Cols
	innovations, motions := innovationsOf(drives)
	sums := CrossCovariance{linalg.New(outputs, (longestDelay+1)*m), make([]float64, longestDelay+1)}
	feedback, squares, clippedSquares := linalg.New(outputs, m), linalg.New(outputs, m), make([]float64, m)
	room := linalg.TakeRoom()
	defer room.Release()
	energies := room.New(longestDelay+1, m)
	empty := room.Mark()
	for s, white := range residuals {
		room.Rewind(empty)
		rows := white.Rows - inputOrder
		if rows < 1 {
			continue
		}
		// A few steps of a setpoint may be most of a drive's motion, and must not drown the noise that it answers.
		before, clipped := white.RowRange(inputOrder-1, white.Rows-1), room.Clone(innovations[s])
		for i, fresh := range clipped.Data {
			clipped.Data[i] = min(max(fresh, -1), 1)
			clippedSquares[i%m] += clipped.Data[i] * clipped.Data[i]
		}
		feedback.AddTMul(1, before, clipped)
		squares.AddTMul(1, squared(room.Clone(before)), squared(clipped))
		// With time reversed, each row of the Hankel matrix starts one step along the same numbers.
		steps := min(longestDelay+1, rows)
		reversed, padded := room.Unset(rows, outputs), room.New(rows+steps, m)
		for k := range rows {
			copy(reversed.Row(k), white.Row(white.Rows-1-k))
			copy(padded.Row(k), innovations[s].Row(rows-1-k))
		}
		hankel := linalg.Matrix{Rows: rows, Cols: steps * m, Stride: m, Data: padded.Data}
		sums.Products.ColRange(0, steps*m).AddTMul(1, reversed, room.Clone(hankel))
		energy := room.New(1, m).Data
		for step := rows - 1; step >= 0; step-- {
			for drive, fresh := range padded.Row(step) {
				energy[drive] += fresh * fresh
			}
			if step < steps {
				sums.Counts[step] += float64(rows - step)
				floats.Add(energies.Row(step), energy)
			}
		}
	}
	// A lone early step puts all of its drive's motion in the few rows that a long delay leaves, and must not count for
	// more there.
	for at, energy := range energies.Data {
		if count := sums.Counts[at/m]; energy > count {
			sums.Products.ColRange(at, at+1).Scale(math.Sqrt(count / energy))
		}
	}
	for at, sum := range feedback.Data {
		// One large error beside one step makes a correlation too, but the scatter of its terms does not confirm it.
		if motion := &motions[at%m]; sum*sum > chanceOnceInAThousand*squares.Data[at] {
			motion.Feedback = max(motion.Feedback, math.Abs(sum)/math.Sqrt(sums.Counts[0]*clippedSquares[at%m]))
		}
	}
	return sums, motions
}

// chanceOnceInAThousand is the 99.9% point of χ² with one degree of freedom.
const chanceOnceInAThousand = 10.83

func squared(m linalg.Matrix) linalg.Matrix {
	for i := range m.Rows {
		floats.Mul(m.Row(i), m.Row(i))
	}
	return m
}

// innovationsOf returns what each drive's own past does not predict, with unit variance, for all but the first rows of
// each stretch.
func innovationsOf(drives []linalg.Matrix) ([]linalg.Matrix, []DriveMotion) {
	const ridge, rounding = 1e-10, 1e-4
	count := 0
	for _, stretch := range drives {
		count += max(stretch.Rows-inputOrder, 0)
	}
	all, motions := linalg.New(count, drives[0].Cols), slices.Repeat([]DriveMotion{{Fresh: 1}}, drives[0].Cols)
	for drive := 0; drive < all.Cols && count >= fewestInputRows; drive++ {
		rows := linalg.Matrix{Rows: count, Cols: inputOrder + 1, Stride: inputOrder + 1}
		for _, stretch := range drives {
			values := stretch.Col(drive)
			for k := range len(values) - inputOrder {
				rows.Data = append(rows.Data, values[k:k+inputOrder+1]...)
			}
		}
		correlation, scales := linalg.Correlation(linalg.Gram(rows.AddToRows(-1, slices.Clone(rows.Row(0))).Centre()))
		past := linalg.FactorSemidefinite(correlation.Block(0, 0, inputOrder, inputOrder).Clone().AddDiagonal(ridge))
		weights := past.Solve(correlation.Block(0, inputOrder, inputOrder, 1).Clone())
		rows.ScaleCols(linalg.Reciprocals(scales))
		fresh := rows.ColRange(inputOrder, inputOrder+1).Clone().AddMul(-1, rows.ColRange(0, inputOrder), weights)
		motions[drive].Fresh = fresh.Norm()
		all.ColRange(drive, drive+1).Add(math.Sqrt(float64(count))/max(fresh.Norm(), rounding), fresh)
	}
	innovations, from := make([]linalg.Matrix, len(drives)), 0
	for s, stretch := range drives {
		if rows := stretch.Rows - inputOrder; rows > 0 {
			innovations[s] = all.RowRange(from, from+rows)
			from += rows
		}
	}
	return innovations, motions
}

// Merge takes in the sums of other residuals, whose numbers it may keep.
func (c *CrossCovariance) Merge(other CrossCovariance) {
	if c.Counts == nil {
		*c = other
	} else if other.Counts != nil {
		c.Products.Add(1, other.Products)
		floats.Add(c.Counts, other.Counts)
	}
}

// Clearest returns the correlation that is the most standard errors from zero, among the delays that some lags leave
// out.
func (c CrossCovariance) Clearest(lags int) (clearest DelayedCorrelation) {
	standardErrors := 0.0
	for steps := lags; steps < len(c.Counts) && c.Counts[steps] > 0; steps++ {
		m, count := c.Products.Cols/len(c.Counts), c.Counts[steps]
		for drive := range m {
			largest := 0.0
			for output := range c.Products.Rows {
				largest = max(largest, math.Abs(c.Products.At(output, steps*m+drive)))
			}
			if own := largest / math.Sqrt(count); own > standardErrors {
				standardErrors = own
				clearest = DelayedCorrelation{Correlation{min(largest/count, 1), int(count), len(c.Products.Data)}, drive, steps}
			}
		}
	}
	return clearest
}
