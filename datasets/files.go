package datasets

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/kindred/kindred/datasets/internal/formats"
	"github.com/kindred/kindred/datasets/internal/timebase"
	"github.com/kindred/kindred/internal/fault"
)

// Files is a [Source] of logs on disk. With no way of grouping set, each file is
// a plant, named by its base name less ".gz" and then one extension.
type Files struct {
	// Paths are files, folders or globs. A folder gives the text logs directly inside it, or if it has none
	// its binary ones, and "-" is standard input.
	Paths []string

	// Plant makes every log a run of the one plant of that name.
	Plant string
	// PlantPattern is a regular expression whose first group, matched in a file's
	// path with forward slashes, names its plant.
	PlantPattern string
	// PlantColumn and RunColumn name columns that tell plants, and a plant's runs, apart.
	PlantColumn, RunColumn string
	// Manifest is a table with the columns file and plant, whose paths start from its own
	// folder. With no Paths, all of its files are read.
	Manifest string
	// Shards, unless it is 0, cuts the sorted list of files into so many parts, of which only Shard is read, from 0.
	Shard, Shards int

	// Encoding is a name such as latin1 or utf-16le; the default is UTF-8, or what a byte-order mark says.
	Encoding string
	// Separator is a character, or tab, space, comma or semicolon. Decimal is point or
	// comma. SkipRows counts the lines above the header. By default each file shows its own.
	Separator, Decimal string
	SkipRows           int
	// Missing are values that stand for none, such as -200, beside empty cells, NaN, N/A and the like.
	Missing []string
	// Sheet is a workbook's; by default, the one that has the columns.
	Sheet string
	// SignalColumn and ValueColumn say that each row is one reading: the name of its signal, and its value.
	SignalColumn, ValueColumn string

	// Time names the clock column; by default, one called time, timestamp, t or the like, or that holds times.
	Time string
	// TimeUnit is the clock's unit: ns, us, ms, s, min, h or d. By default it comes from the log.
	TimeUnit string
	// Dt is the sample time in seconds, for logs that do not give it.
	Dt float64
	// Resample puts every log on a grid of this many seconds, no finer than its own.
	Resample float64
	// From and To cut a range of time, ends included. Each is seconds on the log's clock
	// (ticks if their unit is unknown), "+" and seconds after a run's first row, or a date.
	From, To string
}

// logFile is one file of a source.
type logFile struct {
	path string
	// label is as much of the end of the path as tells the file from the others. Saved files name it by that.
	label string
	// plant is empty if a column names it.
	plant string
	size  int64
	// modified is zero for a pipe.
	modified time.Time
	// piped says that it can be read only once, and copy is then where it was kept.
	piped bool
	copy  string
	// content is nil unless the log is given by a reader.
	content io.Reader
}

func (f logFile) name() string {
	if f.path == standardInput {
		return "stdin"
	}
	return f.path
}

// checkUnchanged keeps a fit from resting on parts of two versions of a file.
func (f logFile) checkUnchanged() error {
	if f.piped {
		return nil
	}
	if info, err := os.Stat(f.path); err != nil || info.Size() != f.size || !info.ModTime().Equal(f.modified) {
		return fault.Of(ErrData,
			"%s changed while it was being read; use a copy of it, or follow a growing log with [Stream]", f.path)
	}
	return nil
}

type fileBackend struct {
	Files
	files []logFile
	// stream is nil unless the one file is read as it comes.
	stream *Stream
	part   shard
	// first is that of the whole list, so that all shards take their columns in one order.
	first logFile
}

// assigned returns the logs, each with its plant.
func (f Files) assigned() ([]logFile, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	files, err := f.find()
	if err != nil {
		return nil, err
	}
	return files, f.assign(files)
}

func (f Files) assign(files []logFile) error {
	label(files)
	return cmp.Or(f.checkFormats(files), f.assignPlants(files))
}

func (f Files) open() (backend, error) {
	files, err := f.assigned()
	if err != nil {
		return nil, err
	}
	return f.backendOf(files)
}

func (f Files) backendOf(files []logFile) (backend, error) {
	b := &fileBackend{Files: f, files: files}
	for i := range files {
		if files[i].piped {
			if err := files[i].spool(); err != nil || f.Shards > 0 {
				return nil, errors.Join(cmp.Or(err, fault.Of(ErrSetting, "a pipe cannot be part of a shard")), b.close())
			}
		}
	}
	b.first = files[0]
	b.part, b.files = f.shardOf(files)
	return b, nil
}

func (f Files) check() error {
	if _, known := timebase.SecondsPer(f.TimeUnit); f.TimeUnit != "" && !known {
		return fault.Of(ErrSetting, "the time unit %q is none of ns, us, ms, s, min, h and d", f.TimeUnit)
	}
	ways := slices.DeleteFunc([]string{f.Plant, f.PlantPattern, f.PlantColumn, f.Manifest}, func(way string) bool {
		return way == ""
	})
	if len(ways) > 1 {
		return fault.Of(ErrSetting,
			"give only one of [Files.Plant], [Files.PlantPattern], [Files.PlantColumn] and [Files.Manifest]")
	}
	if (f.SignalColumn == "") != (f.ValueColumn == "") {
		return fault.Of(ErrSetting, "a long table needs both [Files.SignalColumn] and [Files.ValueColumn]")
	}
	if err := f.format().Check(); err != nil {
		return fault.Of(ErrSetting, "%w", err)
	}
	if f.Shard < 0 || f.Shard >= max(f.Shards, 1) || f.Shards < 0 || f.Shards > 1<<20 {
		return fault.Of(ErrSetting,
			"[Files.Shard] %d/%d: shards count from 0 to one under their number, which is at most a million",
			f.Shard, f.Shards)
	}
	_, err := timebase.ParseWindow(f.From, f.To)
	return cmp.Or(err, checkDt(f.Dt), checkDt(f.Resample))
}

// checkFormats refuses a setting that is for a format which none of the files has.
func (f Files) checkFormats(files []logFile) error {
	hasText := slices.ContainsFunc(files, func(file logFile) bool { return !formats.IsBinary(file.path) })
	hasWorkbook := slices.ContainsFunc(files, func(file logFile) bool { return formats.IsWorkbook(file.path) })
	switch {
	case f.Sheet != "" && !hasWorkbook:
		return fault.Of(ErrSetting, "[Files.Sheet] is for a workbook, and no log is one")
	case f.Encoding+f.Separator+f.Decimal != "" && !hasText:
		return fault.Of(ErrSetting,
			"[Files.Encoding], [Files.Separator] and [Files.Decimal] are for text, and no log is that")
	case f.SkipRows != 0 && !hasText && !hasWorkbook:
		return fault.Of(ErrSetting, "[Files.SkipRows] is for text or a workbook, and no log is either")
	}
	return nil
}

func (b *fileBackend) sizes() []int64 {
	sizes := make([]int64, len(b.files))
	for i, file := range b.files {
		sizes[i] = file.size
	}
	return sizes
}

func (b *fileBackend) shard() shard     { return b.part }
func (b *fileBackend) givenDt() float64 { return cmp.Or(b.Resample, b.Dt) }
