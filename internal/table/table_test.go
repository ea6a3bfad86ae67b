package table

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func anyHeader([]string) bool { return true }

// transcript is all that a table's reader is told, errors included.
func transcript(text []byte, prepare func(*Table)) string {
	var out strings.Builder
	t := mattest.Must(Open(bytes.NewReader(text), Format{}, anyHeader))
	values := t.Parse([]int{3, 1, 2})
	prepare(t)
	defer t.Close()
	for cells, err := t.Next(); err != io.EOF; cells, err = t.Next() {
		if err != nil {
			fmt.Fprintln(&out, err)
		} else {
			fmt.Fprintf(&out, "%d %v %v %q\n", t.Line(), t.AfterBreak, values, cells[0])
		}
	}
	return fmt.Sprint(&out, t.CutLine)
}

func TestEveryPathReadsTheSame(t *testing.T) {
	text, rng := []byte("name,a,b,c\n"), mattest.Seeded(1)
	odd := []string{
		"", "name,a,b,c", "# note", "x,1,2", "x,1,2,3,", "x,1,2,3,4", "x,1,,3", "x,1,high,3",
		"x, 1,+2,3e2", "\"two\nlines\",1,2,3",
		"x,1,2,3\r", "x,-,.,1.2.3", "x,1e400,2,3",
	}
	for row := range 30_000 {
		if row > 400 && rng.IntN(100) == 0 {
			text = fmt.Appendln(text, odd[rng.IntN(len(odd))])
		}
		text = fmt.Appendf(text, "rig %d,%.6g,%v,%d\n", row/100, rng.NormFloat64(),
			1e3*rng.NormFloat64(), rng.IntN(2000)-1000)
	}
	text = append(text, "rig 0,1.5,2"...)
	general := transcript(text, func(t *Table) { t.plain = false })
	for cores := 1; cores <= 3; cores++ {
		if transcript(text, func(t *Table) { t.Spread(cores) }) != general {
			t.Errorf("the fused path on %d cores differs from the general one", cores)
		}
	}
}

func BenchmarkNext(b *testing.B) {
	const rows, columns = 10_000, 27
	for _, format := range []string{"%.6g", "%v", "%.18e"} {
		text, rng := []byte{}, mattest.Seeded(1)
		for i := range rows * columns {
			text = append(fmt.Appendf(text, format, rng.NormFloat64()), "\n,"[min((i+1)%columns, 1)])
		}
		b.Run(format, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				t := mattest.Must(Open(bytes.NewReader(text), Format{}, anyHeader))
				t.Parse(linalg.Indices(columns))
				for _, err := t.Next(); err != io.EOF; _, err = t.Next() {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
