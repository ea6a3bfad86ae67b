// Package atomicfile replaces a file all at once, so that a failure or an
// interrupt leaves the old one whole.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Check returns an error if path is plainly no place for a file, so that callers can fail before long work.
func (k Kind) Check(path string) error {
	if err := k.checkTarget(path); err != nil {
		return err
	}
	trial, err := os.CreateTemp(filepath.Dir(target(path)), ".kindred-")
	if err != nil {
		return explain(path, err)
	}
	return explain(path, errors.Join(trial.Close(), os.Remove(trial.Name())))
}

func (k Kind) checkTarget(path string) error {
	// Renaming would destroy a device or a pipe, and pay no heed to a file's protection.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is not an ordinary file", path)
	} else if err == nil && info.Mode().Perm()&0o222 == 0 {
		return fmt.Errorf("cannot write %s: it is read-only", path)
	} else if err == nil && info.Size() > 0 && !k.isAt(path) {
		return fmt.Errorf("cannot write %s: it holds something other than a %s from Kindred; choose another name, "+
			"or remove it", path, k.name)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("cannot write %s: there is no folder %s", path, filepath.Dir(path))
	}
	return nil
}

// Write replaces the file at path, or the one that it links to.
func (k Kind) Write(path string, content []byte) error {
	return k.Stream(path, func(file io.Writer) error {
		_, err := file.Write(content)
		return err
	})
}

// Stream is Write for content that comes in parts.
// After an error from fill, which it returns, the old file is still there.
func (k Kind) Stream(path string, fill func(io.Writer) error) error {
	if err := k.checkTarget(path); err != nil {
		return err
	}
	file, err := stage(target(path))
	if err != nil {
		return explain(path, err)
	}
	defer file.Cleanup()
	if err := fill(explained{file, path}); err != nil {
		return err
	}
	return explain(path, file.CloseAtomicallyReplace())
}

// explained gives a writer's errors the name of the target.
type explained struct {
	io.Writer
	path string
}

func (e explained) Write(p []byte) (int, error) {
	n, err := e.Writer.Write(p)
	return n, explain(e.path, err)
}

func target(path string) string {
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		return linked
	}
	return path
}

func explain(path string, err error) error {
	// The name of the temporary file would only confuse.
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
