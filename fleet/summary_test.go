package fleet_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/mattest"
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
			summaries = append(summaries, mattest.Must(fleet.LoadSummary(saved(t, part, fleet.SummarySettings{Settings: settings}))))
		}
		for range 2 {
			if got := mattest.Must(mattest.Must(fleet.FitSummaries(t.Context(), summaries, nil,
				fleet.Settings{})).MarshalJSON()); !bytes.Equal(got, want) {
				t.Errorf("parts of %d runs give another model", size)
			}
		}
	}
}

func TestASummaryWithoutExcerptsHoldsNoRow(t *testing.T) {
	logs := simulate(datasets.Simulation{Plants: 1}).logs(60)
	logs[0].States.(interface{ Set(i, j int, v float64) }).Set(30, 0, 3.14159265)
	for _, without := range []bool{false, true} {
		file := mattest.Must(os.ReadFile(saved(t, logs, fleet.SummarySettings{Settings: fleet.Settings{Lags: 1}, NoExcerpts: without})))
		if holds := bytes.Contains(mattest.Must(io.ReadAll(mattest.Must(gzip.NewReader(bytes.NewReader(file))))),
			[]byte("3.14159265")); holds == without {
			t.Errorf("without excerpts: %v, and it holds a row: %v", without, holds)
		}
	}
}

func TestADamagedSummaryIsRefusedByName(t *testing.T) {
	path := saved(t, simulate(datasets.Simulation{Plants: 1}).logs(60), fleet.SummarySettings{Settings: fleet.Settings{Lags: 1}})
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
