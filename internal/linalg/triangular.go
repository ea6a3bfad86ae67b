package linalg

// leafRows is the most that are solved without being halved.
const leafRows = 8 * tileRows

// triangle is the lower or upper part of a square operand.
type triangle struct {
	operand
	upper, unitDiagonal bool
	precision           Precision
}

func (m *Matrix) triangle(transposed, upper, unitDiagonal bool) (t triangle) {
	t.view(m, transposed)
	t.upper, t.unitDiagonal = upper, unitDiagonal
	return t
}

// solve overwrites x with t⁻¹·x.
func (t *triangle) solve(x *Matrix) {
	x.mustBe(t.rows, x.Cols)
	if x.Rows > 0 && x.Cols > 0 {
		t.solveRows(x, 0, x.Rows)
	}
}

// solveRows halves the rows, which leaves nearly all of the work to the product.
func (t *triangle) solveRows(x *Matrix, from, to int) {
	if to-from <= substitutedRows() {
		t.solveLeaf(x, from, to)
		return
	}
	middle := from + splitPoint(to-from)
	first, firstEnd, second, secondEnd := from, middle, middle, to
	if t.upper {
		first, firstEnd, second, secondEnd = middle, to, from, middle
	}
	t.solveRows(x, first, firstEnd)
	rest := Matrix{secondEnd - second, x.Cols, x.Stride, x.Data[second*x.Stride:]}
	between, solved := t.block(second, first, rest.Rows, firstEnd-first),
		operand{x.Data[first*x.Stride:], firstEnd - first, x.Cols, x.Stride, 1}
	multiply(&rest, -1, &between, &solved, t.precision.form())
	t.solveRows(x, second, secondEnd)
}

// solveLeaf reads an upper triangle backwards, as a lower one.
func (t *triangle) solveLeaf(x *Matrix, from, to int) {
	first, step := from, 1
	if t.upper {
		first, step = to-1, -1
	}
	var scales [leafRows]float64
	for i := range to - from {
		scales[i] = 1
		if !t.unitDiagonal {
			scales[i] = 1 / *t.at(first+step*i, first+step*i)
		}
	}
	_, _ = t.at(to-1, to-1), x.Data[(to-1)*x.Stride+x.Cols-1]
	// Setting the fields in place is far quicker than copying a literal.
	var tile, rows operand
	tile.data, tile.rows, tile.cols, tile.rowStep, tile.colStep = t.data, to-from, to-from, step*t.rowStep, step*t.colStep
	rows.data, rows.rows, rows.cols, rows.rowStep, rows.colStep = x.Data, to-from, x.Cols, step*x.Stride, 1
	substitute(&tile, &scales, &rows, first*(t.rowStep+t.colStep), first*x.Stride)
}

// substituteInGo sets row i of x to scales[i]·(x[i] − Σ t[i,k]·x[k]) over k < i. The two start at
// the given places in their data, and their steps may be negative.
func substituteInGo(t *operand, scales *[leafRows]float64, x *operand, tAt, xAt int) {
	for i := range x.rows {
		row := x.data[xAt+i*x.rowStep:][:x.cols]
		for k := range i {
			subtractScaled(row, t.data[tAt+i*t.rowStep+k*t.colStep], x.data[xAt+k*x.rowStep:])
		}
		for j := range row {
			row[j] *= scales[i]
		}
	}
}

// splitPoint halves n > tileRows at a whole number of tiles.
func splitPoint(n int) int { return max(1, (n/2+tileRows/2)/tileRows) * tileRows }

func subtractScaled(y []float64, alpha float64, x []float64) {
	x = x[:len(y)]
	for j := range y {
		y[j] -= alpha * x[j]
	}
}
