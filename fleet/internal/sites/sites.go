// Package sites lets a fit run on logs that stay where they are. Whatever it asks of plants travels as the batches of
// package ask, in messages of plain bytes that any transport can carry.
package sites

import (
	"context"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/repr"
)

// Site is a place that answers a fit's messages.
type Site struct {
	Name string
	Ask  func(ctx context.Context, message []byte) ([]byte, error)
}

// Plan is how a site is to read its logs, beyond a fit's settings. The zero value is a fit's first reading.
// It says all that a worker needs, so that any of a site's can take over.
type Plan struct {
	// Lags and InputLags are 0 for the settings' own.
	Lags, InputLags int `json:",omitzero"`
	// Horizon is 0 for the settings' horizon.
	Horizon int `json:",omitzero"`
	// FilledUnder has the priors under which, in turn, the actions at a limit are filled in.
	FilledUnder []*repr.Prior `json:",omitempty"`
}

// Census is what a site's logs hold, as a plan has them read.
type Census struct {
	Layout  datasets.Layout
	Reading datasets.Reading
	Plants  int
	// TooShort is empty, or says why the logs cannot be read so. A fit may then do without that plan.
	TooShort string
}

// Fleet is the plants of all the sites.
type Fleet struct {
	Layout  datasets.Layout
	Reading datasets.Reading
	Places  []ask.Place
}

// Reader has the sites read their logs by a plan.
type Reader func(ctx context.Context, plan Plan) (Fleet, error)

// protocol changes whenever a question or an answer does, since gob would pass over the difference.
const protocol = 21

// message asks for the site's census, unless it has a Batch.
type message struct {
	Protocol int
	// Reading says how the logs are read. It is JSON, which unlike gob writes maps in one order.
	Reading string
	Batch   *ask.Batch
}

func init() { ask.Meet(message{}) }
