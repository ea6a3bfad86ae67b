package datasets_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/mattest"
)

const (
	cleanHeader = "time,x1,x2,u1\n"
	cleanRows   = "0.0,1.250,-2.500,0.125\n0.1,1.500,1024.750,0.250\n0.2,1.750,-2.250,0.375\n0.3,2.125,-2.000,0.500\n" +
		"0.4,2.375,-1.750,0.625\n0.5,2.625,-1.500,0.750\n0.6,2.875,-1.250,0.875\n"
	clean = cleanHeader + cleanRows
)

func replaced(text string, pairs ...string) string {
	return strings.NewReplacer(pairs...).Replace(text)
}

// eachLine rewrites every line of a text, the first of which is number 0.
func eachLine(text string, rewrite func(number int, line string) string) (out string) {
	for i, line := range strings.Split(strings.TrimSuffix(text, "\n"), "\n") {
		out += rewrite(i, line) + "\n"
	}
	return out
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	mattest.Must(w.Write([]byte(text)))
	w.Close()
	return out.String()
}

func utf16(bom unicode.BOMPolicy, text string) string {
	return mattest.Must(unicode.UTF16(unicode.LittleEndian, bom).NewEncoder().String(text))
}

var untidy = map[string]string{
	"CRLF with a byte-order mark": "\ufeff" + replaced(clean, "\n", "\r\n"),
	"CR alone":                    replaced(clean, "\n", "\r"),
	"no last line end":            strings.TrimSuffix(clean, "\n"),
	"tabs in UTF-16":              utf16(unicode.UseBOM, replaced(clean, ",", "\t")),
	"gzip":                        zipped(clean),
	"semicolons, decimal commas":  "sep=;\n" + replaced(clean, ",", ";", "1024.", "1.024,", ".", ","),
	"tabs, decimal commas":        replaced(clean, ",", "\t", ".", ","),
	"quoted decimal commas": eachLine(clean, func(_ int, l string) string {
		return `"` + replaced(l, ",", `","`, ".", ",") + `"`
	}),
	"quoted thousands":             replaced(clean, "1024.750", `"1,024.750"`),
	"bars":                         replaced(clean, ",", " | "),
	"aligned, with a ruler":        replaced(cleanHeader+"----,--,--,--\n"+cleanRows, ",", "    ", "\n", "  \n  "),
	"spaces and bracketed units":   "time [s] x1 [m] x2 [m/s] u1\n" + replaced(cleanRows, ",", " "),
	"a typographic minus":          replaced(clean, "-", "−"),
	"titles with numbers":          "Rig 4, test bench\nDate,8,10,2019\n1,2,3,4\nRate,10\n\n" + clean,
	"a spreadsheet's padded title": "Bench test,,,\n,,,\n" + clean + ",,,\n,,,\n",
	"a wide title":                 "made,by,the,logger\n" + clean,
	"comments everywhere": "# Rig 4\n# " + cleanHeader + "# start\n" +
		replaced(cleanRows, "0.3,", "% pause\n\n0.3,") + "# end\n",
	"a percent sign":             "%" + clean,
	"known units":                cleanHeader + "s,m,m/s^2,\n" + cleanRows,
	"unknown units, and more":    cleanHeader + "s,widgets,gizmos,doodads\nTS,Smp,Smp,Avg\n" + cleanRows,
	"trailing separators":        replaced(clean, "\n", ",\n"),
	"trailing only on the rows":  cleanHeader + replaced(cleanRows, "\n", ",\n"),
	"an unfilled comment column": "time,x1,x2,u1,Comment\n" + cleanRows,
	"pandas' index": eachLine(clean,
		func(i int, l string) string { return strings.TrimPrefix(fmt.Sprint(i-1), "-1") + "," + l }),
	"R's row names": cleanHeader +
		eachLine(cleanRows, func(i int, l string) string { return fmt.Sprintf(`"%d",%s`, i+1, l) }),
	"notes over several lines": "time,x1,x2,u1,note\n" +
		replaced(cleanRows, "375\n", "375,\"one, two\n\nsaid \"\"three\"\"\"\n", "\n", ",5\" disk\n"),
	"labels that look like notes": "id," + cleanHeader +
		eachLine(cleanRows, func(i int, l string) string { return fmt.Sprintf("#a%d,%s", i, l) }),
	"upper case, in another order": eachLine(strings.ToUpper(clean), func(_ int, l string) string {
		c := strings.Split(l, ",")
		slices.Reverse(c)
		return strings.Join(c, ",")
	}),
	"no input on the last row": strings.TrimSuffix(clean, ",0.875\n") + "\n",
	"LabVIEW": "LabVIEW " +
		"Measurement\t\nSeparator\tTab\n***End_of_Header***\t\n\t\nSamples\t7\t7\t7\t7\t\nY_Unit_Label\ts\tg\tg\tV\t\nX0\t0.0E+0\t0.0E+0\t0.0E+0\t0.0E+0\t\n" +
		"Delta_X\t0.1\t0.1\t0.1\t0.1\t\n***End_of_Header***\t\t\t\t\t\nX_Value\ttime\tx1\tx2\tu1\tComment\n" +
		eachLine(cleanRows, func(_ int, l string) string { return "\t" + replaced(l, ",", "\t") }),
}

func readText(t *testing.T, text string, settings datasets.Files,
	layout datasets.Layout) ([]string, datasets.Reading, error) {
	files{"a.csv": text}.write(t)
	settings.Paths = []string{"a.csv"}
	return read(t.Context(), settings, layout)
}

func TestUntidyFilesGiveTheCleanPairs(t *testing.T) {
	want, _, _ := readText(t, clean, datasets.Files{}, datasets.Layout{})
	for name, text := range untidy {
		got, reading, err := readText(t, text, datasets.Files{}, datasets.Layout{})
		if err != nil || len(want) != 6 || !slices.Equal(got, want) || reading.Dt != 0.1 || len(reading.Warnings) > 0 {
			t.Errorf("%s: got %q, %+v and %v", name, got, reading, err)
		}
	}
}

func TestUnitsAreKept(t *testing.T) {
	_, reading, err := readText(t, "t,x1,x2 (K)\n[ms],[m/s],-\n0,1,2\n5,3,4\n", datasets.Files{}, datasets.Layout{})
	if err != nil || reading.Dt != 0.005 || fmt.Sprint(reading.Units) != "map[x1:m/s x2 (K):K]" {
		t.Errorf("got %+v and %v", reading, err)
	}
}

func TestAmbiguityNamesTheFlagThatSettlesIt(t *testing.T) {
	for flag, c := range map[string]struct {
		text     string
		states   []string
		settings datasets.Files
		want     string
	}{
		"[Files.Encoding] latin1": {"Temp\xe9rature\n1\n2\n", []string{"Température"}, datasets.Files{Encoding: "latin1"},
			"a: [1] → [2]"},
		"[Files.Encoding] utf-16le": {
			utf16(unicode.IgnoreBOM, "x\n1\n2\n"), nil, datasets.Files{Encoding: "utf-16le"}, "a: [1] → [2]",
		},
		"[Files.Separator]": {"x1:x2\n1:2\n3:4\n", nil, datasets.Files{Separator: ":"}, "a: [1 2] → [3 4]"},
		"[Files.SkipRows]": {strings.Repeat("a long preamble\n", 400) + "x\n1\n2\n", nil, datasets.Files{SkipRows: 400},
			"a: [1] → [2]"},
		"[Files.Decimal]": {"x\tn\n1,250\t1\n2,500\t2\n", nil, datasets.Files{Decimal: "comma"}, "a: [1.25] → [2.5]"},
		"[Files.Missing]": {
			"x\n1\n2\nBad\n3\n-200.0\n", nil, datasets.Files{Missing: []string{"Bad", "-200"}}, "a: [1] → [2]",
		},
	} {
		layout := datasets.Layout{Columns: datasets.Columns{States: c.states}}
		if _, _, err := readText(t, c.text, datasets.Files{}, layout); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("without %s: got %v", flag, err)
		}
		if got, _, err := readText(t, c.text, c.settings, layout); err != nil || !slices.Equal(got, []string{c.want}) {
			t.Errorf("with %s: got %q and %v", flag, got, err)
		}
	}
}

func TestFilesWithoutNames(t *testing.T) {
	for text, states := range map[string]string{"1.5 2\n3.5 4\n": "c2", "# made by hand today\n1.5,2\n3.5,4\n": "c2",
		"0,1\n1.5,2.0\n3.5,4.0\n": "1"} {
		got, _, err := readText(t, text, datasets.Files{},
			datasets.Layout{Columns: datasets.Columns{States: []string{states}}})
		if err != nil || !slices.Equal(got, []string{"a: [2] → [4]"}) {
			t.Errorf("%q gave %q and %v", text, got, err)
		}
	}
}

func TestALastLineThatIsCutOffIsDropped(t *testing.T) {
	for _, tail := range []string{"0.7,3.1", "0.7,3.125,-", "0.7,3.125,-1.000,1.0", "0.7,3.125,-1.000,1e", `0.7,"3.1`,
		"0.7,3\x00\x00\x00"} {
		got, reading, err := readText(t, clean+tail, datasets.Files{}, datasets.Layout{})
		if err != nil || len(got) != 6 || !strings.Contains(strings.Join(reading.Warnings, ""), "cut off") {
			t.Errorf("%q gave %d pairs, %q and %v", tail, len(got), reading.Warnings, err)
		}
	}
}

func TestRowsThatAreTakenOutBreakARun(t *testing.T) {
	for _, between := range []string{"x1,x2\n", "#5,6\n", "#N/A,6\n"} {
		got, _, err := readText(t, "x1,x2\n1,2\n3,4\n"+between+"7,8\n9,10\n", datasets.Files{}, datasets.Layout{})
		if err != nil || !slices.Equal(got, []string{"a: [1 2] → [3 4]", "a: [7 8] → [9 10]"}) {
			t.Errorf("%q gave %q and %v", between, got, err)
		}
	}
}

func TestFaultsAreNeverSkipped(t *testing.T) {
	long := cleanHeader + strings.Repeat(cleanRows, 60)
	for says, text := range map[string]string{
		`line 2, column "x1": "1.2.5"`:     replaced(clean, "0.0,1.250", "0.0,1.2.5"),
		`line 3, column "x1": "ERR"`:       replaced(clean, "0.1,1.500,1024.750,0.250", "ERR,ERR,ERR,ERR"),
		`line 3, column "time": "#DIV/0!"`: replaced(clean, "0.1,", "#DIV/0!,"),
		`line 4 has 3 cells`:               replaced(clean, "1.750,-2.250", "-2.250"),
		`line 5 has 3 cells`:               replaced(clean, "2.125", "", ",", " "),
		`line 422, column "x1": "1.5"`:     replaced(long, ",", ";", ".", ",") + "0,7;1.5;2;3\n",
		`line 9, column "x1": "x2"`:        clean + "time,x2,x1,u1\n" + cleanRows,
		`line 4: a quote opens`:            replaced(clean, "0.375", `"0.375`),
		`column "u1" has missing values`:   "x1,u1\n1,\n2,\n3,\n",
		"zero bytes":                       "PK\x03\x04\x14\x00\x08\x00\x21",
		"gzip file is damaged":             zipped(long)[:100],
		"over the limit of 4 MB":           zipped(strings.Repeat("1", 20<<20)),
		"limit of 20000 columns":           strings.Repeat(strings.Repeat("1,", 30_000)+"1\n", 2),
	} {
		_, reading, err := readText(t, text, datasets.Files{}, datasets.Layout{})
		if !strings.Contains(fmt.Sprint(err, reading.Warnings),
			says) {
			t.Errorf("got %v and %q, want a message that says %q", err, reading.Warnings, says)
		}
	}
}

func TestManifests(t *testing.T) {
	files{
		"logs/mon/a.csv": "x\n1\n2\n", "logs/tue/a.csv": "x\n3\n4\n", "logs/other.csv": "x\n5\n6\n",
		"logs/rigs.csv": "\ufeffRigs in March\r\nPlant;Note;File\r\nrig 1;new;mon\\a.csv\r\n;;\r\nrig 1;;tue/a.csv",
		"twice.csv":     "file,plant\nlogs/other.csv,a\nlogs/other.csv,b\n", "headless.csv": "logs/other.csv,a\n",
	}.write(t)
	expectPairs(t, datasets.Files{Manifest: "logs/rigs.csv"}, datasets.Layout{}, "rig 1: [1] → [2]", "rig 1: [3] → [4]")
	expectPairs(t, datasets.Files{Manifest: "logs/rigs.csv", Paths: []string{"logs/tue"}},
		datasets.Layout{}, "rig 1: [3] → [4]")
	for manifest, says := range map[string]string{"logs/rigs.csv": "not in the manifest", "twice.csv": "listed twice",
		"headless.csv": "columns file and plant"} {
		_, _, err := read(t.Context(), datasets.Files{Manifest: manifest, Paths: []string{"logs/other.csv"}},
			datasets.Layout{})
		if !errors.Is(err, datasets.ErrGrouping) || !strings.Contains(err.Error(), says) {
			t.Errorf("%s gave %v", manifest, err)
		}
	}
}

func FuzzLog(f *testing.F) {
	for _, text := range untidy {
		f.Add(text, uint8(0))
		f.Add(text, uint8(255))
	}
	f.Add("date,x\n01/02/2026 10:00,3.1\n01/02/2026 10:01,-3.1\n", uint8(4))
	path := f.TempDir() + "/a.csv"
	f.Fuzz(func(t *testing.T, text string, options uint8) {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		source, layout := paths(path), datasets.Layout{Lags: 1 + int(options&1)}
		if options&2 != 0 {
			source.Resample = 0.2
		}
		if options&4 != 0 {
			source.From, layout.States = "+0.1", []string{"*"}
		}
		if options&8 != 0 {
			source.SkipRows, source.Missing = 1, []string{"0.5"}
		}
		pairs, reading, err := read(t.Context(), source, layout)
		if all := strings.Join(pairs, ""); err == nil &&
			(len(pairs) != reading.Pairs || strings.Contains(all, "NaN") || strings.Contains(all, "Inf")) {
			t.Errorf("%+v does not match the pairs %q", reading, pairs)
		}
		logs := mattest.Must(datasets.Open(source))
		defer logs.Close()
		_, describeErr := logs.Describe(t.Context(), layout.Columns)
		if describeErr != nil && !errors.Is(describeErr, datasets.ErrData) {
			t.Errorf("an error of no known kind: %v", describeErr)
		}
	})
}
