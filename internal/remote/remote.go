// Package remote is what the cluster module and package fleet hand to one another.
package remote

import (
	"context"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/errand"
	"github.com/kindred/kindred/internal/rounds"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/repr"
)

// Plan is how a site is to read its logs, beyond a fit's settings. The zero value is a fit's first reading.
// It says all that a worker needs, so that any of a site's can take over.
type Plan struct {
	// Lags is 0 for those that the settings give.
	Lags int `json:",omitzero"`
	// FilledUnder has the priors under which, in turn, the actions at a limit are filled in.
	FilledUnder []*repr.Prior `json:",omitempty"`
	// TiedForm, unless it is empty, leaves only one action's free weights in that form to be learnt.
	TiedForm   string `json:",omitzero"`
	TiedAction int    `json:",omitzero"`
}

// Sites have their logs read by a plan.
type Sites func(ctx context.Context, plan Plan) (Fleet, error)

// Fleet is one whose rows are elsewhere.
type Fleet struct {
	Layout  datasets.Layout
	Reading datasets.Reading
	// Names are sorted, and give the order of Plants and of Courier's.
	Names   []string
	Plants  rounds.Plants
	Courier errand.Courier
	// Size is that of the pairs that Plants answer on.
	Size rounds.Size
	// Runs holds what screening found.
	Runs []screen.Run
}

// Site is the logs at one.
type Site struct {
	Logs *datasets.Logs
	Plan Plan
}
