package datasets

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// standardInput is the path that stands for it.
const standardInput = "-"

// spool copies a pipe to a temporary file, since logs are read more than once.
func (f *logFile) spool() (err error) {
	source := f.content
	if source == nil && f.path == standardInput {
		source = os.Stdin
	} else if source == nil {
		pipe, err := os.Open(f.path)
		if err != nil {
			return fmt.Errorf("%s: %w", f.path, errors.Unwrap(err))
		}
		defer pipe.Close()
		source = pipe
	}
	copied, err := os.CreateTemp("", "kindred-log-")
	if err != nil {
		return fmt.Errorf("%s: cannot keep a copy: %w", f.name(), err)
	}
	f.copy = copied.Name()
	f.size, err = io.Copy(copied, io.LimitReader(source, largestPipe+1))
	if err = errors.Join(err, copied.Close()); err != nil {
		return fmt.Errorf("%s: cannot keep a copy: %w", f.name(), err)
	}
	if f.size > largestPipe {
		return fmt.Errorf("%w: %s is over the limit of %d GB for a pipe; save it as a file", ErrData,
			f.name(), largestPipe>>30)
	}
	return nil
}

// largestPipe keeps an endless pipe from filling the disk.
const largestPipe int64 = 4 << 30

func (b *fileBackend) close() (err error) {
	for _, file := range b.files {
		if file.copy != "" {
			err = errors.Join(err, os.Remove(file.copy))
		}
	}
	return err
}
