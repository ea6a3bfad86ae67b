package moments

import (
	"math"
	"slices"
	"sync"

	"github.com/kindred/kindred/internal/linalg"
)

// plant is a record in standard units, cut into folds. Their moments are computed when first needed.
type plant struct {
	record *Record
	units  Units
	cut    [Folds][]Block
	folds  func() [Folds]Moments
	// others returns, for each half that is a test, the stretches that the other half keeps.
	others func() [2][]linalg.Matrix
}

func newPlant(record *Record, units Units) *plant {
	p := &plant{record: record, units: units, cut: record.cut()}
	p.folds = sync.OnceValue(func() (folds [Folds]Moments) {
		room := linalg.TakeRoom()
		defer room.Release()
		for f, blocks := range p.cut {
			folds[f] = units.moments(linalg.Heap, record.joined(room, blocks))
		}
		return folds
	})
	p.others = sync.OnceValue(func() [2][]linalg.Matrix {
		halves := p.halves()
		return [...][]linalg.Matrix{stretches(halves[0]), stretches(halves[1])}
	})
	return p
}

// total returns the moments of all its pairs.
func (p *plant) total(room *linalg.Room) Moments {
	return p.units.moments(room, p.record.joined(room, p.record.blocks()))
}

// canValidate reports whether every fold has pairs.
func (p *plant) canValidate() bool {
	return !slices.ContainsFunc(p.cut[:], func(blocks []Block) bool { return countPairs(blocks) == 0 })
}

// earlierPart returns the record without its last fold.
func (r *Record) earlierPart() *Record {
	cut := r.cut()
	return &Record{Regressors: r.Regressors, Outputs: r.Outputs, Blocks: slices.Concat(cut[:Folds-1]...)}
}

// without joins all the folds but one, for a fit.
func without(room *linalg.Room, folds [Folds]Moments, omitted int) Moments {
	folds[omitted] = Moments{}
	for f, fold := range folds {
		folds[f] = fold.withoutYY()
	}
	return joinIn(room, folds[:]...)
}

// logRoot turns a mean square into a held-out error. NaN stands for a fit that has diverged.
func logRoot(meanSquare float64) float64 {
	const diverged = 1e30
	if !(meanSquare < diverged) {
		meanSquare = diverged
	}
	return math.Log(meanSquare) / 2
}
