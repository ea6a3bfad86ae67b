package cli

import "runtime/debug"

// Version returns the module's version, which go build takes from the repository's tag or commit.
func Version() string {
	if info, found := debug.ReadBuildInfo(); found && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
