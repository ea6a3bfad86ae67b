package fleet_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/mattest"
)

func TestFilesThatWouldSwellInMemoryAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	var member bytes.Buffer
	packer := gzip.NewWriter(&member)
	mattest.Must(packer.Write(make([]byte, 8<<20)))
	empties := `{"format":"kindred-model","version":1,"plants":[` + strings.Repeat("{},", 50_000) + "{}]}"
	if err := errors.Join(packer.Close(), os.WriteFile("a.summary", bytes.Repeat(member.Bytes(), 1000), 0o666),
		os.WriteFile("a.json", []byte(empties), 0o666)); err != nil {
		t.Fatal(err)
	}
	if _, err := fleet.Load("a.json"); !errors.Is(err, fleet.ErrModel) || !strings.Contains(err.Error(), "limit") {
		t.Errorf("a model of empty plants gave %v", err)
	}
	if _, err := fleet.LoadSummary("a.summary"); !errors.Is(err, fleet.ErrSummary) ||
		!strings.Contains(err.Error(), "limit") {
		t.Errorf("a summary of 8 GB gave %v", err)
	}
}

func TestASavedModelIsItsJSON(t *testing.T) {
	truth := mattest.Must(datasets.Simulate(datasets.Simulation{Plants: 3}))
	var all datasets.Trajectories
	for plant := range 3 {
		all = append(all, mattest.Must(truth.Log(plant, 0, 50)))
		all[plant].Plant += `"plants":[]`
	}
	model, path := mattest.Must(fleet.Fit(t.Context(), all, fleet.Settings{Lags: 1})), filepath.Join(t.TempDir(), "a.json")
	if err := fleet.Save(path, model); err != nil ||
		string(mattest.Must(os.ReadFile(path))) != string(mattest.Must(model.MarshalJSON()))+"\n" {
		t.Errorf("the file differs, or %v", err)
	}
}
