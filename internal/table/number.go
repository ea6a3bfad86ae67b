package table

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var missingWords = map[string]bool{
	"": true, "nan": true, "-nan": true, "+nan": true, "-nan(ind)": true, "na": true, "n/a": true,
	"#n/a": true, "<na>": true,
	"null": true, "none": true, "nat": true, "<missing>": true, "-": true, "--": true, "?": true, `\n`: true,
	"unavailable": true, "unknown": true,
}

// spreadsheetError is a cell such as #N/A or #DIV/0!, which must not pass for a comment.
var spreadsheetError = regexp.MustCompile(`^#(N/A|NV\b|NAME\?|[A-Z/0]+!|#{3,}[,;\t])`)

var (
	// grouped matches digits in threes, by the decimal mark that goes with them.
	grouped = map[byte]*regexp.Regexp{
		'.': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}((,\d{3})+|([' \x{a0}\x{202f}’]\d{3})+)(\.\d+)?$`),
		',': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}((\.\d{3})+|([' \x{a0}\x{202f}’]\d{3})+)(,\d+)?$`),
	}
	unfinishedNumber = regexp.MustCompile(`^[-+]?[\d.,]*([eE][-+]?)?$`)
)

// switchValues are the states of a switch.
var switchValues = map[string]float64{"on": 1, "off": 0, "true": 1, "false": 0}

// parseWith reads a number that has the given decimal mark, if it has any.
func parseWith(mark byte, cell string) (float64, bool) {
	cell = strings.ReplaceAll(cell, "−", "-")
	if mark == '.' || !strings.Contains(cell, ".") {
		if v, err := strconv.ParseFloat(strings.Replace(cell, string(mark), ".", 1), 64); err == nil {
			return v, true
		}
	}
	if !grouped[mark].MatchString(cell) {
		v, isSwitch := switchValues[strings.ToLower(cell)]
		return v, isSwitch
	}
	v, err := strconv.ParseFloat(strings.Map(func(r rune) rune {
		if r == rune(mark) {
			return '.'
		} else if r == '-' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, cell), 64)
	return v, err == nil
}

type cellKind int

const (
	missing cellKind = iota
	number
	text
)

// longestWord is that of the longest word for a missing value, a switch's state or infinity.
const longestWord = len("unavailable")

func kindOf(cell []byte) cellKind {
	// Finding a header tries many cells, of which most are plainly names.
	if len(cell) > 0 && cell[0] >= 'A' && cell[0] <= 'z' &&
		(len(cell) > longestWord || bytes.ContainsAny(cell, "0123456789")) {
		return text
	}
	if v, err := strconv.ParseFloat(string(cell), 64); err == nil && !math.IsNaN(v) {
		return number
	}
	// Under a wrong separator a whole line is one cell.
	const longestGrouped = 64
	if len(cell) > longestGrouped || bytes.Count(cell, []byte(".")) > 1 && bytes.Count(cell, []byte(",")) > 1 {
		return text
	}
	if missingWords[strings.ToLower(string(cell))] {
		return missing
	}
	for mark := range grouped {
		if _, ok := parseWith(mark, string(cell)); ok {
			return number
		}
	}
	return text
}

// precisionOf counts a number's digits, and the characters after its decimal mark.
func precisionOf(cell []byte) (digits, decimals int) {
	for _, c := range cell {
		if '0' <= c && c <= '9' {
			digits++
		}
	}
	if at := bytes.LastIndexAny(cell, ".,"); at >= 0 {
		decimals = len(cell) - at - 1
	}
	return digits, decimals
}

// numbers is how a file writes its values.
type numbers struct {
	// mark is the decimal mark, or 0 if the file's first rows show neither or both.
	mark          byte
	missingWords  []string
	missingValues []float64
}

func newNumbers(format Format, separator byte, rows []line) numbers {
	n := numbers{mark: decimalMarks[format.Decimal], missingWords: format.Missing}
	if n.mark == 0 {
		n.mark = decimalMark(rows, separator)
	}
	for _, word := range format.Missing {
		if v, err := strconv.ParseFloat(word, 64); err == nil {
			n.missingValues = append(n.missingValues, v)
		}
	}
	return n
}

// decimalMark looks for numbers that can be read in only one way.
func decimalMark(rows []line, separator byte) byte {
	couldHideComma := byte(',')
	if separator == ',' {
		couldHideComma = '"'
	}
	if !slices.ContainsFunc(rows, func(l line) bool { return bytes.IndexByte(l.text, couldHideComma) >= 0 }) {
		return 0
	}
	var points, commas, either bool
	for _, l := range rows {
		cells, _ := split(nil, l.text, separator)
		for _, cell := range cells {
			first, byPoint := parseWith('.', string(cell))
			second, byComma := parseWith(',', string(cell))
			points, commas = points || byPoint && !byComma, commas || byComma && !byPoint
			either = either || byPoint && byComma && math.Abs(second) < math.Abs(first)
		}
	}
	switch {
	case points && !commas:
		return '.'
	case !points && (commas || either && separator == ';'):
		return ','
	}
	return 0
}

// Number returns the finite value of a cell, or NaN for a missing one. It reports false for anything else.
func (n *numbers) Number(cell []byte) (float64, bool) {
	v, err := strconv.ParseFloat(string(cell), 64)
	ok := err == nil
	if !ok || n.mark == ',' {
		v, ok = n.unusual(string(cell))
	}
	if n.missingWords != nil &&
		(ok && slices.Contains(n.missingValues, v) || slices.Contains(n.missingWords, string(cell))) {
		return math.NaN(), true
	}
	return v, ok && !math.IsInf(v, 0)
}

func (n *numbers) unusual(cell string) (float64, bool) {
	if missingWords[strings.ToLower(cell)] {
		return math.NaN(), true
	}
	if n.mark != 0 {
		return parseWith(n.mark, cell)
	}
	first, byPoint := parseWith('.', cell)
	second, byComma := parseWith(',', cell)
	if !byPoint {
		return second, byComma
	}
	return first, !byComma || first == second || !strings.Contains(cell, ",")
}

// advice says what to do about a cell that Number refused.
func advice(cell []byte) string {
	_, err := strconv.ParseFloat(string(cell), 64)
	if kindOf(cell) == number && (err != nil || !bytes.ContainsAny(cell, "eEiI")) {
		return "its decimal mark is in doubt; settle that with [Files.Decimal] point or [Files.Decimal] comma"
	}
	return "correct the cell, or if it stands for no value, say so with [Files.Missing]"
}

// Number is [Table.Number] for a cell that stands in no table of text, and has more words for a missing value.
func Number(cell []byte, missing []string) (float64, bool) {
	n := numbers{missingWords: missing}
	return n.Number(bytes.TrimSpace(cell))
}
