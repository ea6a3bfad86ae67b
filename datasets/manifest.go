package datasets

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gocarina/gocsv"

	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/table"
)

type manifestRow struct {
	File  string `csv:"file,path"`
	Plant string `csv:"plant,expert"`
}

// manifestText serves gocsv the rows of a manifest, however it was saved.
type manifestText struct{ rows [][]string }

func (m manifestText) Read() ([]string, error)      { return nil, io.EOF }
func (m manifestText) ReadAll() ([][]string, error) { return m.rows, nil }

func lowered(names []string) []string {
	return strings.Split(strings.ToLower(strings.Join(names, "\n")), "\n")
}

// readManifest returns the manifest's rows, with their paths taken from its own folder.
func (f Files) readManifest() ([]manifestRow, error) {
	file, err := os.Open(f.Manifest)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Manifest, errors.Unwrap(err))
	}
	defer file.Close()
	records, err := table.Records(file, f.Encoding, func(columns []string) bool {
		has := func(name string) bool { return slices.Contains(lowered(columns), name) }
		return (has("file") || has("path")) && (has("plant") || has("expert"))
	})
	if err == nil && len(records) < 2 {
		err = errors.New("a manifest needs a header with the columns file and plant, and a row for each log")
	}
	var rows []manifestRow
	if err == nil {
		text := manifestText{[][]string{lowered(records[0].Cells)}}
		for _, record := range records[1:] {
			text.rows = append(text.rows, record.Cells)
		}
		err = gocsv.UnmarshalCSV(text, &rows)
	}
	if err != nil {
		return nil, fault.Wrap(ErrGrouping, f.Manifest, err)
	}
	for i, row := range rows {
		if row.File == "" || row.Plant == "" {
			return nil, fault.Of(ErrGrouping, "%s: line %d lacks a file or a plant", f.Manifest, records[i+1].Line)
		}
		rows[i].File = filepath.FromSlash(strings.ReplaceAll(row.File, `\`, "/"))
		if !filepath.IsAbs(rows[i].File) {
			rows[i].File = filepath.Join(filepath.Dir(f.Manifest), rows[i].File)
		}
	}
	return rows, nil
}

func (f Files) assignByManifest(files []logFile) error {
	rows, err := f.readManifest()
	if err != nil {
		return err
	}
	plants := map[string]string{}
	for _, row := range rows {
		identity := identify(row.File)
		if earlier, listed := plants[identity]; listed {
			return fault.Of(ErrGrouping, "%s: %s is listed twice, for %q and %q", f.Manifest, row.File, earlier, row.Plant)
		}
		plants[identity] = row.Plant
	}
	for i, file := range files {
		files[i].plant = plants[identify(file.path)]
		if files[i].plant == "" {
			return fault.Of(ErrGrouping, "%s is not in the manifest %s, whose paths start from its own folder",
				file.name(), f.Manifest)
		}
	}
	return nil
}
