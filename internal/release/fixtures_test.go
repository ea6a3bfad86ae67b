package release

import (
	"compress/gzip"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/mattest"
)

// The files in testdata were saved by a release, in the format version that their folder names. They are never made again.

func fixtures(t *testing.T, pattern string) []string {
	paths := mattest.Must(filepath.Glob("testdata/v*/" + pattern))
	if len(paths) == 0 {
		t.Fatal("there are no fixtures")
	}
	return paths
}

// expectWhole allows for rounding in the numbers that are derived on saving.
func expectWhole(t *testing.T, name, old, saved string) {
	kept := leaves(saved, true)
	for path, value := range leaves(old, true) {
		want, notNumber := strconv.ParseFloat(value, 64)
		got, _ := strconv.ParseFloat(kept[path], 64)
		if kept[path] != value && path != ".version" && (notNumber != nil || !(math.Abs(got-want) <= 1e-12*math.Abs(want))) {
			t.Errorf("%s: %s was %s, and is now %q", name, path, value, kept[path])
		}
	}
}

// halvesOf cuts a log in two, so that a fit is not scored on its own rows.
func halvesOf(t *testing.T, path string) (earlier, later datasets.Files) {
	lines := strings.SplitAfter(read(path), "\n")
	write := func(rows []string) datasets.Files {
		half := filepath.Join(t.TempDir(), "half.csv")
		if err := os.WriteFile(half, []byte(lines[0]+strings.Join(rows, "")), 0o666); err != nil {
			t.Fatal(err)
		}
		return datasets.Files{Paths: []string{half}}
	}
	return write(lines[1 : len(lines)/2]), write(lines[len(lines)/2:])
}

// logFor returns the log that is named after a model's first column, or else a servo's.
func logFor(model *fleet.Model) string {
	if own := mattest.Must(filepath.Glob("testdata/v*/" + model.States[0] + ".csv")); own != nil {
		return own[0]
	}
	return filepath.Join("testdata", "v1", string(model.Kind)+".csv")
}

func TestSavedModelsOpenWholeAndServe(t *testing.T) {
	for _, path := range fixtures(t, "*.json") {
		model := mattest.Must(fleet.Load(path))
		expectWhole(t, path, read(path), string(mattest.Must(model.MarshalJSON())))

		for _, plant := range model.Plants {
			if plant.Gain != nil {
				mattest.Must(model.Policy(fleet.PolicySettings{Plant: plant.Name}))
			}
		}
		earlier, later := halvesOf(t, logFor(model))
		newcomer := mattest.Must(fleet.FewShot(t.Context(), model, earlier, fleet.FewShotSettings{}))
		errors := map[fleet.Method]float64{}
		for _, score := range mattest.Must(fleet.Evaluate(t.Context(), newcomer, later, fleet.EvaluateSettings{})).Plants[0].Scores {
			if score.Horizon == 1 {
				errors[score.Method] = *score.Relative
			}
		}
		if !(errors[fleet.Fitted] < errors[fleet.Pooled]) {
			t.Errorf("%s: a new plant's errors are %v", path, errors)
		}
	}
}

func unzipped(path string) string {
	file := mattest.Must(os.Open(path))
	defer file.Close()
	return string(mattest.Must(io.ReadAll(mattest.Must(gzip.NewReader(file)))))
}

func TestSavedSummariesOpenWholeAndServe(t *testing.T) {
	for _, path := range fixtures(t, "*.summary") {
		summary, again := mattest.Must(fleet.LoadSummary(path)), filepath.Join(t.TempDir(), "again")
		if err := fleet.SaveSummary(again, summary); err != nil {
			t.Fatal(err)
		}
		expectWhole(t, path, unzipped(path), unzipped(again))

		// The model of the same name came from the same logs, and its pooled fit owes nothing to tuning.
		want := mattest.Must(fleet.Load(strings.TrimSuffix(path, ".summary") + ".json"))
		got := mattest.Must(fleet.FitSummaries(t.Context(), []*fleet.Summary{summary}, nil, fleet.Settings{Kind: want.Kind}))
		mattest.Near(t, path, got.Prior.Pooled().M, want.Prior.Pooled().M, 1e-8)
	}
}

func TestSavedTruthsOpenWhole(t *testing.T) {
	for _, path := range fixtures(t, "*.truth") {
		var truth datasets.Truth
		if err := truth.UnmarshalJSON([]byte(read(path))); err != nil {
			t.Fatal(err)
		}
		expectWhole(t, path, read(path), string(mattest.Must(truth.MarshalJSON())))
	}
}
