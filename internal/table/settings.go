package table

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kindred/kindred/internal/names"
)

// Settings are the lines of a label and its values that instruments write above a header, under it, and again before
// each segment.

var (
	intervalLabel = regexp.MustCompile(`^(deltax|deltat|dt|ts|[xt]increment|sampl(e|ing)(time|interval|period))$`)
	rateLabel     = regexp.MustCompile(`^(fs|sampl(e|ing)(rate|frequency))$`)
	unitLabel     = regexp.MustCompile(`^(y?units?(label)?|verticalunits)$`)
	unpunctuated  = strings.NewReplacer("_", "", " ", "", "-", "", ":", "")

	secondsPerUnit = map[string]float64{"": 1, "s": 1, "sec": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9, "min": 60}
	hertzPerUnit   = map[string]float64{"": 1, "Hz": 1, "kHz": 1e3, "MHz": 1e6}
)

func plainLabel(label string) (plain, unit string) {
	bare, unit := names.SplitUnit(strings.TrimSuffix(label, ":"))
	return strings.ToLower(unpunctuated.Replace(bare)), unit
}

// StatedDt returns the sample time in seconds that a setting such as Delta_X or "Sample rate [kHz]" gives, or 0 if it
// is no such thing.
func StatedDt(label string, value float64) float64 {
	switch plain, unit := plainLabel(label); {
	case !(value > 0 && value < LargestValue):
	case intervalLabel.MatchString(plain):
		return value * secondsPerUnit[unit]
	case rateLabel.MatchString(plain) && hertzPerUnit[unit] > 0:
		return 1 / (value * hertzPerUnit[unit])
	}
	return 0
}

// labelOf returns a line's first cell if that starts as a word does, or else nil.
func labelOf(content []byte, separator byte) []byte {
	label, _, _ := bytes.Cut(content, []byte{separator})
	label = bytes.Trim(label, `" `)
	if first, _ := utf8.DecodeRune(label); first != '*' && !unicode.IsLetter(first) || kindOf(label) != text {
		return nil
	}
	return label
}

// firstSegment cuts a sample short where, after some rows, the labels above them come again.
func firstSegment(sample []line, separator byte) []line {
	const fewestRows = 3
	above, rows := map[string]bool{}, 0
	for i, l := range sample {
		switch label := labelOf(l.text, separator); {
		case label == nil:
			rows++
		case rows < fewestRows:
			above[string(label)], rows = true, 0
		case above[string(label)]:
			return sample[:i]
		}
	}
	return sample
}

// describesColumns reports whether the lines between a header and its rows are settings, and not rows with faults.
func (r *reading) describesColumns(between []line) bool {
	seen := map[string]bool{}
	for _, l := range between {
		label := string(labelOf(l.text, r.separator))
		if label == "" || seen[label] {
			return false
		}
		seen[label] = true
	}
	return len(between) > 1 || len(between) == 1 && StatedDt(string(labelOf(between[0].text, r.separator)), 1) > 0
}

// readSettings takes the units and sample times from the lines before the rows, and keeps their labels.
func (t *Table) readSettings(before []line) {
	for _, l := range before {
		label := labelOf(l.text, t.Separator)
		if label == nil || l.number == t.HeaderLine || l.number == t.UnitLine {
			continue
		}
		if labelOf(t.opening[0].text, t.Separator) == nil {
			t.settings = append(t.settings, string(label))
		}
		if dts := t.dtsIn(l); dts != nil {
			t.Dts = dts
		}
		if plain, _ := plainLabel(string(label)); unitLabel.MatchString(plain) && t.UnitLine == 0 {
			cells, _ := split(nil, l.text, t.Separator)
			for column, cell := range cells[:min(len(cells), len(t.Units))] {
				if unit := strings.Trim(string(cell), "[]()"); !bytes.Equal(cell, label) && kindOf([]byte(unit)) == text {
					t.Units[column] = unit
				}
			}
		}
	}
}

// dtsIn returns the sample time that a line states for each column, or nil. A lone value is for them all.
func (t *Table) dtsIn(l line) []float64 {
	cells, _ := split(nil, l.text, t.Separator)
	cells = trimmed(cells)
	if len(cells) < 2 || StatedDt(string(cells[0]), 1) == 0 {
		return nil
	}
	dts := make([]float64, len(t.Columns))
	for column := range dts {
		if len(cells) == 2 {
			value, _ := t.Number(cells[1])
			dts[column] = StatedDt(string(cells[0]), value)
		} else if column < len(cells) && labelOf(cells[column], t.Separator) == nil {
			value, _ := t.Number(cells[column])
			dts[column] = StatedDt(string(cells[0]), value)
		}
	}
	return dts
}

// isSetting reports whether a line among the rows is one of a later segment's settings.
func (t *Table) isSetting(l *line) (bool, error) {
	if c := l.text[0]; '0' <= c && c <= '9' || c == '-' ||
		!slices.Contains(t.settings, string(labelOf(l.text, t.Separator))) {
		return false, nil
	}
	if dts := t.dtsIn(*l); dts != nil && !slices.Equal(dts, t.Dts) {
		return true, fmt.Errorf("line %d: this segment has another sample time than the first; save it as a file of its own",
			l.number)
	}
	return true, nil
}
