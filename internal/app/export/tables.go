package export

import (
	"bytes"
	"errors"

	"codeberg.org/sbinet/npyio/npz"
	"github.com/gocarina/gocsv"

	"github.com/kindred/kindred/internal/words"
)

func writeNPZ(b bundle) ([]byte, error) {
	var file bytes.Buffer
	archive := npz.NewWriter(&file)
	err := archive.Write("dt.npy", b.dt)
	for _, a := range b.arrays {
		if a.cols == nil {
			err = errors.Join(err, archive.Write(a.name+".npy", a.values.Data))
		} else {
			err = errors.Join(err, archive.Write(a.name+".npy", a.values.Dense()))
		}
	}
	for _, l := range b.lists {
		err = errors.Join(err, archive.Write(l.name+".npy", l.items))
	}
	err = errors.Join(err, archive.Close())
	return file.Bytes(), err
}

type entry struct {
	Matrix string  `csv:"matrix"`
	Row    string  `csv:"row"`
	Column string  `csv:"column"`
	Value  float64 `csv:"value"`
}

// writeCSV gives a line to each entry of each matrix, and to each warning.
func writeCSV(b bundle) ([]byte, error) {
	entries := []entry{{Matrix: "dt", Value: b.dt}}
	for _, a := range b.arrays {
		for i, row := range a.rows {
			for j, v := range a.values.Row(i) {
				entries = append(entries, entry{Matrix: a.name, Row: words.Cell(row), Value: v})
				if a.cols != nil {
					entries[len(entries)-1].Column = words.Cell(a.cols[j])
				}
			}
		}
	}
	for _, l := range b.lists {
		for i := 0; i < len(l.items) && l.name == warnings; i++ {
			entries = append(entries, entry{Matrix: warnings, Row: words.Cell(l.items[i]), Value: float64(i + 1)})
		}
	}
	return gocsv.MarshalBytes(entries)
}
