package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
)

// staged stands in for renameio's file, which Windows lacks since it does not promise that a rename is atomic.
type staged struct {
	*os.File
	target string
}

func stage(path string) (staged, error) {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	return staged{file, path}, err
}

func (s staged) CloseAtomicallyReplace() error {
	if err := errors.Join(s.Sync(), s.Close()); err != nil {
		return err
	}
	return os.Rename(s.Name(), s.target)
}

// Cleanup finds nothing to do after a rename.
func (s staged) Cleanup() error { return errors.Join(s.Close(), os.Remove(s.Name())) }
