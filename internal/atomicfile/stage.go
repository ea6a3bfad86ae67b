//go:build !windows

package atomicfile

import (
	"path/filepath"

	"github.com/google/renameio/v2"
)

// stage makes the new file beside its target, so that it has that folder's group, and no copy is left elsewhere after a
// kill.
func stage(path string) (*renameio.PendingFile, error) {
	return renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666),
		renameio.WithExistingPermissions())
}
