// Package words puts counts, lists and users' own text into messages and tables.
package words

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Count returns "1 plant" or "1,200 plants".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return message.NewPrinter(language.English).Sprintf("%d %s", n, noun)
}

// List joins at most limit names, and counts the rest.
func List(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}

// Printable spells out the characters that a terminal would act on.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Cell keeps a spreadsheet from reading text as a formula.
func Cell(text string) string {
	if text != "" && strings.ContainsAny(text[:1], "=+-@\t\r") {
		return "'" + text
	}
	return text
}

// Units names the units of times and frequencies: in seconds or, where the sample time is unknown, in samples.
type Units struct{ Time, Times, Frequency string }

// UnitsFor takes a sample time, or 0.
func UnitsFor(dt float64) Units {
	if dt == 0 {
		return Units{"sample", "samples", "cycles a sample"}
	}
	return Units{"s", "s", "Hz"}
}

// Interval writes the ends of one to so many digits. An end that is nil is open, and with both open it is empty.
func Interval(low, high *float64, digits int) string {
	switch {
	case low != nil && high != nil:
		return fmt.Sprintf("%.*g to %.*g", digits, *low, digits, *high)
	case low != nil:
		return fmt.Sprintf("%.*g or more", digits, *low)
	case high != nil:
		return fmt.Sprintf("%.*g or less", digits, *high)
	}
	return ""
}
