// Package remote is what the cluster module hands to package fleet.
package remote

import (
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/rounds"
	"github.com/kindred/kindred/internal/screen"
)

// Fleet is one whose summaries are elsewhere.
type Fleet struct {
	Layout  datasets.Layout
	Reading datasets.Reading
	// Names are sorted, and give the order of Plants.
	Names  []string
	Plants rounds.Plants
	// Runs holds what screening found.
	Runs []screen.Run
}

// Site is the logs at one.
type Site struct{ Logs *datasets.Logs }
