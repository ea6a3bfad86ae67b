package datasets_test

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"codeberg.org/sbinet/npyio/npy"
	"codeberg.org/sbinet/npyio/npz"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/mattest"
)

func sampleColumns() (t, x, u []float64) {
	for k := range sampleRows {
		now, state, input := sample(k)
		t, x, u = append(t, now), append(x, state), append(u, input)
	}
	return t, x, u
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// matWriter lays out a MAT file in one byte order.
type matWriter struct{ binary.ByteOrder }

func (w matWriter) part(kind uint32, content []byte) []byte {
	tag := mattest.Must(binary.Append(nil, w, []uint32{kind, uint32(len(content))}))
	return slices.Concat(tag, content, make([]byte, -len(content)&7))
}

func (w matWriter) integers(values ...int32) []byte {
	return w.part(5, mattest.Must(binary.Append(nil, w, values)))
}

func (w matWriter) variable(name string, class, rows, cols int32, parts ...[]byte) []byte {
	return w.part(14, slices.Concat(w.integers(class, 0), w.integers(rows, cols), w.part(1, []byte(name)),
		slices.Concat(parts...)))
}

func (w matWriter) doubles(name string, rows, cols int32, values ...float64) []byte {
	return w.variable(name, 6, rows, cols, w.part(9, mattest.Must(binary.Append(nil, w, values))))
}

func (w matWriter) compressed(variable []byte) []byte {
	var packed bytes.Buffer
	packer := zlib.NewWriter(&packed)
	mattest.Must(packer.Write(variable))
	check(packer.Close())
	return w.part(15, packed.Bytes())[:8+packed.Len()]
}

func (w matWriter) file(version uint16, variables ...[]byte) string {
	header := mattest.Must(binary.Append(bytes.Repeat([]byte(" "), 124), w, []uint16{version, 'M'<<8 | 'I'}))
	return string(header) + string(slices.Concat(variables...))
}

var little, big = matWriter{binary.LittleEndian}, matWriter{binary.BigEndian}

func matFiles() []string {
	t, x, u := sampleColumns()
	// MATLAB stores whole doubles in the smallest type that holds them.
	var small []byte
	for _, v := range u {
		small = append(small, byte(int8(v)))
	}
	return []string{
		little.file(0x100, little.doubles("tout", sampleRows, 1, t...),
			little.compressed(little.doubles("speed", 1, sampleRows, x...)),
			little.variable("volts", 6, sampleRows, 1, little.part(1, small)), little.doubles("gains", 1, 2, 1, 2)),
		big.file(0x100, big.doubles("Ts", 1, 1, 0.25), big.compressed(big.variable("run", 2, 1, 1, big.integers(6),
			big.part(1, []byte("speed\x00volts\x00")), big.doubles("", sampleRows, 1, x...),
			big.doubles("", sampleRows, 1, u...)))),
	}
}

func npzFile() string {
	var file bytes.Buffer
	t, x, u := sampleColumns()
	archive := npz.NewWriter(&file)
	check(errors.Join(archive.Write("t", t), archive.Write("speed", x), archive.Write("volts", u), archive.Close()))
	return file.String()
}

type parquetRow struct {
	When  time.Time `parquet:"when,timestamp(microsecond)"`
	Speed float64   `parquet:"speed,zstd"`
	Volts *float32  `parquet:"volts,optional,dict"`
	Rig   string    `parquet:"rig"`
	Taps  []int32   `parquet:"taps,list"`
}

func parquetFile() string {
	var file bytes.Buffer
	var rows []parquetRow
	for k := range sampleRows {
		t, x, u := sample(k)
		rows = append(rows, parquetRow{time.Unix(1_800_000_000, int64(t*1e9)), x, new(float32(u)), "a", []int32{1, 2}})
	}
	check(parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(15)))
	return file.String()
}

func workbookFile(sheets ...string) string {
	book := excelize.NewFile()
	check(book.SetCellStr("Sheet1", "A1", "Notes on the test"))
	for _, name := range sheets {
		mattest.Must(book.NewSheet(name))
		check(errors.Join(book.SetCellStr(name, "B1", "Bench 4"),
			book.SetSheetRow(name, "B3", &[]string{"when", "speed", "volts"})))
		for k := range sampleRows {
			t, x, u := sample(k)
			check(errors.Join(book.SetCellFloat(name, fmt.Sprint("B", k+4), 46000+t/86400, -1, 64),
				book.SetSheetRow(name, fmt.Sprint("C", k+4), &[]float64{x, u})))
		}
		// Neither format shows every digit.
		const dateAndMinute, wholeNumber = 22, 1
		check(errors.Join(book.SetCellStyle(name, "B4", "B99",
			mattest.Must(book.NewStyle(&excelize.Style{NumFmt: dateAndMinute}))),
			book.SetCellStyle(name, "C4", "C99", mattest.Must(book.NewStyle(&excelize.Style{NumFmt: wholeNumber})))))
	}
	return mattest.Must(book.WriteToBuffer()).String()
}

func binaryFiles() files {
	return files{
		"vectors/a.mat": matFiles()[0], "struct/a.MAT": matFiles()[1], "numpy/a.npz": npzFile(),
		"parquet/a.parquet": parquetFile(),
		"excel/a.xlsx":      workbookFile("run"), "robot/a.wpilog": wpiLog(0), "drone/a.ulg": ulog(nil),
	}
}

func TestBinaryFilesGiveTheirSamples(t *testing.T) {
	all := binaryFiles()
	all.write(t)
	for path := range all {
		expectSample(t, path, paths(filepath.Dir(path)), speedAndVolts)
	}
	expectSample(t, "by a column", datasets.Files{Paths: []string{"parquet"}, PlantColumn: "rig"}, speedAndVolts)

	var matrix bytes.Buffer
	clock, x, u := sampleColumns()
	check(npy.Write(&matrix, mat.NewDense(3, sampleRows, slices.Concat(clock, x, u))))
	files{"a.npy": matrix.String(), "a.xlsx": workbookFile("one", "two"), "a.csv": exports["segments"]}.write(t)
	expectSample(t, "a matrix", datasets.Files{Paths: []string{"a.npy"}, Time: "c1"},
		datasets.Layout{Columns: datasets.Columns{States: []string{"c2"}, Inputs: []string{"c3"}}})
	expectSample(t, "a sheet", datasets.Files{Paths: []string{"a.xlsx"}, Sheet: "two"}, speedAndVolts)
	expectSample(t, "a folder with a text log", paths("."), speedAndVolts)
}

func TestFilesThatOtherToolsWrite(t *testing.T) {
	mattest.Need(t, "python3", "-c", "import scipy.io")
	files{"a.csv": formatted("%[1]g,%[2]g,%[3]g")}.write(t)
	const script = `
import numpy as np, scipy.io
t, x, u = np.loadtxt("a.csv", delimiter=",").T
scipy.io.savemat("a.mat", {"log": {"time": t, "signals": {"speed": x.astype("f4")}}, "volts": u.astype("i2"), "who": "me"}, do_compression=True)
rows = np.zeros(len(t), [("at", "M8[ms]"), ("tag", "U3"), ("speed", ">f8"), ("volts", "i1")])
rows["at"], rows["speed"], rows["volts"] = np.datetime64("2026-01-01") + (1000 * t).astype("m8[ms]"), x, u
np.save("a.npy", rows)
np.savez_compressed("a.npz", speed=x, volts=u[None], fs=4, notes=np.array([{}, 1], dtype=object))`
	if output, err := exec.Command("python3", "-c", script).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, path := range []string{"a.mat", "a.npy", "a.npz"} {
		expectSample(t, path, paths(path), speedAndVolts)
	}
}

func zipThatClaims(size uint64) string {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	mattest.Must(archive.CreateRaw(&zip.FileHeader{Name: "x.npy", Method: zip.Deflate, UncompressedSize64: size}))
	check(archive.Close())
	return file.String()
}

// spoiltWorkbook changes its sheet, and then the checksum of that.
func spoiltWorkbook(spoil func(sheet []byte) []byte, checksumError uint32) string {
	whole, spoilt := workbookFile("one"), new(strings.Builder)
	archive := zip.NewWriter(spoilt)
	for _, member := range mattest.Must(zip.NewReader(strings.NewReader(whole), int64(len(whole)))).File {
		content, off := mattest.Must(io.ReadAll(mattest.Must(member.Open()))), uint32(0)
		if strings.HasSuffix(member.Name, "sheet2.xml") {
			content, off = spoil(content), checksumError
		}
		size := uint64(len(content))
		header := zip.FileHeader{
			Name: member.Name, CRC32: crc32.ChecksumIEEE(content) + off, CompressedSize64: size, UncompressedSize64: size,
		}
		mattest.Must(mattest.Must(archive.CreateRaw(&header)).Write(content))
	}
	check(archive.Close())
	return spoilt.String()
}

func TestBinaryFilesThatCannotBeReadSayWhy(t *testing.T) {
	const tooLarge, opaque = "limit of 1 GB", 17
	hugeVariable := mattest.Must(binary.Append(nil, little, []uint32{14, 3 << 30}))
	for _, c := range []struct{ path, content, says string }{
		{"a.mat", little.file(0x200), "version 7.3"},
		{"a.mat", little.file(0x100,
			little.part(14, slices.Concat(little.integers(opaque, 0), little.part(1, []byte("out"))))), "Simulink"},
		{"a.mat", clean, "no MAT file"},
		{"a.mat", little.file(0x100, little.compressed(hugeVariable)), tooLarge},
		{"a.mat", little.file(0x100, little.doubles("x", 1<<20, 1<<20)), tooLarge},
		{
			"a.npy", "\x93NUMPY\x01\x00\x45\x00{'descr': '<f8', 'fortran_order': False, 'shape': (99999999999,), } \n", tooLarge,
		},
		{"a.npy", "\x93NUMPY\x02\x00\xff\xff\xff\xff{}", "damaged"},
		{"a.npz", zipThatClaims(1 << 40), tooLarge},
		{"a.xlsx", zipThatClaims(1 << 40), tooLarge},
		{"a.xlsx", workbookFile("one", "two"), "[Files.Sheet]"},
		{"a.xlsx", spoiltWorkbook(func(sheet []byte) []byte { return sheet[:len(sheet)/2] }, 0), "damaged"},
		{"a.xlsx", spoiltWorkbook(func(sheet []byte) []byte {
			return bytes.Replace(sheet, []byte(`<row r="30"`), []byte(`<<ow r="30"`), 1)
		}, 0), "damaged"},
		{"a.xlsx", spoiltWorkbook(slices.Clone, 1), "checksum"},
		{"a.parquet", "PAR1\xff\xff\xff\x7fPAR1", "damaged"},
	} {
		files{c.path: c.content}.write(t)
		if _, _, err := read(t.Context(), paths(c.path), speedAndVolts); !errors.Is(err, datasets.ErrData) ||
			!strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want a message that says %q", c.path, err, c.says)
		}
	}
}

func TestBinaryFilesThatAreCutOrSpoiltNeverPanic(t *testing.T) {
	t.Chdir(t.TempDir())
	rng := mattest.Seeded(1)
	for path, content := range binaryFiles() {
		path = filepath.Base(path)
		for range 40 {
			check(os.WriteFile(path, []byte(content[:rng.IntN(len(content)-120)]), 0o666))
			// These formats have no mark at their end.
			mayEnd := slices.Contains([]string{"a.mat", "a.MAT", "a.wpilog", "a.ulg"}, path)
			if _, _, err := read(t.Context(), paths(path), speedAndVolts); err == nil && !mayEnd {
				t.Errorf("%s was read, though cut short", path)
			}
			spoilt := []byte(content)
			spoilt[rng.IntN(len(spoilt))] ^= 1 << rng.IntN(8)
			check(os.WriteFile(path, spoilt, 0o666))
			if _, _, err := read(t.Context(), paths(path), speedAndVolts); err != nil && !strings.Contains(err.Error(), path) {
				t.Errorf("the error does not name %s: %v", path, err)
			}
		}
	}
}

// BenchmarkRead reads the same rows of 20 columns in each format that is streamed.
func BenchmarkRead(b *testing.B) {
	const columns = 20
	for _, rows := range []int{100_000, 1_000_000} {
		b.Chdir(b.TempDir())
		group, names := parquet.Group{}, []string{}
		for i := range columns {
			names = append(names, fmt.Sprint("x", 10+i))
			group[names[i]] = parquet.Leaf(parquet.DoubleType)
		}
		text, packed := mattest.Must(os.Create("a.csv")), mattest.Must(os.Create("a.parquet"))
		lines, writer := bufio.NewWriter(text), parquet.NewWriter(packed, parquet.NewSchema("log", group),
			parquet.Compression(&parquet.Snappy),
			parquet.MaxRowsPerRowGroup(100_000))
		fmt.Fprintln(lines, strings.Join(names, ","))
		rng := mattest.Seeded(1)
		for range rows {
			row, cells := make(parquet.Row, columns), make([]string, columns)
			for i := range row {
				value := math.Round(rng.NormFloat64()*1e6) / 1e6
				row[i], cells[i] = parquet.DoubleValue(value).Level(0, 0, i), strconv.FormatFloat(value, 'f', -1, 64)
			}
			mattest.Must(writer.WriteRows([]parquet.Row{row}))
			fmt.Fprintln(lines, strings.Join(cells, ","))
		}
		check(errors.Join(lines.Flush(), text.Close(), writer.Close(), packed.Close()))
		layout := datasets.Layout{Kind: datasets.Identification, Columns: datasets.Columns{States: names}, Lags: 1}
		for _, path := range []string{"a.csv", "a.parquet"} {
			b.Run(fmt.Sprint(path[2:], "/", rows), func(b *testing.B) {
				defer mattest.ReportPeakMemory(b)()
				for b.Loop() {
					_, _, err := mattest.Must(datasets.Open(paths(path))).Summarize(b.Context(), layout, datasets.ReadSettings{})
					check(err)
				}
			})
		}
	}
}

func FuzzMAT(f *testing.F) {
	fuzzFormat(f, ".mat",
		append(matFiles(), little.file(0x100, little.members("s", []string{"Name", "a"}, little.text("b"),
			little.variable("", 1, 1, 1, little.doubles("", 2, 2, 1, 2, 3, 4)))))...)
}

func FuzzNumPy(f *testing.F) {
	var file bytes.Buffer
	check(npy.Write(&file, mat.NewDense(3, 2, []float64{1, 2, 3, 4, 5, 6})))
	fuzzFormat(f, ".npy", file.String())
}

// members returns a struct, or an array of them, given its fields' names and then each one's values in turn.
func (w matWriter) members(name string, fields []string, values ...[]byte) []byte {
	const width = 16
	var packed []byte
	for _, field := range fields {
		packed = append(packed, (field + strings.Repeat("\x00", width))[:width]...)
	}
	return w.variable(name, 2, 1, int32(len(values)/len(fields)), w.integers(width), w.part(1, packed),
		slices.Concat(values...))
}

func (w matWriter) vector(values ...float64) []byte {
	return w.doubles("", 1, int32(len(values)), values...)
}

func (w matWriter) text(text string) []byte {
	return w.variable("", 4, 1, int32(len(text)), w.part(16, []byte(text)))
}

func TestEachSignalTakesItsOwnClock(t *testing.T) {
	clock, x, u := sampleColumns()
	w, quick, fine := little, slices.Clone(clock), []float64{}
	floats.Scale(0.1, quick)
	var held []float64
	for k := range 2 * sampleRows {
		fine, held = append(fine, float64(k)/8), append(held, u[k/2])
	}
	signal := func(name string, clock, values []float64) []byte {
		return w.members(name, []string{"time", "signals"}, w.vector(clock...),
			w.members("", []string{"values"}, w.vector(values...)))
	}
	notes := slices.Repeat([][]byte{w.text("a note")}, 120_000)
	for name, file := range map[string]string{
		"two structs": w.file(0x100, w.members("fast", []string{"t", "rate"}, w.vector(quick...), w.vector(x...)),
			w.members("slow", []string{"t", "speed", "volts"}, w.vector(clock...), w.vector(x...), w.vector(u...))),
		"Simulink's": w.file(0x100, w.doubles("tout", sampleRows, 1, quick...), signal("speed", clock, x),
			signal("volts", clock, u),
			w.compressed(w.variable("notes", 1, 1, int32(len(notes)), notes...))),
		"dSPACE's": w.file(0x100, w.members("rec", []string{"X", "Y"},
			w.members("", []string{"Data", "Unit"}, w.vector(quick...), w.text("s"), w.vector(clock...), w.text("s")),
			w.members("", []string{"Name", "Data", "XIndex"}, w.text("amps"), w.vector(x...), w.vector(1),
				w.text("speed"), w.vector(x...), w.vector(2), w.text("volts"), w.vector(u...), w.vector(2)))),
	} {
		files{"a.mat": file}.write(t)
		expectSample(t, name, paths("a.mat"), speedAndVolts)
	}

	files{"a.mat": w.file(0x100, signal("speed", clock, x), signal("volts", fine, held))}.write(t)
	if _, _, err := read(t.Context(), paths("a.mat"), speedAndVolts); !strings.Contains(fmt.Sprint(err),
		"[Files.Resample] 0.25") {
		t.Errorf("two clocks: got %v", err)
	}
	expectSample(t, "two clocks", datasets.Files{Paths: []string{"a.mat"}, Resample: 0.25}, speedAndVolts)
	files{
		"a.mat": w.file(0x100, w.doubles("speed", sampleRows, 1, x...), w.doubles("volts", 2*sampleRows, 1, held...)),
	}.write(t)
	if _, _, err := read(t.Context(), paths("a.mat"), speedAndVolts); !strings.Contains(fmt.Sprint(err),
		"has 80 numbers") {
		t.Errorf("two lengths: got %v", err)
	}
}

func TestWhatOctaveSavesIsRead(t *testing.T) {
	mattest.Need(t, "octave-cli", "--version")
	t.Chdir(t.TempDir())
	clock, x, u := sampleColumns()
	script := fmt.Sprintf("run.unit = 'rpm'; run.names = ['ab'; 'cd']; run.t = %v; run.speed = %v; note = 'ok!'; "+
		"volts = %v; t = run.t;"+
		"mkdir 6; mkdir 7; save -v6 6/a.mat; save -v7 7/a.mat", clock, x, u)
	mattest.Must(exec.Command("octave-cli", "--eval", script).Output())
	expectSample(t, "version 6", paths("6"), speedAndVolts)
	expectSample(t, "version 7", paths("7"), speedAndVolts)
}

func TestNestedAndTextColumnsOfParquet(t *testing.T) {
	type wheel struct {
		Speed string  `parquet:"speed"`
		Volts float64 `parquet:"volts"`
	}
	type row struct {
		Left  wheel `parquet:"left"`
		Right wheel `parquet:"right"`
		Index int64 `parquet:"__index_level_0__"`
	}
	var rows []row
	for k := range sampleRows {
		t, x, u := sample(k)
		rows = append(rows, row{wheel{"7", 7}, wheel{fmt.Sprint(x), u}, int64(t * 1e6)})
	}
	var file bytes.Buffer
	check(parquet.Write(&file, append(rows, row{Right: wheel{Speed: "N/A"}, Index: 1e7}),
		parquet.KeyValueMetadata("pandas",
			`{"columns": [{"field_name": "__index_level_0__", "numpy_type": "timedelta64[us]"}]}`)))
	expectSample(t, "from a reader", datasets.Readers{Logs: map[string]io.Reader{"a.parquet": &file}},
		datasets.Layout{Columns: datasets.Columns{States: []string{"right.speed"}, Inputs: []string{"right.volts"}}})
}

// fuzzFormat reads whatever a file holds, and then its first columns as rows.
func fuzzFormat(f *testing.F, extension string, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	path := f.TempDir() + "/a" + extension
	f.Fuzz(func(t *testing.T, content []byte) {
		check(os.WriteFile(path, content, 0o666))
		described, err := mattest.Must(datasets.Open(paths(path))).Describe(t.Context(), datasets.Columns{})
		if err != nil && (!errors.Is(err, datasets.ErrData) || strings.Contains(err.Error(), "runtime error")) {
			t.Errorf("an error of no known kind: %v", err)
		} else if err == nil {
			last := described[0].Columns[len(described[0].Columns)-1].Name
			_, _, err := read(t.Context(), paths(path), datasets.Layout{Columns: datasets.Columns{States: []string{last}}})
			if strings.Contains(fmt.Sprint(err), "runtime error") {
				t.Error(err)
			}
		}
	})
}
