package formats

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/net/html/charset"

	"github.com/kindred/kindred/internal/table"
	"github.com/kindred/kindred/internal/words"
)

const workbookExtension = ".xlsx"

func init() { register(openWorkbook, workbookExtension) }

// sheet is a workbook's sheet, read as text so that it meets the same rules for titles, headers and units.
type sheet struct {
	Table
	name    string
	rows    *excelize.Rows
	book    *excelize.File
	others  []string
	archive *zip.Reader
}

func openWorkbook(request Request) (Table, error) {
	archive, err := openZip(request)
	if err != nil {
		return nil, err
	}
	book, err := excelize.OpenReader(io.NewSectionReader(request.File, 0, request.Size),
		excelize.Options{UnzipSizeLimit: largestUnpacked})
	if err != nil {
		return nil, damaged(err)
	}
	name, others, err := chooseSheet(book, request)
	var chosen *sheet
	if err == nil {
		chosen, err = openSheet(book, name, request)
	}
	if err != nil {
		return nil, errors.Join(cmp.Or(verify(archive), err), book.Close())
	}
	chosen.book, chosen.others, chosen.archive = book, others, archive
	return chosen, nil
}

// chooseSheet returns the sheet that was asked for or has the wanted columns, or else the first with a table. It also
// returns the other sheets with a table.
func chooseSheet(book *excelize.File, request Request) (chosen string, others []string, err error) {
	all := book.GetSheetList()
	if request.Sheet != "" {
		if at := slices.IndexFunc(all, func(name string) bool { return strings.EqualFold(name, request.Sheet) }); at >= 0 {
			return all[at], nil, nil
		}
		return "", nil, fmt.Errorf("[Files.Sheet] %q is none of its sheets: %s", request.Sheet, words.List(all, 12))
	}
	var tables, suiting []string
	for _, name := range all {
		opened, ownErr := openSheet(book, name, request)
		if ownErr != nil {
			err = cmp.Or(err, ownErr)
			continue
		}
		tables = append(tables, name)
		if request.Suits(opened.Header().Names) {
			suiting = append(suiting, name)
		}
		opened.Close()
	}
	switch {
	case len(suiting) > 1:
		return "", nil, fmt.Errorf("several sheets have these columns: %s; choose one with [Files.Sheet]",
			words.List(suiting, 12))
	case len(tables) == 0:
		return "", nil, cmp.Or(err, errors.New("it has no sheet"))
	}
	chosen = append(suiting, tables...)[0]
	return chosen, slices.DeleteFunc(tables, func(name string) bool { return name == chosen }), nil
}

func openSheet(book *excelize.File, name string, request Request) (*sheet, error) {
	content, err := newSheetText(book, name)
	if err != nil {
		return nil, damaged(err)
	}
	request.Content = content
	request.Text = table.Format{
		Separator: "tab", Decimal: "point", SkipRows: request.Text.SkipRows, Missing: request.Text.Missing,
	}
	opened, err := openText(request)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("sheet %q: %w", name, err), content.rows.Close())
	}
	return &sheet{Table: opened, name: name, rows: content.rows}, nil
}

func (s *sheet) Header() Header {
	h := s.Table.Header()
	h.Format, h.Notes, h.Separator = "Excel", []string{fmt.Sprintf("sheet %q", s.name)}, 0
	if len(s.others) > 0 {
		h.Advice = fmt.Sprintf("this is sheet %q, and [Files.Sheet] chooses among the others: %s", s.name,
			words.List(s.others, 12))
		h.Notes[0] += " ([Files.Sheet] chooses among the others: " + words.List(s.others, 12) + ")"
	}
	return h
}

// Next tells damage from the sheet's end, which the library does not.
func (s *sheet) Next() (Row, error) {
	row, err := s.Table.Next()
	if err != nil && s.archive != nil {
		err, s.archive = cmp.Or(verify(s.archive), err), nil
	}
	return row, err
}

// verify reads each member of a workbook to its end, where its checksum is tested, and sees that its XML is whole.
func verify(archive *zip.Reader) error {
	for _, member := range archive.File {
		content, err := member.Open()
		if err == nil && strings.HasSuffix(member.Name, ".xml") && strings.HasPrefix(member.Name, "xl/") {
			decoder := xml.NewDecoder(content)
			decoder.CharsetReader = charset.NewReaderLabel
			for err == nil {
				_, err = decoder.Token()
			}
		} else if err == nil {
			_, err = io.Copy(io.Discard, content)
		}
		if err != nil && err != io.EOF {
			return damaged(fmt.Errorf("%.80q: %w", member.Name, err))
		}
	}
	return nil
}

func (s *sheet) Close() {
	s.Table.Close()
	_ = s.rows.Close() // Nothing was written, so nothing can be lost.
	if s.book != nil {
		_ = s.book.Close()
	}
}

// sheetText gives a sheet as lines of cells between tabs: numbers with every digit, and dates spelled out.
type sheetText struct {
	rows    *excelize.Rows
	width   int
	dated   map[int]bool
	epoch   time.Time
	pending bytes.Buffer
	writer  *csv.Writer
}

// shownAsDate matches what a format for dates or times makes of a number.
var shownAsDate = regexp.MustCompile(`\d:\d\d|\d[-/]\w+[-/]\d|\d\.\d\d?\.\d\d`)

func newSheetText(book *excelize.File, name string) (*sheetText, error) {
	s := &sheetText{dated: map[int]bool{}, epoch: time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)}
	if properties, err := book.GetWorkbookProps(); err == nil && properties.Date1904 != nil && *properties.Date1904 {
		s.epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	s.writer = csv.NewWriter(&s.pending)
	s.writer.Comma = '\t'
	shown, err := book.Rows(name)
	if err != nil {
		return nil, err
	}
	defer shown.Close()
	// The last of these rows speak for the body: a title may hold a date above any column.
	const looked = 300
	for row := 0; row < looked && shown.Next(); row++ {
		cells, err := shown.Columns()
		if err != nil {
			return nil, err
		}
		s.width = max(s.width, len(cells))
		for column, cell := range cells {
			if strings.ContainsAny(cell, "0123456789") {
				s.dated[column] = shownAsDate.MatchString(cell)
			}
		}
	}
	s.rows, err = book.Rows(name)
	return s, err
}

func (s *sheetText) Read(into []byte) (n int, err error) {
	defer survive(&err)
	for s.pending.Len() < len(into) && s.rows.Next() {
		cells, err := s.rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return 0, damaged(err)
		}
		for column, cell := range cells {
			cells[column] = strings.Join(strings.Fields(cell), " ")
			if days, err := strconv.ParseFloat(cell, 64); err == nil && s.dated[column] {
				const millisecondsPerDay = 86_400_000
				cells[column] = s.spell(time.Duration(math.Round(days*millisecondsPerDay)) * time.Millisecond)
			}
		}
		_ = s.writer.Write(append(cells, make([]string, max(0, s.width-len(cells)))...)) // A buffer takes anything.
		s.writer.Flush()
	}
	if err := s.rows.Error(); err != nil {
		return 0, damaged(err)
	}
	return s.pending.Read(into)
}

// spell writes a time since the epoch as a date, or within its first year as hours, which is how times of day and
// durations are kept.
func (s *sheetText) spell(since time.Duration) string {
	if since < 0 || since > 365*24*time.Hour {
		return s.epoch.Add(since).Format("2006-01-02 15:04:05.000")
	}
	return fmt.Sprintf("%02d%s", since/time.Hour, s.epoch.Add(since).Format(":04:05.000"))
}
