package moments

import (
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Kept is what a repr.Summary is made of, and converts to. That lets this module reach a summary's record, while other
// programs cannot.
type Kept struct {
	record Record
	place  ask.Place
	// filled counts the pairs that hold a fit's guess, where a limit hid the value.
	filled int
}

// SetFilled says how many pairs hold such a guess.
func (k *Kept) SetFilled(pairs int) { k.filled = pairs }

// Keep wraps a record.
func Keep(record Record) *Kept { return &Kept{record: record} }

// Elsewhere returns a plant of which only the total is here. With a zero place, the total is all that there is.
func Elsewhere(place ask.Place, total Moments) *Kept {
	k := &Kept{record: Record{Regressors: len(total.ZMean), Outputs: len(total.YMean)}, place: place}
	if total.Count > 0 {
		k.record.Blocks = []Block{{Window: linalg.New(0, len(total.ZMean)+len(total.YMean)), Moments: total}}
	}
	return k
}

// OfRows returns a plant that keeps all of some rows (z, y).
func OfRows(rows linalg.Matrix, outputs int) *Kept {
	k := Keep(Record{Regressors: rows.Cols - outputs, Outputs: outputs})
	if rows.Rows > 0 {
		k.record.Blocks = []Block{{Window: rows}}
	}
	return k
}

// Record returns the plant's record.
func (k *Kept) Record() *Record { return &k.record }

// Place makes it an [ask.Plant].
func (k *Kept) Place() ask.Place { return k.place }

// Total asks for the moments of all a plant's pairs, or of the pairs before its last fold.
type Total struct{ Earlier bool }

// Answer makes it an [ask.Question].
func (q Total) Answer(k *Kept) Moments {
	if q.Earlier {
		return k.record.earlierPart().Total()
	}
	return k.record.Total()
}

func init() {
	ask.Handle[Total]()
	ask.Handle[Ranks]()
	ask.Handle[Trials]()
	ask.Handle[giveWay]()
	ask.Handle[SpuriousGains]()
	ask.Handle[HeldOut]()
	ask.Handle[FreeRuns]()
	ask.Handle[residualCheck]()
}

// Unbroken returns views of the stretches of consecutive rows (z, y) that an identification keeps.
func (k *Kept) Unbroken() []linalg.Matrix {
	return regressor.Unbroken(k.record.Outputs, k.record.Stretches()...)
}
