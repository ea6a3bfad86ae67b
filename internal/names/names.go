// Package names finds columns by what users call them: exactly, in another letter
// case, without a unit in brackets, or by a glob.
package names

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/kindred/kindred/internal/words"
)

// bracketedUnit matches "speed [m/s]" and "speed (m/s)", but not the index of "q[0]".
var bracketedUnit = regexp.MustCompile(`^(.*\S)\s*(?:\[([^\]]*[^\]\d][^\]]*)\]|\(([^)]*[^)\d][^)]*)\))$`)

// SplitUnit returns a column's name without its unit in brackets, and that unit.
func SplitUnit(name string) (bare, unit string) {
	if match := bracketedUnit.FindStringSubmatch(name); match != nil {
		return match[1], match[2] + match[3]
	}
	return name, ""
}

// Where returns the places of the columns that match.
func Where(columns []string, matches func(column string) bool) []int {
	var found []int
	for i, column := range columns {
		if matches(column) {
			found = append(found, i)
		}
	}
	return found
}

// Named returns the columns that have a name: exactly, or else in any letter case, or else less their unit.
func Named(columns []string, name string) []int {
	if found := Where(columns, func(column string) bool { return column == name }); found != nil {
		return found
	}
	if found := Where(columns, func(column string) bool { return strings.EqualFold(column, name) }); found != nil {
		return found
	}
	return Where(columns, func(column string) bool { bare, _ := SplitUnit(column); return strings.EqualFold(bare, name) })
}

// Find returns the one column that has a name. An error suggests the nearest.
func Find(columns []string, name string) (int, error) {
	found := Named(columns, name)
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, fmt.Errorf("the name %q fits both column %d and column %d; rename one of them",
			name, found[0]+1, found[1]+1)
	case len(columns) == 0:
		return 0, fmt.Errorf("there is no column %q, nor any other to choose from", name)
	}
	distance := func(column string) int {
		return levenshtein.ComputeDistance(strings.ToLower(name[:min(len(name), 200)]),
			strings.ToLower(column[:min(len(column), 200)]))
	}
	nearest := slices.MinFunc(columns, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	return 0, fmt.Errorf("there is no column %q; the nearest is %.60q, of %.400s", name, nearest, words.List(columns, 12))
}

// Glob returns the columns that match a pattern, in its letter case or else in any.
func Glob(columns []string, pattern string) []int {
	matching := func(fold func(string) string) []int {
		// A slash, as in m/s, is no separator here.
		plain := func(s string) string { return strings.ReplaceAll(fold(s), "/", "\x00") }
		return Where(columns, func(column string) bool {
			ok, _ := path.Match(plain(pattern), plain(column))
			return ok && column != ""
		})
	}
	if found := matching(strings.Clone); found != nil {
		return found
	}
	return matching(strings.ToLower)
}

// Assign turns values given by name or glob into values by place. A name wins over a glob.
func Assign[V comparable](columns []string, values map[string]V) (map[int]V, error) {
	byName, byGlob := map[int]V{}, map[int]V{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		places, into := Glob(columns, name), byGlob
		if Named(columns, name) != nil || places == nil {
			place, err := Find(columns, name)
			if err != nil {
				return nil, err
			}
			places, into = []int{place}, byName
		}
		for _, place := range places {
			if earlier, taken := into[place]; taken && earlier != values[name] {
				return nil, fmt.Errorf("column %q is given two values", columns[place])
			}
			into[place] = values[name]
		}
	}
	maps.Copy(byGlob, byName)
	return byGlob, nil
}

// Cover reports whether some names and globs, unless there are none, stand for all the columns and nothing else.
func Cover(columns, patterns []string) bool {
	found, err := Places(columns, patterns)
	return len(patterns) == 0 || err == nil && len(found) == len(columns)
}

var degrees = regexp.MustCompile(`(?i)(^|[^a-z])(deg|degs|degrees?|°)[\])]?$`)

// InDegrees reports whether an angle's name or unit says so.
func InDegrees(name, unit string) bool { return degrees.MatchString(name) || degrees.MatchString(unit) }

// Places returns, in order, those of the columns that some names or globs match.
func Places(columns, patterns []string) ([]int, error) {
	wanted := map[string]bool{}
	for _, pattern := range patterns {
		wanted[pattern] = true
	}
	found, err := Assign(columns, wanted)
	return slices.Sorted(maps.Keys(found)), err
}
