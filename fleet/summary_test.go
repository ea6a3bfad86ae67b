package fleet_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/repr"
)

func saved(t *testing.T, logs datasets.Source, settings fleet.SummarySettings) string {
	path := filepath.Join(t.TempDir(), "part.summary")
	if err := fleet.SaveSummary(path, mattest.Must(fleet.Summarize(t.Context(), logs, settings))); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnyCutOfTheRunsGivesTheSameModel(t *testing.T) {
	world, rng, settings := simulate(datasets.Simulation{Plants: 3}), mattest.Seeded(1), fleet.Settings{Lags: 1}
	var runs datasets.Trajectories
	for run := range 30 {
		runs = append(runs, mattest.Must(world.Log(rng.IntN(3), run, []int{3, 90, 300, 4000}[rng.IntN(4)])))
	}
	want := mattest.Must(mattest.Must(fleet.Fit(t.Context(), runs, settings)).MarshalJSON())
	for _, size := range []int{1, 7} {
		var summaries []*fleet.Summary
		for part := range slices.Chunk(runs, size) {
			summaries = append(summaries,
				mattest.Must(fleet.LoadSummary(saved(t, part, fleet.SummarySettings{Settings: settings, Excerpts: true}))))
		}
		for range 2 {
			if got := mattest.Must(mattest.Must(fleet.FitSummaries(t.Context(), summaries, nil,
				fleet.Settings{})).MarshalJSON()); !bytes.Equal(got, want) {
				t.Errorf("parts of %d runs give another model", size)
			}
		}
	}
}

func TestADamagedSummaryIsRefusedByName(t *testing.T) {
	path := saved(t, simulate(datasets.Simulation{Plants: 1}).logs(60),
		fleet.SummarySettings{Settings: fleet.Settings{Lags: 1}})
	whole := mattest.Must(os.ReadFile(path))
	for at := 20; at < len(whole)-10; at += len(whole) / 20 {
		flipped := slices.Clone(whole)
		flipped[at] ^= 4
		for _, damaged := range [][]byte{flipped, whole[:at]} {
			if err := os.WriteFile(path, damaged, 0o666); err != nil {
				t.Fatal(err)
			}
			if _, err := fleet.LoadSummary(path); !errors.Is(err, fleet.ErrSummary) || !strings.Contains(err.Error(), path) {
				t.Errorf("damage at byte %d gave %v", at, err)
			}
		}
	}
}

func TestASummaryHoldsNoRowUnlessThatIsAskedFor(t *testing.T) {
	for _, kind := range []datasets.Kind{datasets.Identification, datasets.Imitation} {
		logs := simulate(datasets.Simulation{Kind: kind, Plants: 1}).logs(200)
		for _, excerpts := range []bool{false, true} {
			file := mattest.Must(
				os.Open(saved(t, logs, fleet.SummarySettings{Settings: fleet.Settings{Kind: kind, Lags: 1}, Excerpts: excerpts})))
			text, cells := mattest.Must(io.ReadAll(mattest.Must(gzip.NewReader(file)))), 0
			for _, cell := range linalg.Beside(linalg.From(logs[0].States), linalg.From(logs[0].Inputs)).Data {
				if bytes.Contains(text, fmt.Append(nil, cell)) {
					cells++
				}
			}
			if file.Close(); excerpts != (cells > 0) {
				t.Errorf("%s, with excerpts: %v, and it holds %d cells", kind, excerpts, cells)
			}
		}
	}
}

// rowless fits from a summary of each run.
func rowless(t *testing.T, logs datasets.Trajectories) *fleet.Model {
	var summaries []*fleet.Summary
	for run := range slices.Chunk(logs, 1) {
		summaries = append(summaries,
			mattest.Must(fleet.LoadSummary(saved(t, run, fleet.SummarySettings{Settings: fleet.Settings{Lags: 1}}))))
	}
	return mattest.Must(fleet.FitSummaries(t.Context(), summaries, nil, fleet.Settings{Structure: repr.Nominal}))
}

func TestSummariesWithoutRowsGiveErrorBarsAndATunedPrior(t *testing.T) {
	world := simulate(datasets.Simulation{})
	// The two structures tie on this fleet, and other windows may break the tie the other way.
	direct, summarized := world.fit(t, 400, fleet.Settings{Lags: 1, Structure: repr.Nominal}), rowless(t, world.logs(400))
	for i, p := range summarized.Plants {
		if p.Std() == nil {
			t.Fatalf("%s has the doubts %q", p.Name, p.Doubts())
		}
		mattest.Near(t, "A", p.A, direct.Plants[i].A, 1e-9)
		mattest.Near(t, "the error bars", p.Std(), direct.Plants[i].Std(), 0.02)
	}
	// Ten pairs are no more than the columns, and are not tried.
	for i, scores := range direct.Validation.FewShot[1:] {
		got := summarized.Validation.FewShot[i]
		mattest.Within(t, fmt.Sprint("the error from ", scores.Samples, " samples"), got.Fleet/scores.Fleet, 1, 0.05)
	}
}

func TestSummariesWithoutRowsStillShowFaults(t *testing.T) {
	rng := mattest.Seeded(27)
	rigs := drawRigs(rng, "tank", 4)
	var late datasets.Trajectories
	for i, r := range rigs {
		late = append(late, named(fmt.Sprint("rig", i), r.late(12).log(rng, 1000)))
	}
	expectWarning(t, "a dead time", &rowless(t, late).Plants[0], fleet.Delayed, "12 samples")
	expectWarning(t, "noisy sensors", &rowless(t, noisyLogs(rng, rigs, 1000)).Plants[0], fleet.Coloured, "not white")
	frozen := rigs[0].log(rng, 1000)
	frozen.Block(800, 0, 200, 1).Zero()
	expectWarning(t, "a frozen sensor", &rowless(t, datasets.Trajectories{named("it", frozen)}).Plants[0],
		fleet.Stuck, "stops changing")
}

func TestARunThatItsMomentsWouldGiveAwayIsLeftOut(t *testing.T) {
	world := simulate(datasets.Simulation{Plants: 4})
	model := rowless(t, append(world.logs(200)[:3], world.logs(10)[3]))
	if len(model.Plants) != 3 || !strings.Contains(fmt.Sprint(model.Reading.Warnings), "under 11 samples") {
		t.Errorf("got %d plants, and the warnings %q", len(model.Plants), model.Reading.Warnings)
	}
}

func TestAnAnglesTurnMustBeThatOfTheSummaries(t *testing.T) {
	logs, settings := simulate(datasets.Simulation{}).logs(100), fleet.Settings{Lags: 1}
	settings.Angles = map[string]float64{"x3": 3600}
	summaries := []*fleet.Summary{
		mattest.Must(fleet.Summarize(t.Context(), logs, fleet.SummarySettings{Settings: settings})),
	}
	mattest.Must(fleet.FitSummaries(t.Context(), summaries, nil, settings))
	settings.Angles = map[string]float64{"x3": 360}
	if _, err := fleet.FitSummaries(t.Context(), summaries, nil, settings); !errors.Is(err, datasets.ErrSetting) {
		t.Errorf("got %v", err)
	}
}
