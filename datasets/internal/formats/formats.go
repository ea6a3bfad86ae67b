// Package formats turns a file into named columns, with their units. It knows nothing of clocks or plants.
//
// A format is one file here. It implements [Table], and registers its extensions in an init function.
package formats

import (
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kindred/kindred/internal/table"
)

// Request is a file to open.
type Request struct {
	// Path chooses the format, by its extension. Content is what the file holds.
	Path    string
	Content io.Reader
	// Text settles what a text file leaves ambiguous.
	Text table.Format
	// Suits reports whether some names could be the header, for a format that must search for it.
	Suits func(names []string) bool
}

// Header is what a file says before its rows.
type Header struct {
	// Names and Units have an entry per column. A unit is empty if the file states none.
	Names, Units []string
	// Shape is zero for a file that is not text.
	table.Shape
	// Advice is a clause on what to try if a column is not found, or empty.
	Advice string
}

// Row is the place of a table's latest row.
type Row struct {
	// Line counts from 1.
	Line int
	// AfterBreak says that rows may be missing before it.
	AfterBreak bool
}

// Table is an open file, which is read a row at a time.
type Table interface {
	Header() Header
	// Select names the columns that must hold numbers, and the others whose cells will be asked for. It returns
	// the slice in which Next leaves those numbers, with NaN for a missing one. It may use so many cores.
	Select(numbers, others []int, cores int) []float64
	// Next moves to the next row. It returns io.EOF at the end, and a fault.RowError for a row that can be skipped.
	Next() (Row, error)
	// Text and Number return a cell of the latest row. Number reports false for a word.
	Text(column int) []byte
	Number(column int) (float64, bool)
	// Warnings are sentences for the user, once the end has been reached.
	Warnings() []string
	// Close returns once nothing reads the content any more.
	Close()
}

type opener func(Request) (Table, error)

var byExtension = map[string]opener{}

func register(open opener, extensions ...string) {
	for _, extension := range extensions {
		byExtension[extension] = open
	}
}

// Extensions returns those that have a format, in order and with their dots.
func Extensions() []string { return slices.Sorted(maps.Keys(byExtension)) }

func openerFor(path string) opener {
	return byExtension[filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))]
}

// Known reports whether a path has the extension of some format, before any ".gz".
func Known(path string) bool { return openerFor(path) != nil }

// Open reads a file's header. One with an unknown extension is taken for text.
func Open(request Request) (Table, error) {
	if open := openerFor(request.Path); open != nil {
		return open(request)
	}
	return openText(request)
}
