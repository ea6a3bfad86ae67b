package datasets

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kindred/kindred/internal/fault"
)

func (f Files) assignPlants(files []logFile) error {
	switch {
	case f.Manifest != "":
		return f.assignByManifest(files)
	case f.PlantPattern != "":
		return assignByPattern(files, f.PlantPattern)
	case f.Plant != "" || f.PlantColumn != "":
		for i := range files {
			files[i].plant = f.Plant
		}
		return nil
	}
	return assignByName(files)
}

func assignByPattern(files []logFile, pattern string) error {
	expression, err := regexp.Compile(pattern)
	if err != nil {
		return fault.Of(ErrSetting, "[Files.PlantPattern]: %w", err)
	}
	if expression.NumSubexp() == 0 {
		return fault.Of(ErrSetting, "[Files.PlantPattern] %s needs a group in parentheses around the plant's name", pattern)
	}
	for i, file := range files {
		match := expression.FindStringSubmatch(filepath.ToSlash(file.path))
		if match == nil || match[1] == "" {
			return fault.Of(ErrGrouping, "%s: [Files.PlantPattern] %s finds no plant's name in this path", file.path, pattern)
		}
		files[i].plant = match[1]
	}
	return nil
}

func assignByName(files []logFile) error {
	owners := map[string]string{}
	for i, file := range files {
		name := strings.TrimSuffix(filepath.Base(file.name()), ".gz")
		if stem := strings.TrimSuffix(name, filepath.Ext(name)); stem != "" {
			name = stem
		}
		if owner, taken := owners[name]; taken {
			return fault.Of(ErrGrouping, "%s and %s would both be plant %q; say which files belong together, "+
				"as with [Files.PlantPattern] '([^/]+)/[^/]+$' for a plant per folder",
				owner, file.path, name)
		}
		owners[name], files[i].plant = file.path, name
	}
	return nil
}
