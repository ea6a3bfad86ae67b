package cli

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kindred/kindred/fleet"
)

// count is a flag that takes a whole number from 1 up or, if it is automatic, "auto" for 0.
type count struct {
	value     *int
	automatic bool
}

func (c count) Type() string { return "count" }

func (c count) String() string {
	if *c.value == 0 && c.automatic {
		return "auto"
	}
	return strconv.Itoa(*c.value)
}

func (c count) Set(text string) error {
	if text == "auto" && c.automatic {
		*c.value = 0
		return nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		if c.automatic {
			return errors.New("want auto or a whole number from 1 up")
		}
		return errors.New("want a whole number from 1 up")
	}
	*c.value = n
	return nil
}

// choice is a flag that takes one of some words. The first is the default, and is kept as "".
type choice struct {
	value   *string
	options []string
}

func (c choice) Type() string   { return strings.Join(c.options, "|") }
func (c choice) String() string { return cmp.Or(*c.value, c.options[0]) }

func (c choice) Set(text string) error {
	if !slices.Contains(c.options, text) {
		return fmt.Errorf("want one of %s", strings.Join(c.options, ", "))
	}
	*c.value = text
	if text == c.options[0] {
		*c.value = ""
	}
	return nil
}

// nameList is a flag that takes comma-separated names, and may be repeated.
type nameList struct{ values *[]string }

func (n nameList) Type() string   { return "names" }
func (n nameList) String() string { return strings.Join(*n.values, ",") }

func (n nameList) Set(text string) error {
	parser := csv.NewReader(strings.NewReader(text))
	parser.TrimLeadingSpace, parser.LazyQuotes = true, true
	given, _ := parser.Read() // With lazy quotes, only empty text fails.
	for _, name := range given {
		*n.values = append(*n.values, strings.TrimSpace(name))
	}
	if len(given) == 0 || slices.Contains(*n.values, "") {
		return errors.New("a name is empty")
	}
	return nil
}

// assignments is a flag that takes NAME=VALUE,…, and may be repeated.
type assignments[V any] struct {
	values *map[string]V
	parse  func(string) (V, error)
	// bare is the value of a name that comes without one, if that is allowed.
	bare string
}

func (a assignments[V]) Type() string   { return "assignments" }
func (a assignments[V]) String() string { return "" }

func (a assignments[V]) Set(text string) error {
	var pairs []string
	if err := (nameList{&pairs}).Set(text); err != nil {
		return err
	}
	if *a.values == nil {
		*a.values = map[string]V{}
	}
	for _, pair := range pairs {
		if a.bare != "" && !strings.Contains(pair, "=") {
			pair += "=" + a.bare
		}
		at := strings.LastIndex(pair, "=")
		if at < 1 {
			return fmt.Errorf("%q is not NAME=VALUE", pair)
		}
		name := strings.TrimSpace(pair[:at])
		if _, taken := (*a.values)[name]; taken {
			return fmt.Errorf("%q is given twice", name)
		}
		value, err := a.parse(pair[at+1:])
		if err != nil {
			return err
		}
		(*a.values)[name] = value
	}
	return nil
}

func parseLimit(text string) (limit fleet.Limit, err error) {
	low, high, found := strings.Cut(text, ":")
	if !found {
		return limit, fmt.Errorf("%q is not LOW:HIGH", text)
	}
	side := func(text, none string) (float64, error) {
		v, err := strconv.ParseFloat(cmp.Or(strings.TrimSpace(text), none), 64)
		if err != nil || math.IsNaN(v) {
			return 0, fmt.Errorf("%.40q is not a number", text)
		}
		return v, nil
	}
	var highErr error
	limit.Low, err = side(low, "-inf")
	limit.High, highErr = side(high, "inf")
	return limit, cmp.Or(err, highErr)
}

func parseName(text string) (string, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return "", errors.New("a name is empty")
	}
	return text, nil
}

func parseNumber(text string) (float64, error) {
	v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		return 0, fmt.Errorf("%.40q is not a number", text)
	}
	return v, nil
}

// equationsFile is a flag that reads its file.
type equationsFile struct{ equations **fleet.Equations }

func (equationsFile) Type() string   { return "file" }
func (equationsFile) String() string { return "" }

func (e equationsFile) Set(path string) (err error) {
	*e.equations, err = fleet.ReadEquations(path)
	return err
}

// horizon is a number of steps, or "free".
type horizon struct{ steps *int }

func (h horizon) Set(text string) error {
	if text == "free" {
		*h.steps = fleet.FreeRun
		return nil
	}
	if err := (count{h.steps, true}).Set(text); err != nil {
		return errors.New("it is not a whole number above 0, free or auto")
	}
	return nil
}

func (h horizon) String() string { return count{h.steps, true}.String() }
func (horizon) Type() string     { return "horizon" }

// delays is a flag that takes auto, one number of samples, or NAME=N,….
type delays struct{ samples *map[string]int }

func (delays) Type() string   { return "delays" }
func (delays) String() string { return "auto" }

func (d delays) Set(text string) error {
	if text == "auto" {
		return nil
	} else if !strings.Contains(text, "=") {
		text = "*=" + text
	}
	return assignments[int]{values: d.samples, parse: func(text string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || n < 0 {
			return 0, fmt.Errorf("%.40q is not a whole number of samples from 0 up", text)
		}
		return n, nil
	}}.Set(text)
}
