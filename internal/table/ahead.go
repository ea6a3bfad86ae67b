package table

import "slices"

// batchBytes keeps a batch within a core's cache.
const batchBytes = 128 << 10

// batch is consecutive lines, which one goroutine parses while others are read or used.
type batch struct {
	text  []byte
	lines []line
	rows  []plainRow
	// values and cells back the rows.
	values []float64
	cells  [][]byte
	// err follows the lines.
	err    error
	parsed chan struct{}
}

// lookahead reads a table's lines ahead of their use, and gives them back in order.
type lookahead struct {
	ready, spare chan *batch
	stop         chan struct{}
	current      *batch
	at           int
}

// Spread parses the rest of the table on several cores, with the same results.
// Call it after Parse, and call Close when done.
func (t *Table) Spread(cores int) {
	if cores < 2 || !t.plain || t.live {
		return
	}
	a := &lookahead{ready: make(chan *batch, 2*cores), spare: make(chan *batch, 2*cores+2),
		stop: make(chan struct{}), current: new(batch)}
	for range cap(a.spare) - 1 {
		a.spare <- new(batch)
	}
	t.lines.ahead = a
	go a.run(t.lines, t.plainFormat)
}

// Close returns once nothing reads the source any more.
func (t *Table) Close() {
	if a := t.lines.ahead; a != nil {
		close(a.stop)
		for b := range a.ready {
			<-b.parsed
		}
	}
}

func (a *lookahead) run(source *lineReader, format plainFormat) {
	defer close(a.ready)
	for more := true; more; {
		select {
		case <-a.stop:
			return
		case b := <-a.spare:
			more = b.fill(source, len(format.slots))
			go b.parse(format)
			a.ready <- b
		}
	}
}

// fill reports whether more lines may follow.
func (b *batch) fill(source *lineReader, columns int) bool {
	b.text, b.lines, b.parsed = append(b.text[:0], padding[:]...), b.lines[:0], make(chan struct{})
	// Each line will have room for a whole row, however short it is.
	for len(b.text) < batchBytes && len(b.lines)*columns < batchBytes {
		l, err := source.scan()
		b.err = err
		if err != nil {
			break
		}
		b.text, b.lines = append(append(b.text, l.text...), '\n'), append(b.lines, *l)
	}
	b.text = append(b.text, padding[:]...)
	return b.err == nil
}

func resized[E any](room []E, length int) []E { return slices.Grow(room[:0], length)[:length] }

func (b *batch) parse(format plainFormat) {
	defer close(b.parsed)
	cells := len(format.unparsed)
	values, at := len(format.slots)-cells, margin
	b.rows, b.values, b.cells = resized(b.rows, len(b.lines)), resized(b.values, len(b.lines)*values),
		resized(b.cells, len(b.lines)*cells)
	for i := range b.lines {
		l, end := &b.lines[i], at+len(b.lines[i].text)
		b.rows[i] = (plainRow{b.values[i*values:][:values], b.cells[i*cells:][:cells]})
		if l.ended && format.parse(b.text, at, end, b.rows[i]) {
			l.parsed = &b.rows[i]
		}
		l.text, at = b.text[at:end:end], end+1
	}
}

func (a *lookahead) next() (*line, error) {
	for a.at == len(a.current.lines) {
		if a.current.err != nil {
			return nil, a.current.err
		}
		a.spare <- a.current
		a.current, a.at = <-a.ready, 0
		<-a.current.parsed
	}
	a.at++
	return &a.current.lines[a.at-1], nil
}
