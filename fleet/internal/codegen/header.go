package codegen

import (
	"bytes"
	_ "embed"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/linalg"
)

//go:embed header.tmpl
var headerText string

// comment quotes text in ASCII, so that it can neither end a C comment nor form a trigraph.
func comment(text string) string {
	return strings.NewReplacer("*", `\x2a`, "?", `\x3f`).Replace(strconv.QuoteToASCII(text))
}

// number is cast, so that single precision needs no conversion.
func (h headerContent) number(value float64) string {
	return fmt.Sprintf("(%s)%s", h.Real, strconv.FormatFloat(value, 'e', -1, 64))
}

func (h headerContent) numbers(values []float64) string { return braced(values, h.number) }
func places(values []int) string                        { return braced(values, strconv.Itoa) }

func braced[T int | float64](values []T, format func(T) string) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = format(v)
	}
	return "{" + strings.Join(texts, ", ") + "}"
}

func (h headerContent) rows(m linalg.Matrix) string {
	var text strings.Builder
	for i := range m.Rows {
		fmt.Fprintf(&text, "    %s,\n", h.numbers(m.Row(i)))
	}
	return "{\n" + text.String() + "}"
}

var notInIdentifier = regexp.MustCompile(`[^a-z0-9]+`)

func identifier(text string) string {
	name := strings.Trim(notInIdentifier.ReplaceAllString(strings.ToLower(text), "_"), "_")
	if name == "" || name[0] <= '9' {
		return strings.TrimSuffix("gain_"+name, "_")
	}
	return name
}

// headerContent fills the template. All but its comments are made of numbers and fixed names.
type headerContent struct {
	Controller
	Prefix, Real string
	// These are statements of C. Functions are those of math.h that the terms call.
	Clip, Checks, Terms, Functions []string
}

// Header returns the text, with identifiers that start with a form of the name.
func (c Controller) Header(name string) ([]byte, error) {
	l := c.Law
	h := headerContent{Controller: c, Prefix: identifier(name)}
	h.Real = strings.ToUpper(h.Prefix) + "_REAL"
	if l.Terms != nil {
		h.Terms, h.Functions = l.Terms.C(h.Real, h.Prefix+"_")
	}
	for i, limit := range c.Limits {
		h.Clip = append(h.Clip, h.beyond(fmt.Sprintf("u[%d]", i), limit, "if (%[1]s %[2]c %[3]s) %[1]s = %[3]s;")...)
	}
	for i, limit := range c.Ranges {
		reading := fmt.Sprintf("x[%d]", i)
		if i >= l.States {
			reading = fmt.Sprintf("d[%d]", i-l.States)
		}
		h.Checks = append(h.Checks, h.beyond(reading, limit, "if (%s %c %s) return 0;")...)
	}
	var text bytes.Buffer
	err := template.Must(template.New("").Funcs(template.FuncMap{
		"comment": comment, "number": h.number, "numbers": h.numbers, "rows": h.rows, "places": places,
		"upper": strings.ToUpper,
	}).Parse(headerText)).Execute(&text, h)
	return text.Bytes(), err
}

// beyond returns a statement for each finite side of a limit, from a form that takes the variable, a comparison and
// that side.
func (h headerContent) beyond(variable string, limit actuator.Limit, form string) (statements []string) {
	for side, value := range []float64{limit.Low, limit.High} {
		if !math.IsInf(value, 0) {
			statements = append(statements, fmt.Sprintf(form, variable, "<>"[side], h.number(value)))
		}
	}
	return statements
}
