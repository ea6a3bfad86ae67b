// Command kindred-cluster fits a fleet whose logs stay at their sites, through a
// Temporal server. Run "kindred-cluster --help" for its verbs.
package main

import (
	"os"

	"github.com/kindred/kindred/cluster/internal/sites"
	"github.com/kindred/kindred/internal/app/cli"
)

func main() { os.Exit(cli.Cluster(sites.Temporal{}).Main()) }
