package cli

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kindred/kindred/internal/mattest"
)

func output(t *testing.T, command Command, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if status := command.run(t.Context(), args, &stdout, &stderr); status != 0 {
		t.Fatalf("%q: %s", args, &stderr)
	}
	return stdout.String()
}

// spoil copies a log, with one column's cells changed.
func spoil(t *testing.T, from, to string, column int, change func(float64) float64) {
	rows := mattest.Must(csv.NewReader(bytes.NewReader(mattest.Must(os.ReadFile(from)))).ReadAll())
	for _, row := range rows[1:] {
		row[column] = fmt.Sprint(change(mattest.Must(strconv.ParseFloat(row[column], 64))))
	}
	var text bytes.Buffer
	if err := errors.Join(csv.NewWriter(&text).WriteAll(rows), os.WriteFile(to, text.Bytes(), 0o666)); err != nil {
		t.Fatal(err)
	}
}

type shownVerdict struct {
	Summaries []struct{ Sentence string }
	Plants    []struct{ Name, Level string }
}

// expectAgreement holds a verb's text and JSON to the page that report makes with some flags.
func expectAgreement(t *testing.T, command Command, call, forPage []string) shownVerdict {
	t.Helper()
	var result struct{ Verdict shownVerdict }
	if err := json.Unmarshal([]byte(output(t, command, append(call, "--json")...)), &result); err != nil {
		t.Fatal(err)
	}
	var sentences []string
	for _, summary := range result.Verdict.Summaries {
		sentences = append(sentences, summary.Sentence)
	}
	want := strings.Join(sentences, "\n") + "\n"
	text, reported := output(t, command, call...), output(t, command, append([]string{"report"}, forPage...)...)
	page := html.UnescapeString(string(mattest.Must(os.ReadFile("report.html"))))
	opening, _, _ := strings.Cut(page, `<section id="fleet">`)
	onPage := ""
	for _, card := range regexp.MustCompile(`<strong>(.*?)</strong>(.*?)</p>`).FindAllStringSubmatch(opening, -1) {
		onPage += card[1] + card[2] + "\n"
	}
	rest, leads := strings.CutPrefix(text, want)
	if !leads || !strings.HasPrefix(reported, want) || onPage != want ||
		regexp.MustCompile(`(?i)(good|checked) for`).MatchString(rest) {
		t.Errorf("%q: the JSON says\n%sthe text\n%sand the page\n%s", call, want, text, onPage)
	}
	rows := regexp.MustCompile(
		`<tr><td><a href="[^"]*">([^<]*)</a>(?: <span[^>]*>unlike the fleet</span>)?<td><span class="badge (\w+)"`).
		FindAllStringSubmatch(page, -1)
	for i, plant := range result.Verdict.Plants {
		if i >= len(rows) || rows[i][1] != plant.Name || rows[i][2] != plant.Level {
			t.Fatalf("%q: the JSON ranks %v, and the page %q", call, result.Verdict.Plants, rows)
		}
	}
	return result.Verdict
}

func TestTextJSONAndPageAgree(t *testing.T) {
	examples := os.DirFS("../../../examples")
	folder := t.TempDir()
	if err := os.CopyFS(folder, examples); err != nil {
		t.Fatal(err)
	}
	t.Chdir(folder)
	const temperature, power = 1, 2
	model := []string{"--model", "model.json"}
	fit := func(data string, columns ...string) shownVerdict {
		return expectAgreement(t, Sysid(), append([]string{"fit", "--data", data}, columns...), model)
	}
	evaluate := func(command Command, data string) shownVerdict {
		given := append(slices.Clone(model), "--data", data)
		return expectAgreement(t, command, append([]string{"evaluate"}, given...), given)
	}
	fit("heaters", "--outputs", "temp_C", "--inputs", "power_pct", "--order", "2")
	spoil(t, "heaters/service/heater-03.csv", "heaters/service/heater-03.csv", temperature, func(float64) float64 {
		return 41.5
	})
	spoil(t, "heaters/service/heater-09.csv", "heaters/service/heater-09.csv", power, func(u float64) float64 {
		return 100 - u
	})
	v := evaluate(Sysid(), "heaters/service")
	first := []string{v.Plants[0].Name, v.Plants[1].Name}
	if slices.Sort(first); fmt.Sprint(first, v.Plants[2],
		v.Plants[3].Level) != "[heater-03 heater-09] {heater-07 not_good}good" {
		t.Errorf("a stuck sensor, a reversed input and an aged heater rank as %v", v.Plants)
	}

	spoil(t, "heaters/heater-05.csv", "heaters/heater-05.csv", temperature, func(float64) float64 { return 41.5 })
	if v := fit("heaters", "--states", "temp_C", "--inputs", "power_pct", "--lags", "1"); v.Plants[0].Name != "heater-05" {
		t.Errorf("a stuck sensor in the fit ranks as %v", v.Plants)
	}
	fit("runs", "--states", "current_A,*_rad*", "--inputs", "voltage_V,brake_Nm")
	evaluate(Sysid(), "runs")
	expectAgreement(t, Imitate(), []string{
		"train", "--data", "demos", "--states", "current_A,*_rad*", "--inputs", "voltage_V",
	}, model)
	evaluate(Imitate(), "demos")
}
