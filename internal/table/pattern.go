package table

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/kindred/kindred/internal/names"
)

// pattern is a console's line less its values, for each of which it has a blank.
type pattern string

const blank = "\x00"

var (
	// leadingStamps are the times that terminals, loggers and kernels put before a line.
	leadingStamps = []struct {
		*regexp.Regexp
		unit string
	}{
		{regexp.MustCompile(`^\[?((?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d(?:\.\d+|,\d{3}\b)?)\]?\s*(?:->)?\s*`), ""},
		{regexp.MustCompile(`^\[\s*(\d+\.\d+)\]\s*`), "s"},
		{regexp.MustCompile(`^\pL+ (\d+\.\d+):\s+`), "s"},
		{regexp.MustCompile(`^[DIWE] \((\d+)\)\s+`), "ms"},
	}
	// preamble is a logger's level with what comes before it, or a printer's acknowledgement.
	preamble      = regexp.MustCompile(`^(?:[^=]*?\b(?:TRACE|DEBUG|INFO|WARNING)\b[\]\s:|-]+|ok\s+)`)
	labelledValue = regexp.MustCompile(`(?:^|[^\pL\d_])[\pL_@][^\s:=,;|]*(?: \d+)?"?\s*[:=]\s*` +
		`(?:(` + consoleNumber + `)(?: ?/(` + consoleNumber + `))?|([^\s,;|]+))`)
	// leadingLabel after a label shows that the first is a group's, as in "extruder: temp=200".
	leadingLabel = regexp.MustCompile(`^[\pL_@][\pL\d_.@]*[:=]`)
	groupLabel   = regexp.MustCompile(`^(?:.*[\s:])?([^\s:]+(?: \d+)?):\s*([^:]+)$`)
)

const consoleNumber = `[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`

// consoleLine is a line taken apart.
type consoleLine struct {
	pattern
	values    [][]byte
	stamp     []byte
	stampUnit string
}

func parseConsoleLine(content []byte) (l consoleLine) {
	content = slices.Clone(content)
	for _, leading := range leadingStamps {
		if match := leading.FindSubmatch(content); match != nil {
			l.stamp, l.stampUnit, content = match[1], leading.unit, content[len(match[0]):]
			break
		}
	}
	if rest := content[len(preamble.Find(content)):]; labelledValue.Match(rest) &&
		!labelledValue.Match(content[:len(content)-len(rest)]) ||
		leadingLabel.Match(rest) {
		content = rest
	}
	var rest []byte
	for from, tried := 0, 0; tried < MaxColumns; tried++ {
		match := labelledValue.FindSubmatchIndex(content[from:])
		if match == nil {
			break
		}
		if word := match[6]; word >= 0 && leadingLabel.Match(content[from+word:]) {
			from += word
			continue
		}
		taken := 0
		for places := range slices.Chunk(match[2:], 2) {
			if start, end := from+places[0], from+places[1]; places[0] >= 0 {
				rest = append(append(rest, bytes.TrimRight(content[taken:start], " \t")...), blank...)
				l.values, taken = append(l.values, content[start:end]), end
			}
		}
		content, from = content[taken:], 0
	}
	rest = bytes.ReplaceAll(append(rest, content...), []byte("\t"), []byte(","))
	l.pattern = pattern(strings.Join(strings.Fields(string(rest)), " "))
	return l
}

// columns returns the labels, and the units that follow their values.
// A group's name goes before its labels, with a dot.
func (p pattern) columns() (labels, units []string) {
	parts, group := strings.Split(string(p), blank), ""
	for i, part := range parts {
		unit, label := "", part
		if i == len(parts)-1 {
			unit = part
		} else if at := strings.IndexAny(part, ",;|"); i > 0 && at >= 0 {
			unit, label = part[:at], part[at+1:]
		} else if first, rest, found := strings.Cut(strings.TrimSpace(part), " "); i > 0 && found &&
			!strings.HasSuffix(first, ":") &&
			(part[0] != ' ' || likeUnits([]string{first})) {
			unit, label = first, rest
		}
		if i > 0 {
			units = append(units, strings.Trim(unit, " ,;|}"))
		}
		label = strings.Trim(label, ` :=,;|>{"`)
		if match := groupLabel.FindStringSubmatch(label); match != nil {
			group, label = match[1]+".", match[2]
		}
		switch {
		case i == len(parts)-1:
		case label == "/" && i > 0:
			// A printer writes a reading and then its setpoint, as in "T:200 /210".
			labels = append(labels, labels[i-1]+"_target")
		default:
			labels = append(labels, group+label)
		}
	}
	return labels, units
}

// placesIn returns where another pattern has each of this one's labels, or nil unless it has each just once.
func (p pattern) placesIn(other pattern) (places []int) {
	own, _ := p.columns()
	others, _ := other.columns()
	for _, label := range own {
		found := names.Where(others, func(name string) bool { return name == label })
		if len(found) != 1 {
			return nil
		}
		places = append(places, found[0])
	}
	return places
}
