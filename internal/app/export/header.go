package export

import (
	"bytes"
	_ "embed"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

//go:embed header.tmpl
var headerText string

var headerTemplate = template.Must(template.New("").Funcs(template.FuncMap{"comment": comment, "numbers": numbers,
	"upper": strings.ToUpper}).Parse(headerText))

// comment quotes text in ASCII, so that it can neither end a C comment nor form a trigraph.
func comment(text string) string {
	return strings.NewReplacer("*", `\x2a`, "?", `\x3f`).Replace(strconv.QuoteToASCII(text))
}

func numbers(values []float64) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = strconv.FormatFloat(v, 'e', -1, 64)
	}
	return strings.Join(texts, ", ")
}

var notInIdentifier = regexp.MustCompile(`[^a-z0-9]+`)

func identifier(text string) string {
	name := strings.Trim(notInIdentifier.ReplaceAllString(strings.ToLower(text), "_"), "_")
	if name == "" || name[0] <= '9' {
		return strings.TrimSuffix("gain_"+name, "_")
	}
	return name
}

// headerContent fills the template. Its statements are C, made of numbers and fixed names only.
type headerContent struct {
	*fleet.Policy
	Prefix, Plant      string
	Dt                 float64
	Cautions           []string
	Rows               [][]float64
	Start, Clip, Shift []string
}

func writeHeader(model *fleet.Model, settings fleet.PolicySettings, name string) ([]byte, error) {
	policy, err := model.Policy(settings)
	if err != nil {
		return nil, err
	}
	plant, err := model.Plant(settings.Plant)
	if err != nil {
		return nil, err
	}
	content := headerContent{Policy: policy, Prefix: identifier(name), Plant: plant.Name, Dt: model.Dt, Cautions: Cautions(plant)}
	for i, limit := range policy.Limits {
		content.Rows = append(content.Rows, linalg.From(policy.K).Row(i))
		for _, side := range []struct {
			past  string
			value float64
		}{{"<", limit.Low}, {">", limit.High}} {
			if !math.IsInf(side.value, 0) {
				content.Clip = append(content.Clip, fmt.Sprintf("if (u[%d] %s %s) u[%[1]d] = %[3]s;",
					i, side.past, numbers([]float64{side.value})))
			}
		}
	}
	layout := regressor.Layout{
		Imitation: model.Kind == datasets.Imitation, States: model.States, Inputs: model.Inputs, Disturbances: model.Disturbances,
		Lags: model.Lags, InputLags: model.InputLags,
	}
	for i, newer := range slices.Backward(layout.Newer()) {
		if r := policy.History[i]; r.Lag > 0 {
			content.addHistory(i, newer, r)
		}
	}
	var text bytes.Buffer
	err = headerTemplate.Execute(&text, content)
	return text.Bytes(), err
}

// addHistory writes how an entry of z starts, and how it is refilled after a step.
func (c *headerContent) addHistory(place, newer int, r datasets.Regressor) {
	var start, next string
	switch state, input := slices.Index(c.States, r.Name), slices.Index(c.Inputs, r.Name); {
	case state >= 0:
		start = fmt.Sprintf("x[%d]", state)
	case input >= 0:
		start, next = numbers(c.Rest[input:input+1]), fmt.Sprintf("u[%d]", input)
	default:
		start = fmt.Sprintf("d[%d]", slices.Index(c.Disturbances, r.Name))
		next = start
	}
	if newer >= 0 && newer < len(c.History) {
		next = fmt.Sprintf("z[%d]", newer)
	}
	c.Start, c.Shift = append(c.Start, fmt.Sprintf("z[%d] = %s;", place, start)), append(c.Shift, fmt.Sprintf("z[%d] = %s;", place, next))
}
