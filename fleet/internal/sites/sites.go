// Package sites lets a fit run on logs that stay where they are. Whatever it asks of plants travels as the requests of
// package ask, in messages of plain bytes that any transport can carry.
package sites

import (
	"context"
	"errors"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/ask"
	"github.com/kindred/kindred/internal/rounds"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/repr"
)

// Site is a place that answers a fit's messages.
type Site struct {
	Name string
	Ask  func(ctx context.Context, message []byte) ([]byte, error)
}

// ErrTooLarge is what a site gives for a message, or a reply, that its transport cannot carry.
var ErrTooLarge = errors.New("a message is too large")

// Plan is how a site is to read its logs, beyond a fit's settings. The zero value is a fit's first reading.
// It says all that a worker needs, so that any of a site's can take over.
type Plan struct {
	// Lags is 0 for those that the settings give.
	Lags int `json:",omitzero"`
	// Horizon is 0 for that which the settings give.
	Horizon int `json:",omitzero"`
	// FilledUnder has the priors under which, in turn, the actions at a limit are filled in.
	FilledUnder []*repr.Prior `json:",omitempty"`
	// TiedForm, unless it is empty, leaves only one action's free weights in that form to be learnt.
	TiedForm   string `json:",omitzero"`
	TiedAction int    `json:",omitzero"`
}

// Census is what some logs hold, as a plan has them read.
type Census struct {
	Layout  datasets.Layout
	Reading datasets.Reading
	// Names are sorted, and give the plants their indices.
	Names []string
	// Size is that of the pairs whose moments the plants answer on.
	Size rounds.Size
	// Runs holds what screening found.
	Runs []screen.Run
}

// Fleet is the plants of all the sites.
type Fleet struct {
	Census
	Send ask.Transport
}

// Reader has the sites read their logs by a plan.
type Reader func(ctx context.Context, plan Plan) (Fleet, error)

// protocol changes whenever a question or an answer does, since gob would pass over the difference.
const protocol = 8

// message asks for a page of the site's census, unless it has a Batch.
type message struct {
	Protocol int
	// Reading says how the logs are read. It is JSON, which unlike gob writes maps in one order.
	Reading string
	// First is the first plant and run of a page.
	First int
	Batch *ask.Batch
}

// page has some of a census's Names and Runs, of which there are AllRuns.
type page struct {
	Census
	AllRuns int
}

func init() { ask.Meet(message{}) }
