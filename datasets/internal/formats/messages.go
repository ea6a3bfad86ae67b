package formats

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/kindred/kindred/internal/table"
	"github.com/kindred/kindred/internal/words"
)

// A robot's log is messages of many topics, each stamped by the robot's clock. It is read as a table with a column for
// that clock and one for each field, and with a row for each instant at which a chosen topic has a message.

// field is a signal's place in its topic's messages.
type field struct {
	name, unit string
	topic      int
	offset     int
	// element has no size for text, which takes the whole message.
	element
}

// in returns the field's value in a message, which is infinite for text.
// It reports false if the message is too short to have it.
func (f field) in(payload []byte) (float64, bool) {
	if f.size == 0 {
		return math.Inf(1), true
	}
	if f.offset+f.size > len(payload) {
		return 0, false
	}
	return f.number(payload[f.offset:]), true
}

type message struct {
	topic int
	time  float64
	// payload is overwritten by the next.
	payload []byte
}

// scan is how far one pass through a log has come. Every pass finds the same topics and fields, in the same order.
type scan struct {
	source *bufio.Reader
	fields []field
	topics int
	// unread names the topics that hold no numbers, and losses counts the places where messages are missing.
	unread []string
	losses int
}

// largestMessage is the most that is looked at. Longer ones are no signals.
const largestMessage = 1 << 16

var errTooManySignals = fmt.Errorf("it has more than the limit of %d signals", table.MaxColumns)

func (s *scan) add(f field) error {
	if s.fields = append(s.fields, f); len(s.fields) > table.MaxColumns {
		return errTooManySignals
	}
	return nil
}

// take returns the next bytes, until it is called again.
func (s *scan) take(size int) ([]byte, error) {
	data, err := s.source.Peek(size)
	if err == io.EOF {
		return nil, io.ErrUnexpectedEOF
	}
	_, _ = s.source.Discard(len(data)) // They are in the buffer.
	return data, err
}

// nextMessage returns io.EOF at the end of a log, and io.ErrUnexpectedEOF if that is within a message.
type nextMessage func() (message, error)

// messageFormat reads a log's header.
type messageFormat func(*scan) (nextMessage, error)

type messageTable struct {
	request Request
	format  messageFormat
	header  Header
	// fields are those of the columns after the clock.
	fields   []field
	warnings []string

	cursors  []*cursor
	values   []float64
	time     float64
	row      int
	labels   map[int]string
	isBroken bool
}

// cursor is a pass of its own for one topic, since topics are not in order of time among themselves.
type cursor struct {
	scan
	next nextMessage
	message
	ended bool
	// values has the column for each of some places in a row, and labels the columns that tell runs apart.
	values map[int]int
	labels []int
	// passed counts the losses before the latest row.
	passed int
}

func (t *messageTable) start(s *scan) (nextMessage, error) {
	s.source = bufio.NewReaderSize(io.NewSectionReader(t.request.File, 0, t.request.Size), 2*largestMessage)
	return t.format(s)
}

// pass gives each message in turn, and reports whether the log ends whole.
func (t *messageTable) pass(ctx context.Context, s *scan, see func(message)) (whole bool, err error) {
	next, err := t.start(s)
	for err == nil && ctx.Err() == nil {
		var m message
		if m, err = next(); err == nil {
			see(m)
		} else if err == io.EOF || err == io.ErrUnexpectedEOF {
			return err == io.EOF, nil
		}
	}
	return false, cmp.Or(err, ctx.Err())
}

func openMessages(request Request, name string, format messageFormat) (Table, error) {
	t := &messageTable{request: request, format: format}
	t.header = Header{Names: []string{"timestamp"}, Units: []string{"s"}, Format: name, Messages: true}
	var s scan
	logged := map[int]bool{}
	whole, err := t.pass(request.Context, &s, func(m message) { logged[m.topic] = true })
	if err != nil {
		return nil, err
	}
	if t.fields = slices.DeleteFunc(s.fields, func(f field) bool { return !logged[f.topic] }); len(t.fields) == 0 {
		return nil, errors.New("it holds no reading of any signal")
	}
	for _, f := range t.fields {
		t.header.Names, t.header.Units = append(t.header.Names, f.name), append(t.header.Units, f.unit)
	}
	if !whole {
		t.warnings = append(t.warnings, "the log is cut off, as by a loss of power; its whole records are used")
	}
	if s.losses > 0 {
		t.warnings = append(t.warnings,
			"messages are lost or damaged in "+words.Count(s.losses, "place")+", where the run is split")
	}
	t.header.Notes = slices.Clone(t.warnings)
	if s.unread != nil {
		t.header.Advice = fmt.Sprintf("left out, as neither numbers nor text: %.300s", words.List(s.unread, 8))
		t.header.Notes = append(t.header.Notes, t.header.Advice)
	}
	return t, nil
}

func (t *messageTable) Header() Header { return t.header }

func (*messageTable) Opening(int) []Cell { return nil }

func (t *messageTable) Select(numbers, others []int, _ int) []float64 {
	t.values, t.labels = make([]float64, len(numbers)), map[int]string{}
	cursorOf := func(column int) *cursor {
		topic := t.fields[column-1].topic
		if at := slices.IndexFunc(t.cursors, func(c *cursor) bool { return c.topic == topic }); at >= 0 {
			return t.cursors[at]
		}
		t.cursors = append(t.cursors, &cursor{message: message{topic: topic}, values: map[int]int{}})
		return t.cursors[len(t.cursors)-1]
	}
	for _, column := range others {
		if column > 0 {
			c := cursorOf(column)
			c.labels, t.labels[column] = append(c.labels, column), ""
		}
	}
	for place, column := range numbers {
		if column > 0 {
			cursorOf(column).values[place] = column
		}
	}
	return t.values
}

func (t *messageTable) advance(c *cursor) (err error) {
	if c.next == nil {
		c.next, err = t.start(&c.scan)
	}
	for err == nil {
		var m message
		if m, err = c.next(); err == nil && m.topic == c.topic {
			c.message = m
			return nil
		}
	}
	if c.ended = true; err == io.EOF || err == io.ErrUnexpectedEOF {
		return nil
	}
	return err
}

// Next passes over the instants at which a column that tells runs apart has no label.
func (t *messageTable) Next() (Row, error) {
	for {
		t.time = math.Inf(1)
		for _, c := range t.cursors {
			if c.next == nil {
				if err := t.advance(c); err != nil {
					return Row{}, err
				}
			}
			if !c.ended {
				t.time = min(t.time, c.time)
			}
		}
		if math.IsInf(t.time, 1) {
			return Row{}, io.EOF
		}
		t.row++
		if err := t.gather(); err != nil {
			return Row{}, err
		}
		if slices.ContainsFunc(t.values, func(v float64) bool { return !math.IsNaN(v) }) && t.isLabelled() {
			row := Row{Line: t.row, AfterBreak: t.isBroken}
			t.isBroken = false
			return row, nil
		}
	}
}

func (t *messageTable) isLabelled() bool {
	for _, label := range t.labels {
		if label == "" {
			return false
		}
	}
	return true
}

// gather takes the messages of the latest instant.
func (t *messageTable) gather() (unusable error) {
	for place := range t.values {
		t.values[place] = math.NaN()
	}
	for _, c := range t.cursors {
		if c.ended || c.time != t.time {
			continue
		}
		t.isBroken, c.passed = t.isBroken || c.losses > c.passed, c.losses
		for _, column := range c.labels {
			label := string(c.payload)
			if value, _ := t.fields[column-1].in(c.payload); !math.IsInf(value, 0) {
				label = string(numberText(value))
			}
			t.isBroken, t.labels[column] = t.isBroken || label != t.labels[column], label
		}
		for place, column := range c.values {
			f := t.fields[column-1]
			value, isThere := f.in(c.payload)
			switch {
			case f.size == 0:
				return fmt.Errorf("%q holds text, which can only tell runs apart, with [Files.RunColumn]", f.name)
			case !isThere || math.IsNaN(value) || slices.Contains(t.request.missingValues(), value):
				// The reading before a missing one must not be held across it.
				t.isBroken = true
			default:
				t.values[place], unusable = value, cmp.Or(unusable, usable(value, t.row, f.name))
			}
		}
		if err := t.advance(c); err != nil {
			return err
		}
	}
	return unusable
}

func (t *messageTable) Text(column int) []byte { return []byte(t.labels[column]) }

func (t *messageTable) Number(column int) (float64, bool) {
	if column == 0 {
		return t.time, true
	}
	return table.Number(t.Text(column), nil)
}

func (t *messageTable) Warnings() []string { return t.warnings }

func (*messageTable) Close() {}
