package moments

import (
	"math"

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

// standardUnits centres each channel on the fleet's mean and scales it by its spread within plants, which different
// operating points do not inflate.
func standardUnits(totals []Moments) Units {
	const rounding, smallest = 1e-13, 1e-100
	d, channels := len(totals[0].ZMean), len(totals[0].ZMean)+len(totals[0].YMean)
	centre, scale := make([]float64, channels), Equal(channels, 1)
	for c := range channels {
		var count, within, between float64
		for _, m := range totals {
			mean, scatter := m.Channel(c)
			n, gap := float64(m.Count), mean-centre[c]
			share := n / (count + n)
			centre[c] += share * gap
			between += count * share * gap * gap
			within += scatter
			count += n
		}
		// A channel that never moves falls back on its spread between plants, then on its size.
		for _, spread := range []float64{math.Sqrt(within / count), math.Sqrt(between / count), math.Abs(centre[c])} {
			if spread > max(rounding*math.Abs(centre[c]), smallest) {
				scale[c] = spread
				break
			}
		}
	}
	return Units{ZCentre: centre[:d], ZScale: scale[:d], YCentre: centre[d:], YScale: scale[d:]}
}
