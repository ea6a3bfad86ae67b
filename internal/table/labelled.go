package table

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// labelled is the layout of a console's log, in which each value follows its label: "Duty: 12%, Speed: 3.4 rpm".
type labelled struct {
	// record has the pattern of each of the lines that make one row.
	record []pattern
	// chatter has the patterns of other lines that keep coming, such as "ok", and so say nothing of a break.
	chatter map[pattern]bool
	// last is the sample's last line of a record, whose stamp is like the others'.
	last consoleLine
}

// labelledIn returns nil unless a few patterns, which take turns, make up most of a sample.
func labelledIn(sample []line) *labelled {
	const fewestRows, mostLines, fewestChatter = 2, 50, 3
	if !slices.ContainsFunc(sample[len(sample)/2:], func(l line) bool {
		return bytes.ContainsAny(l.text, ":=") && labelledValue.Match(l.text)
	}) {
		return nil
	}
	seen, counts, latest := patternsIn(sample)
	most := 0
	for _, p := range seen {
		if countKind(latest[p].values, number) > 0 {
			most = max(most, counts[p])
		}
	}
	layout, covered, first := &labelled{chatter: map[pattern]bool{}}, 0, 0
	for _, p := range seen {
		takesTurns := counts[p] >= fewestRows && 4*counts[p] >= 3*most-3 && 3*counts[p] <= 4*most+4
		switch {
		case takesTurns && latest[p].values != nil:
			layout.record, layout.last = append(layout.record, p), latest[p]
		case takesTurns:
			// A line with no values parts the records, though the log may start within one.
			first, layout.chatter[p] = cmp.Or(first, len(layout.record)), true
		case counts[p] >= max(fewestChatter, most/10) && strings.ContainsFunc(string(p), unicode.IsLetter):
			layout.chatter[p] = true
		default:
			continue
		}
		covered += counts[p]
	}
	if 2*covered <= len(sample) || len(layout.record) > mostLines || layout.record == nil {
		return nil
	}
	layout.record = slices.Concat(layout.record[first:], layout.record[:first])
	maps.DeleteFunc(layout.chatter, func(p pattern, _ bool) bool { return layout.sharesLabels(p) })
	return layout
}

// patternsIn counts a sample's patterns, in the order in which they come. A line with more labels than a common pattern
// counts as that pattern.
func patternsIn(sample []line) (seen []pattern, counts map[pattern]int, latest map[pattern]consoleLine) {
	counts, latest = map[pattern]int{}, map[pattern]consoleLine{}
	for _, l := range sample {
		parsed := parseConsoleLine(l.text)
		if counts[parsed.pattern]++; counts[parsed.pattern] == 1 {
			seen = append(seen, parsed.pattern)
		}
		latest[parsed.pattern] = parsed
	}
	common := slices.DeleteFunc(slices.Clone(seen), func(p pattern) bool { return 10*counts[p] < len(sample) })
	for _, p := range common {
		for _, fuller := range seen {
			if counts[p] > 0 && len(latest[fuller].values) > len(latest[p].values) && p.placesIn(fuller) != nil {
				counts[p], counts[fuller] = counts[p]+counts[fuller], 0
			}
		}
	}
	return seen, counts, latest
}

// columns returns the labels, and the units that follow their values.
func (l *labelled) columns() (labels, units []string) {
	for _, p := range l.record {
		ownLabels, ownUnits := p.columns()
		labels, units = append(labels, ownLabels...), append(units, ownUnits...)
	}
	if l.last.stamp != nil {
		labels, units = append(labels, "received"), append(units, l.last.stampUnit)
	}
	return labels, units
}

func (l *labelled) sharesLabels(p pattern) bool {
	labels, _ := l.columns()
	own, _ := p.columns()
	return slices.ContainsFunc(own, func(label string) bool { return slices.Contains(labels, label) })
}

// openLabelled returns nil unless the sample is of labelled values.
func openLabelled(lines *lineReader, sample []line, format Format) *Table {
	layout := labelledIn(sample)
	if layout == nil {
		return nil
	}
	t := &Table{Shape: Shape{Gzip: lines.gzip, Labelled: true}, lines: lines, labelled: layout, opening: sample}
	t.Columns, t.Units = layout.columns()
	format.Decimal, lines.held = "point", sample
	t.numbers = newNumbers(format, 0, nil)
	t.Parse(nil)
	return t
}

// record is a row of a labelled log.
type record struct {
	cells [][]byte
	line  int
	// garbled counts the lines before it that are parts of no whole record, and remarks those of other kinds.
	garbled, remarks int
}

// valuesIn returns a line's for the labels of a pattern, or nil if it is not such a line.
func (p pattern) valuesIn(l consoleLine, ended bool) (values [][]byte) {
	switch {
	case !ended && strings.HasSuffix(string(l.pattern), blank):
		// With no line end, the last value may be cut off.
	case l.pattern == p:
		return l.values
	case len(l.values) > strings.Count(string(p), blank):
		for _, place := range p.placesIn(l.pattern) {
			values = append(values, l.values[place])
		}
	}
	return values
}

func (l *labelled) nextRecord(next func() (*line, error)) (r record, _ error) {
	var received []byte
	for at := 0; at < len(l.record); {
		current, err := next()
		if err != nil {
			return record{garbled: r.garbled, remarks: r.remarks}, err
		}
		parsed := parseConsoleLine(current.text)
		if l.chatter[parsed.pattern] {
			continue
		}
		values := l.record[at].valuesIn(parsed, current.ended)
		if values == nil && at > 0 {
			r.garbled, at, r.cells = r.garbled+at, 0, nil
			values = l.record[0].valuesIn(parsed, current.ended)
		}
		switch {
		case values == nil && l.sharesLabels(parsed.pattern):
			r.garbled++
		case values == nil:
			r.remarks++
		default:
			if at == 0 {
				received, r.line = parsed.stamp, current.number
			}
			r.cells, at = append(r.cells, values...), at+1
		}
	}
	if l.last.stamp != nil {
		r.cells = append(r.cells, received)
	}
	return r, nil
}

func (t *Table) nextLabelled() ([][]byte, error) {
	r, err := t.labelled.nextRecord(t.nextFilled)
	if t.line > 0 {
		t.AfterBreak, t.AfterSettings, t.Garbled = r.garbled > 0, r.remarks > 0, t.Garbled+r.garbled+r.remarks
	}
	if t.cells, t.line = r.cells, r.line; err != nil {
		return nil, err
	}
	return t.cells, t.parseCells()
}
