package table

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// Format settles what a file leaves ambiguous. The zero value reads UTF-8, and finds the rest.
type Format struct {
	// Encoding is a name such as latin1 or utf-16le. A byte-order mark overrides it.
	Encoding string
	// Separator is one character, or its name.
	Separator string
	// Decimal is "point" or "comma".
	Decimal string
	// SkipRows is how many lines stand above the header.
	SkipRows int
	// Missing are more ways to write that there is no value.
	Missing []string
	// Live says that lines come slowly, so that none may wait for a later one once the header is known.
	Live bool
}

// separators are in order of preference.
var separators = []struct {
	character byte
	name      string
}{{'\t', "tab"}, {';', "semicolon"}, {',', "comma"}, {'|', "bar"}, {' ', "space"}}

// SeparatorName returns what [Format] would call a separator.
func SeparatorName(separator byte) string {
	for _, known := range separators {
		if known.character == separator {
			return known.name
		}
	}
	return string(separator)
}

// Check returns an error for a setting that means nothing.
func (f Format) Check() error {
	if _, err := f.encoding(); err != nil {
		return err
	}
	if _, known := f.separator(); !known {
		return fmt.Errorf("[Files.Separator] %q is not one punctuation mark, nor tab, space, comma or semicolon", f.Separator)
	}
	if _, known := decimalMarks[f.Decimal]; !known {
		return fmt.Errorf("[Files.Decimal] %q is neither point nor comma", f.Decimal)
	}
	if f.SkipRows < 0 {
		return fmt.Errorf("[Files.SkipRows] %d is negative", f.SkipRows)
	}
	return nil
}

var decimalMarks = map[string]byte{"": 0, "point": '.', ".": '.', "comma": ',', ",": ','}

func (f Format) encoding() (encoding.Encoding, error) {
	if f.Encoding == "" {
		return encoding.Nop, nil
	}
	found, err := htmlindex.Get(f.Encoding)
	if err != nil {
		return nil, fmt.Errorf("[Files.Encoding] %q is unknown; try utf-8, utf-16le, latin1, windows-1250, shift_jis or gbk",
			f.Encoding)
	}
	return found, nil
}

// separator returns 0 if none was given.
func (f Format) separator() (byte, bool) {
	given := strings.ReplaceAll(strings.ToLower(f.Separator), `\t`, "\t")
	for _, known := range separators {
		if given == known.name {
			return known.character, true
		}
	}
	if len(given) == 1 && strings.Contains("\t ,;|:!$&*/=@^_~", given) {
		return given[0], true
	}
	return 0, given == ""
}
