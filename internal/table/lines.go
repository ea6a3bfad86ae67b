package table

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the longest line, in bytes.
const MaxLine = 4 << 20

// A file's layout must show within this many of its first lines and bytes.
const (
	sampleLines = 300
	sampleBytes = 4 * MaxLine
)

type line struct {
	text   []byte
	number int
	// ended says that a line end follows, as it does all but a last line.
	ended bool
	// parsed is nil unless the fused path has read the line ahead.
	parsed *plainRow
}

var filler = [256]bool{' ': true, '\t': true, ',': true, ';': true, '|': true, '"': true, 0: true, 0x1a: true}

// blank reports whether a line holds nothing but separators.
func (l *line) blank() bool {
	return !slices.ContainsFunc(l.text, func(c byte) bool { return !filler[c] })
}

func (l *line) commented() bool {
	text := bytes.TrimLeft(l.text, " ")
	return len(text) > 0 &&
		(text[0] == '%' || text[0] == '#' && !spreadsheetError.Match(text) || bytes.HasPrefix(text, []byte("//")))
}

func (l *line) uncommented() []byte {
	if !l.commented() {
		return l.text
	}
	return bytes.TrimLeft(l.text, "#%/ ")
}

type lineReader struct {
	scanner *bufio.Scanner
	// buffer is the scanner's, until a line outgrows it.
	buffer []byte
	gzip   bool
	latest line
	// held are lines that were read ahead.
	held []line
	// ahead, unless it is nil, alone calls scan.
	ahead *lookahead
}

func newLineReader(source io.Reader, format Format) (*lineReader, error) {
	encoding, err := format.encoding()
	if err != nil {
		return nil, err
	}
	r, buffered := new(lineReader), bufio.NewReaderSize(source, 64<<10)
	source = buffered
	// An error here comes again with the first line.
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		r.gzip = true
		if source, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	r.scanner = bufio.NewScanner(transform.NewReader(source, unicode.BOMOverride(encoding.NewDecoder())))
	r.buffer = make([]byte, 32<<10)
	r.scanner.Buffer(r.buffer, MaxLine)
	r.scanner.Split(r.cut)
	return r, nil
}

// cut ends a line at LF, CRLF or CR.
func (r *lineReader) cut(data []byte, atEnd bool) (advance int, text []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	advance = end + 1
	if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 && cr < end-1 {
		end, advance = cr, cr+1
	} else if cr >= 0 {
		end = cr
	}
	r.latest.ended = end < len(data)
	if advance > len(data) && (!atEnd || len(data) == 0) {
		return 0, nil, nil
	}
	return min(advance, len(data)), data[:end], nil
}

// next returns a line, which the call after it overwrites, or io.EOF.
func (r *lineReader) next() (l *line, err error) {
	if len(r.held) > 0 {
		l, r.held = &r.held[0], r.held[1:]
		return l, nil
	}
	if r.ahead != nil {
		return r.ahead.next()
	}
	return r.scan()
}

func (r *lineReader) scan() (l *line, err error) {
	r.latest.number++
	if r.scanner.Scan() && r.scanner.Err() == nil {
		r.latest.text = r.scanner.Bytes()
		if !r.latest.ended {
			// A logger that loses power leaves zeros after its last write.
			r.latest.text = bytes.TrimRight(r.latest.text, "\x00\x1a")
		}
		return &r.latest, nil
	}
	switch err = r.scanner.Err(); {
	case err == nil:
		return l, io.EOF
	case errors.Is(err, bufio.ErrTooLong):
		return l, fmt.Errorf("line %d is over the limit of %d MB; this is no text log", r.latest.number, MaxLine>>20)
	case r.gzip:
		return l, fmt.Errorf("near line %d, the gzip file is damaged or cut short: %w", r.latest.number, err)
	}
	return l, fmt.Errorf("line %d: %w", r.latest.number, err)
}

// sample returns copies of the first lines after those skipped, without the blank ones.
func (r *lineReader) sample(skip int, enough func([]line) bool) (sample []line, err error) {
	const mostBlank = 100_000
	for size := 0; len(sample) < sampleLines && size < sampleBytes && r.latest.number-skip < mostBlank; {
		l, err := r.next()
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, err
		}
		if l.number <= skip {
			continue
		}
		if bytes.IndexByte(l.text, 0) >= 0 {
			return nil, fmt.Errorf("line %d holds zero bytes, so this is no text log; give a binary log the extension of its "+
				"format, or if it is UTF-16, add [Files.Encoding] utf-16le", l.number)
		}
		size += len(l.text)
		if !l.blank() {
			sample = append(sample, line{text: slices.Clone(l.text), number: l.number, ended: l.ended})
			if enough(sample) {
				break
			}
		}
	}
	if len(sample) == 0 && skip > 0 {
		return nil, fmt.Errorf("nothing is left after [Files.SkipRows] %d", skip)
	} else if len(sample) == 0 {
		return nil, errors.New("the file is empty")
	}
	return sample, nil
}
