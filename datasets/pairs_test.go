package datasets_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/mattest"
)

func TestPairsTakenAtOnceAreThoseTakenOneByOne(t *testing.T) {
	rng, log, clock, x := mattest.Seeded(1), new(strings.Builder), 0.0, 0.0
	fmt.Fprintln(log, "time,x1,x2,u1,d1")
	// The faults are far enough apart for whole chunks to lie between them, and one is on the edge of a chunk.
	const rows, missing, gap, wild = 9000, 1791, 4000, 6500
	for k := range rows {
		u, logged := rng.NormFloat64(), x
		clock += 0.5
		switch k {
		case missing:
			logged = math.NaN()
		case gap:
			clock += 10
		case wild:
			logged = 1e6
		}
		fmt.Fprintf(log, "%.1f,%.6g,%.6g,%.6g,%.6g\n", clock, logged, rng.NormFloat64(), u, rng.NormFloat64())
		x = 0.8*x + u + 0.1*rng.NormFloat64()
	}
	path := filepath.Join(t.TempDir(), "a.csv")
	if err := os.WriteFile(path, []byte(log.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	logs := mattest.Must(datasets.Open(datasets.Files{Paths: []string{path}}))
	defer logs.Close()
	columns := datasets.Columns{States: []string{"x1", "x2"}, Inputs: []string{"u1"}}
	disturbed := columns
	disturbed.Disturbances = []string{"d1"}
	for _, layout := range []datasets.Layout{
		{Kind: datasets.Identification, Columns: columns, Lags: 1},
		{Kind: datasets.Identification, Columns: disturbed, Lags: 3},
		{
			Kind: datasets.Imitation, Columns: columns, Lags: 1,
		}, {Kind: datasets.Imitation, Columns: columns, Lags: 2, InputLags: 3},
	} {
		digestWith := func(keep func(datasets.Pair) bool) string {
			digest, reading, err := logs.Digest(t.Context(), layout, datasets.DigestSettings{Keep: keep})
			if err != nil || reading.Rows != rows || reading.Gaps != 1 || reading.Dropped == 0 {
				t.Fatalf("%+v: read %+v, %v", layout, reading, err)
			}
			return string(mattest.Must(json.Marshal(digest)))
		}
		if digestWith(nil) != digestWith(func(datasets.Pair) bool { return true }) {
			t.Errorf("%+v: the summaries differ", layout)
		}
	}
}
