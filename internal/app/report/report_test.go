package report_test

import (
	"bytes"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/report"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

var image = regexp.MustCompile(`src="data:image/svg(?:\+|&#43;)xml;base64,([^"]*)"`)

// render returns the page and its figures, once it has seen that those are well-formed and the page small.
func render(t *testing.T, logs datasets.Trajectories, settings fleet.Settings) (page, figures string) {
	t.Helper()
	model := mattest.Must(fleet.Fit(t.Context(), logs, settings))
	page = string(mattest.Must(report.Page(t.Context(), model, report.Settings{Logs: logs[:1]})))
	for _, match := range image.FindAllStringSubmatch(page, -1) {
		svg := mattest.Must(base64.StdEncoding.DecodeString(html.UnescapeString(match[1])))
		if err := xml.Unmarshal(svg, new(struct{})); err != nil || bytes.Contains(svg, []byte("NaN")) {
			t.Fatalf("a figure is not well-formed: %v", err)
		}
		figures += string(svg)
	}
	if len(page) > 5<<20 || figures == "" || strings.Contains(page, "://") {
		t.Errorf("the page has %d bytes, of which %d are figures", len(page), len(figures))
	}
	return page, figures
}

func simulated(s datasets.Simulation, rows int) (logs datasets.Trajectories) {
	truth := mattest.Must(datasets.Simulate(s))
	for plant := range s.Plants {
		logs = append(logs, mattest.Must(truth.Log(plant, 0, rows)))
	}
	return logs
}

func TestEveryPartIsThereAndNamesStayText(t *testing.T) {
	const name = "<script>&\x1b\"x"
	logs := simulated(datasets.Simulation{Plants: 5}, 100)
	logs[0].Plant = name
	page, figures := render(t, logs, fleet.Settings{States: []string{name, "b", "c", "d"}})
	for _, part := range []string{"error bars", "Measured against predicted", "How much data", "Poles", "frequency responses", "Residuals",
		"What the fleet shares", "Map of the fleet"} {
		if !strings.Contains(page, part) {
			t.Errorf("the page lacks %q", part)
		}
	}
	for _, text := range []string{page, figures} {
		if strings.Contains(text, "<script") || strings.Contains(text, "\x1b") || !strings.Contains(text, "&lt;script&gt;&amp;") {
			t.Error("a name is not kept as text")
		}
	}
}

func TestTheVerdictComesFirst(t *testing.T) {
	page, _ := render(t, simulated(datasets.Simulation{Plants: 3, Feedback: true, NoDither: true}, 100), fleet.Settings{})
	if at := strings.Index(page, "Do not rely on"); at < 0 || at > strings.Index(page, "<h2>") || strings.Contains(page, "±0") {
		t.Error("an unidentifiable plant has no verdict against it, or has error bars")
	}
}

func TestLogsThatTheModelMissesAreRemarkedOn(t *testing.T) {
	logs := simulated(datasets.Simulation{Plants: 4}, 1000)
	model := mattest.Must(fleet.Fit(t.Context(), logs, fleet.Settings{}))
	doubled := logs[0]
	doubled.Inputs = linalg.From(doubled.Inputs).Scale(2).Dense()
	for remarked, log := range map[bool]datasets.Trajectory{false: logs[0], true: doubled} {
		if page := mattest.Must(report.Page(t.Context(), model, report.Settings{Logs: datasets.Trajectories{log}})); bytes.Contains(page,
			[]byte("are not noise")) != remarked {
			t.Errorf("the remark should be there: %v", remarked)
		}
	}
}

func TestAwkwardModelsStillRender(t *testing.T) {
	rng := mattest.Seeded(1)
	growing := linalg.Gaussian(rng, 60, 2).ScaleCols([]float64{1, 0})
	for k := 1; k < growing.Rows; k++ {
		growing.Row(k)[0] += 10 * growing.At(k-1, 0)
	}
	render(t, datasets.Trajectories{{Plant: "p", States: growing.Dense(), Inputs: linalg.Gaussian(rng, 60, 1).Dense()}}, fleet.Settings{})
	render(t, datasets.Trajectories{{Plant: "p", States: linalg.New(5, 1).Dense()}}, fleet.Settings{})
	render(t, simulated(datasets.Simulation{Plants: 4, Kind: datasets.Imitation}, 50), fleet.Settings{Kind: datasets.Imitation})
}

func TestLargeFleetsGiveSmallPages(t *testing.T) {
	rng := mattest.Seeded(2)
	for _, size := range []struct{ plants, channels, rows int }{{1000, 1, 12}, {2, 50, 400}} {
		var logs datasets.Trajectories
		for i := range size.plants {
			logs = append(logs, datasets.Trajectory{Plant: fmt.Sprint(i), States: linalg.Gaussian(rng, size.rows, size.channels).Dense(),
				Inputs: linalg.Gaussian(rng, size.rows, 2).Dense()})
		}
		page, _ := render(t, logs, fleet.Settings{Lags: 1})
		t.Logf("%+v: %d bytes", size, len(page))
	}
}
