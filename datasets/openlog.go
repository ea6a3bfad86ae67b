package datasets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/kindred/kindred/datasets/internal/formats"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/names"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/table"
)

// openedLog is a file whose header has been read.
type openedLog struct {
	logFile
	table  formats.Table
	about  formats.Header
	header header
	opened []io.Closer
}

// meteredReader reports the bytes that pass through it.
type meteredReader struct {
	io.Reader
	advance func(int64)
}

func (m meteredReader) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.advance(int64(n))
	return n, err
}

// meteredFile does the same for a file that is read out of order.
type meteredFile struct {
	io.ReaderAt
	advance func(int64)
}

func (m meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := m.ReaderAt.ReadAt(p, offset)
	m.advance(int64(n))
	return n, err
}

func (f Files) format() table.Format {
	return table.Format{
		Encoding: f.Encoding, Separator: f.Separator, Decimal: f.Decimal, SkipRows: f.SkipRows, Missing: f.Missing,
	}
}

func (b *fileBackend) openLog(ctx context.Context, source logFile, wanted Columns,
	advance func(int64)) (log *openedLog, err error) {
	file, format := os.Stdin, b.format()
	log = (&openedLog{logFile: source})
	if source.copy != "" || source.path != standardInput {
		if file, err = os.Open(cmp.Or(source.copy, source.path)); err != nil {
			return nil, fmt.Errorf("%s: %w", source.name(), errors.Unwrap(err))
		}
		log.opened = append(log.opened, file)
	}
	var text io.Reader = meteredReader{file, advance}
	format.Live = b.stream != nil
	if format.Live && (b.SignalColumn != "" || b.stream.Follow && formats.IsBinary(source.path)) {
		log.close()
		return nil, fault.Of(ErrSetting, "%s: only a text log with a column per signal can be read as it grows",
			source.name())
	} else if format.Live && !formats.IsBinary(source.path) {
		live := b.stream.live(ctx, file)
		text, log.opened = live, append(log.opened, live)
	}
	if b.SignalColumn != "" {
		wanted = Columns{States: []string{b.SignalColumn, b.ValueColumn}}
	}
	suits := func(columns []string) bool { return header(columns).has(wanted) }
	log.table, err = formats.Open(formats.Request{
		Context: ctx, Path: source.path, Content: text, File: meteredFile{file, advance}, Size: source.size,
		Sheet: b.Sheet, Text: format, Suits: suits,
	})
	if err != nil {
		log.close()
		return nil, fault.Wrap(ErrData, source.name(), err)
	}
	log.about = log.table.Header()
	log.header = log.about.Names
	if b.SignalColumn == "" {
		return log, nil
	}
	wide, err := b.widen(ctx, log)
	log.close()
	if err != nil {
		return nil, err
	}
	return wide.opened(source), nil
}

// chooseIn resolves the wanted columns in some files, on every core. Each has its columns or an error.
func (b *fileBackend) chooseIn(files []logFile, wanted Columns) ([]Columns, []error) {
	chosen, errs := make([]Columns, len(files)), make([]error, len(files))
	parallel.Each(len(files), func(i int) {
		log, err := b.openLog(context.Background(), files[i], wanted, func(int64) {})
		errs[i] = err
		if err != nil {
			return
		}
		defer log.close()
		if chosen[i], err = log.header.choose(wanted, b.reserved(log, wanted)); err != nil {
			errs[i] = log.explain(err)
		}
	})
	return chosen, errs
}

func (l *openedLog) close() {
	if l.table != nil {
		l.table.Close()
	}
	for _, opened := range l.opened {
		_ = opened.Close() // Nothing was written, so nothing can be lost.
	}
}

func (l *openedLog) unitOf(column int) string {
	_, unit := names.SplitUnit(l.header[column])
	if strings.Contains(unit, ":") {
		// Brackets also hold remarks, such as "S/N: 1001".
		unit = ""
	}
	return cmp.Or(unit, l.about.Units[column])
}

func notText(name string) bool { return !utf8.ValidString(name) }

// explain adds the file to an error in its columns, and what would help if it was misread.
func (l *openedLog) explain(err error) error {
	for _, advice := range []string{l.about.Advice, l.longAdvice()} {
		if advice != "" && errors.Is(err, ErrColumn) {
			err = fmt.Errorf("%w; %s", err, advice)
		}
	}
	return fmt.Errorf("%s: %w", l.name(), err)
}
