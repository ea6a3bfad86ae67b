package rounds

import (
	"context"
	"slices"
	"sync"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
)

// Local is a fleet whose records are in this process.
type Local struct {
	records []*Record
	mutex   sync.Mutex
	units   Units
	// plants caches the records in those units.
	plants []*plant
}

// NewLocal returns the fleet of these records, which must not change while it is in use.
func NewLocal(records []*Record) *Local { return &Local{records: records} }

// chunks is fixed, so that the order of a sum does not depend on the cores.
const chunks = 16

// Ask answers on every core.
func (l *Local) Ask(ctx context.Context, request Request) (Answer, error) {
	plants := l.in(request.Units)
	answers, err := parallel.Map(ctx, chunks, func(c int) (sum Answer, _ error) {
		among := request.Among[c*len(request.Among)/chunks : (c+1)*len(request.Among)/chunks]
		for i := 0; i < len(among) && ctx.Err() == nil; i++ {
			sum = Merge(sum, request.Question.answer(plants[among[i]]))
		}
		return sum, nil
	})
	if err != nil {
		return nil, err
	}
	var all Answer
	for _, answer := range answers {
		all = Merge(all, answer)
	}
	return all, nil
}

func (l *Local) in(units Units) []*plant {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.plants == nil || !l.units.equal(units) {
		l.units, l.plants = units, make([]*plant, len(l.records))
		for i, record := range l.records {
			l.plants[i] = newPlant(record, units)
		}
	}
	return l.plants
}

// plant is a record in standard units. Each part is computed when first needed.
type plant struct {
	record *Record
	units  Units
	cut    func() [Folds][]Block
	folds  func() [Folds]Moments
	// sums is total about zero, without YY.
	total, sums func() Moments
	restFits    func() [Folds]Regression
}

func newPlant(record *Record, units Units) *plant {
	p := &plant{record: record, units: units, cut: sync.OnceValue(record.cut)}
	p.folds = sync.OnceValue(func() (folds [Folds]Moments) {
		room := linalg.TakeRoom()
		defer room.Release()
		for f, blocks := range p.cut() {
			folds[f] = units.moments(linalg.Heap, record.joined(room, blocks))
		}
		return folds
	})
	p.total = sync.OnceValue(func() Moments {
		if record.Count() <= Folds*record.Regressors {
			// Folds so short mostly serve as rows, and their moments would take more memory than those.
			room := linalg.TakeRoom()
			defer room.Release()
			return units.moments(linalg.Heap, record.joined(room, record.blocks()))
		}
		folds := p.folds()
		return Join(folds[:]...)
	})
	p.sums = sync.OnceValue(func() Moments { return p.total().withoutYY().uncentred() })
	p.restFits = sync.OnceValue(func() (fits [Folds]Regression) {
		room := linalg.TakeRoom()
		defer room.Release()
		for f := range fits {
			fits[f] = without(room, p.folds(), f).LeastSquares(Flat)
		}
		return fits
	})
	return p
}

// canValidate reports whether every fold has pairs.
func (p *plant) canValidate() bool {
	cut := p.cut()
	return !slices.ContainsFunc(cut[:], func(blocks []Block) bool { return countPairs(blocks) == 0 })
}

// without joins all the folds but one, for a fit.
func without(room *linalg.Room, folds [Folds]Moments, omitted int) Moments {
	folds[omitted] = Moments{}
	for f, fold := range folds {
		folds[f] = fold.withoutYY()
	}
	return joinIn(room, folds[:]...)
}
