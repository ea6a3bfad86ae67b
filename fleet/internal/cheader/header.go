// Package cheader writes a controller as a header in C99, which does what package law does in Go.
package cheader

import (
	"bytes"
	_ "embed"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/law"
	"github.com/kindred/kindred/internal/linalg"
)

//go:embed header.tmpl
var headerText string

var headerTemplate = template.Must(template.New("").Funcs(template.FuncMap{
	"comment": comment, "number": number, "numbers": numbers, "rows": rows, "places": places, "upper": strings.ToUpper,
}).Parse(headerText))

// comment quotes text in ASCII, so that it can neither end a C comment nor form a trigraph.
func comment(text string) string {
	return strings.NewReplacer("*", `\x2a`, "?", `\x3f`).Replace(strconv.QuoteToASCII(text))
}

func number(value float64) string { return strconv.FormatFloat(value, 'e', -1, 64) }

func numbers(values []float64) string { return braced(values, number) }
func places(values []int) string      { return braced(values, strconv.Itoa) }

func braced[T int | float64](values []T, format func(T) string) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = format(v)
	}
	return "{" + strings.Join(texts, ", ") + "}"
}

func rows(m linalg.Matrix) string {
	var text strings.Builder
	for i := range m.Rows {
		fmt.Fprintf(&text, "    %s,\n", numbers(m.Row(i)))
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
	Prefix string
	// Point has the signals at the operating point, and Latest the place of each history entry's column among them.
	Point  []float64
	Latest []int
	Clip   []string
	// Terms are statements of C.
	Terms     []string
	NeedsMath bool
}

// Header returns the text, with identifiers that start with a form of the name.
func (c Controller) Header(name string) ([]byte, error) {
	l := c.Law
	content := headerContent{Controller: c, Prefix: identifier(name), Point: l.Steady().MulVec(l.Point)}
	if l.Terms != nil {
		content.Terms, content.NeedsMath = l.Terms.C(strings.ToUpper(content.Prefix) + "_REAL")
	}
	for _, entry := range l.History {
		content.Latest = append(content.Latest, l.Place(entry.Column))
	}
	for i, limit := range c.Limits {
		for side, value := range []float64{limit.Low, limit.High} {
			if !math.IsInf(value, 0) {
				content.Clip = append(content.Clip, fmt.Sprintf("if (u[%d] %c (%s_REAL)%s) u[%[1]d] = (%[3]s_REAL)%[4]s;",
					i, "<>"[side], strings.ToUpper(content.Prefix), number(value)))
			}
		}
	}
	var text bytes.Buffer
	err := headerTemplate.Execute(&text, content)
	return text.Bytes(), err
}

// Controller is a law with its names. Rest holds the inputs that are taken to have been applied before the first step.
type Controller struct {
	datasets.Columns
	History    []datasets.Regressor
	Controlled []string
	Limits     actuator.Limits
	Rest       []float64
	Law        *law.Law
	Plant      string
	Dt         float64
	Cautions   []string
}
