package datasets

import (
	"math"
	"slices"

	"github.com/kindred/kindred/datasets/internal/timebase"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/screen"
)

// passBridged is passAll for a consumer that wants short gaps filled: those of the clock, of missing cells and of wild
// rows.
func (in *intake) passBridged(rows linalg.Matrix, places []timebase.Place, wild []bool) error {
	isCut := func(place timebase.Place) bool { return place.Lost > 0 }
	if places[0].Sparse || rows.Finite() && !slices.Contains(wild, true) && !slices.ContainsFunc(places, isCut) {
		return in.passAll(rows, places, wild)
	}
	// all has a blank row for each that is lost or wild, and at has where the logged rows are in it.
	at, afterGap := make([]int, len(places)), []bool{}
	for k, place := range places {
		if k > 0 && place.Lost > 0 && place.Lost <= screen.LongestGap {
			// A stamp that is only late leaves a short step after it.
			if step := (place.Time - places[k-1].Time) / float64(place.Lost+1); k+1 < len(places) &&
				!places[k+1].AfterGap && places[k+1].Time-place.Time < 0.6*step {
				place.Lost--
			}
			afterGap, place.AfterGap = append(afterGap, make([]bool, place.Lost)...), false
		}
		at[k], afterGap = len(afterGap), append(afterGap, place.AfterGap)
	}
	all := linalg.Shaped(len(afterGap), rows.Cols, slices.Repeat([]float64{math.NaN()}, len(afterGap)*rows.Cols))
	for k, isWild := range wild {
		if !isWild {
			copy(all.Row(at[k]), rows.Row(k))
		}
	}
	screen.Bridge(all, len(in.pairer.layout.States), afterGap)
	for k, place := range places {
		if from := at[max(k-1, 0)] + 1; place.AfterGap && !afterGap[at[k]] && all.RowRange(from, at[k]).Finite() {
			if err := in.passLost(all.RowRange(from, at[k]), places[k-1], place); err != nil {
				return err
			}
			place.AfterGap = false
		}
		values, isWild := rows.Row(k), wild[k]
		if own := all.RowRange(at[k], at[k]+1); own.Finite() && (isWild || !rows.RowRange(k, k+1).Finite()) {
			values, isWild, place.Filled = own.Row(0), false, true
			in.pairer.counts.Filled++
		}
		if err := in.pass(values, &place, isWild); err != nil {
			return err
		}
	}
	return nil
}

// passLost passes on the rows that stand in for those that were lost between two others.
func (in *intake) passLost(rows linalg.Matrix, before, after timebase.Place) error {
	for k := range rows.Rows {
		place := after
		place.Time = before.Time + (after.Time-before.Time)*float64(k+1)/float64(rows.Rows+1)
		place.AfterGap, place.Filled = false, true
		if err := in.pass(rows.Row(k), &place, false); err != nil {
			return err
		}
		in.pairer.counts.Filled++
	}
	return nil
}
