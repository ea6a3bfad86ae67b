package datasets

import (
	"cmp"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/names"
	"github.com/kindred/kindred/internal/words"
)

// header is the names of a file's columns.
type header []string

// named returns the columns that have a name, or else have it with a serial number, or else as their last part after a
// dot.
func (h header) named(name string) []int {
	if found := names.Named(h, name); found != nil {
		return found
	}
	if strings.Contains(name, anySerial) {
		return names.Where(h, func(column string) bool { return column != name && withoutSerials(column) == name })
	}
	return names.Where(h, func(column string) bool {
		group, isMember := strings.CutSuffix(column, name)
		return isMember && strings.HasSuffix(group, ".")
	})
}

// find returns the one column that has a name.
func (h header) find(name string) (int, error) {
	found := h.named(name)
	if len(found) == 1 {
		return found[0], nil
	} else if len(found) > 1 && names.Named(h, name) == nil {
		return 0, fault.Of(ErrColumn, "the name %q fits both %q and %q; give it in full", name, h[found[0]], h[found[1]])
	}
	index, err := names.Find(h, name)
	return index, fault.Wrap(ErrColumn, "in the header", err)
}

func (h header) namedAll(wanted []string) (found []int) {
	for _, name := range wanted {
		found = append(found, h.named(name)...)
	}
	return found
}

// locate returns a column of its own for each name.
func (h header) locate(wanted []string) (columns []int, _ error) {
	for _, name := range wanted {
		index, err := h.find(name)
		if err != nil {
			return nil, err
		}
		if other := slices.Index(columns, index); other >= 0 {
			return nil, fault.Of(ErrColumn, "column %q would stand for both %q and %q", h[index], wanted[other], name)
		}
		if notText(name) {
			return nil, fault.Of(ErrColumn, "a model cannot keep the name %q", name)
		}
		columns = append(columns, index)
	}
	return columns, nil
}

var numberedName = regexp.MustCompile(`^([xXuU])(?:_?(\d+)|\[(\d+)\])?$`)

// numbered returns the columns such as x, x1, x_0 or x[0], in numerical order.
func (h header) numbered(letter string) []int {
	number := map[string]int{}
	found := names.Where(h, func(column string) bool {
		bare, _ := names.SplitUnit(column)
		match := numberedName.FindStringSubmatch(bare)
		if match == nil || !strings.EqualFold(match[1], letter) {
			return false
		}
		number[column], _ = strconv.Atoi(match[2] + match[3])
		return true
	})
	slices.SortStableFunc(found, func(a, b int) int { return cmp.Compare(number[h[a]], number[h[b]]) })
	return found
}

// has reports whether every wanted name or glob finds a column.
func (h header) has(wanted Columns) bool {
	return (len(wanted.States) > 0 || h.numbered("x") != nil) &&
		!slices.ContainsFunc(wanted.All(), func(name string) bool {
			return h.named(name) == nil && names.Glob(h, name) == nil
		})
}

// choose resolves names and globs. Globs pass over the reserved columns and those chosen by name.
func (h header) choose(wanted Columns, reserved []int) (Columns, error) {
	reserved = append(reserved, h.namedAll(wanted.All())...)
	unreserved := func(found []int) (chosen []string) {
		for _, i := range found {
			if !slices.Contains(reserved, i) {
				chosen = append(chosen, h[i])
			}
		}
		return chosen
	}
	resolve := func(patterns []string) (chosen []string, err error) {
		for _, pattern := range patterns {
			if matches := unreserved(names.Glob(h, pattern)); h.named(pattern) == nil && matches != nil {
				chosen = union(chosen, matches)
				continue
			}
			index, err := h.find(pattern)
			if err != nil {
				return nil, err
			}
			chosen = append(chosen, h[index])
		}
		return chosen, nil
	}
	states, statesErr := resolve(wanted.States)
	inputs, inputsErr := resolve(wanted.Inputs)
	disturbances, disturbancesErr := resolve(wanted.Disturbances)
	if err := cmp.Or(statesErr, inputsErr, disturbancesErr); err != nil {
		return Columns{}, err
	}
	if len(wanted.States) == 0 {
		states = unreserved(h.numbered("x"))
		if states == nil {
			return Columns{}, fault.Of(ErrColumn,
				"no columns are named x1, x2, …; choose with [Settings.States] and [Settings.Inputs] from %.600s",
				words.List(h, 30))
		}
		if len(wanted.Inputs) == 0 {
			inputs = unreserved(h.numbered("u"))
		}
	}
	return Columns{states, inputs, disturbances}, nil
}

// union appends the names of more that known does not have under any spelling.
func union(known, more []string) []string {
	all := append([]string{}, known...)
	for _, name := range more {
		differsInCase := !slices.Contains(known, name) &&
			slices.ContainsFunc(header(known).named(name), func(i int) bool { return !slices.Contains(more, known[i]) })
		if !slices.Contains(all, name) && !differsInCase {
			all = append(all, name)
		}
	}
	return all
}

// anySerial stands for a serial number in the name of a column that has another in each file.
const anySerial = "<n>"

var serialNumber = regexp.MustCompile(`[0-9][0-9A-F]{2,}`)

func withoutSerials(name string) string { return serialNumber.ReplaceAllLiteralString(name, anySerial) }

// joinFiles is union, but takes a known name and a new one for the same column if they differ only by a serial number.
func joinFiles(known, more []string) []string {
	known, more = slices.Clone(known), slices.Clone(more)
	alike := func(among []string, name string) []int {
		return names.Where(among, func(other string) bool { return withoutSerials(other) == withoutSerials(name) })
	}
	for i, name := range more {
		if slices.Contains(known, name) {
			continue
		}
		if twins := alike(known, name); len(twins) == 1 && len(alike(more, name)) == 1 {
			known[twins[0]], more[i] = withoutSerials(name), withoutSerials(name)
		}
	}
	return union(known, more)
}

// selectColumns looks at every file, so that a column which the first one lacks is missed, not dropped.
func (b *fileBackend) selectColumns(wanted Columns) (Columns, error) {
	if b.stream != nil {
		return Columns{}, fault.Of(ErrSetting, "a stream can be read only once, so its columns must be known beforehand")
	}
	var chosen Columns
	var previous []string
	for files := range slices.Chunk(append([]logFile{b.first}, b.files...), 8*runtime.GOMAXPROCS(0)) {
		found, errs := b.chooseIn(files, wanted)
		for i, own := range found {
			if errs[i] != nil {
				return Columns{}, errs[i]
			}
			if slices.Equal(own.All(), previous) {
				continue
			}
			previous = own.All()
			chosen = Columns{
				joinFiles(chosen.States, own.States), joinFiles(chosen.Inputs, own.Inputs),
				joinFiles(chosen.Disturbances, own.Disturbances),
			}
		}
	}
	return chosen, nil
}

// reserved returns the columns that hold the clock and the grouping.
func (f Files) reserved(log *openedLog, wanted Columns) []int {
	clock, _ := log.findClock(f.Time, wanted.All()) // Reading the rows has the error.
	// A column named like a clock is no channel, even if another is used in its place.
	reserved := clock.columns()
	if f.Time == "" {
		reserved = append(reserved, log.namedLikeClock(nil))
		for _, pattern := range wanted.All() {
			for _, column := range names.Glob(log.header, pattern) {
				reserved = append(reserved, log.ownClock(column, nil))
			}
		}
	}
	for _, name := range []string{f.PlantColumn, f.RunColumn} {
		if name != "" {
			reserved = append(reserved, log.header.named(name)...)
		}
	}
	return reserved
}
