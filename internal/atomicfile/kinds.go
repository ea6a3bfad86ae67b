package atomicfile

import (
	"compress/gzip"
	"io"
	"os"
	"regexp"
)

// Kind is a kind of file that Kindred writes.
// One replaces only another of its kind, from any release, or an empty file.
type Kind struct {
	name string
	// mark matches the start of such a file, which may be packed.
	mark   *regexp.Regexp
	packed bool
}

func kind(name, mark string) Kind { return Kind{name: name, mark: regexp.MustCompile(mark)} }

// The kinds.
var (
	Model       = kind("model", `^\s*\{(?s:.*)"format":\s*"kindred-model"`)
	Summary     = Kind{"summary", regexp.MustCompile(`^\{"format":"kindred-summary"`), true}
	Report      = kind("report", `^\s*<!DOCTYPE html>(?s:.*)<nav><a href="#verdict">Verdict</a>`)
	Predictions = kind("table of predictions", `^(plant,run,line,time,"?predicted_|\{"plant":.*"run":.*"predicted":)`)
	Header      = kind("header", `^/\* The \w+ of ".*", written by Kindred`)
	Python      = kind("Python module", `^# The controller of ".*", written by Kindred`)
	MAT         = kind("MAT file", `^MATLAB 5\.0 MAT-file, written by Kindred`)
	Matrices    = kind("table of matrices", `^matrix,row,column,value\r?\ndt,`)
	// NumPy's own archives have a date, and the first member's length before its name.
	NPZ = kind("NumPy file", `^PK\x03\x04(?s:.{6})\x00{16}\x06\x00\x00\x00dt\.npy`)
)

// isAt reports whether a file is of the kind.
func (k Kind) isAt(path string) bool {
	const looked = 64 << 10
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var content io.Reader = file
	if k.packed {
		if content, err = gzip.NewReader(file); err != nil {
			return false
		}
	}
	start, _ := io.ReadAll(io.LimitReader(content, looked)) // A file that is damaged further on is still of its kind.
	return k.mark.Match(start)
}
