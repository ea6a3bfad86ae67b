package repr

import (
	"context"

	"github.com/kindred/kindred/internal/rounds"
)

// LearnRemote is [Learn] for plants that answer questions, wherever they are. The copies are fitted, but have no part
// in what is shared. It takes internal types, so other programs cannot call it, and it may change in any release.
func LearnRemote(ctx context.Context, plants rounds.Plants, size rounds.Size, copies []int, settings Settings) (*Result, error) {
	return learn(ctx, plants, fleetSize{size.Plants, size.Regressors, size.Outputs}, copies, settings)
}

// ServeRemote is a site's side of [LearnRemote], and like it may change in any release.
func ServeRemote(summaries []*Summary, size rounds.Size) (rounds.Plants, error) {
	return local(summaries, size.Regressors, size.Outputs)
}
