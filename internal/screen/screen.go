// Package screen looks at a run's rows on their way to a fit, for cells that the plant never saw, for rows that another
// run has too, and for effects that another run denies.
package screen

import (
	"fmt"
	"math"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Listener is a consumer of a run's pairs that wants them screened. It gets none from a wild row.
type Listener interface {
	// Screened is called before the consumer is closed.
	Screened(Notes)
}

// Notes are what screening found in one run. Summary files hold them.
type Notes struct {
	// Wild cells were left out.
	// Unconfirmed ones are as far out, but were kept, since the run cannot show that they are wrong.
	Wild        Cells `json:"wild,omitzero"`
	Unconfirmed Cells `json:"unconfirmed,omitzero"`
	// LeftOut counts the pairs that needed a wild row.
	LeftOut     int         `json:"left_out,omitzero"`
	Fingerprint Fingerprint `json:"fingerprint"`
	Effects     []Effect    `json:"effects,omitempty"`
	// Commands has an entry for each input of an identification.
	Commands []Command `json:"commands,omitempty"`
	// Scans has, for each state that was drawn in lines, the rows for which its readings are now held.
	Scans map[string]int `json:"-"`
}

// Run is a run's notes, with its names.
type Run struct {
	Plant, Name string
	Pairs       int
	Notes
}

// Cell is one value of a log.
type Cell struct {
	Line   int     `json:"line"`
	Column string  `json:"column"`
	Value  float64 `json:"value"`
}

func (c Cell) String() string {
	return fmt.Sprintf("line %d, column %q: %.6g", c.Line, c.Column, c.Value)
}

// Cells counts some, and keeps the first few.
type Cells struct {
	Count int    `json:"count"`
	First []Cell `json:"first"`
}

// Add counts one more cell.
func (c *Cells) Add(cell Cell) {
	const kept = 5
	c.Count++
	if len(c.First) < kept {
		c.First = append(c.First, cell)
	}
}

const (
	// chunkRows are judged together.
	// The last keptRows of them are judged again with the next, and the last half of those only then.
	chunkRows, keptRows = 1024, 128
	// grossRanges is how far outside the range of its column's other values, in that range, a cell is far out.
	grossRanges = 10
)

// Screen holds a run's latest rows back until it has judged them. Each carries a tag of its caller's.
type Screen[Tag any] struct {
	names []string
	emit  Emit[Tag]

	chunk chunk
	lines []int
	tags  []Tag
	wild  []bool
	// judged is how many of the rows held have had their verdict.
	judged int

	notes       Notes
	unconfirmed []unconfirmed
	hash        hasher
	effects     *effects
	commands    commands
	scans       []scan
	// Finder, unless it is nil, is shown each row.
	Finder *Finder
	// KeepsLines is for the rows of a sparse table, which were drawn in lines on their way to a coarser grid.
	KeepsLines bool
	// KeepsWild is for logs that are to be taken as they are.
	KeepsWild bool
}

// Emit takes consecutive rows that have been judged, which it may change. It has a tag and a verdict for each.
type Emit[Tag any] func(rows linalg.Matrix, tags []Tag, wild []bool) error

type unconfirmed struct {
	Cell
	column int
}

// New returns a screen that passes the rows on to emit, in order.
func New[Tag any](layout regressor.Layout, emit Emit[Tag]) *Screen[Tag] {
	names := layout.Columns()
	s := &Screen[Tag]{names: names, emit: emit, effects: newEffects(layout), commands: newCommands(layout)}
	s.chunk = chunk{
		imitation: layout.Imitation, states: len(layout.States), ranges: slices.Repeat([]span{noSpan}, len(names)),
	}
	s.chunk.rows = linalg.Shaped(0, len(names), nil)
	if !layout.Imitation {
		s.scans = slices.Repeat([]scan{{held: math.NaN()}}, len(layout.States))
	}
	return s
}

// Add copies in the next row, which has NaN for a missing value. After a gap, it does not follow from the one before.
func (s *Screen[Tag]) Add(values []float64, line int, afterGap bool, tag *Tag) error {
	if s.hash.add(values); s.Finder != nil {
		s.Finder.see(uint32(s.hash.latest), s.hash.rows, line)
	}
	s.chunk.rows.Data = append(s.chunk.rows.Data, values...)
	s.chunk.rows.Rows++
	s.chunk.afterGap, s.lines = append(s.chunk.afterGap, afterGap), append(s.lines, line)
	s.tags, s.wild = append(s.tags, *tag), append(s.wild, false)
	if len(s.lines) < chunkRows {
		return nil
	}
	s.judge(chunkRows - keptRows/2)
	return s.release(chunkRows - keptRows)
}

// Finish passes on the rows that are still held.
func (s *Screen[Tag]) Finish() (Notes, error) {
	s.judge(len(s.lines))
	for _, cell := range s.unconfirmed {
		// Later rows may have shown that the column does go so far.
		if s.chunk.ranges[cell.column].grosslyExcludes(cell.Value) {
			s.notes.Unconfirmed.Add(cell.Cell)
		}
	}
	s.notes.Fingerprint = s.hash.fingerprint()
	err := s.release(len(s.lines))
	s.notes.Effects, s.notes.Commands, s.notes.Scans = s.effects.clear(), s.commands.found(), map[string]int{}
	for i, scan := range s.scans {
		if scan.rows > 0 {
			s.notes.Scans[s.names[i]] = scan.rows
		}
	}
	s.chunk, s.lines, s.tags, s.wild, s.effects = chunk{}, nil, nil, nil, nil
	return s.notes, err
}

// judge gives their verdict to the excursions that start before a row.
func (s *Screen[Tag]) judge(before int) {
	const mostUnconfirmed = 100
	if s.KeepsWild {
		return
	}
	for _, e := range s.chunk.judge() {
		if e.from < s.judged || e.from >= before {
			continue
		}
		for k := e.from; k < e.to; k++ {
			cell := Cell{s.lines[k], s.names[e.column], s.chunk.rows.At(k, e.column)}
			switch {
			case math.IsNaN(cell.Value):
			case e.verdict == wild:
				s.notes.Wild.Add(cell)
				s.wild[k] = true
				s.chunk.rows.Set(k, e.column, e.ordinary)
			case e.verdict == unheard && len(s.unconfirmed) < mostUnconfirmed:
				s.unconfirmed = append(s.unconfirmed, unconfirmed{cell, e.column})
			}
		}
	}
	s.judged = before
}

func (s *Screen[Tag]) release(count int) error {
	rows := &s.chunk.rows
	for column := 0; column < len(s.scans) && !s.KeepsLines; column++ {
		s.scans[column].hold(&s.chunk, column, count)
	}
	s.effects.add(rows.RowRange(0, count), s.chunk.afterGap, s.wild)
	s.commands.add(rows.RowRange(0, count))
	if err := s.emit(rows.RowRange(0, count), s.tags[:count], s.wild[:count]); err != nil {
		return err
	}
	rows.Data, rows.Rows = slices.Delete(rows.Data, 0, count*rows.Cols), rows.Rows-count
	s.chunk.afterGap, s.lines = slices.Delete(s.chunk.afterGap, 0, count), slices.Delete(s.lines, 0, count)
	s.tags, s.wild = slices.Delete(s.tags, 0, count), slices.Delete(s.wild, 0, count)
	s.judged -= count
	return nil
}
