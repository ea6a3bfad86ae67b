package datasets

import (
	"io"
	"maps"
	"slices"

	"github.com/kindred/kindred/internal/fault"
)

// Readers is a [Source] of logs that are not on disk. Each is read to its end when the source is opened, and is kept in
// a temporary file until that is closed. To read them more than once, use [Open].
type Readers struct {
	// Logs has each log's content by a file's name, such as "rig7.csv", which gives its plant and its format as it
	// would on disk.
	Logs map[string]io.Reader
	// Files says how to read them, and has no Paths.
	Files
}

func (r Readers) open() (backend, error) {
	if len(r.Logs) == 0 || r.Paths != nil || slices.Contains(slices.Collect(maps.Values(r.Logs)), nil) {
		return nil, fault.Of(ErrSetting, "readers need some logs, none of them nil, and no [Files.Paths]")
	}
	var files []logFile
	for _, name := range slices.SortedFunc(maps.Keys(r.Logs), inReadingOrder) {
		files = append(files, logFile{path: name, piped: true, content: r.Logs[name]})
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	if err := r.assign(files); err != nil {
		return nil, err
	}
	return r.backendOf(files)
}
