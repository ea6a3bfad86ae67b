package cli

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/kindred/kindred/internal/mattest"
)

// BenchmarkMemory gives the time and the peak memory of the work that could grow with its files.
func BenchmarkMemory(b *testing.B) {
	b.Chdir(b.TempDir())
	call := func(b *testing.B, succeeds bool, line string) {
		var output bytes.Buffer
		if status := Sysid().run(b.Context(), strings.Fields(line), io.Discard, &output); (status == 0) != succeeds {
			b.Fatalf("%s: %s", line, &output)
		}
	}
	call(b, true, "generate --plants 1 --rows 1000000 --out long")
	call(b, true, "fit --data long --to +100 --states current_A,*_rad* --inputs voltage_V --out long.json")
	writeShortRuns(b)
	var bomb bytes.Buffer
	for member := gzipped(make([]byte, 64<<20)); bomb.Len() < 100*len(member); {
		bomb.Write(member)
	}
	if err := os.WriteFile("bomb.summary", bomb.Bytes(), 0o666); err != nil {
		b.Fatal(err)
	}
	for _, work := range []struct {
		name, line string
		succeeds   bool
	}{
		{"predict", "predict --model long.json --data long --out predicted.csv", true},
		{"generate", "generate --plants 1 --rows 2000000 --out generated", true},
		{"short runs", "fit --data short.csv --plant-column plant --run-column run", true},
		{"a million plants", "fit --data short.csv --plant-column row", false},
		{"a summary of 6 GB", "fit --summaries bomb.summary", false},
	} {
		b.Run(work.name, func(b *testing.B) {
			defer mattest.ReportPeakMemory(b)()
			for b.Loop() {
				call(b, work.succeeds, work.line)
				_ = os.RemoveAll("generated") // If it stays, the next call says so.
			}
		})
	}
}

func gzipped(content []byte) []byte {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	mattest.Must(packer.Write(content))
	packer.Close()
	return packed.Bytes()
}

// writeShortRuns writes 100,000 runs of 12 rows, of 20 plants.
func writeShortRuns(b *testing.B) {
	const runs, rows, plants = 100_000, 12, 20
	rng, text := mattest.Seeded(1), []byte("plant,run,row,x1,u1\n")
	for run := range runs {
		for k, x := 0, rng.NormFloat64(); k < rows; k++ {
			u := rng.NormFloat64()
			text = fmt.Appendf(text, "%d,%d,%d,%.4f,%.4f\n", run%plants, run, run*rows+k, x, u)
			x = 0.8*x + 0.3*u + rng.NormFloat64()
		}
	}
	if err := os.WriteFile("short.csv", text, 0o666); err != nil {
		b.Fatal(err)
	}
}
