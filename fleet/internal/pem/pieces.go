package pem

import (
	"slices"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// pieces are a plant's stretches, cut up so that some can be held out.
type pieces struct {
	*structure.Rows
	// sofar has each piece's stretch, from its start to the piece's end.
	sofar []linalg.Matrix
	// searches are those that trials have made on these pieces.
	*searches
}

// cut is how a log is made into pieces. None has under shortest pairs, and the longest is halved, while each half keeps
// half pairs, until there are enough.
type cut struct{ shortest, half, enough int }

func (p *Plant) cutUp(units structure.Units, c cut) pieces {
	whole := p.Rows(units)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.onTrial == whole && p.cut == c {
		return p.pieces
	}
	isShort := func(rows linalg.Matrix) bool { return rows.Rows < c.shortest }
	all := slices.DeleteFunc(slices.Clone(whole.Stretches), isShort)
	sofar := slices.Clone(all)
	for len(all) > 0 && len(all) < c.enough {
		longest := slices.MaxFunc(all, func(a, b linalg.Matrix) int { return a.Rows - b.Rows })
		if longest.Rows < 2*c.half {
			break
		}
		at := slices.IndexFunc(all, func(rows linalg.Matrix) bool { return rows.Rows == longest.Rows })
		later := longest.RowRange(longest.Rows/2, longest.Rows)
		all = slices.Replace(all, at, at+1, longest.RowRange(0, longest.Rows/2), later)
		sofar = slices.Insert(sofar, at, sofar[at].RowRange(0, sofar[at].Rows-later.Rows))
	}
	p.onTrial, p.cut, p.pieces = whole, c, pieces{whole.With(all), sofar, new(searches)}
	return p.pieces
}

// before returns the pairs that lead up to each piece.
func (p pieces) before() (all []linalg.Matrix) {
	for i, rows := range p.sofar {
		all = append(all, rows.RowRange(0, rows.Rows-p.Stretches[i].Rows))
	}
	return all
}

// given returns so many rows from the start of a piece on, or all pieces but one, or nil if the plant has too few.
// Pieces that follow one another are joined again, since a cut hides the inputs that are on their way.
func (p pieces) given(start, rows int) (given []linalg.Matrix, isUsed []bool) {
	isUsed = make([]bool, len(p.Stretches))
	wanted, lags := rows, p.Layout.Lags
	for i := 0; i < len(isUsed)-1 && (wanted > lags || rows == WholeLog); i++ {
		at := (start + i) % len(isUsed)
		end := p.sofar[at].Rows
		from := end - p.Stretches[at].Rows
		if last := len(given) - 1; from > 0 && i > 0 {
			from, wanted, given = from-given[last].Rows, wanted+given[last].Rows+lags, given[:last]
		}
		if rows != WholeLog {
			end = min(end, from+wanted-lags)
		}
		given, isUsed[at], wanted = append(given, p.sofar[at].RowRange(from, end)), true, wanted-(end-from+lags)
	}
	if 2*wanted > rows || len(given) == 0 {
		return nil, isUsed
	}
	return given, isUsed
}
