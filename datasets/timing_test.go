package datasets_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/repr"
)

func TestRangesOfTime(t *testing.T) {
	for text, settings := range map[string]datasets.Files{
		"time_ms,x\n5000,1\n5100,2\n5200,3\n5300,4\n":              {From: "5.1", To: "5.2"},
		"time,x\n7.0,1\n7.1,2\n7.2,3\n7.3,4\n":                     {From: "+0.1", To: "+0.2"},
		"x\n1\n2\n3\n4\n":                                          {From: "2", To: "4", Dt: 2},
		"time,x\n23:59:58,1\n23:59:59,2\n00:00:00,3\n00:00:01,4\n": {From: "23:59:59", To: "+2"},
		"date,x\n2026-03-01 10:00,1\n2026-03-01 11:00,2\n2026-03-01 12:00,3\n2026-03-01 13:00,4\n": {From: "2026-03-01T10:30",
			To: "2026-03-01 12:00"},
	} {
		got, _, err := readText(t, text, settings, datasets.Layout{})
		if err != nil || !slices.Equal(got, []string{"a: [2] → [3]"}) {
			t.Errorf("%+v gave %q and %v", settings, got, err)
		}
	}
	for _, settings := range []datasets.Files{{From: "soon"}, {To: "2026-03-01"}, {From: "01/02/2026"}} {
		if _, _, err := readText(t, clean, settings, datasets.Layout{}); !errors.Is(err, datasets.ErrSetting) {
			t.Errorf("%+v gave %v", settings, err)
		}
	}
}

func TestAClockThatContradictsIsNamed(t *testing.T) {
	if _, _, err := readText(t, "time,x\n4,1\n3,2\n2,3\n1,4\n", datasets.Files{},
		datasets.Layout{}); !errors.Is(err, datasets.ErrData) ||
		!strings.Contains(err.Error(), "backwards") {
		t.Errorf("newest first gave %v", err)
	}
	for unit, warnings := range map[string]int{"ms": 1, "s": 0} {
		_, reading, err := readText(t, "time_s,x\n1,1\n2,2\n3,3\n", datasets.Files{TimeUnit: unit}, datasets.Layout{})
		if err != nil ||
			len(reading.Warnings) != warnings {
			t.Errorf("[Files.TimeUnit] %s gave %q and %v", unit, reading.Warnings, err)
		}
	}
}

func TestAngles(t *testing.T) {
	for _, c := range []struct {
		text   string
		angles map[string]float64
		want   string
	}{
		{"x\n3\n-3\n", map[string]float64{"x": 0}, "[3] → [3.283185307"},
		{"x [deg]\n5\n355\n", map[string]float64{"x [deg]": 0}, "[5] → [-5]"},
		{"x\n4090\n2\n", map[string]float64{"x": 4096}, "[4090] → [4098]"},
		{"x\n179\n-179\n", map[string]float64{"x": 0}, "'x=360'"},
		{"x\n3.0\n3.1\n-3.1\n-3.0\n", nil, "add [Settings.Angles] 'x'"},
		{"x\n358\n359\n0\n1\n", nil, "add [Settings.Angles] 'x=360'"},
	} {
		if got, reading, err := readText(t, c.text, datasets.Files{},
			datasets.Layout{Angles: c.angles}); !strings.Contains(fmt.Sprint(got, reading.Warnings, err), c.want) {
			t.Errorf("%q gave %q, %q and %v", c.text, got, reading.Warnings, err)
		}
	}
	noise, rng := "x\n", mattest.Seeded(1)
	for range 2000 {
		noise += fmt.Sprintln(6.2*rng.Float64() - 3.1)
	}
	if _, reading, _ := readText(t, noise, datasets.Files{}, datasets.Layout{}); len(reading.Warnings) > 0 {
		t.Errorf("noise gave %q", reading.Warnings)
	}
}

var spring = control.Continuous{
	A: mattest.Rows([]float64{0, 1}, []float64{-9, -1}), B: mattest.Rows([]float64{0}, []float64{4}),
}

// springLog has an input that changes at every row, and a hum on the first sensor.
func springLog(dt, hum float64) string {
	rows := int(400 / dt)
	u := linalg.Gaussian(mattest.Seeded(rows), rows, 1)
	x := mattest.Must(mattest.Must(spring.Sample(dt)).Simulate(rows, nil, u.Dense())).States
	var text strings.Builder
	for k := range rows {
		now := float64(k) * dt
		fmt.Fprintf(&text, "%.3f,%g,%g,%g\n", now, x.At(k, 0)+hum*math.Sin(2*math.Pi*47*now), x.At(k, 1), u.At(k, 0))
	}
	return cleanHeader + text.String()
}

func TestResamplingKeepsTheDynamics(t *testing.T) {
	const dt = 0.05
	files{"fast.csv": springLog(0.004, 0.01), "odd.csv": springLog(0.017, 0), "same.csv": springLog(dt, 0)}.write(t)
	layout := datasets.Layout{
		Kind: datasets.Identification, Columns: datasets.Columns{States: []string{"x1", "x2"}, Inputs: []string{"u1"}},
		Lags: 1,
	}
	summarise := func(resample float64) ([]datasets.Plant, datasets.Reading, error) {
		logs := mattest.Must(datasets.Open(datasets.Files{Paths: []string{"."}, Resample: resample}))
		defer logs.Close()
		return logs.Summarize(t.Context(), layout, datasets.ReadSettings{})
	}
	for _, tooFine := range []float64{0, 0.01} {
		if _, _, err := summarise(tooFine); !errors.Is(err, datasets.ErrSampleTime) ||
			!strings.Contains(err.Error(), "[Files.Resample]") {
			t.Errorf("resampling to %g gave %v", tooFine, err)
		}
	}
	plants, reading, err := summarise(dt)
	if err != nil || reading.Dt != dt || reading.Gaps > 0 {
		t.Fatalf("got %+v and %v", reading, err)
	}
	want := mattest.Must(spring.Sample(dt))
	for _, plant := range plants {
		fit := linalg.From(mattest.Must(repr.Learn(t.Context(), []*repr.Summary{plant.Summary}, repr.Settings{})).Plants[0].M)
		mattest.Near(t, plant.Name+": A", fit.ColRange(0, 2).Dense(), want.A, 0.005)
		mattest.Near(t, plant.Name+": B", fit.ColRange(2, 3).Dense(), want.B, 0.01)
		mattest.Within(t, plant.Name+": the samples", float64(plant.Summary.Count()), 400/dt, 7)
	}
}
