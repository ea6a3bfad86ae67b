package moments

import (
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// pairs are held as their moments, or as rows about their means where they are too few for the moments to be the
// cheaper.
type pairs struct {
	// With rows, the moments need have only the count and the means.
	Moments
	z, y linalg.Matrix
}

func (s pairs) hasRows() bool { return s.z.Rows > 0 }

// pairsOf takes rows (z, y) in the units of the logs.
func (p *plant) pairsOf(room *linalg.Room, rows linalg.Matrix) pairs {
	z, y := p.units.rows(room, rows)
	all := pairs{Moments{Count: rows.Rows, ZMean: centre(z), YMean: centre(y)}, z, y}
	if rows.Rows > p.record.Regressors {
		return pairs{Moments: all.moments(room)}
	}
	return all
}

// pairsIn returns the pairs of the folds from one up to, but not including, another.
func (p *plant) pairsIn(room *linalg.Room, from, to int) pairs {
	blocks := slices.Concat(p.cut[from:to]...)
	if count := countPairs(blocks); count <= p.record.Regressors {
		if kept := stretches(blocks); len(kept) == 1 && kept[0].Rows == count {
			return p.pairsOf(room, kept[0])
		}
	}
	folds := p.folds()
	if to-from == 1 {
		return pairs{Moments: folds[from]}
	}
	return pairs{Moments: joinIn(room, folds[from:to]...)}
}

// moments returns all that a fit needs.
func (s pairs) moments(room *linalg.Room) Moments {
	if s.hasRows() {
		s.ZZ, s.ZY = room.Gram(s.z), room.TMul(s.z, s.y)
	}
	return s.Moments
}

// less returns the pairs (z, y − weightsᵀz), without YY.
func (s pairs) less(room *linalg.Room, weights linalg.Matrix) pairs {
	if !s.hasRows() {
		return pairs{Moments: s.withoutYY().residual(room, weights)}
	}
	s.y, s.YMean = room.Clone(s.y).AddMul(-1, s.z, weights), s.missedBy(room, weights)
	return s
}

// along returns the pairs (basisᵀz, y).
func (s pairs) along(room *linalg.Room, basis linalg.Matrix) pairs {
	if !s.hasRows() {
		return pairs{Moments: s.project(room, basis)}
	}
	s.z, s.ZMean = room.Mul(s.z, basis), room.Mul(asRow(s.ZMean), basis).Data
	if s.z.Rows >= s.z.Cols {
		return pairs{Moments: s.moments(room)}
	}
	return s
}
