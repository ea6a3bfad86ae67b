package rounds

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// Units map each channel v to (v − centre)/scale, and append a constant 1 to z.
type Units struct {
	ZCentre linalg.Vector `json:"regressor_centre"`
	ZScale  linalg.Vector `json:"regressor_scale"`
	YCentre linalg.Vector `json:"output_centre"`
	YScale  linalg.Vector `json:"output_scale"`
}

func (u Units) equal(other Units) bool {
	return slices.Equal(u.ZCentre, other.ZCentre) && slices.Equal(u.ZScale, other.ZScale) &&
		slices.Equal(u.YCentre, other.YCentre) && slices.Equal(u.YScale, other.YScale)
}

func standard(values, centre, scale []float64) []float64 {
	shifted := difference(values, centre)
	floats.Div(shifted, scale)
	return shifted
}

func (u Units) moments(room *linalg.Room, m Moments) Moments {
	if m.Count == 0 {
		return m
	}
	d, p := len(u.ZScale), len(u.YScale)
	perZ, perY := linalg.Reciprocals(u.ZScale), linalg.Reciprocals(u.YScale)
	zz, zy := room.New(d+1, d+1), room.New(d+1, p)
	zz.Block(0, 0, d, d).Copy(m.ZZ).ScaleBoth(perZ, perZ)
	zy.RowRange(0, d).Copy(m.ZY).ScaleBoth(perZ, perY)
	return Moments{
		Count: m.Count,
		ZMean: append(standard(m.ZMean, u.ZCentre, u.ZScale), 1),
		YMean: standard(m.YMean, u.YCentre, u.YScale),
		ZZ:    zz, ZY: zy, YY: room.Clone(m.YY).ScaleBoth(perY, perY),
	}
}

// rows converts rows (z, y).
func (u Units) rows(room *linalg.Room, rows linalg.Matrix) (z, y linalg.Matrix) {
	d := len(u.ZScale)
	z, y = room.Unset(rows.Rows, d+1), room.Unset(rows.Rows, len(u.YScale))
	for i := range rows.Rows {
		floats.Div(floats.SubTo(z.Row(i)[:d], rows.Row(i)[:d], u.ZCentre), u.ZScale)
		floats.Div(floats.SubTo(y.Row(i), rows.Row(i)[d:], u.YCentre), u.YScale)
		z.Set(i, d, 1)
	}
	return z, y
}

// Restore turns weights in standard units into those of y = M z + offset: Mᵀ, with the offset as a last row.
func (u Units) Restore(weights linalg.Matrix) linalg.Matrix {
	restored := u.RestoreRows(weights).ScaleCols(u.YScale)
	floats.Add(restored.Row(len(u.ZScale)), u.YCentre)
	return restored
}

// RestoreRows undoes the units of z alone, in a matrix with a row per regressor and one for the constant.
func (u Units) RestoreRows(m linalg.Matrix) linalg.Matrix {
	restored, d := m.Clone(), len(u.ZScale)
	slopes := restored.RowRange(0, d).ScaleRows(linalg.Reciprocals(u.ZScale))
	floats.Sub(restored.Row(d), slopes.TMulVec(u.ZCentre))
	return restored
}
