package datasets

import (
	"cmp"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/kindred/kindred/datasets/internal/timebase"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/names"
	"github.com/kindred/kindred/internal/words"
)

// header is the names of a file's columns.
type header []string

func (h header) named(name string) []int { return names.Named(h, name) }

// find returns the one column that has a name.
func (h header) find(name string) (int, error) {
	index, err := names.Find(h, name)
	return index, fault.Wrap(ErrColumn, "in the header", err)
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
		!slices.ContainsFunc(wanted.All(), func(name string) bool { return h.named(name) == nil && names.Glob(h, name) == nil })
}

// choose resolves names and globs. Globs pass over the reserved columns and those chosen by name.
func (h header) choose(wanted Columns, reserved []int) (Columns, error) {
	for _, name := range wanted.All() {
		reserved = append(reserved, h.named(name)...)
	}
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
				"no columns are named x1, x2, …; choose with [Settings.States] and [Settings.Inputs] from %.600s", words.List(h, 30))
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

// selectColumns looks at every file, so that a column which the first one lacks is missed, not dropped.
func (b *fileBackend) selectColumns(wanted Columns) (Columns, error) {
	if b.stream != nil {
		return Columns{}, fault.Of(ErrSetting, "a stream can be read only once, so its columns must be known beforehand")
	}
	var chosen Columns
	var previous header
	for files := range slices.Chunk(append([]logFile{b.first}, b.files...), 8*runtime.GOMAXPROCS(0)) {
		logs, errs := b.readHeaders(files, wanted)
		for i, log := range logs {
			if errs[i] != nil {
				return Columns{}, errs[i]
			}
			if slices.Equal(log.header, previous) {
				continue
			}
			previous = log.header
			own, err := log.header.choose(wanted, b.reserved(log.header, wanted))
			if err != nil {
				return Columns{}, log.explain(err)
			}
			chosen = Columns{
				union(chosen.States, own.States), union(chosen.Inputs, own.Inputs), union(chosen.Disturbances, own.Disturbances),
			}
		}
	}
	return chosen, nil
}

func (f Files) clockIn(h header, used []string) string {
	if f.Time != "" {
		return f.Time
	}
	return h.defaultClock(used)
}

// reserved returns the columns that hold the clock and the grouping.
func (f Files) reserved(h header, wanted Columns) []int {
	var reserved []int
	for _, name := range []string{f.clockIn(h, wanted.All()), f.PlantColumn, f.RunColumn} {
		if name != "" {
			reserved = append(reserved, h.named(name)...)
		}
	}
	return reserved
}

// clockNames are in order of preference, without case, punctuation or unit.
var clockNames = []string{"time", "timestamp", "datetime", "t", "stamp", "elapsed", "elapsedtime", "timeboot", "seconds", "millis",
	"micros", "xvalue", "xaxis", "date"}

// defaultClock returns the column that is most likely the clock, passing over those in use, or "".
func (h header) defaultClock(used []string) string {
	best, bestRank := "", len(clockNames)
	for _, column := range h {
		bare, _ := timebase.SplitUnit(column)
		rank := slices.Index(clockNames, strings.ToLower(strings.NewReplacer("_", "", " ", "", "-", "", "/", "").Replace(bare)))
		inUse := func(name string) bool {
			return slices.ContainsFunc(h.named(name), func(i int) bool { return h[i] == column })
		}
		// A capital T beside a small t is a temperature.
		if rank >= 0 && (rank < bestRank || rank == bestRank && column == "t") && !slices.ContainsFunc(used, inUse) {
			best, bestRank = column, rank
		}
	}
	return best
}
