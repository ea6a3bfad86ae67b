package sites

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/kindred/kindred/datasets"
)

func resolved(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// confine refuses any path, link or manifest that leaves the site's folder, which is the working one.
func (s *site) confine(files datasets.Files) error {
	outside := errors.New(
		"a log or the manifest is missing or lies outside the worker's folder; give paths from that folder, " +
			"with no .. and no links that leave it")
	leaves := func(path string) bool {
		target, err := resolved(path)
		relative, relErr := filepath.Rel(s.folder, target)
		return err != nil || relErr != nil || !filepath.IsLocal(relative) || path == "-"
	}
	if slices.ContainsFunc(files.Paths, func(path string) bool { return !filepath.IsLocal(path) }) ||
		files.Manifest != "" && leaves(files.Manifest) {
		return outside
	}
	all, err := files.List()
	if err == nil && slices.ContainsFunc(all, leaves) {
		return outside
	}
	return err
}
