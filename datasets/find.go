package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kindred/kindred/datasets/internal/formats"
	"github.com/kindred/kindred/internal/fault"
)

// List returns the files that the paths stand for, in the order in which they are read.
func (f Files) List() ([]string, error) {
	files, err := f.find()
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.path
	}
	return paths, err
}

func (f Files) find() ([]logFile, error) {
	if len(f.Paths) == 0 && f.Manifest != "" {
		rows, err := f.readManifest()
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			f.Paths = append(f.Paths, row.File)
		}
	}
	if len(f.Paths) == 0 {
		return nil, fault.Of(ErrSetting, "[Files.Paths] is required, unless there is a [Files.Manifest]")
	}
	var files []logFile
	for _, path := range f.Paths {
		more, err := expand(path)
		if err != nil {
			return nil, err
		}
		files = append(files, more...)
	}
	if f.Manifest != "" {
		manifest := identify(f.Manifest)
		files = slices.DeleteFunc(files, func(file logFile) bool { return identify(file.path) == manifest && len(files) > 1 })
	}
	slices.SortFunc(files, func(a, b logFile) int { return inReadingOrder(a.path, b.path) })
	seen := map[string]string{}
	for _, file := range files {
		identity := identify(file.path)
		if first, found := seen[identity]; found {
			return nil, fault.Of(ErrGrouping, "%s is given twice (also as %s), which would count its rows twice; give it once",
				file.path, first)
		}
		seen[identity] = file.path
	}
	return files, nil
}

// inReadingOrder puts base names first, so that the order is the same from any folder.
func inReadingOrder(a, b string) int {
	return cmp.Or(cmp.Compare(filepath.Base(a), filepath.Base(b)), cmp.Compare(a, b))
}

// label labels files that are in reading order. Files with one base name keep as many folders as tell them apart.
func label(files []logFile) {
	for len(files) > 0 {
		count := 1
		for count < len(files) && filepath.Base(files[count].path) == filepath.Base(files[0].path) {
			count++
		}
		taken := map[string]bool{}
		for depth, isWhole := 1, false; len(taken) < count && !isWhole; depth++ {
			clear(taken)
			isWhole = true
			for i, file := range files[:count] {
				parts := strings.FieldsFunc(filepath.ToSlash(file.name()), func(r rune) bool { return r == '/' })
				files[i].label = strings.Join(parts[max(len(parts)-depth, 0):], "/")
				taken[files[i].label], isWhole = true, isWhole && depth >= len(parts)
			}
		}
		files = files[count:]
	}
}

// identify returns the same text for all the ways to spell a file's path.
func identify(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func expand(path string) ([]logFile, error) {
	info, err := os.Stat(path)
	switch {
	case path == standardInput || err == nil && info.Mode()&fs.ModeNamedPipe != 0:
		return []logFile{{path: path, piped: true}}, nil
	case err == nil && info.IsDir():
		return logsIn(path)
	case err == nil:
		return []logFile{{path: path, size: info.Size(), modified: info.ModTime()}}, nil
	case !strings.ContainsAny(path, "*?["):
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	matches, err := filepath.Glob(path)
	if err != nil || len(matches) == 0 {
		return nil, fault.Of(fs.ErrNotExist, "%s: no file matches this pattern", path)
	}
	return expandAll(matches)
}

func expandAll(paths []string) ([]logFile, error) {
	var files []logFile
	for _, path := range paths {
		// A broken link matches a glob, and must not be taken for another glob.
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
		}
		more, err := expand(path)
		if err != nil {
			return nil, err
		}
		files = append(files, more...)
	}
	return files, nil
}

func logsIn(folder string) ([]logFile, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var paths []string
	// A binary file beside text logs is most likely an export.
	for _, isLog := range []func(string) bool{formats.IsText, formats.IsBinary} {
		for _, entry := range entries {
			// Excel keeps a lock file beside a workbook that is open.
			if name := entry.Name(); !entry.IsDir() && !strings.HasPrefix(name, ".") &&
				!strings.HasPrefix(name, "~$") && isLog(name) {
				paths = append(paths, filepath.Join(folder, name))
			}
		}
		if paths != nil {
			break
		}
	}
	if len(paths) == 0 {
		return nil, fault.Of(fs.ErrNotExist, "%s: the folder has no file that ends in %s; name other files by a glob",
			folder, strings.Join(formats.Extensions(), ", "))
	}
	return expandAll(paths)
}
