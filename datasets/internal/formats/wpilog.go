package formats

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kindred/kindred/internal/table"
)

func init() {
	register(func(request Request) (Table, error) {
		return openMessages(request, "WPILib data log", startWPILog)
	}, ".wpilog")
}

// wpiElements are the types of WPILib's "Data Log File Format", version 1.0, that are read.
// Those of numbers also come as arrays.
var wpiElements = map[string]element{
	"boolean": {'u', 1, binary.LittleEndian}, "int64": {'i', 8, binary.LittleEndian},
	"float": {'f', 4, binary.LittleEndian}, "double": {'f', 8, binary.LittleEndian}, "string": {},
}

// wpiEntry is a named signal, or an array of them.
type wpiEntry struct {
	field
	isArray bool
	// longest counts an array's elements so far.
	longest int
}

type wpiReader struct {
	*scan
	// An entry that is finished and started again has a new number, and goes on under its name and type.
	byNumber map[uint64]*wpiEntry
	byName   map[[2]string]*wpiEntry
}

func startWPILog(s *scan) (nextMessage, error) {
	const magic, headerSize = "WPILOG", 12
	header, err := s.take(headerSize)
	if err != nil || string(header[:len(magic)]) != magic {
		return nil, damaged(errors.New("it does not start as a WPILib data log does"))
	}
	if major := header[len(magic)+1]; major != 1 {
		return nil, fmt.Errorf("this data log is of version %d, and only version 1 is known", major)
	}
	if _, err := s.source.Discard(int(binary.LittleEndian.Uint32(header[8:]))); err != nil {
		return nil, damaged(err)
	}
	return (&wpiReader{s, map[uint64]*wpiEntry{}, map[[2]string]*wpiEntry{}}).next, nil
}

func littleEndian(data []byte) (value uint64) {
	for _, b := range slices.Backward(data) {
		value = value<<8 | uint64(b)
	}
	return value
}

func (r *wpiReader) next() (message, error) {
	for {
		lengths, err := r.source.ReadByte()
		if err != nil {
			return message{}, err
		}
		sizeAt := int(lengths&3) + 1
		timeAt := sizeAt + int(lengths>>2&3) + 1
		header, err := r.take(timeAt + int(lengths>>4&7) + 1)
		if err != nil {
			return message{}, err
		}
		number, size := littleEndian(header[:sizeAt]), int(littleEndian(header[sizeAt:timeAt]))
		m, entry := message{time: float64(int64(littleEndian(header[timeAt:]))) / 1e6}, r.byNumber[number]
		if size > largestMessage || entry == nil && number != 0 {
			if _, err := r.source.Discard(size); err != nil {
				return m, io.ErrUnexpectedEOF
			}
			continue
		}
		if m.payload, err = r.take(size); err != nil {
			return m, err
		}
		if number != 0 {
			return m, r.read(entry, &m)
		}
		if err := r.control(m.payload); err != nil {
			return m, err
		}
	}
}

func (r *wpiReader) read(entry *wpiEntry, m *message) (err error) {
	// So many elements are an image or a path, and no signals.
	const longestArray = 256
	m.topic = entry.topic
	// Between its tests, WPILib's routine for identification logs this state.
	if string(m.payload) == "none" && strings.Contains(entry.name, "sysid-test-state") {
		m.payload = nil
	}
	for ; entry.isArray && entry.longest < min(len(m.payload)/entry.size, longestArray) && err == nil; entry.longest++ {
		f := entry.field
		f.name, f.offset = fmt.Sprintf("%s[%d]", f.name, entry.longest), entry.longest*f.size
		err = r.add(f)
	}
	return err
}

func (r *wpiReader) control(payload []byte) error {
	const start, finish, textsAt = 0, 1, 5
	if len(payload) < textsAt {
		// A file that lost power ends in zeros, which read as such records.
		return io.ErrUnexpectedEOF
	}
	number := littleEndian(payload[1:textsAt])
	if payload[0] == start || payload[0] == finish {
		delete(r.byNumber, number)
	}
	if payload[0] != start {
		return nil
	}
	var texts [3]string
	rest := payload[textsAt:]
	for i := range texts {
		if len(rest) < 4 || littleEndian(rest[:4]) > uint64(len(rest)-4) {
			return damaged(errors.New("an entry's name runs past its record"))
		}
		end := 4 + littleEndian(rest[:4])
		texts[i], rest = string(rest[4:end]), rest[end:]
	}
	if len(r.byName) > table.MaxColumns || len(r.byNumber) > table.MaxColumns {
		return errTooManySignals
	}
	return r.start(number, texts[0], texts[1], texts[2])
}

func (r *wpiReader) start(number uint64, name, kind, metadata string) (err error) {
	entry, known := r.byName[[2]string{name, kind}]
	scalar, isArray := strings.CutSuffix(kind, "[]")
	stored, readable := wpiElements[scalar]
	switch {
	case known:
	case !readable || isArray && stored.size == 0:
		r.unread = append(r.unread, name)
	default:
		var notes struct{ Unit string }
		if json.Unmarshal([]byte(metadata), &notes) != nil && !strings.ContainsAny(metadata, "{:=") {
			// The routine for identification gives just the unit's name.
			notes.Unit = metadata
		}
		entry = &wpiEntry{field: field{name: name, unit: notes.Unit, topic: r.topics, element: stored}, isArray: isArray}
		if r.topics++; !isArray {
			err = r.add(entry.field)
		}
	}
	r.byName[[2]string{name, kind}], r.byNumber[number] = entry, entry
	return err
}
