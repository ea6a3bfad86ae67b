package design

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// Verdict judges a design's law, wherever it came from.
func (p Plant) Verdict(g *Regulator) structure.Verdict {
	verdict := p.vouch(g)
	verdict.Doubts = slices.Concat(verdict.Doubts, p.extrapolation(g.Point), p.Jump())
	return verdict
}

// Disagreement returns an error unless the parts of a saved design follow from each other, as they do until one of them
// is edited.
func (p Plant) Disagreement(g *Regulator) error {
	setpoint := map[string]float64{}
	for i, name := range p.Layout.Columns() {
		setpoint[name] = g.Point[i]
	}
	if _, _, err := p.equilibrium(setpoint); err != nil {
		return errors.New("gain.setpoint is no equilibrium of the plant")
	}
	own, source := *g.Law, "gain.K and gain.setpoint"
	switch {
	case g.Tuning != nil:
		t := tuner{Plant: p, output: g.Tuning.Output, input: g.Tuning.Input, point: g.Point}
		own, source = *t.lawOf(*g.Tuning, t.sharesIn(g.Feed)), "gain.pid and gain.setpoint"
	case len(g.Own) == 0:
		best, err := regulation{Plant: p, StateSpace: p.Fit.StateSpace(), q: g.Q, r: g.R}.optimal(nil)
		p.ignored = ignoredBy(g.Law)
		if err != nil || !agree(g.K, p.Plain(linalg.From(best.K), nil, g.Point, g.Controlled).K) {
			return errors.New("gain.K does not follow from gain.q and gain.r")
		}
		return checkParts(source, part{"gain.offset", row(g.Offset), row(p.Plain(g.K, nil, g.Point, g.Controlled).Offset)})
	default:
		own.K, own.Next, own.Unwind, p.ignored = g.K.Clone(), g.Next.Clone(), linalg.Matrix{}, ignoredBy(g.Law)
		if p.complete(&own, g.Unwind.Rows, linalg.Indices(g.Inputs)); g.Unwind.Rows > 0 {
			whole := own.Feed.ColRange(g.Disturbances, own.Feed.Cols)
			if size := whole.Norm(); size > 0 {
				along := linalg.Dot(g.Feed.ColRange(g.Disturbances, g.Feed.Cols).Clone(), whole.Clone())
				whole.Scale(min(max(along/(size*size), 0), 1))
			}
			settleIntegrals(&own)
		}
	}
	return checkParts(source, part{"gain.K", g.K, own.K}, part{"gain.law.next", g.Next, own.Next},
		part{"gain.offset", row(g.Offset), row(own.Offset)}, part{"gain.law.feedforward", g.Feed, own.Feed},
		part{"gain.law.resting", g.Resting, own.Resting}, part{"gain.law.settled", g.Settled, own.Settled},
		part{"gain.law.unwind", g.Unwind, own.Unwind}, part{"gain.law.follows", g.Follows, own.Follows})
}

// part is a field of the model file, as it was saved and as it is worked out again.
type part struct {
	name       string
	saved, own linalg.Matrix
}

func row(values []float64) linalg.Matrix { return linalg.Shaped(1, len(values), values) }

func checkParts(source string, parts ...part) (first error) {
	for _, p := range parts {
		if !agree(p.saved, p.own) {
			first = cmp.Or(first, fmt.Errorf("%s does not follow from %s", p.name, source))
		}
	}
	return first
}

// agree allows for the rounding of another machine.
func agree(saved, own linalg.Matrix) bool {
	const relative, absolute = 1e-6, 1e-9
	if saved.Rows*saved.Cols == 0 || saved.Rows != own.Rows || saved.Cols != own.Cols {
		return saved.Rows*saved.Cols == 0 && own.Rows*own.Cols == 0
	}
	return saved.Clone().Add(-1, own).MaxAbs() <= math.Max(relative*own.MaxAbs(), absolute)
}
