// Command sysid identifies linear models of a fleet of similar plants from their
// logs, and of a new plant from a few rows. Run "sysid --help" for its verbs.
package main

import (
	"os"

	"github.com/kindred/kindred/internal/app/cli"
)

func main() { os.Exit(cli.Sysid().Main()) }
