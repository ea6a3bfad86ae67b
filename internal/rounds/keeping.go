package rounds

import "github.com/kindred/kindred/internal/linalg"

// Closed returns the record with its pending rows as a block.
func (r *Record) Closed() Record {
	closed := Record{Regressors: r.Regressors, Outputs: r.Outputs}
	closed.Append(r)
	return closed
}

// Compact merges blocks down to the record's share of those of a plant with so many pairs,
// and reports whether that is a single one.
func (r *Record) Compact(plantPairs int) bool {
	*r = r.Closed()
	share := max(1, (maxBlocks*r.Count()+plantPairs-1)/max(plantPairs, 1))
	for len(r.Blocks) > share {
		r.mergeSmallest()
	}
	return len(r.Blocks) <= 1
}

// DropWindows keeps moments alone. It first cuts a short record into folds, which it could not do afterwards.
func (r *Record) DropWindows() {
	blocks := r.Closed().Blocks
	if len(blocks) < maxBlocks && len(blocks) > 0 {
		blocks = nil
		for _, fold := range r.cut() {
			if len(fold) > 0 {
				blocks = append(blocks, Block{Moments: r.joined(linalg.Heap, fold)})
			}
		}
	}
	for i, block := range blocks {
		blocks[i] = Block{linalg.New(0, r.Regressors+r.Outputs), block.moments(r.Regressors)}
	}
	r.Blocks, r.Pending = blocks, nil
}

// Restore gives empty windows the width that JSON loses, and reports whether the record is sound.
func (r *Record) Restore() bool {
	d, p := r.Regressors, r.Outputs
	is := func(m linalg.Matrix, rows, cols int) bool { return m.Rows == rows && m.Cols == cols }
	for i, b := range r.Blocks {
		if b.Window.Rows == 0 {
			r.Blocks[i].Window = linalg.New(0, max(d+p, 0))
		}
		m := b.Moments
		if b.count() < 1 || r.Blocks[i].Window.Cols != d+p || b.Window.Rows > windowPairs ||
			!b.verbatim() && (m.Count < b.Window.Rows || m.Count > 1<<50 || len(m.ZMean) != d || len(m.YMean) != p || !is(m.ZZ, d, d) ||
				!is(m.ZY, d, p) || !is(m.YY, p, p)) {
			return false
		}
	}
	return len(r.Blocks) == 0 || d > 0 && p > 0 && len(r.Blocks) <= maxBlocks
}
