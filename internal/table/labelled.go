package table

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// labelled is the layout of a console's log, in which each value follows its label: "Duty: 12%, Speed: 3.4 rpm".
type labelled struct {
	// record has the pattern of each of the lines that make one row. A pattern is a line less its values.
	record  []string
	stamped bool
}

// blank stands in a pattern for a value.
const blank = "\x00"

var (
	// leadingStamp is the time that a terminal puts before a line.
	leadingStamp  = regexp.MustCompile(`^\[?((?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d(?:\.\d+)?)\]?\s*(?:->)?\s*`)
	labelledValue = regexp.MustCompile(`(?:^|[^\pL\d_])[\pL_][^\s:=,;|]*(?: \d+)?"?\s*[:=]\s*` +
		`([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[^\s,;|]+)`)
)

// patternOf appends a line's values, and returns the rest of it, and its stamp if it has one.
func patternOf(content []byte, values [][]byte) (pattern string, stamp []byte, _ [][]byte) {
	if match := leadingStamp.FindSubmatch(content); match != nil {
		stamp, content = match[1], content[len(match[0]):]
	}
	var rest []byte
	from := 0
	for _, match := range labelledValue.FindAllSubmatchIndex(content, MaxColumns) {
		rest = append(append(rest, bytes.TrimRight(content[from:match[2]], " \t")...), blank...)
		values, from = append(values, slices.Clone(content[match[2]:match[3]])), match[3]
	}
	rest = bytes.ReplaceAll(append(rest, content[from:]...), []byte("\t"), []byte(","))
	return strings.Join(strings.Fields(string(rest)), " "), slices.Clone(stamp), values
}

// labelledIn returns nil unless a few patterns, which take turns, make up most of a sample.
func labelledIn(sample []line) *labelled {
	const fewestRows, mostLines = 2, 50
	if !slices.ContainsFunc(sample[len(sample)/2:], func(l line) bool {
		return bytes.ContainsAny(l.text, ":=") && labelledValue.Match(l.text)
	}) {
		return nil
	}
	counts, most, layout := map[string]int{}, 0, new(labelled)
	for _, l := range sample {
		pattern, stamp, _ := patternOf(l.text, nil)
		counts[pattern]++
		if counts[pattern] == 1 {
			layout.record = append(layout.record, pattern)
		}
		most, layout.stamped = max(most, counts[pattern]), stamp != nil
	}
	layout.record = slices.DeleteFunc(layout.record, func(pattern string) bool {
		return 4*counts[pattern] < 3*most-3 || counts[pattern] < fewestRows
	})
	covered := 0
	for _, pattern := range layout.record {
		covered += counts[pattern]
	}
	if 2*covered <= len(sample) || len(layout.record) > mostLines || !strings.Contains(strings.Join(layout.record, ""), blank) {
		return nil
	}
	// A line with no values parts the records, though the log may start within one.
	if ruler := slices.IndexFunc(layout.record, func(pattern string) bool { return !strings.Contains(pattern, blank) }); ruler >= 0 {
		layout.record = slices.Concat(layout.record[ruler+1:], layout.record[:ruler+1])
	}
	return layout
}

// columns returns the labels, and the units that follow their values.
func (l *labelled) columns() (labels, units []string) {
	for _, pattern := range l.record {
		parts := strings.Split(pattern, blank)
		for i, part := range parts {
			unit, label := "", part
			if i == len(parts)-1 {
				unit = part
			} else if at := strings.IndexAny(part, ",;|"); i > 0 && at >= 0 {
				unit, label = part[:at], part[at+1:]
			} else if first, rest, found := strings.Cut(strings.TrimSpace(part), " "); i > 0 && found &&
				(part[0] != ' ' || likeUnits([]string{first})) {
				unit, label = first, rest
			}
			if i > 0 {
				units = append(units, strings.Trim(unit, " ,;|}"))
			}
			if i < len(parts)-1 {
				labels = append(labels, strings.Trim(label, ` :=,;|>{"`))
			}
		}
	}
	if l.stamped {
		labels, units = append(labels, "received"), append(units, "")
	}
	return labels, units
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

// nextRecord returns the cells of the next whole record, and how many lines before it were part of none.
func (l *labelled) nextRecord(next func() (*line, error)) (cells [][]byte, number, skipped int, err error) {
	var received []byte
	for at := 0; at < len(l.record); {
		current, err := next()
		if err != nil {
			return nil, 0, skipped, err
		}
		pattern, stamp, values := patternOf(current.text, nil)
		if pattern != l.record[at] {
			skipped, at, cells = skipped+at, 0, nil
		}
		// With no line end, the last value may be cut off.
		if pattern != l.record[at] || !current.ended && strings.HasSuffix(pattern, blank) {
			skipped++
			continue
		}
		if at == 0 {
			received, number = stamp, current.number
		}
		cells, at = append(cells, values...), at+1
	}
	if l.stamped {
		cells = append(cells, received)
	}
	return cells, number, skipped, nil
}

func (t *Table) nextLabelled() (_ [][]byte, err error) {
	begun, skipped := t.line > 0, 0
	t.cells, t.line, skipped, err = t.labelled.nextRecord(t.nextFilled)
	t.AfterBreak = begun && skipped > 0
	if t.AfterBreak {
		t.Garbled += skipped
	}
	if err != nil {
		return nil, err
	}
	return t.cells, t.parseCells()
}
