package report_test

import (
	"context"
	"fmt"
	"html"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/report"
	"github.com/kindred/kindred/internal/app/verdict"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/words"
)

func simulated(s datasets.Simulation, run, rows int) (logs datasets.Trajectories) {
	truth := mattest.Must(datasets.Simulate(s))
	for plant := range s.Plants {
		logs = append(logs, mattest.Must(truth.Log(plant, run, rows)))
	}
	return logs
}

func render(tb testing.TB, model *fleet.Model, settings report.Settings) (string, verdict.Verdict) {
	tb.Helper()
	page, v, err := report.Page(tb.Context(), model, settings)
	if err != nil || len(page) > 5e6 ||
		!strings.Contains(html.UnescapeString(string(page)), words.Printable(v.Summaries[0].Claim)) {
		tb.Fatalf("got a page of %d bytes, and %v", len(page), err)
	}
	return string(page), v
}

func fitted(tb testing.TB, logs datasets.Trajectories, settings fleet.Settings) *fleet.Model {
	return mattest.Must(fleet.Fit(tb.Context(), logs, settings))
}

var heaters = datasets.Simulation{Heaters: true, Plants: 5}

// tuned is a fleet of heaters with a PI for the first.
var tuned = sync.OnceValue(func() *fleet.Model {
	model := mattest.Must(fleet.Fit(context.Background(), simulated(heaters, 0, 400),
		fleet.Settings{Outputs: []string{"x1"}, Order: 2}))
	return mattest.Must(fleet.PID(model, fleet.PIDSettings{Plant: model.Plants[0].Name})).Model
})

func TestTheVerdictIsThatOfTheWorstPlant(t *testing.T) {
	later := simulated(heaters, 1, 300)
	if _, v := render(t, tuned(), report.Settings{Logs: later}); v.Level != verdict.Good {
		t.Errorf("sound logs gave %+v", v)
	}
	for name, logs := range map[string]datasets.Source{"no logs": nil, "the logs of the fit": simulated(heaters, 0, 400)} {
		if _, v := render(t, tuned(), report.Settings{Logs: logs}); v.Level != verdict.Unchecked {
			t.Errorf("%s gave %+v", name, v)
		}
	}
	later[2].Inputs = linalg.From(later[2].Inputs).Scale(1.6).Dense()
	later[3].Inputs = linalg.From(later[3].Inputs).Scale(-1).AddToRows(1, []float64{100}).Dense()
	page, v := render(t, tuned(), report.Settings{Logs: later})
	if v.Level != verdict.Bad || v.Plants[0].Name != later[3].Plant || v.Plants[1].Name != later[2].Plant ||
		!strings.Contains(v.Summaries[0].Sentence, "Check the wiring") || !strings.Contains(page, "What has changed") {
		t.Errorf("a reversed plant and a weak one gave %+v", v)
	}
}

func TestALoopIsGivenWhole(t *testing.T) {
	plant := tuned().Plants[0].Name
	for parts, design := range map[[3]string]*fleet.Design{
		{
			"the weight b = ", "D term acts on the measurement", "Its sensitivity",
		}: mattest.Must(fleet.PID(tuned(), fleet.PIDSettings{Plant: plant, Derivative: true})),
		{
			"K, a row per entry", ">Q<", "a lasting load leaves",
		}: mattest.Must(fleet.LQR(tuned(), fleet.LQRSettings{Plant: plant})),
		{
			"The loop is unstable", "not vouched for", "Kp = 90",
		}: mattest.Must(fleet.PID(tuned(), fleet.PIDSettings{Plant: plant, Gains: &fleet.Gains{Kp: 90}})),
	} {
		page, _ := render(t, design.Model, report.Settings{})
		for _, part := range parts {
			if !strings.Contains(page, part) {
				t.Errorf("the page lacks %q", part)
			}
		}
	}
}

func TestAnUnstablePlantIsNamed(t *testing.T) {
	model := fitted(t, simulated(datasets.Simulation{Plants: 4}, 0, 300), fleet.Settings{Lags: 1})
	a := model.Plants[2].A
	a.Scale(1.1/linalg.SpectralRadius(linalg.From(a)), a)
	page, v := render(t, model, report.Settings{})
	if v.Level < verdict.Careful || v.Summaries[0].Plants[0] != model.Plants[2].Name ||
		!strings.Contains(page, "a pole at 1.1000") {
		t.Errorf("got %+v", v)
	}
}

func TestAnUnidentifiablePlantHasNoErrorBars(t *testing.T) {
	page, v := render(t,
		fitted(t, simulated(datasets.Simulation{Plants: 3, Feedback: true, NoDither: true}, 0, 100), fleet.Settings{}),
		report.Settings{})
	if v.Level != verdict.Bad || regexp.MustCompile(`±\d[\d.]*<`).MatchString(page) || strings.Contains(page, "95% band") {
		t.Errorf("it has error bars, or the verdict %+v", v)
	}
}

func TestLogsThatTheModelMissesAreRemarkedOn(t *testing.T) {
	logs := simulated(datasets.Simulation{Plants: 4}, 0, 1000)
	model, doubled := fitted(t, logs, fleet.Settings{}), logs[0]
	doubled.Inputs = linalg.From(doubled.Inputs).Scale(2).Dense()
	for remarked, log := range map[bool]datasets.Trajectory{false: logs[0], true: doubled} {
		page, _ := render(t, model, report.Settings{Logs: datasets.Trajectories{log}})
		if strings.Contains(page, "it has changed") != remarked {
			t.Errorf("the remark should be there: %v", remarked)
		}
	}
}

func TestAGapInALogIsAGapInItsChart(t *testing.T) {
	log := simulated(heaters, 1, 300)[0]
	for k := 100; k < 130; k++ {
		log.States.(*mat.Dense).Set(k, 0, math.NaN())
	}
	page, _ := render(t, tuned(), report.Settings{Logs: datasets.Trajectories{log}})
	if measured := regexp.MustCompile(`"name":"measured"[^\]]*`).FindString(page); strings.Count(measured, "null") != 1 {
		t.Errorf("got %s", measured)
	}
}

func TestANewcomerIsShownAmongItsFleet(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new.json")
	if err := fleet.Save(path, mattest.Must(fleet.FewShot(t.Context(), tuned(), simulated(heaters, 2, 200)[:1],
		fleet.FewShotSettings{}))); err != nil {
		t.Fatal(err)
	}
	page, _ := render(t, mattest.Must(fleet.Load(path)), report.Settings{})
	_, spread, _ := strings.Cut(page, "<figcaption>Slowest time constant")
	spread, _, _ = strings.Cut(spread, "</figure>")
	if !strings.Contains(spread, `"newcomer"`) || !strings.Contains(spread, `"labels":["","","","",""]`) {
		t.Errorf("got %s", spread)
	}
}

func TestExpertsAreComparedAndTriedInTheirLoops(t *testing.T) {
	experts := datasets.Simulation{Plants: 4, Kind: datasets.Imitation}
	truth := mattest.Must(datasets.Simulate(experts))
	model := fitted(t, simulated(experts, 0, 100),
		fleet.Settings{Kind: datasets.Imitation, States: truth.States, Inputs: truth.Inputs})
	loops := mattest.Must(fleet.CloseLoops(model, fleet.TrueDynamics(truth), fleet.LoopSettings{}))
	page, _ := render(t, model, report.Settings{Logs: simulated(experts, 1, 50), Loops: loops})
	for _, part := range []string{"Their gains, side by side", "Margins", "A step of load", "replayed",
		"voltage_V per current_A",
		fmt.Sprintf("<td>%.4g ±", model.Plants[3].K.At(0, 1))} {
		if !strings.Contains(page, part) {
			t.Errorf("the page lacks %q", part)
		}
	}
}

func TestAwkwardModelsStillRender(t *testing.T) {
	rng := mattest.Seeded(1)
	growing := linalg.Gaussian(rng, 60, 2).ScaleCols([]float64{1, 0})
	for k := 1; k < growing.Rows; k++ {
		growing.Row(k)[0] += 10 * growing.At(k-1, 0)
	}
	for _, logs := range []datasets.Trajectories{
		{{Plant: "p", States: growing.Dense(), Inputs: linalg.Gaussian(rng, 60, 1).Dense()}},
		{{Plant: "p", States: linalg.New(5, 1).Dense()}},
	} {
		render(t, fitted(t, logs, fleet.Settings{}), report.Settings{Logs: logs})
	}
	logs := simulated(datasets.Simulation{Plants: 3}, 0, 200)
	if page, _ := render(t, fitted(t, logs, fleet.Settings{Terms: []string{"x1^2"}}),
		report.Settings{Logs: logs}); !strings.Contains(page, "linearisation at") {
		t.Error("the page does not say that terms are linearised")
	}
}

func TestWhatAPageLeavesOutCanBeAskedFor(t *testing.T) {
	rng := mattest.Seeded(2)
	noise := func(plants, channels, rows int) (logs datasets.Trajectories) {
		for i := range plants {
			logs = append(logs, datasets.Trajectory{Plant: fmt.Sprint("p", i),
				States: linalg.Gaussian(rng, rows, channels).Dense(),
				Inputs: linalg.Gaussian(rng, rows, 4).Dense()})
		}
		return logs
	}
	many := fitted(t, noise(80, 1, 12), fleet.Settings{Lags: 1})
	wide := fitted(t, noise(1, 16, 100), fleet.Settings{Lags: 1})
	for _, c := range []struct {
		model         *fleet.Model
		asking        report.Settings
		advice, shown string
	}{
		{many, report.Settings{Plant: "p9"}, "--plant NAME", "<option>p9<"},
		{wide, report.Settings{Columns: []string{"x16"}}, "--columns NAMES", "<summary>u4 to x16<"},
	} {
		if page, _ := render(t, c.model, report.Settings{}); !strings.Contains(page, c.advice) ||
			strings.Contains(page, c.shown) {
			t.Errorf("the page has %s, or does not name %s", c.shown, c.advice)
		}
		if page, _ := render(t, c.model, c.asking); !strings.Contains(page, c.shown) {
			t.Errorf("the page lacks %s", c.shown)
		}
	}
}

// BenchmarkPage is for a fleet of 1,000 plants, each with a log of 300 rows.
func BenchmarkPage(b *testing.B) {
	for name, c := range map[string]struct {
		datasets.Simulation
		fleet.Settings
	}{
		"servos":  {datasets.Simulation{Plants: 1000}, fleet.Settings{}},
		"heaters": {datasets.Simulation{Plants: 1000, Heaters: true}, fleet.Settings{Outputs: []string{"x1"}}},
	} {
		b.Run(name, func(b *testing.B) {
			model, logs := fitted(b, simulated(c.Simulation, 0, 400), c.Settings), simulated(c.Simulation, 1, 300)
			for b.Loop() {
				page, _ := render(b, model, report.Settings{Logs: logs})
				b.ReportMetric(float64(len(page))/1e6, "page-MB")
			}
		})
	}
}
