package moments

import (
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// Closed returns the record with its pending rows as a block.
func (r *Record) Closed() Record {
	closed := Record{Regressors: r.Regressors, Outputs: r.Outputs}
	closed.Append(r)
	return closed
}

// Compact merges blocks down to the record's share of the blocks of a plant with so many pairs, and reports whether
// that is a single block. Compacting for a smaller count first changes nothing, so it does not matter where a plant's
// runs were summarised.
func (r *Record) Compact(plantPairs int) bool {
	*r = r.Closed()
	for len(r.Blocks) > r.share(plantPairs) {
		r.mergeSmallest()
	}
	return len(r.Blocks) <= 1
}

func (r *Record) share(plantPairs int) int {
	return max(1, (maxBlocks*r.Count()+plantPairs-1)/max(plantPairs, 1))
}

// Restore gives empty windows the width that JSON loses, and reports whether the record is sound.
func (r *Record) Restore() bool {
	d, p := r.Regressors, r.Outputs
	isAmiss := func(m Moments) bool {
		return m.Count < 1 || m.Count > 1<<50 || len(m.ZMean) != d || len(m.YMean) != p || !has(m.ZZ, d, d) ||
			!has(m.ZY, d, p) || !has(m.YY, p, p)
	}
	for i, b := range r.Blocks {
		if b.Window.Rows == 0 {
			r.Blocks[i].Window = linalg.New(0, max(d+p, 0))
		}
		if b.count() < 1 || r.Blocks[i].Window.Cols != d+p || b.Window.Rows > windowPairs ||
			slices.ContainsFunc(b.Pieces, isAmiss) ||
			!b.verbatim() && (b.Moments.Count < b.Window.Rows || isAmiss(b.Moments)) {
			return false
		}
	}
	return len(r.Blocks) == 0 || d > 0 && p > 0 && len(r.Blocks) <= maxBlocks
}

func has(m linalg.Matrix, rows, cols int) bool { return m.Rows == rows && m.Cols == cols }
