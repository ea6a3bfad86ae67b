package datasets_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/repr"
)

type files map[string]string

// write makes the files in a new working folder.
func (f files) write(tb testing.TB) {
	tb.Chdir(tb.TempDir())
	for name, text := range f {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(text), 0o666)); err != nil {
			tb.Fatal(err)
		}
	}
}

// recorder writes each pair as "plant: z → y".
type recorder struct {
	plant string
	own   []string
	all   *[]string
}

func (r *recorder) Add(p datasets.Pair) error {
	r.own = append(r.own, fmt.Sprintf("%s: %v → %v", r.plant, p.Z, p.Y))
	return nil
}

func (r *recorder) Close() error {
	*r.all = append(*r.all, r.own...)
	return nil
}

// read returns every pair of a source. The layout's columns may be globs, and its kind and lags may be zero.
func read(ctx context.Context, source datasets.Source,
	layout datasets.Layout) (pairs []string, _ datasets.Reading, _ error) {
	logs, err := datasets.Open(source)
	if err != nil {
		return nil, datasets.Reading{}, err
	}
	defer logs.Close()
	if layout.Columns, err = logs.Select(layout.Columns); err != nil {
		return nil, datasets.Reading{}, err
	}
	layout.Lags = max(layout.Lags, 1)
	if layout.Kind == "" {
		layout.Kind = datasets.Identification
	}
	reading, err := logs.Read(ctx, layout, func(run datasets.Run) (datasets.Consumer, error) {
		return &recorder{plant: run.Plant, all: &pairs}, nil
	}, datasets.ReadSettings{})
	return pairs, reading, err
}

func expectPairs(t *testing.T, source datasets.Source, layout datasets.Layout, want ...string) datasets.Reading {
	t.Helper()
	got, reading, err := read(t.Context(), source, layout)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got the pairs %q and the error %v, want %q", got, err, want)
	}
	return reading
}

func paths(paths ...string) datasets.Files { return datasets.Files{Paths: paths} }

func TestLayouts(t *testing.T) {
	files{"a.csv": "x,u,d,note\n1,10,100,ok\n2,20,200,\"so, so\"\n3,30,300,\n"}.write(t)
	all := datasets.Columns{States: []string{"x"}, Inputs: []string{"u"}, Disturbances: []string{"d"}}
	expectPairs(t, paths("a.csv"), datasets.Layout{}, "a: [1 10] → [2]", "a: [2 20] → [3]")
	expectPairs(t, paths("a.csv"), datasets.Layout{Columns: all, Lags: 2}, "a: [2 1 10 100 20 200] → [3]")
	expectPairs(t, paths("a.csv"), datasets.Layout{Columns: datasets.Columns{States: []string{"d"}}}, "a: [100] → [200]",
		"a: [200] → [300]")
	expectPairs(t, paths("a.csv"), datasets.Layout{Kind: datasets.Imitation, Lags: 2, InputLags: 1}, "a: [2 1 10] → [20]",
		"a: [3 2 20] → [30]")
}

func TestSelectingColumns(t *testing.T) {
	files{"a.csv": "t,x10,x2,X_1,u[0],q[0],q0,Speed [m/s],vx,vy\n0,1,2,3,4,5,6,7,8,9\n"}.write(t)
	logs := mattest.Must(datasets.Open(paths("a.csv")))
	defer logs.Close()
	for _, c := range []struct{ states, inputs, want []string }{
		{nil, nil, []string{"X_1", "x2", "x10", "u[0]"}},
		{[]string{"q[0]"}, nil, []string{"q[0]"}},
		{[]string{"vy", "speed"}, []string{"V?"}, []string{"vy", "Speed [m/s]", "vx"}},
		{[]string{"?", "q*"}, nil, nil},
	} {
		got, err := logs.Select(datasets.Columns{States: c.states, Inputs: c.inputs})
		if !slices.Equal(got.All(), c.want) || (err != nil) != (c.want == nil) {
			t.Errorf("%q and %q gave %q and %v, want %q", c.states, c.inputs, got.All(), err, c.want)
		}
	}
}

func TestNoPairSpansTwoRuns(t *testing.T) {
	files{
		"rig1_a.csv": "x\n1\n2\n", "rig1_b.csv": "x\n3\n4\n", "rig2_a.csv": "x\n5\n6\n",
		"long/all.csv": "rig,run,x\nB,1,1\nA,1,5\nB,1,2\nA,1,6\nB,2,3\nB,2,4\n",
	}.write(t)
	expectPairs(t, datasets.Files{Paths: []string{"."}, PlantPattern: `(rig\d)_`}, datasets.Layout{},
		"rig1: [1] → [2]", "rig1: [3] → [4]",
		"rig2: [5] → [6]")
	expectPairs(t, datasets.Files{Paths: []string{"rig1_b.csv", "rig1_a.*"}, Plant: "p"}, datasets.Layout{},
		"p: [1] → [2]", "p: [3] → [4]")
	expectPairs(t, datasets.Files{Paths: []string{"long"}, PlantColumn: "rig", RunColumn: "run"},
		datasets.Layout{}, "B: [1] → [2]",
		"A: [5] → [6]", "B: [3] → [4]")
}

func TestGapsRestartsAndMissingCells(t *testing.T) {
	files{
		"a.csv": "time,x,u\n0.0,1,0\n0.1,2,0\n0.2,3,\n0.3,4,0\n0.7,5,0\n0.8,6,0\n0.0,7,0\n0.1,8,0\n0.2,NaN,0\n0.3,9,0\n0.4,10,\n",
	}.write(t)
	reading := expectPairs(t, paths("a.csv"), datasets.Layout{}, "a: [1 0] → [2]", "a: [2 0] → [3]",
		"a: [5 0] → [6]", "a: [7 0] → [8]",
		"a: [9 0] → [10]")
	if reading.Counts != (datasets.Counts{Runs: 1, Rows: 11, Pairs: 5, Gaps: 2, Dropped: 3}) {
		t.Errorf("the counts are %+v", reading.Counts)
	}
}

func TestClocks(t *testing.T) {
	for _, c := range []struct {
		header, stamps string
		settings       datasets.Files
		dt             float64
		warns          string
	}{
		{"time", "0 0.25 0.5", datasets.Files{}, 0.25, ""},
		{"time_ms", "0 20 40", datasets.Files{}, 0.02, ""},
		{"t [us]", "5 10 15", datasets.Files{}, 5e-6, ""},
		{"timestamp", "0 20 40", datasets.Files{}, 0, ""},
		{"timestamp", "0 20 40", datasets.Files{TimeUnit: "min"}, 1200, ""},
		{"when", "0 1 2", datasets.Files{Time: "when", Dt: 0.5}, 0.5, ""},
		{"date", "2026-02-28T23:59:59Z 2026-03-01T00:00:00Z 2026-03-01T00:00:01Z", datasets.Files{}, 1, ""},
		{"date", "28/02/2026 01/03/2026 02/03/2026", datasets.Files{}, 86400, ""},
		{"time", "soon later never", datasets.Files{Dt: 2}, 2, "ignored as a clock"},
		{"time_s", "0 1 1 2 3", datasets.Files{}, 0.75, "repeat"},
		{"time", "739687.5 739687.5006944445 739687.501388889", datasets.Files{Dt: 60}, 60, ""},
		{"time", "46000 46000.041666666664 46000.083333333336", datasets.Files{}, 3600, "as Excel counts"},
		{"time", "46000 46000.02 46000.04", datasets.Files{}, 0.02, ""},
		{"time", "0 0.016666666666667 0.033333333333333", datasets.Files{}, 0.01666667, ""},
	} {
		files{"a.csv": c.header + ",x\n" + strings.ReplaceAll(c.stamps+" ", " ", ",1\n")}.write(t)
		c.settings.Paths = []string{"a.csv"}
		_, reading, err := read(t.Context(), c.settings, datasets.Layout{})
		warnings := strings.Join(reading.Warnings, "\n")
		if err != nil || reading.Dt != c.dt || reading.Gaps > 0 || !strings.Contains(warnings, c.warns) ||
			c.warns == "" && warnings != "" {
			t.Errorf("%s %s: got %+v and %v", c.header, c.stamps, reading, err)
		}
	}
}

func TestBadLogsAreNamed(t *testing.T) {
	const good = "time,x1,x2\n0.1,1,2\n0.2,3,4\n0.3,5,6\n"
	for name, c := range map[string]struct {
		files files
		paths []string
		want  error
		says  string
	}{
		"a word": {files{"a.csv": good, "b.csv": "x1,x2\n1,2\n3,four\n5,6\n"}, nil, datasets.ErrData,
			`b.csv: line 3, column "x2": "four"`},
		"an infinity":  {files{"a.csv": "x\n1\ninf\n2\n"}, nil, datasets.ErrData, "line 3"},
		"a ragged row": {files{"a.csv": "x1,x2\n1,2\n3,4,5\n6,7\n"}, nil, datasets.ErrData, "line 3 has 3 cells"},
		"a missing column": {files{"a.csv": "x1,x22a\n1,2\n", "b.csv": good}, nil, datasets.ErrColumn,
			`a.csv: in the header: there is no column "x2"`},
		"a name twice":    {files{"a.csv": "x1,x1\n1,2\n"}, nil, datasets.ErrColumn, "rename"},
		"no such columns": {files{"a.csv": "a,b\n1,2\n"}, nil, datasets.ErrColumn, "[Settings.States]"},
		"an empty file":   {files{"a.csv": ""}, nil, datasets.ErrData, "a.csv: the file is empty"},
		"a header alone":  {files{"a.csv": "x1\n"}, nil, datasets.ErrData, "no rows"},
		"two sample times": {files{"a.csv": good, "b.csv": "time,x1,x2\n0.2,1,2\n0.4,3,4\n"}, nil, datasets.ErrSampleTime,
			"0.1 s in a.csv but 0.2 s in b.csv"},
		"two units":     {files{"a.csv": "x [m]\n1\n2\n", "b.csv": "x [mm]\n1\n2\n"}, nil, datasets.ErrColumn, "mm"},
		"no file":       {files{}, []string{"a.csv"}, fs.ErrNotExist, "a.csv"},
		"an empty glob": {files{}, []string{"*.csv"}, fs.ErrNotExist, "no file matches"},
		"a file twice":  {files{"a.csv": good}, []string{"a.csv", "./a.csv"}, datasets.ErrGrouping, "twice"},
		"one name twice": {
			files{"a/log.csv": good, "b/log.csv": good}, []string{"a", "b"}, datasets.ErrGrouping, "[Files.PlantPattern]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.files.write(t)
			if c.paths == nil {
				c.paths = []string{"."}
			}
			if _, _, err := read(t.Context(), paths(c.paths...), datasets.Layout{}); !errors.Is(err, c.want) ||
				!strings.Contains(err.Error(), c.says) {
				t.Errorf("got %v, want %v that says %q", err, c.want, c.says)
			}
		})
	}
}

func TestTrajectories(t *testing.T) {
	x, u := mat.NewVecDense(4, []float64{1, 2, math.NaN(), 4}), mat.NewVecDense(3, []float64{10, 20, 30})
	reading := expectPairs(t, datasets.Trajectories{{Plant: "p", States: x, Inputs: u, Dt: 0.5}},
		datasets.Layout{}, "p: [1 10] → [2]")
	if reading.Dt != 0.5 || reading.Dropped != 2 {
		t.Errorf("the reading is %+v", reading)
	}
	_, _, err := read(t.Context(), datasets.Trajectories{{Plant: "p", States: u, Inputs: x}}, datasets.Layout{})
	if !errors.Is(err,
		datasets.ErrColumn) {
		t.Errorf("more inputs than states gave %v", err)
	}
}

func TestSummariesIgnoreTheOrderOfFiles(t *testing.T) {
	many, rng := files{"short/p.csv": "x\n1\n"}, mattest.Seeded(1)
	var order []string
	for i := range 30 {
		name := fmt.Sprintf("p%d-%d.csv", i%2, i)
		order, many[name] = append(order, name), "x\n"
		for range 2 + rng.IntN(400) {
			many[name] += fmt.Sprintln(rng.NormFloat64())
		}
	}
	many.write(t)
	summarise := func(ctx context.Context, paths ...string) ([]datasets.Plant, error) {
		logs := mattest.Must(datasets.Open(datasets.Files{Paths: paths, PlantPattern: `(p\d?)`}))
		defer logs.Close()
		plants, _, err := logs.Summarize(ctx, datasets.Layout{Kind: datasets.Identification,
			Columns: datasets.Columns{States: []string{"x"}}, Lags: 1}, datasets.ReadSettings{})
		return plants, err
	}
	want := mattest.Must(summarise(t.Context(), order...))
	slices.Reverse(order)
	if got := mattest.Must(summarise(t.Context(), order...)); len(got) != 2 || !reflect.DeepEqual(got, want) {
		t.Error("the summaries differ")
	}
	if _, err := summarise(t.Context(), "short"); !errors.Is(err, repr.ErrTooFewSamples) {
		t.Errorf("one row gave %v", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := summarise(cancelled, order...); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelling gave %v", err)
	}
}

func BenchmarkSummarize(b *testing.B) {
	const rows, columns = 20_000, 27
	var text strings.Builder
	layout, rng := datasets.Layout{Kind: datasets.Identification, Lags: 1}, mattest.Seeded(1)
	for c := range columns {
		layout.States = append(layout.States, fmt.Sprint("x", c))
	}
	text.WriteString(strings.Join(layout.States, ","))
	for i := range rows * columns {
		fmt.Fprintf(&text, "%c%.6g", "\n,"[min(i%columns, 1)], rng.NormFloat64())
	}
	files{"a.csv": text.String() + "\n", "b.csv": text.String() + "\n"}.write(b)
	logs := mattest.Must(datasets.Open(paths(".")))
	defer logs.Close()
	b.SetBytes(2 * int64(text.Len()))
	for b.Loop() {
		if _, _, err := logs.Summarize(b.Context(), layout, datasets.ReadSettings{}); err != nil {
			b.Fatal(err)
		}
	}
}

// appender lengthens a log while it is being read.
type appender struct{ path string }

func (appender) Close() error { return nil }

func (a appender) Add(pair datasets.Pair) error {
	if pair.Line > 3 {
		return nil
	}
	return os.WriteFile(a.path, []byte("x\n1\n2\n3\n4\n5\n"), 0o666)
}

func TestAFileThatChangesIsRefused(t *testing.T) {
	files{"live.csv": "x\n1\n2\n3\n"}.write(t)
	logs := mattest.Must(datasets.Open(datasets.Files{Paths: []string{"live.csv"}}))
	layout := datasets.Layout{Kind: datasets.Identification, Columns: datasets.Columns{States: []string{"x"}}, Lags: 1}
	_, during := logs.Read(t.Context(), layout, func(datasets.Run) (datasets.Consumer, error) {
		return appender{"live.csv"}, nil
	},
		datasets.ReadSettings{})
	_, _, between := logs.Summarize(t.Context(), layout, datasets.ReadSettings{})
	for _, err := range []error{during, between} {
		if !errors.Is(err, datasets.ErrData) || !strings.Contains(err.Error(), "live.csv changed") {
			t.Errorf("got %v", err)
		}
	}
}

func TestShortRunsThatRestartAreNoWraps(t *testing.T) {
	files{
		"a.csv": "time_s,x\n" + rowsOf(func(k int, _, x, _ float64) string { return fmt.Sprintf("%d,%g\n", k%8, x) }),
	}.write(t)
	_, reading, err := read(t.Context(), paths("a.csv"), datasets.Layout{})
	if err != nil || reading.Gaps != 4 || reading.Dt != 1 {
		t.Errorf("got %+v and %v", reading, err)
	}
}
