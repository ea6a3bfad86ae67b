package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// reading is one way to take a file's first lines.
type reading struct {
	separator byte
	body
	// header, units and first are places in the sample; the first two are −1 for none.
	header, units, first int
	columns              []string
	suits                bool
}

// bestReading prefers the separator that gives a header which suits, then any header, then the most numbers.
func bestReading(sample []line, format Format, suits func([]string) bool) (reading, error) {
	var candidates []byte
	for _, known := range separators {
		if known.character == ';' || slices.ContainsFunc(sample,
			func(l line) bool { return bytes.IndexByte(l.text, known.character) >= 0 }) {
			candidates = append(candidates, known.character)
		}
	}
	if given, _ := format.separator(); given != 0 {
		candidates = []byte{given}
	}
	var readings []reading
	for _, separator := range candidates {
		rows, err := lastRows(firstSegment(withoutFooter(sample, separator), separator), separator)
		if err != nil {
			return reading{}, err
		}
		if r := (reading{separator: separator, body: bodyOf(rows)}); len(r.numeric) > 0 {
			r.findHeader(sample, format.SkipRows > 0, suits)
			readings = append(readings, r)
		}
	}
	if len(readings) == 0 && len(sample) == 1 {
		return reading{}, errors.New("there are no rows under the header")
	} else if len(readings) == 0 {
		return reading{},
			fmt.Errorf("there are no rows of numbers up to line %d; if there should be, see [Files.Separator], "+
				"[Files.SkipRows] and [Files.Encoding]", sample[len(sample)-1].number)
	}
	rank := func(r reading) []int {
		flags := map[bool]int{true: 1}
		return []int{flags[r.suits], flags[r.header >= 0], r.numbers, -r.words}
	}
	return slices.MaxFunc(readings, func(a, b reading) int { return slices.Compare(rank(a), rank(b)) }), nil
}

func (r *reading) cellsOf(l line) [][]byte {
	cells, _ := split(nil, l.uncommented(), r.separator)
	return cells
}

// findRows returns the first line that could be a row, and the first of a solid block of
// them. They differ where titles hold numbers, or an early row has a fault.
func (r *reading) findRows(sample []line) (earliest, solid int) {
	const enough = 4
	earliest, run := -1, 0
	for i, l := range sample {
		switch {
		case l.commented() && !r.startsWithText:
		case !r.holdsData(r.cellsOf(l)):
			run = 0
		default:
			run++
			if run == 1 {
				solid = i
			}
			if earliest < 0 {
				earliest = i
			}
		}
		if run == enough {
			break
		}
	}
	return max(earliest, 0), solid
}

var firstName = regexp.MustCompile(`(?i)^(name|x_value|time ?(stamp)?|date ?(time)?)$`)

// headsTable reports whether a line starts as headers do, and not as the units and settings around them, such as "Date,
// 2026/03/01".
func headsTable(names []string) bool {
	return len(names) > 1 && firstName.MatchString(names[0]) && strings.IndexAny(names[1], "0123456789") != 0
}

// inDigits reports whether a cell is a number, and not a word for one that may also be a name.
func inDigits(cell []byte) bool {
	_, isSwitch := switchValues[strings.ToLower(string(cell))]
	return !isSwitch && kindOf(cell) == number
}

// merit ranks a line as the header: by each of these signs in turn.
func (r *reading) merit(l line, named bool, suits func([]string) bool) (merit int) {
	names, allWords := r.namesIn(l), !slices.ContainsFunc(r.inNumeric(r.cellsOf(l)), inDigits)
	complete := !slices.ContainsFunc(r.numeric, func(column int) bool {
		return column > 0 && (column >= len(names) || names[column] == "")
	})
	for _, good := range []bool{
		named, suits(names) && allWords, !likeUnits(names), allWords, suits(names), !l.commented(),
		headsTable(names), complete,
	} {
		merit *= 2
		if good {
			merit++
		}
	}
	return merit
}

// findHeader looks above the rows of numbers, past any units and titles.
func (r *reading) findHeader(sample []line, atTop bool, suits func([]string) bool) {
	earliest, solid := r.findRows(sample)
	r.header, r.units, r.first = -1, -1, solid
	if solid+1 < len(sample) && countsColumns(r.cellsOf(sample[solid]), r.cellsOf(sample[solid+1])) &&
		!slices.ContainsFunc(sample[:solid], r.couldName) {
		r.first++
	}
	best := -1
	for i, l := range sample[:r.first] {
		faultyRow := i > earliest && slices.ContainsFunc(r.inNumeric(r.cellsOf(l)), inDigits)
		if faultyRow || !r.couldName(l) || r.header >= 0 && bytes.Equal(l.text, sample[r.header].text) {
			continue
		}
		if merit := r.merit(l, atTop && i == 0, suits); merit >= best {
			best, r.header, r.columns = merit, i, r.namesIn(l)
		}
	}
	if r.header < 0 {
		for column := range r.filled {
			r.columns = append(r.columns, fmt.Sprint("c", column+1))
		}
		r.first = earliest
		return
	}
	r.suits = suits(r.columns)
	r.findUnits(sample)
}

var timeOfDay = regexp.MustCompile(`\d:\d\d`)

// findUnits also moves the first row up to any line under the header that has a
// number or a stamp, since a fault in it must be reported and not skipped.
func (r *reading) findUnits(sample []line) {
	stampAt := func(l line) int { return slices.IndexFunc(r.cellsOf(l), timeOfDay.Match) }
	hasNumber := func(l line) bool {
		return !l.commented() &&
			(countKind(r.cellsOf(l), number) > 0 || stampAt(l) >= 0 && stampAt(l) == stampAt(sample[r.first]))
	}
	between := sample[r.header+1 : r.first]
	settings := r.describesColumns(between) && slices.ContainsFunc(between, hasNumber) &&
		labelOf(sample[r.first].text, r.separator) == nil
	for i := r.header + 1; i < r.first; i++ {
		switch isUnits := likeUnits(texts(r.cellsOf(sample[i]))); {
		case !isUnits && !settings && hasNumber(sample[i]):
			r.first = i
		case r.units < 0 && (isUnits || i == r.header+1 && !settings && r.couldName(sample[i]) && !sample[i].commented()):
			r.units = i
		}
	}
}

// countsColumns recognises the header 0, 1, 2, … that pandas gives to columns without names.
func countsColumns(cells, next [][]byte) bool {
	if len(cells) > 0 && len(cells[0]) == 0 {
		cells = cells[1:]
	}
	for i, cell := range cells {
		if string(cell) != strconv.Itoa(i) {
			return false
		}
	}
	return len(cells) > 1 && !slices.ContainsFunc(next[min(1, len(next)):],
		func(cell []byte) bool { return !bytes.ContainsAny(cell, ".,") })
}

var wideGap = regexp.MustCompile(`\s{2,}|\t`)

// namesIn returns a line's cells as the names of columns.
func (r *reading) namesIn(l line) []string {
	names := texts(trimmed(r.cellsOf(l)))
	if r.separator == ' ' && len(names) > r.width {
		// Names with spaces in them are set apart by wider gaps, or end in a unit in brackets.
		names = wideGap.Split(strings.TrimSpace(string(l.uncommented())), MaxColumns)
		if len(names) != r.width {
			names = nameWithUnit.FindAllString(string(l.uncommented()), MaxColumns)
		}
	}
	// R names every column but that of the rows' numbers.
	if len(names) == r.filled-1 && len(r.cellsOf(l)) < r.width && r.counted {
		return append([]string{""}, names...)
	}
	return names
}

var nameWithUnit = regexp.MustCompile(`\S+(\s+[\[(][^\])]*[\])])?`)

// couldName reports whether a line is as wide as the rows, with a name over most columns of numbers.
func (r *reading) couldName(l line) bool {
	names, named := r.namesIn(l), 0
	if max(len(names), len(r.cellsOf(l))) < r.filled || r.separator == ' ' && len(names) != r.width {
		return false
	}
	for _, column := range r.numeric {
		// A row that the wrong separator leaves in one cell is no name.
		if column < len(names) && (strings.Trim(names[column], "-=_ +.,eE0123456789") != "" || isShortName(names[column])) {
			named++
		}
	}
	return 2*named > len(r.numeric) || named > 0 && len(r.numeric) == 2 && names[0] == ""
}

func (r *reading) unitsOf(l line) []string {
	units := texts(r.cellsOf(l))
	if r.separator == ' ' && len(units) != r.width {
		return nil
	}
	for i, unit := range units {
		if match := bracketed.FindStringSubmatch(unit); match != nil {
			unit = cmp.Or(match[1], match[2])
		}
		units[i] = strings.Trim(unit, "-=")
	}
	return units
}

var (
	bracketed  = regexp.MustCompile(`^(?:\[(.*)\]|\((.*)\))$`)
	unitFactor = regexp.MustCompile(
		`^(?:[nuµμmckMGh]?(?:m|s|g|A|V|W|N|Nm|J|K|L|l|Pa|Hz|Wh|Ah|bar|rad|mol|[Oo]hm|Ω)|(?i:h|min|rpm|rev|psi|pct|ppm|db|ft|in|lbf?|mph|kph|kmh|°.?|deg\w*|%|` +
			`(?:milli|micro|nano|kilo)?(?:sec|second|minute|hour|volt|amp|ampere|watt|newton|meter|metre|radian|count|tick|percent|celsius|kelvin)s?))(?:\^?-?\d|[²³])?$`)
)

// likeUnits reports whether most of a line's cells are units.
func likeUnits(cells []string) bool {
	units, others := 0, 0
	for _, cell := range cells {
		factors := strings.FieldsFunc(strings.TrimPrefix(cell, "1/"), func(r rune) bool {
			return strings.ContainsRune("/*· ", r)
		})
		switch {
		case cell == "" || cell == "-" || cell == "1":
		case bracketed.MatchString(cell) ||
			!slices.ContainsFunc(factors, func(f string) bool { return !unitFactor.MatchString(f) }):
			units++
		default:
			others++
		}
	}
	return units > others
}

// isShortName reports whether a cell that has only the characters of numbers could still name a column, as 2 and e1
// can.
func isShortName(cell string) bool {
	return kindOf([]byte(cell)) == number || strings.IndexAny(cell, "eE") == 0
}
