package terms_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/terms"
	"github.com/kindred/kindred/internal/terms/notation"
)

var columns = []string{"y", "speed [m/s]", "q[0]", "not"}

// The inputs are the columns, and then the same a step before.
func tapeOf(text string) *terms.Tape {
	tape := terms.NewTape(2*len(columns), 1)
	tape.Output(0, tape.Term(mattest.Must(notation.Parse(columns, text))[0], 0, func(column, lag int) int {
		return lag*len(columns) + column
	}))
	return tape
}

func TestValuesSlopesAndText(t *testing.T) {
	const y, v, q, n = 0.7, -1.3, 2, 5
	inputs := []float64{y, v, q, n, 0.9, -1, 1, 1}
	for text, want := range map[string]float64{
		"2*y^2": 2 * y * y, "-y**2": -y * y, "(-y)^2": y * y, "q[0]^y^2": math.Pow(q, y*y), "(q[0]^y)^2": math.Pow(q,
			2*y), "q[0]^-y": math.Pow(q, -y),
		`speed*abs("speed [m/s]")`: -v * v, `"not"-(y-1)/(y*q[0])`: n - (y-1)/(y*q),
		"sign(diff(y))": -1, "diff(y^2)": y*y - 0.81,
		"sqrt(y)*exp(Y)+tanh(y)":          math.Sqrt(y)*math.Exp(y) + math.Tanh(y),
		"min(sin(y), 1e1)-max(cos(y), 0)": math.Sin(y) - math.Cos(y),
	} {
		tape := tapeOf(text)
		at := func(inputs []float64) float64 { return tape.At(inputs)[tape.Inputs] }
		mattest.Within(t, text, at(inputs), want, 1e-14)
		written := mattest.Must(notation.Parse(columns, text))[0].Text(columns, 0)
		mattest.Within(t, written, tapeOf(written).At(inputs)[tape.Inputs], want, 1e-14)

		slopes := make([]float64, tape.Slots)
		slopes[tape.Inputs] = 1
		tape.Slopes(slopes, tape.At(inputs), nil)
		for i := range inputs {
			moved := slices.Clone(inputs)
			moved[i] += 1e-7
			mattest.Within(t, "a slope of "+text, slopes[i], (at(moved)-want)/1e-7, 1e-5)
		}
	}
}

func TestErrorsPointAtThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"y^2, sped^2": `«y^2, ▸sped^2»`, "sin(sped)": `the nearest is`, "2y": "«2", "y^": "not finished",
		"log(y)": `no function "log"`,
		"min(y)": "two arguments", "y > 1": "«y ▸> 1»", "len(y)": "no function", "$env": "no column",
		"y.Get()": "no function", "": "no list",
		"y] + [y": "no list", "1..9": "a term has only", "diff(diff(diff(diff(diff(y)))))": "nested",
	} {
		if _, err := notation.Parse(columns, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", text, err, want)
		}
	}
}

func TestAColumnNamedLikeAKeywordIsWrittenSoThatItIsReadBack(t *testing.T) {
	for _, name := range strings.Fields(
		"true false nil not in or and matches contains startsWith endsWith let if else len all min abs") {
		parsed, err := notation.Parse([]string{name}, terms.Label(name, 0)+"^2")
		if err != nil || parsed[0].Args[0].Op != terms.Column {
			t.Errorf("%s gave %v and %v", name, parsed, err)
		}
	}
}
