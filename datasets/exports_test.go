package datasets_test

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/mattest"
)

// sample is row k of the log that each export holds: a clock in seconds, a state and an input.
func sample(k int) (t, x, u float64) { return float64(k) / 4, float64(k*k%17) / 8, float64(k/3%5) - 2 }

const sampleRows = 40

func rowsOf(write func(k int, t, x, u float64) string) (text string) {
	for k := range sampleRows {
		t, x, u := sample(k)
		text += write(k, t, x, u)
	}
	return text
}

// formatted has a format's first three arguments for the clock, the state and the input.
func formatted(format string) string {
	return rowsOf(func(k int, t, x, u float64) string { return fmt.Sprintf(format+"%.0[4]s\n", t, x, u, "") })
}

func dateOf(t float64) string {
	return time.Date(2026, 3, 1, 23, 59, 55, 0, time.UTC).Add(time.Duration(t * float64(time.Second))).
		Format("2006-01-02 15:04:05.000")
}

var speedAndVolts = datasets.Layout{Columns: datasets.Columns{States: []string{"*speed*"}, Inputs: []string{"*volts*"}}}

// layoutFor passes over the setpoint that a console writes after its speed.
func layoutFor(text string) datasets.Layout {
	if strings.Contains(text, "start\n") {
		return datasets.Layout{Columns: datasets.Columns{States: []string{"speed"}, Inputs: []string{"volts"}}}
	}
	return speedAndVolts
}

func expectSample(t *testing.T, name string, source datasets.Source, layout datasets.Layout) datasets.Reading {
	t.Helper()
	var want []string
	for k := range sampleRows - 1 {
		_, x, u := sample(k)
		_, next, _ := sample(k + 1)
		want = append(want, fmt.Sprintf("a: [%g %g] → [%g]", x, u, next))
	}
	got, reading, err := read(t.Context(), source, layout)
	if err != nil || !slices.Equal(got, want) || reading.Dt != 0.25 {
		t.Errorf("%s: got %.3q of %d pairs, %+v and %v", name, got[:min(3, len(got))], len(got), reading, err)
	}
	return reading
}

func segment(k int) string {
	if k%12 != 0 {
		return ""
	}
	return fmt.Sprintf(
		"\t\nSamples\t12\t12\t\nDate\t2026/03/01\t2026/03/01\t\nX_Dimension\tTime\tTime\t\nX0\t%d\t%[1]d\t\n", k/4) +
		"Delta_X\t0.25\t0.25\t\n***End_of_Header***\t\t\t\nX_Value\tspeed\tvolts\tComment\n"
}

var exports = map[string]string{
	"a clock known by its unit":  "Sweep,speed,volts\n(s),(V),(V)\n" + formatted("%[1]g,%[2]g,%[3]g"),
	"a unit in the clock's name": "speed;Zeit [s];volts\n" + formatted("%[2]g;%[1]g;%[3]g"),
	"a clock with no name":       ",speed,volts\n" + formatted("%[1]g,%[2]g,%[3]g"),
	"Unix milliseconds": "epoch,speed,volts\n" +
		rowsOf(func(k int, _, x, u float64) string { return fmt.Sprintf("%d,%g,%g\n", 1_700_000_000_000+250*k, x, u) }),
	"seconds and nanoseconds": "stamp.nsecs,stamp.secs,speed,volts\n" +
		rowsOf(func(k int, _, x, u float64) string {
			return fmt.Sprintf("%d,%d,%g,%g\n", k%4*250_000_000, 50+k/4, x, u)
		}),
	"a coarse clock and a fine one": "time,uptime_ms,speed,volts\n" +
		rowsOf(func(k int, t, x, u float64) string {
			return fmt.Sprintf("%s,%d,%g,%g\n", dateOf(t)[11:19], 250*k, x, u)
		}),
	"a time zone, and events": "\"Logged (UTC+2)\",speed,volts,event\n" + rowsOf(func(k int, t, x, u float64) string {
		return fmt.Sprintf("%s,%g,%g,\n", dateOf(t), x, u) + strings.Repeat(dateOf(t+0.006*float64(k+1))+",,,door\n", k%3)
	}),
	"extra rows where the input steps": "time,speed,volts\n" + rowsOf(func(k int, t, x, u float64) string {
		if _, _, before := sample(k - 1); k%6 == 3 && k < sampleRows-1 {
			return fmt.Sprintf("%g,%g,%g\n%g,%[2]g,%[5]g\n", t, x, before, t+0.001*float64(k%4-1), u)
		}
		return fmt.Sprintf("%g,%g,%g\n", t, x, u)
	}),
	"rows of units and of processing": "TOA5,rig,7\nTIMESTAMP,speed,volts\nTS,furlongs,things\n,Smp,Avg\n" +
		rowsOf(func(_ int, t, x, u float64) string { return fmt.Sprintf("%s,%g,%g\n", dateOf(t), x, u) }),
	"settings under the header": "Name;speed;Name;volts\nType;REAL;Type;REAL\nSampleTime[ms];250;SampleTime[ms];250\nUnit;rpm;Unit;V\n" +
		formatted("7;%[2]g;7;%[3]g"),
	"a rate above the header": "Model,scope\nSample rate [kHz],0.004\nspeed,volts\n" + formatted("%[2]g,%[3]g"),
	"segments": "LabVIEW Measurement\t\n***End_of_Header***\t\n" +
		rowsOf(func(k int, t, x, u float64) string { return segment(k) + fmt.Sprintf("%g\t%g\t%g\n", t, x, u) }),
	"an empty clock, and Delta_X": segment(0) + formatted("\t%[2]g\t%[3]g"),
	"a clock for each channel":    "X_Value\tspeed\tX_Value\tvolts\n" + formatted("%[1]g\t%[2]g\t%[1]g\t%[3]g"),
	"labels and units": "ready\nspeed: 1.speed: 2rpm\n" +
		formatted("t=%[1]gs speed: %[2]g rpm volts:%[3]gV mode: AUTO"),
	"labels, and a terminal's stamps": rowsOf(func(_ int, t, x, u float64) string {
		return fmt.Sprintf("%s -> motor speed = %g, volts = %g\n", dateOf(t)[11:], x, u)
	}),
	"every row twice": "time,speed,volts\n" + formatted("%[1]g,%[2]g,%[3]g\n%[1]g,%[2]g,%[3]g"),
	"a clock that wraps": "time_ms,speed,volts\n" +
		rowsOf(func(k int, _, x, u float64) string { return fmt.Sprintf("%d,%g,%g\n", (30+250*k)%1024, x, u) }),
	"whole seconds for quicker rows": "time,speed,volts\n" +
		rowsOf(func(_ int, t, x, u float64) string { return fmt.Sprintf("%s,%g,%g\n", dateOf(t + 0.5)[:19], x, u) }),
	"a date and a time apart": "Date;Time;speed;volts\n" +
		rowsOf(func(_ int, t, x, u float64) string {
			return fmt.Sprintf("%s;%g;%g\n", replaced(dateOf(t), " ", ";"), x, u)
		}),
	"cells with their unit": "time,speed,volts\n" + formatted("%[1]g s,%[2]g,%[3]g"),
	"durations past a day": "elapsed,speed,volts\n" + rowsOf(func(_ int, t, x, u float64) string {
		return fmt.Sprintf("%d days %s,%g,%g\n", int(t/5), dateOf(t)[11:], x, u)
	}),
	"a temperature called T": "Sample rate,4\nT,speed,volts\n" + formatted("20.%[2].0f,%[2]g,%[3]g"),
	"totals at the end": "time,speed,volts\n" + formatted("%[1]g,%[2]g,%[3]g") +
		"-----\nMinimum,0,-2\nMean,1,0\n\nStopped after 40 samples",
	"quotes within names": "MIN=0\t0\t0\nDEC=2\t3\t3\nDEF=\"Zeit\" t / s\t\"speed\" v / m\t\"volts\" U / V\n" +
		formatted("%[1]g\t%[2]g\t%[3]g"),
	"labels in groups": "Starting\n" + rowsOf(func(k int, t, x, u float64) string {
		return fmt.Sprintf("Stats %.2f: sent=%d%s fan: rate=3 motor: speed=%g volts=%g\n", t, k,
			strings.Repeat(" line=7", k/25), x, u)
	}),
	"a logger's stamps and levels": rowsOf(func(_ int, t, x, u float64) string {
		return fmt.Sprintf("%s - rig - INFO - speed=%g volts=%g\n", replaced(dateOf(t), ".", ","), x, u)
	}),
	"a console that chatters": "start\n" + rowsOf(func(k int, t, x, u float64) string {
		return fmt.Sprintf("%stime:%g speed:%g /%d volts:%g\n%s", strings.Repeat("ok ", k%2), t, x, k/9, u,
			strings.Repeat("ok\n", k%4))
	}),
	"a label on each line": "volts: 3\n-----\n" + formatted("time: %[1]g\nspeed: %[2]g\nvolts: %[3]g\n-----"),
}

func TestExportsGiveTheirSamples(t *testing.T) {
	for name, text := range exports {
		files{"a.csv": text}.write(t)
		expectSample(t, name, paths("a.csv"), layoutFor(text))
		logs := mattest.Must(datasets.Open(paths("a.csv")))
		described, err := logs.Describe(t.Context(), datasets.Columns{})
		if err != nil || !slices.ContainsFunc(described[0].Columns, func(c datasets.ColumnContent) bool {
			return regexp.MustCompile(`^(motor\.|")?volts`).MatchString(c.Name) && c.Min == -2
		}) {
			t.Errorf("%s, with no columns chosen: got %+v and %v", name, described, err)
		}
	}
}

func TestExportsThatAreNotOnOneGridSayWhy(t *testing.T) {
	for says, text := range map[string]string{
		"[Files.TimeUnit] d": "time,speed,volts\n" +
			rowsOf(func(_ int, t, x, u float64) string { return fmt.Sprintf("%.12f,%g,%g\n", t/86400, x, u) }),
		"[Files.Dt]": "time,speed,volts\n" + formatted("%[2]g,%[2]g,%[3]g"),
		"[Files.Resample] 0.25": "t\tspeed\tt\tvolts\n" + rowsOf(func(_ int, t, x, u float64) string {
			return fmt.Sprintf("%g\t%g\t%g\t%g\n", t, x, 2*t, u)
		}),
		`"volts" every 0.5 s`:                replaced(exports["settings under the header"], "250\n", "500\n"),
		"another sample time than the first": exports["segments"] + replaced(segment(0), "0.25", "0.5") + "10\t1\t1\n",
		"unlike the rest: 1 line":            replaced(exports["labels and units"], "t=5s", "t=5t=5s s"),
		"Unix time in ms":                    exports["Unix milliseconds"],
		"[Files.SignalColumn]":               longTable(0),
		"[Files.Resample]":                   sparseTable,
	} {
		_, reading, err := readText(t, text, datasets.Files{}, speedAndVolts)
		if !strings.Contains(fmt.Sprint(err, reading.Warnings), says) {
			t.Errorf("got %v and %q, want a message that says %q", err, reading.Warnings, says)
		}
	}
}

func TestAnInferredClockGivesWayToAKnownSampleTime(t *testing.T) {
	for _, name := range []string{"Unix milliseconds", "a clock with no name", "an empty clock, and Delta_X"} {
		if got, reading, err := readText(t, exports[name], datasets.Files{Dt: 3}, speedAndVolts); err != nil ||
			reading.Dt != 3 ||
			len(got) != 39 {
			t.Errorf("%s, with a sample time given: got %+v and %v", name, reading, err)
		}
		logs := mattest.Must(datasets.Open(paths("a.csv")))
		layout := datasets.Layout{
			Kind: datasets.Identification, Columns: mattest.Must(logs.Select(speedAndVolts.Columns)), Lags: 1,
		}
		_, reading, err := logs.Summarize(t.Context(), layout, datasets.ReadSettings{Dt: 3})
		if err != nil || !strings.Contains(fmt.Sprint(reading.Warnings), "0.25 s, but the rows are taken to be 3 s apart") {
			t.Errorf("%s, for a model of another sample time: got %+v and %v", name, reading, err)
		}
	}
	for _, from := range []string{"1700000009000", "1700000009", "2023-11-14T22:13:29", "+9"} {
		got, _, err := readText(t, exports["Unix milliseconds"], datasets.Files{From: from}, speedAndVolts)
		if err != nil || len(got) != 3 {
			t.Errorf("from %s: got %q and %v", from, got, err)
		}
	}
	sinceBoot := "timestamp,x\n1200000000,1\n1200004000,2\n1200008000,3\n"
	if _, reading, err := readText(t, sinceBoot, datasets.Files{}, datasets.Layout{}); err != nil || reading.Dt != 0 {
		t.Errorf("microseconds since a boot gave %+v and %v", reading, err)
	}
}

// longTable has its signals one after another, and the input so many seconds after the state.
func longTable(late float64) string {
	return "entity,state,changed\n" +
		rowsOf(func(_ int, t, x, _ float64) string { return fmt.Sprintf("speed,%g,%s\n", x, dateOf(t)) }) +
		"door,open," + dateOf(1) + "\n" + rowsOf(func(_ int, t, _, u float64) string {
		return fmt.Sprintf("volts,%g,%s\n", u, dateOf(t+late))
	})
}

// sparseTable has an input that is logged only when it changes.
var sparseTable = "time,speed,volts\n" + rowsOf(func(k int, t, x, u float64) string {
	if k%3 == 0 {
		return fmt.Sprintf("%g,,%g\n%[1]g,%[3]g,\n", t, u, x)
	}
	return fmt.Sprintf("%g,%g,\n", t, x)
})

func TestLongAndSparseTables(t *testing.T) {
	long := datasets.Files{Paths: []string{"a.csv"}, SignalColumn: "entity", ValueColumn: "state"}
	files{"a.csv": longTable(0)}.write(t)
	expectSample(t, "long", long, speedAndVolts)
	files{"a.csv": sparseTable}.write(t)
	expectSample(t, "sparse", datasets.Files{Paths: []string{"a.csv"}, Resample: 0.25}, speedAndVolts)

	switched := "entity,state,changed\n" + rowsOf(func(k int, t, _, _ float64) string {
		return fmt.Sprintf("volts,%s,%s\n", []string{"unavailable", "on", "off"}[min(k, 2)], dateOf(t))
	}) + rowsOf(func(_ int, t, x, _ float64) string { return fmt.Sprintf("speed,%g,%s\n", x, dateOf(t)) })
	if got, reading, err := readText(t, switched, long, speedAndVolts); err != nil || reading.Rows != sampleRows ||
		got[0] != "a: [0.125 1] → [0.5]" {
		t.Errorf("a switch gave %q, %+v and %v", got, reading, err)
	}

	// An input that steps half way through a sample counts for half.
	long.Resample = 0.25
	if got, _, err := readText(t, longTable(0.125), long, speedAndVolts); err != nil || len(got) != 38 ||
		got[2] != "a: [1.125 -1.5] → [2]" {
		t.Errorf("got %q and %v", got, err)
	}
	// No state is invented across a silence.
	silent := regexp.MustCompile(`(?m)^4(\.\d+)?,[\d.]+,\n`).ReplaceAllString(sparseTable, "")
	if got, reading, err := readText(t, silent, datasets.Files{Resample: 0.25}, speedAndVolts); err != nil ||
		len(got) != 34 ||
		reading.Gaps != 1 {
		t.Errorf("got %d pairs, %+v and %v", len(got), reading, err)
	}
	for says, text := range map[string]string{
		"second value":          longTable(0) + "speed,99," + dateOf(1) + "\n",
		`"ERR" is not a usable`: longTable(0) + "speed,ERR," + dateOf(20) + "\n",
	} {
		_, _, err := readText(t, text, long, speedAndVolts)
		if !errors.Is(err, datasets.ErrData) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want a message that says %q", err, says)
		}
	}
	if _, _, err := readText(t, sparseTable, datasets.Files{Resample: 0.1}, speedAndVolts); !errors.Is(err,
		datasets.ErrSampleTime) {
		t.Errorf("a grid finer than the state's gave %v", err)
	}
}

func TestNamesThatDifferByASerialNumberAreOneColumn(t *testing.T) {
	log := func(serial string) string { return "Temp A (SN " + serial + "),Temp B (SN " + serial + ")\n1,2\n3,4\n" }
	files{
		"a.csv": log("1001"), "b.csv": log("20F7"), "c.csv": log("31337"), "x1.tsv": "x1\n1\n2\n", "x2.tsv": "x2\n1\n2\n",
	}.write(t)
	columns := mattest.Must(mattest.Must(datasets.Open(paths("a.csv", "b.csv"))).
		Select(datasets.Columns{States: []string{"Temp*"}}))
	expectPairs(t, paths("*.csv"), datasets.Layout{Columns: columns}, "a: [1 2] → [3 4]",
		"b: [1 2] → [3 4]", "c: [1 2] → [3 4]")
	if _, _, err := read(t.Context(), paths("*.tsv"), datasets.Layout{}); !errors.Is(err, datasets.ErrColumn) {
		t.Errorf("x1 and x2 gave %v", err)
	}
}

func TestWrapsAreToldAmongGlitches(t *testing.T) {
	text := "x\n"
	for k := range 1000 {
		angle := math.Remainder(0.2*float64(k), 2*math.Pi)
		if k%100 == 7 {
			angle = math.Remainder(angle+2.5, 2*math.Pi)
		}
		text += fmt.Sprintln(angle)
	}
	_, reading, err := readText(t, text, datasets.Files{}, datasets.Layout{})
	if !strings.Contains(fmt.Sprint(reading.Warnings),
		"[Settings.Angles]") {
		t.Errorf("got %q and %v", reading.Warnings, err)
	}
}

func TestManyRunsInOneFileGiveTheirPairsInOrder(t *testing.T) {
	const runs = 700
	text, want := "run,x\n", []string{}
	for run := range runs {
		// Neighbours overlap, and the first run goes on at the very end.
		text += fmt.Sprintf("%d,%[1]d\n", run) + strings.Repeat(fmt.Sprintf("%d,-%[1]d\n", run-1), min(max(run-1, 0), 1))
		want = append(want, fmt.Sprintf("a: [%d] → [-%[1]d]", run))
	}
	want[0] = "a: [0] → [0.5]"
	got, reading, err := readText(t, text+fmt.Sprintf("%d,-%[1]d\n0,0.5\n", runs-1),
		datasets.Files{RunColumn: "run"}, datasets.Layout{})
	if err != nil || reading.Runs != runs || reading.Files != 1 || !slices.Equal(got, want) {
		t.Errorf("got %d pairs, %+v and %v", len(got), reading.Counts, err)
	}
	var ids strings.Builder
	for row := range 250_001 {
		fmt.Fprintf(&ids, "%d,1\n", row)
	}
	if _, _, err := readText(t, "id,x\n"+ids.String(), datasets.Files{PlantColumn: "id"},
		datasets.Layout{}); !errors.Is(err,
		datasets.ErrGrouping) {
		t.Errorf("a plant for each row gave %v", err)
	}
}

func TestAStepThatGoesOnPastATurnIsNoWrap(t *testing.T) {
	_, reading, err := readText(t, "x\n0.001\n0.002\n5.6\n6.7\n7.1\n7.0\n", datasets.Files{}, datasets.Layout{})
	if err != nil || strings.Contains(fmt.Sprint(reading.Warnings), "[Settings.Angles]") {
		t.Errorf("got %q and %v", reading.Warnings, err)
	}
}
