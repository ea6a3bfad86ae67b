// Command imitate learns linear gains from many experts' demonstrations, and that of
// a new expert from a few rows. Run "imitate --help" for its verbs.
package main

import (
	"os"

	"github.com/kindred/kindred/internal/app/cli"
)

func main() { os.Exit(cli.Imitate().Main()) }
