package screen

import (
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Tally takes the Fingerprint and the Commands of rows that do not pass a [Screen], in flat memory.
type Tally struct {
	hash     hasher
	commands commands
}

// NewTally returns a tally of no rows.
func NewTally(layout regressor.Layout) *Tally { return &Tally{commands: newCommands(layout)} }

// Add takes the next rows.
func (t *Tally) Add(rows linalg.Matrix) {
	for k := range rows.Rows {
		t.hash.add(rows.Row(k))
	}
	t.commands.add(rows)
}

// With returns the notes on the rows so far and some more, which it does not keep.
func (t Tally) With(rows linalg.Matrix) Notes {
	marks, c := &t.hash.marks, &t.commands
	marks.Starts, marks.Sketch = slices.Clone(marks.Starts), slices.Clone(marks.Sketch)
	c.all, c.latest = slices.Clone(c.all), slices.Clone(c.latest)
	t.Add(rows)
	return Notes{Fingerprint: t.hash.fingerprint(), Commands: c.found()}
}
