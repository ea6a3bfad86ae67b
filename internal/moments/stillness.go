package moments

import (
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Stillness is how seldom one state changes in the pairs that a plant keeps.
type Stillness struct {
	// Changes counts the changes in all the Pairs, and Frozen the pairs at the end that have none.
	Changes, Pairs, Frozen int
	// Driven is the variance of the drives in those last pairs over their variance in all, for the drive that moves most.
	Driven float64
}

// stillnessOf takes an identification's rows (z, y), and has an entry per state.
func stillnessOf(layout regressor.Layout, stretches []linalg.Matrix) []Stillness {
	const fewestForVariance = 10
	room := linalg.TakeRoom()
	defer room.Release()
	rows, width := room.Stacked(stretches...), layout.Width()
	all := make([]Stillness, len(layout.States))
	for state := range all {
		s := Stillness{Pairs: rows.Rows}
		for k := range rows.Rows {
			s.Frozen++
			if rows.At(k, state) != rows.At(k, width+state) {
				s.Changes, s.Frozen = s.Changes+1, 0
			}
		}
		drives := rows.ColRange(layout.StateSize(), layout.LinearWidth())
		if s.Frozen >= fewestForVariance && drives.Cols > 0 {
			usual := drives.Variances()
			for i, variance := range drives.RowRange(rows.Rows-s.Frozen, rows.Rows).Variances() {
				if usual[i] > 0 {
					s.Driven = max(s.Driven, variance/usual[i])
				}
			}
		}
		all[state] = s
	}
	return all
}
