package moments

import (
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// The pairs that trials score on.
const (
	laterHalf = iota
	earlierHalf
	lastFold
	firstFold
	testCount
)

func (p *plant) tests(room *linalg.Room) [testCount]Moments {
	folds := p.folds()
	return [testCount]Moments{
		laterHalf: joinIn(room, folds[Folds/2:]...), earlierHalf: joinIn(room, folds[:Folds/2]...),
		lastFold: folds[Folds-1], firstFold: folds[0],
	}
}

// testPairs returns the same tests as pairs, for a [testSet].
func (p *plant) testPairs(room *linalg.Room) [testCount]pairs {
	return [testCount]pairs{
		laterHalf: p.pairsIn(room, Folds/2, Folds), earlierHalf: p.pairsIn(room, 0, Folds/2),
		lastFold: p.pairsIn(room, Folds-1, Folds), firstFold: p.pairsIn(room, 0, 1),
	}
}

// halves returns, for each half that is a test, the blocks of the other half.
func (p *plant) halves() [2][]Block {
	return [...][]Block{laterHalf: slices.Concat(p.cut[:Folds/2]...), earlierHalf: slices.Concat(p.cut[Folds/2:]...)}
}

// eachWindow visits up to count windows from each half of the pairs, with the other half as its test.
func (p *plant) eachWindow(length, count int, visit func(rows linalg.Matrix, test int)) {
	for test, kept := range p.others() {
		all := windows{kept, length}
		starts := all.count()
		// Windows that mostly overlap would add cost and no information.
		picked := min(count, 1+starts/length, starts)
		for i := range picked {
			start := i * starts / picked
			if test == earlierHalf {
				start = starts - 1 - start // Begin at the end that is far from the pairs scored on.
			}
			visit(all.at(start), test)
		}
	}
}

// windows stands for every run of so many consecutive rows.
type windows struct {
	stretches []linalg.Matrix
	length    int
}

func (w windows) count() (count int) {
	for _, rows := range w.stretches {
		count += max(rows.Rows-w.length+1, 0)
	}
	return count
}

func (w windows) at(index int) linalg.Matrix {
	rest := w.stretches
	for ; index+w.length > rest[0].Rows; rest = rest[1:] {
		index -= max(rest[0].Rows-w.length+1, 0)
	}
	return rest[0].RowRange(index, index+w.length)
}
