package codegen

import (
	"bytes"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"text/template"

	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/linalg"
)

//go:embed python.tmpl
var pythonText string

func listed[T int | float64 | string | actuator.Limit](values []T, format func(T) string) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = format(v)
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// Python returns a module with the class Controller. Names are quoted in ASCII, so that they stay text.
func (c Controller) Python() ([]byte, error) {
	number := func(value float64) string {
		return strings.NewReplacer("+Inf", "math.inf", "-Inf", "-math.inf").Replace(strconv.FormatFloat(value, 'g', -1, 64))
	}
	var text bytes.Buffer
	err := template.Must(template.New("").Funcs(template.FuncMap{
		"text": strconv.QuoteToASCII, "number": number,
		"texts":   func(values []string) string { return listed(values, strconv.QuoteToASCII) },
		"numbers": func(values []float64) string { return listed(values, number) },
		"places":  func(values []int) string { return listed(values, strconv.Itoa) },
		"limits": func(limits actuator.Limits) string {
			return listed(limits, func(l actuator.Limit) string { return "(" + number(l.Low) + ", " + number(l.High) + ")" })
		},
		"rows": func(m linalg.Matrix) string {
			if m.Rows*m.Cols == 0 {
				return "[]"
			}
			var rows strings.Builder
			for i := range m.Rows {
				fmt.Fprintf(&rows, "    %s,\n", listed(m.Row(i), number))
			}
			return "[\n" + rows.String() + "]"
		},
	}).Parse(pythonText)).Execute(&text, c)
	return text.Bytes(), err
}
