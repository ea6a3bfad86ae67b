package formats

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"codeberg.org/sbinet/npyio/npy"
)

func init() {
	register(openNPY, ".npy")
	register(openNPZ, ".npz")
}

func openNPY(request Request) (Table, error) {
	if request.Size > largestUnpacked {
		return nil, errTooLarge
	}
	var w workspace
	if err := w.readNPY("", io.NewSectionReader(request.File, 0, request.Size), int(request.Size)); err != nil {
		return nil, err
	}
	return w.table("NumPy", request)
}

// openZip refuses an archive that would unpack to more than the limit. Package zip holds each member to its claim.
func openZip(request Request) (*zip.Reader, error) {
	archive, err := zip.NewReader(request.File, request.Size)
	if err != nil {
		return nil, damaged(err)
	}
	var total uint64
	for _, member := range archive.File {
		total += min(member.UncompressedSize64, largestUnpacked+1)
		if total > largestUnpacked {
			return nil, errTooLarge
		}
	}
	return archive, nil
}

func openNPZ(request Request) (Table, error) {
	archive, err := openZip(request)
	if err != nil {
		return nil, err
	}
	var w workspace
	for _, member := range archive.File {
		content, err := member.Open()
		if err != nil {
			return nil, damaged(err)
		}
		err = w.readNPY(strings.TrimSuffix(member.Name, ".npy"), content, int(member.UncompressedSize64))
		if err = cmp.Or(err, content.Close()); err != nil {
			return nil, fmt.Errorf("%.80q: %w", member.Name, err)
		}
	}
	return w.table("NumPy", request)
}

var (
	// numpyField matches a dtype, with its name if it is a field of a record.
	numpyField = regexp.MustCompile(`(?:\('([^']*)', )?'([<>|=])([a-zA-Z])(\d*)(?:\[(\w+)\])?'(, \()?`)
	numpyTick  = map[string]float64{"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "D": 86400}
)

// dtype is a field of an array's records, or else its only type.
type dtype struct {
	element
	name   string
	offset int
	// tick is the seconds in a unit of a datetime64 or timedelta64.
	tick float64
}

// dtypesIn returns nil for records that hold objects, arrays or other records.
func dtypesIn(description string) (fields []dtype, size int) {
	for _, match := range numpyField.FindAllStringSubmatch(description, -1) {
		field := dtype{element: element{kind: match[3][0], order: binary.LittleEndian}, name: match[1], offset: size,
			tick: numpyTick[match[5]]}
		field.size, _ = strconv.Atoi(match[4])
		if field.size <= 0 || field.size > largestUnpacked || match[6] != "" || strings.Contains(description, ", [") {
			return nil, 0
		}
		if match[2] == ">" {
			field.order = binary.BigEndian
		}
		switch field.kind {
		case 'U':
			field.size *= 4
		case 'b':
			field.kind = 'u'
		}
		fields, size = append(fields, field), size+field.size
	}
	return fields, size
}

func (w *workspace) readNPY(name string, source io.Reader, size int) error {
	// One byte more reaches the end, where an archive verifies its checksum.
	data, err := io.ReadAll(io.LimitReader(source, int64(size)+1))
	if err != nil {
		return damaged(err)
	}
	header, data, err := splitNPY(data)
	if err != nil {
		return damaged(err)
	}
	description := header.Descr
	count, bounded := countOf(description.Shape)
	fields, stride := dtypesIn(description.Type)
	rows, cols, flat := flatten(description.Shape)
	switch {
	case !bounded:
		return errTooLarge
	case fields == nil || !flat || count == 0:
		w.unread = append(w.unread, cmp.Or(name, "its array"))
		return nil
	case count > len(data)/stride:
		return damaged(io.ErrUnexpectedEOF)
	}
	down, across := cols*stride, stride
	if description.Fortran {
		down, across = stride, rows*stride
	}
	for _, field := range fields {
		a := array{name: strings.Trim(name+"."+field.name, "."), rows: rows, cols: cols}
		cell := func(row, col int) []byte { return data[row*down+col*across+field.offset:] }
		switch {
		case field.tick > 0 && field.size == 8:
			w.arrays = append(w.arrays, field.times(a, cell))
		case strings.Contains("fiu", string(field.kind)) && field.valid():
			a.at = func(row, col int) float64 { return field.number(cell(row, col)) }
			w.arrays = append(w.arrays, a)
		default:
			w.unread = append(w.unread, cmp.Or(a.name, "its array"))
		}
	}
	return nil
}

// times counts instants from the first, so that their fractions keep every digit.
func (d dtype) times(a array, cell func(row, col int) []byte) array {
	const notATime = math.MinInt64
	var first int64
	if ticks := int64(d.bits(cell(0, 0))); d.kind == 'M' && ticks != notATime {
		first, a.origin = ticks, instant(ticks, d.tick)
	}
	a.unit, a.at = "s", func(row, col int) float64 {
		if ticks := int64(d.bits(cell(row, col))); ticks != notATime {
			return float64(ticks-first) * d.tick
		}
		return math.NaN()
	}
	return a
}

// instant returns the time so many ticks, each of some seconds, after the start of 1970.
func instant(ticks int64, tick float64) time.Time {
	return time.Unix(0, ticks*int64(math.Round(tick*1e9))).UTC()
}

// splitNPY guards the library, which takes the memory that a header claims, and panics at one that lacks a key.
func splitNPY(file []byte) (_ npy.Header, data []byte, err error) {
	const versionAt, lengthAt = 6, 8
	if len(file) < lengthAt+4 || file[versionAt] > 1 && int(binary.LittleEndian.Uint32(file[lengthAt:])) > len(file) {
		return npy.Header{}, nil, io.ErrUnexpectedEOF
	}
	defer func() {
		if recover() != nil {
			err = errors.New("its header cannot be read")
		}
	}()
	rest := bytes.NewReader(file)
	reader, err := npy.NewReader(rest)
	if err != nil {
		return npy.Header{}, nil, err
	}
	return reader.Header, file[len(file)-rest.Len():], nil
}
