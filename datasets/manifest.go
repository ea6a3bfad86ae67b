package datasets

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/table"
)

type manifestRow struct{ File, Plant string }

// manifestColumns returns the places of a file and its plant in a header, or −1.
func manifestColumns(header []string) (file, plant int) {
	place := func(names ...string) int {
		return slices.IndexFunc(header, func(name string) bool { return slices.Contains(names, strings.ToLower(name)) })
	}
	return place("file", "path"), place("plant", "expert")
}

// readManifest returns the manifest's rows, with their paths taken from its own folder.
func (f Files) readManifest() ([]manifestRow, error) {
	file, err := os.Open(f.Manifest)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Manifest, errors.Unwrap(err))
	}
	defer file.Close()
	records, err := table.Records(file, f.Encoding, func(columns []string) bool {
		file, plant := manifestColumns(columns)
		return file >= 0 && plant >= 0
	})
	if err == nil && len(records) < 2 {
		err = errors.New("a manifest needs a header with the columns file and plant, and a row for each log")
	}
	if err != nil {
		return nil, fault.Wrap(ErrGrouping, f.Manifest, err)
	}
	var rows []manifestRow
	ofFile, ofPlant := manifestColumns(records[0].Cells)
	for _, record := range records[1:] {
		cells := record.Cells
		if len(cells) <= max(ofFile, ofPlant) || cells[ofFile] == "" || cells[ofPlant] == "" {
			return nil, fault.Of(ErrGrouping, "%s: line %d lacks a file or a plant", f.Manifest, record.Line)
		}
		path := filepath.FromSlash(strings.ReplaceAll(cells[ofFile], `\`, "/"))
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(f.Manifest), path)
		}
		rows = append(rows, manifestRow{path, cells[ofPlant]})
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
