package formats

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kindred/kindred/internal/table"
)

func init() {
	register(func(request Request) (Table, error) { return openMessages(request, "ULog", startULog) }, ".ulg")
}

// The names and numbers here are those of PX4's "ULog File Format".
const (
	ulogMagic      = "ULog\x01\x12\x35"
	ulogSync       = "\x2f\x73\x13\x20\x25\x0c\xbb\x12"
	ulogHeaderSize = 16
)

var ulogElements = map[string]element{
	"int8_t": {kind: 'i', size: 1}, "int16_t": {kind: 'i', size: 2}, "int32_t": {kind: 'i', size: 4},
	"int64_t": {kind: 'i', size: 8},
	"uint8_t": {kind: 'u', size: 1}, "uint16_t": {kind: 'u', size: 2}, "uint32_t": {kind: 'u', size: 4},
	"uint64_t": {kind: 'u', size: 8},
	"float":    {kind: 'f', size: 4}, "double": {kind: 'f', size: 8}, "bool": {kind: 'u', size: 1},
	"char": {kind: 'u', size: 1},
}

// ulogTopic is a subscription. Its messages have from least to size bytes, since padding at their end may be left off.
type ulogTopic struct {
	stamp       field
	least, size int
}

type ulogReader struct {
	*scan
	formats map[string]string
	topics  map[uint16]*ulogTopic
	// offset counts the bytes read. At each of appended, messages start anew, though the one before may be cut off.
	offset   uint64
	appended []uint64
	// members counts all that have been laid out, so that formats which nest without end are refused.
	members int
}

func startULog(s *scan) (nextMessage, error) {
	if header, err := s.take(ulogHeaderSize); err != nil || !bytes.HasPrefix(header, []byte(ulogMagic)) {
		return nil, damaged(errors.New("it does not start as a ULog file does"))
	}
	return (&ulogReader{
		scan: s, formats: map[string]string{}, topics: map[uint16]*ulogTopic{}, offset: ulogHeaderSize,
	}).next, nil
}

func (r *ulogReader) next() (message, error) {
	for {
		kind, payload, err := r.nextRecord()
		switch {
		case err != nil:
		case kind == 'D' && len(payload) >= 2:
			topic, data := r.topics[binary.LittleEndian.Uint16(payload)], payload[2:]
			if topic != nil && len(data) >= topic.least && len(data) <= topic.size {
				stamp, _ := topic.stamp.in(data)
				return message{topic.stamp.topic, stamp / 1e6, data}, nil
			} else if topic != nil {
				err = r.findSync()
			}
		case kind == 'B':
			err = r.readFlags(payload)
		case kind == 'F' && len(r.formats) < table.MaxColumns:
			name, members, _ := strings.Cut(string(payload), ":")
			r.formats[name] = members
		case kind == 'A' && len(payload) > 3:
			err = r.subscribe(binary.LittleEndian.Uint16(payload[1:]), string(payload[3:]), payload[0])
		case kind == 'O':
			r.losses++
		case kind < 'A' || kind > 'Z':
			err = r.findSync()
		}
		if err != nil {
			return message{}, err
		}
	}
}

func (r *ulogReader) nextRecord() (kind byte, payload []byte, err error) {
	const headerSize = 3
	header, err := r.source.Peek(headerSize)
	if len(header) == 0 {
		return 0, nil, err
	}
	size := headerSize
	if err == nil {
		size += int(binary.LittleEndian.Uint16(header))
	}
	for len(r.appended) > 0 && r.offset+uint64(size) > r.appended[0] {
		start := r.appended[0]
		if r.appended = r.appended[1:]; start > r.offset {
			_, _ = r.source.Discard(int(start - r.offset)) // The end of the file shows in the next record.
			r.offset = start
			return r.nextRecord()
		}
	}
	record, err := r.take(size)
	if err != nil {
		return 0, nil, err
	}
	r.offset += uint64(size)
	return record[2], record[headerSize:], nil
}

// findSync goes on after damage, from the next of the marks that a logger writes for that.
func (r *ulogReader) findSync() error {
	for {
		ahead, err := r.source.Peek(largestMessage)
		at := bytes.Index(ahead, []byte(ulogSync))
		if at < 0 && err != nil {
			return io.ErrUnexpectedEOF
		}
		passed := len(ahead) - len(ulogSync)
		if at >= 0 {
			passed = at + len(ulogSync)
		}
		_, _ = r.source.Discard(passed) // They are in the buffer.
		if r.offset += uint64(passed); at >= 0 {
			r.losses++
			return nil
		}
	}
}

func (r *ulogReader) readFlags(payload []byte) error {
	const incompatibleAt, offsetsAt, size, isAppended = 8, 16, 40, 1
	if len(payload) < size || binary.LittleEndian.Uint64(payload[incompatibleAt:])&^isAppended != 0 {
		return errors.New("its flags say that it needs a later version of the ULog format than is known")
	}
	r.appended = nil
	for offset := range slices.Chunk(payload[offsetsAt:size], 8) {
		r.appended = append(r.appended, binary.LittleEndian.Uint64(offset))
	}
	return nil
}

// subscribe names a topic's fields "topic.field", or "topic_1.field" for a second instance of it.
func (r *ulogReader) subscribe(number uint16, format string, instance byte) error {
	prefix, topic := format+".", &ulogTopic{stamp: field{topic: r.scan.topics}}
	if instance > 0 {
		prefix = fmt.Sprintf("%s_%d.", format, instance)
	}
	r.scan.topics++
	if err := r.layOut(topic, format, prefix, 0); err != nil {
		return err
	}
	if r.topics[number] = topic; topic.stamp.size == 0 {
		return damaged(fmt.Errorf("the topic %.60q has no timestamp", format))
	}
	return nil
}

var ulogMember = regexp.MustCompile(`^(\w+)(?:\[(\d{1,5})\])? (\w{1,200})$`)

func (r *ulogReader) layOut(topic *ulogTopic, format, prefix string, depth int) error {
	const deepest, mostMembers = 8, 20 * table.MaxColumns
	members, known := r.formats[format]
	if !known || depth > deepest || len(prefix) > 1000 {
		return damaged(fmt.Errorf("the format %.60q is missing, or holds itself", format))
	}
	for member := range strings.SplitSeq(strings.TrimSuffix(members, ";"), ";") {
		parts := ulogMember.FindStringSubmatch(member)
		if parts == nil {
			return damaged(fmt.Errorf("the format %.60q has the member %.60q", format, member))
		}
		count, _ := strconv.Atoi(cmp.Or(parts[2], "1"))
		if r.members += count + 1; r.members > mostMembers {
			return errTooManySignals
		}
		for i := range count {
			name := parts[3]
			if parts[2] != "" {
				name = fmt.Sprintf("%s[%d]", name, i)
			}
			if err := r.place(topic, parts[1], prefix, name, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *ulogReader) place(topic *ulogTopic, kind, prefix, name string, depth int) error {
	stored, isNumber := ulogElements[kind]
	if !isNumber {
		return r.layOut(topic, kind, prefix+name+".", depth+1)
	}
	stored.order = binary.LittleEndian
	f := field{name: prefix + name, topic: topic.stamp.topic, offset: topic.size, element: stored}
	if topic.size += f.size; strings.HasPrefix(name, "_padding") {
		return nil
	}
	topic.least = topic.size
	if name == "timestamp" && depth == 0 {
		topic.stamp = f
	} else if kind != "char" {
		return r.add(f)
	}
	return nil
}
