package fleet_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/mattest"
)

func TestEveryFitAtASiteIsTheLocalOneToTheByte(t *testing.T) {
	servos, experts := datasets.Simulation{Plants: 4}, datasets.Simulation{Plants: 4, Kind: datasets.Imitation}
	noisy := datasets.Simulation{Plants: 4, SensorNoise: map[string]float64{"*_rad_s": 2}}
	heaters := datasets.Simulation{Plants: 4, Heaters: true}
	for name, c := range map[string]struct {
		datasets.Simulation
		fleet.Settings
	}{
		"lags":    {heaters, fleet.Settings{}},
		"horizon": {heaters, fleet.Settings{Horizon: 10}},
		"outputs": {heaters, fleet.Settings{Outputs: []string{"x1"}}},
		"equations": {heaters, fleet.Settings{Outputs: []string{"x1"}, Equations: &fleet.Equations{
			Text: "[parameters]\ngain = 1\nlag = 100\n[derivatives]\nx1 = '(gain*u1 - x1) / lag'",
		}}},
		"terms":        {servos, fleet.Settings{Terms: []string{"sign(x2)"}}},
		"degree":       {heaters, fleet.Settings{Degree: 2, Lags: 1, Horizon: 5}},
		"sensor noise": {noisy, fleet.Settings{SensorNoise: map[string]float64{"x2": 2, "x4": 2}}},
		"instruments":  {noisy, fleet.Settings{Instruments: true}},
		"limits":       {experts, fleet.Settings{Kind: datasets.Imitation}},
		"setpoints": {
			experts, fleet.Settings{Kind: datasets.Imitation, Setpoints: map[string]string{"x2": "x4"}, Lags: 1, InputLags: 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			truth := mattest.Must(datasets.Simulate(c.Simulation))
			var all datasets.Trajectories
			for plant := range c.Plants {
				all = append(all, mattest.Must(truth.Log(plant, 0, 200)))
			}
			if name == "limits" {
				high := all[0].Inputs.At(0, 0)
				for _, log := range all {
					log.Inputs.(*mat.Dense).Apply(func(_, _ int, u float64) float64 { return min(u, high) }, log.Inputs)
				}
				c.Limits = map[string]fleet.Limit{"u1": {Low: math.Inf(-1), High: high}}
			}
			want := mattest.Must(fleet.Fit(t.Context(), all, c.Settings))
			got := mattest.Must(fleet.FitSites(t.Context(), atSites(all), c.Settings))
			// A warning names a run with its site.
			if !bytes.Equal(bytes.ReplaceAll(mattest.Must(got.MarshalJSON()), []byte("site0:"), nil),
				mattest.Must(want.MarshalJSON())) {
				t.Error("the models differ")
			}
			if name == "limits" && !want.Plants[0].Has(fleet.Censored) || name == "lags" && want.Lags == 1 {
				t.Error("the case tests nothing")
			}
		})
	}
}

func TestPlantsAtTwoSitesGiveTheLocalModel(t *testing.T) {
	rng := mattest.Seeded(1)
	var logs datasets.Trajectories
	for i := range 4 {
		logs = append(logs, motor(rng).standardTest(rng, fmt.Sprint("robot", i))...)
	}
	want := fitHidden(t, logs, nil)
	got := mattest.Must(fleet.FitSites(t.Context(), atSites(logs[len(logs)/2:], logs[:len(logs)/2]), fromOutputs))
	for i, p := range got.Plants {
		mattest.Near(t, p.Name, p.B, want.Plants[i].B, 1e-9)
	}
	_, err := fleet.FitSites(t.Context(), atSites(logs[:1], logs[1:]), fromOutputs)
	if err == nil || !strings.Contains(err.Error(), "at both") {
		t.Errorf("a plant at two sites gives %v", err)
	}
}

// atSites deals some plants' logs out to sites in this process, whose messages are bytes as any others' are.
func atSites(sources ...datasets.Source) (sites []fleet.Site) {
	for i, source := range sources {
		server := fleet.NewSiteServer(func() (datasets.Source, error) { return source, nil })
		sites = append(sites, fleet.Site{Name: fmt.Sprint("site", i), Ask: server.Answer})
	}
	return sites
}

func TestSitesWhoseClocksStepDifferentlyAreRefused(t *testing.T) {
	withTick := func(tick int) datasets.Source {
		text, rng, path := "time,x1,u1\n", mattest.Seeded(tick), filepath.Join(t.TempDir(), fmt.Sprint(tick, ".csv"))
		for k := range 100 {
			text += fmt.Sprintf("%d,%g,%g\n", k*tick, rng.NormFloat64(), rng.NormFloat64())
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		return datasets.Files{Paths: []string{path}}
	}
	if _, err := fleet.FitSites(t.Context(), atSites(withTick(2), withTick(10)), fleet.Settings{}); err == nil ||
		!strings.Contains(err.Error(), "the clock steps by 2 at site0 but by 10") {
		t.Errorf("got %v", err)
	}
	if tick := mattest.Must(fleet.FitSites(t.Context(), atSites(withTick(2)), fleet.Settings{})).Reading.Tick; tick != 2 {
		t.Errorf("the tick is %g", tick)
	}
}

func TestASecondFitAtASiteSeesLogsThatHaveGrown(t *testing.T) {
	world, rows := simulate(datasets.Simulation{Plants: 3}), 50
	server := fleet.NewSiteServer(func() (datasets.Source, error) { return world.logs(rows), nil })
	for _, rows = range []int{50, 80} {
		model := mattest.Must(fleet.FitSites(t.Context(), []fleet.Site{{Name: "it", Ask: server.Answer}}, fleet.Settings{}))
		if model.Plants[0].Samples != rows-1 {
			t.Errorf("of %d rows, %d samples were fitted", rows, model.Plants[0].Samples)
		}
	}
}

func TestAPlantWhoseRunsAreShorterThanTheLagsTriedIsFittedAtASite(t *testing.T) {
	world := simulate(datasets.Simulation{Plants: 3, Heaters: true})
	logs := world.logs(400)[1:]
	for run := range 1700 {
		logs = append(logs, mattest.Must(world.Log(0, run, 2)))
	}
	want, wantErr := fleet.Fit(t.Context(), logs, fleet.Settings{Horizon: 1})
	got, err := fleet.FitSites(t.Context(), atSites(logs), fleet.Settings{Horizon: 1})
	if wantErr != nil || err != nil || got.Lags != want.Lags {
		t.Errorf("got %v, and locally %v", err, wantErr)
	}
}
