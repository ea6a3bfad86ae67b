package moments

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

const (
	// windowPairs is how many leading pairs of a block are kept as they are.
	windowPairs = 128
	maxBlocks   = 8
	// Folds is the number of contiguous parts into which a plant's pairs are cut.
	Folds = 4
)

// Record is all that is kept of a plant's pairs, in bounded memory: consecutive
// blocks, whose bounds depend only on the order in which the pairs came.
type Record struct {
	Regressors int     `json:"regressors"`
	Outputs    int     `json:"outputs"`
	Blocks     []Block `json:"blocks"`
	// Checks is nil unless some rows were dropped.
	Checks *Checks `json:"checks,omitempty"`
	// Pending holds the rows (z, y) that do not fill a block yet.
	Pending []float64 `json:"-"`
}

// Block stands for consecutive pairs.
type Block struct {
	// Window holds the first pairs as rows (z, y).
	Window linalg.Matrix `json:"rows"`
	// Moments cover the whole block. They are empty while the Window holds all of its pairs.
	Moments Moments `json:"moments,omitzero"`
	// Pieces take the place of a Window that was dropped. They cover its first pairs, one after another.
	Pieces []Moments `json:"pieces,omitempty"`
}

func (b Block) verbatim() bool { return b.Moments.Count == 0 }
func (b Block) count() int     { return max(b.Window.Rows, b.Moments.Count) }

func (b Block) moments(regressors int) Moments {
	if b.verbatim() {
		return MomentsOf(b.Window, regressors)
	}
	return b.Moments
}

// Add appends one pair.
func (r *Record) Add(z, y []float64) {
	r.Pending = append(append(r.Pending, z...), y...)
	r.closeFullBlock()
}

// Gather appends many pairs.
func (r *Record) Gather(pairs regressor.Stretch) {
	width := r.Regressors + r.Outputs
	for first := 0; first < pairs.Count(); {
		held := len(r.Pending)
		count := min(pairs.Count()-first, windowPairs-held/width)
		r.Pending = slices.Grow(r.Pending, count*width)[:held+count*width]
		pairs.Fill(linalg.Shaped(count, width, r.Pending[held:]), first)
		r.closeFullBlock()
		first += count
	}
}

func (r *Record) closeFullBlock() {
	full := windowPairs * (r.Regressors + r.Outputs)
	if len(r.Pending) < full {
		return
	}
	// In a long log most rows just join the last block, which needs no copy of them.
	if last := maxBlocks - 1; len(r.Blocks) == maxBlocks && !r.Blocks[last].verbatim() &&
		r.Blocks[last].count()+windowPairs < countPairs(r.Blocks[r.smallestPair():][:2]) {
		r.Blocks[last].Moments.absorbRows(r.pendingBlock().Window)
		r.Pending = r.Pending[:0]
		return
	}
	r.push(r.pendingBlock())
	r.Pending = make([]float64, 0, full)
}

// Append adds the pairs of a later record, which it leaves as it is.
func (r *Record) Append(later *Record) {
	blocks := later.detached()
	r.Checks = r.Checks.then(later.Checks)
	if len(r.Pending) > 0 {
		r.push(r.pendingBlock())
		r.Pending = nil
	}
	for _, block := range blocks {
		r.push(block)
	}
}

// Count returns the number of pairs.
func (r *Record) Count() int { return countPairs(r.blocks()) }

// Total returns the moments of all the pairs.
func (r *Record) Total() Moments { return r.joined(linalg.Heap, r.blocks()) }

// Stretches returns views of the rows (z, y) that are kept, joined where none are missing between them.
func (r *Record) Stretches() []linalg.Matrix { return stretches(r.blocks()) }

// Mapped returns the record of the pairs (weightsᵀz + offset, y).
func (r *Record) Mapped(weights linalg.Matrix, offset []float64) Record {
	mapped := Record{Regressors: weights.Cols, Outputs: r.Outputs}
	for _, block := range r.detached() {
		rows := block.Window
		block.Window = linalg.Beside(linalg.Mul(rows.ColRange(0, r.Regressors), weights).AddToRows(1, offset),
			rows.ColRange(r.Regressors, rows.Cols))
		all := append([]Moments{block.Moments}, block.Pieces...)
		for i, m := range all {
			if all[i] = m.project(linalg.Heap, weights); m.Count > 0 {
				floats.Add(all[i].ZMean, offset)
			}
		}
		block.Moments, block.Pieces = all[0], all[1:]
		mapped.Blocks = append(mapped.Blocks, block)
	}
	return mapped
}

// Unexplained returns the record of the pairs (z, y − weightsᵀz), with one output alone.
func (r *Record) Unexplained(weights linalg.Matrix, output int) Record {
	left, d := Record{Regressors: r.Regressors, Outputs: 1}, r.Regressors
	for _, block := range r.detached() {
		z := block.Window.ColRange(0, d)
		block.Pieces = nil
		block.Window = linalg.Beside(z, block.Window.ColRange(d+output, d+output+1).Clone().AddMul(-1, z, weights))
		if m := block.Moments; !block.verbatim() {
			m.YMean, m.ZY, m.YY = m.YMean[output:output+1], m.ZY.ColRange(output, output+1), m.YY.Block(output, output, 1, 1)
			block.Moments = m.residual(linalg.Heap, weights)
		}
		left.Blocks = append(left.Blocks, block)
	}
	return left
}

func countPairs(blocks []Block) int {
	count := 0
	for _, block := range blocks {
		count += block.count()
	}
	return count
}

func (r *Record) joined(room *linalg.Room, blocks []Block) (all Moments) {
	passing := linalg.TakeRoom()
	defer passing.Release()
	for _, block := range blocks {
		switch {
		case all.Count == 0 && block.verbatim():
			all = momentsIn(room, block.Window, r.Regressors)
		case all.Count == 0:
			all = block.Moments.clone(room)
		case block.verbatim():
			all.absorbRows(passing.Clone(block.Window))
		default:
			all.absorb(block.Moments)
		}
	}
	return all
}

func (r *Record) pendingBlock() Block {
	width := r.Regressors + r.Outputs
	return Block{Window: linalg.Shaped(len(r.Pending)/width, width, r.Pending)}
}

func (r *Record) blocks() []Block {
	if len(r.Pending) == 0 {
		return slices.Clone(r.Blocks)
	}
	return append(slices.Clone(r.Blocks), r.pendingBlock())
}

// detached returns blocks that share no memory which Add goes on to change.
func (r *Record) detached() []Block {
	blocks := r.blocks()
	if last := len(r.Blocks) - 1; last >= 0 {
		blocks[last].Moments = Join(blocks[last].Moments)
	}
	if len(r.Pending) > 0 {
		blocks[len(blocks)-1].Window = r.pendingBlock().Window.Clone()
	}
	return blocks
}

// push appends a block and, past the cap, merges the two smallest neighbours.
func (r *Record) push(block Block) {
	r.Blocks = append(r.Blocks, block)
	if len(r.Blocks) > maxBlocks {
		r.mergeSmallest()
	}
}

// smallestPair returns the first of the two neighbours with the fewest pairs.
func (r *Record) smallestPair() (first int) {
	for i := range len(r.Blocks) - 1 {
		if countPairs(r.Blocks[i:i+2]) < countPairs(r.Blocks[first:first+2]) {
			first = i
		}
	}
	return first
}

func (r *Record) mergeSmallest() {
	first := r.smallestPair()
	pair := r.Blocks[first : first+2]
	merged := Block{Window: pair[0].Window, Pieces: pair[0].Pieces}
	if room := windowPairs - merged.Window.Rows; room > 0 && pair[0].verbatim() {
		merged.Window = linalg.Stacked(merged.Window, pair[1].Window.RowRange(0, min(room, pair[1].Window.Rows)))
	}
	if merged.Window.Rows < countPairs(pair) {
		merged.Moments = r.joined(linalg.Heap, pair)
	}
	r.Blocks = slices.Replace(r.Blocks, first, first+2, merged)
}

// cut deals the blocks into contiguous folds of nearly equal size. A block that is kept verbatim can be cut anywhere.
// Any other goes where its middle falls.
func (r *Record) cut() (folds [Folds][]Block) {
	total, at := r.Count(), 0
	for _, block := range r.blocks() {
		if block.verbatim() {
			for f := range folds {
				from, to := max(f*total/Folds-at, 0), min((f+1)*total/Folds-at, block.count())
				if from < to {
					folds[f] = append(folds[f], Block{Window: block.Window.RowRange(from, to)})
				}
			}
		} else {
			f := (at + block.count()/2) * Folds / total
			folds[f] = append(folds[f], block)
		}
		at += block.count()
	}
	return folds
}

// stretches returns the rows that the blocks keep, joined where none are missing between them.
func stretches(blocks []Block) []linalg.Matrix {
	var kept []linalg.Matrix
	var adjoining []linalg.Matrix
	for i, block := range blocks {
		adjoining = append(adjoining, block.Window)
		if !block.verbatim() || i == len(blocks)-1 {
			if len(adjoining) > 1 {
				adjoining[0] = linalg.Stacked(adjoining...)
			}
			kept, adjoining = append(kept, adjoining[0]), nil
		}
	}
	return slices.DeleteFunc(kept, func(rows linalg.Matrix) bool { return rows.Rows == 0 })
}
