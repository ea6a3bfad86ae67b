package release

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/mattest"
)

// The files in testdata were saved by a release, in the format version that their folder names.
// They are never made again.

func fixtures(t *testing.T, pattern string) []string {
	paths := mattest.Must(filepath.Glob("testdata/v*/" + pattern))
	if len(paths) == 0 {
		t.Fatal("there are no fixtures")
	}
	return paths
}

// moves are where version 3 of a model keeps what earlier versions had elsewhere, in the order in which they apply.
var moves = [][2]string{
	{`^\.prior\b`, ".learnt.regression"}, {`^\.setpoint_priors`, ".learnt.setpoints"},
	{`^\.(omission|missed_delay|map)\b`, ".learnt.$1"},
	{`^\.horizon_prior\.methods`, ".learnt.methods.by_size"}, {`^\.horizon_prior`, ".learnt.methods"},
	{`\]\.hidden\.`, "].fit."},
	{
		`\.objective\.overstatement`, ".objective.inflation",
	}, {`\.objective\.form\.(base|free|scale)`, ".structure.state_space.$1"},
	{`\.objective\.form`, ".structure.form"},
}

var movedFrom = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	for _, move := range moves {
		patterns = append(patterns, regexp.MustCompile(move[0]))
	}
	return patterns
})

func moved(path string) string {
	for i, from := range movedFrom() {
		path = from.ReplaceAllString(path, moves[i][1])
	}
	return path
}

// isRestated holds for what version 3 says in other terms. Predictions show that its meaning is kept.
func isRestated(path string, kept map[string]string) bool {
	isProcess := kept[".learnt.methods.by_size[0].structure.kind"] == `"process"`
	return strings.HasSuffix(path, ".form.chain") || strings.HasSuffix(path, ".objective.lags") ||
		isProcess && strings.Contains(path, ".structure.state_space.")
}

// expectWhole allows for rounding in the numbers that are derived on saving.
func expectWhole(t *testing.T, name, old, saved string) {
	kept := leaves(saved)
	for path, value := range leaves(old) {
		if _, stays := kept[path]; !stays {
			if path = moved(path); isRestated(path, kept) {
				continue
			}
		}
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
				mattest.Must(model.Policy(fleet.PolicySettings{
					Limits: map[string]fleet.Limit{"*": {Low: math.Inf(-1), High: math.Inf(1)}}, Plant: plant.Name,
				}))
			}
		}
		earlier, later := halvesOf(t, logFor(model))
		newcomer := mattest.Must(fleet.FewShot(t.Context(), model, earlier, fleet.FewShotSettings{}))
		errors := map[fleet.Method]float64{}
		for _, score := range mattest.Must(fleet.Evaluate(t.Context(), newcomer, later, fleet.EvaluateSettings{})).
			Plants[0].Scores {
			if score.Horizon == 1 {
				errors[score.Method] = *score.Relative
			}
		}
		if !(errors[fleet.Fitted] < errors[fleet.Pooled]) {
			t.Errorf("%s: a new plant's errors are %v", path, errors)
		}
	}
}

// The file of predictions has each fixture's last, as the release of commit dc3a092 made it.
func TestSavedModelsPredictWhatTheyDid(t *testing.T) {
	var released map[string][]float64
	if err := json.Unmarshal([]byte(read("testdata/predictions.json")), &released); err != nil {
		t.Fatal(err)
	}
	for name, want := range released {
		model, settings := mattest.Must(fleet.Load(filepath.Join("testdata", name))), fleet.PredictSettings{}
		if err := model.UnmarshalJSON(mattest.Must(model.MarshalJSON())); err != nil {
			t.Fatal(err)
		}
		if model.Kind == datasets.Identification {
			settings.Horizon = 5
		}
		var last []float64
		log := datasets.Files{Paths: []string{logFor(model)}, Plant: model.Plants[0].Name}
		mattest.Must(fleet.Predict(t.Context(), model, log, settings, func(p fleet.Prediction) error {
			last = slices.Clone(p.Predicted)
			return nil
		}))
		mattest.Near(t, name, mattest.Rows(last), mattest.Rows(want), 1e-9)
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
