// Package formats turns a file into named columns, with their units. It knows nothing of clocks or plants.
//
// A format is one file here. It implements [Table], and a binary one registers its extension in an init function.
package formats

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/table"
)

// Request is a file to open.
type Request struct {
	// Context ends a pass through the file, for a format that needs one to open it.
	Context context.Context
	// Path chooses the format, by its extension. Content is what the file holds.
	Path    string
	Content io.Reader
	// File holds the same, of Size bytes, for a binary format.
	File io.ReaderAt
	Size int64
	// Sheet names a workbook's sheet, or is empty.
	Sheet string
	// Text settles what a text file leaves ambiguous.
	Text table.Format
	// Suits reports whether some names could be the header, for a format that must search for it.
	Suits func(names []string) bool
}

// Header is what a file says before its rows.
type Header struct {
	// Names and Units have an entry per column. A unit is empty if the file states none.
	Names, Units []string
	// Dts is nil, or has the sample time in seconds that the file states for each column, or 0.
	Dts []float64
	// Lengths is nil, or has each column's number of rows. A shorter column ends in missing values.
	Lengths []int
	// Messages says that each row is what came at an instant, so that NaN is no reading, and not a missing one.
	Messages bool
	// Origins has the columns of instants, whose numbers are seconds since these.
	Origins map[int]time.Time
	// Format is a name such as MAT. Notes are clauses on how the file was read.
	Format string
	Notes  []string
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
	// NewSegment says that only a clock can tell whether it follows from the row before.
	NewSegment bool
}

// Cell is a number, which is NaN for a missing one, or else text.
type Cell struct {
	Text     []byte
	Number   float64
	IsNumber bool
}

// openingRows is how many rows Opening returns, at most.
const openingRows = 50

// Table is an open file, which is read a row at a time.
type Table interface {
	Header() Header
	// Opening returns a column's first cells. Call it before Select.
	Opening(column int) []Cell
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

var binaryFormats = map[string]opener{}

func register(open opener, extension string) { binaryFormats[extension] = open }

// Extensions returns those of the logs that a folder gives, with their dots.
func Extensions() []string {
	return slices.Concat(textExtensions, slices.Sorted(maps.Keys(binaryFormats)))
}

// IsText reports whether a path has the extension of a text log, before any ".gz".
func IsText(path string) bool {
	return slices.Contains(textExtensions, filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")))
}

// IsBinary reports whether a path has the extension of a binary format.
func IsBinary(path string) bool { return binaryFormats[strings.ToLower(filepath.Ext(path))] != nil }

// IsWorkbook reports whether a path has the extension of one.
func IsWorkbook(path string) bool { return strings.EqualFold(filepath.Ext(path), workbookExtension) }

// Open reads a file's header. One with an unknown extension is taken for text.
func Open(request Request) (opened Table, err error) {
	if !IsBinary(request.Path) {
		return openText(request)
	}
	defer survive(&err)
	return binaryFormats[strings.ToLower(filepath.Ext(request.Path))](request)
}

// largestUnpacked bounds the bytes of a file that is held in memory.
const largestUnpacked = 1 << 30

var errTooLarge = fmt.Errorf("it unpacks to more than the limit of %d GB; split it, "+
	"or save it as Parquet or CSV, which are streamed",
	largestUnpacked>>30)

func damaged(cause error) error {
	return fmt.Errorf("the file is damaged, cut short, or not what its extension says (%w)", cause)
}

// survive, deferred, makes an error of the panic with which a format's library meets some damage.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(fmt.Errorf("%v", cause))
	}
}

// usable returns the error for a value that is infinite, or too large to square.
func usable(value float64, row int, column string) error {
	if math.Abs(value) > table.LargestValue {
		return fault.InRow(row,
			", column %q: %g is not a usable number; correct it, or if it stands for no value, say so with [Files.Missing]",
			column, value)
	}
	return nil
}

// missingValues returns those of the user's marks for no value that are numbers.
func (r Request) missingValues() (values []float64) {
	for _, mark := range r.Text.Missing {
		if value, err := strconv.ParseFloat(mark, 64); err == nil {
			values = append(values, value, float64(float32(value)))
		}
	}
	return values
}

func numberText(value float64) []byte {
	if math.IsNaN(value) {
		return nil
	}
	return strconv.AppendFloat(nil, value, 'f', -1, 64)
}
