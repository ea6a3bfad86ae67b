package arx

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// restore converts changes of θ, one in each column, to changes of [M offset] in the logs' units, row by row.
func restore(u structure.Units, layout regressor.Layout, changes linalg.Matrix) linalg.Matrix {
	standard, restored := standardising(u, layout), linalg.New(changes.Rows, changes.Cols)
	for output := range layout.States {
		from, to := output*standard.Rows, (output+1)*standard.Rows
		restored.RowRange(from, to).AddTMul(u.Scale[output], standard, changes.RowRange(from, to))
	}
	return restored
}

// standardising returns the map from (z, 1) to the same in standard units.
func standardising(u structure.Units, layout regressor.Layout) linalg.Matrix {
	entries, width := layout.Entries(), layout.Width()
	m := linalg.Identity(width + 1)
	for _, term := range layout.TermEntries() {
		entries = append(entries, regressor.Entry{Column: len(layout.Columns()) + term.Column})
	}
	for i, entry := range entries {
		m.Set(i, i, 1/u.Scale[entry.Column])
		m.Set(i, width, -u.Centre[entry.Column]/u.Scale[entry.Column])
	}
	// Each entry is a product of some factors, and the constant is a product of none.
	factors, places := map[int][]int{width: nil}, map[string]int{}
	for i := range layout.LinearWidth() {
		factors[i] = []int{i}
	}
	for i, product := range layout.Products() {
		factors[len(entries)+i] = product
	}
	for place, product := range factors {
		places[fmt.Sprint(product)] = place
	}
	for i := len(entries); i < width; i++ {
		last := factors[i][len(factors[i])-1]
		lower, row := m.Row(places[fmt.Sprint(factors[i][:len(factors[i])-1])]), m.Row(i)
		floats.ScaleTo(row, m.At(last, width), lower)
		for place, weight := range lower {
			if weight != 0 {
				row[places[fmt.Sprint(slices.Sorted(slices.Values(append([]int{last}, factors[place]...))))]] += weight * m.At(last,
					last)
			}
		}
	}
	return m
}
