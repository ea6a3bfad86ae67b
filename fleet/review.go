package fleet

import (
	"slices"

	"github.com/kindred/kindred/fleet/internal/design"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
)

// Reviewed returns a copy of the model in which each gain's verdict is worked out again from its numbers, since a file
// or a caller may have changed those. A gain whose fields disagree gives [ErrModel].
func (m *Model) Reviewed() (*Model, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	reviewed := *m
	reviewed.Plants = slices.Clone(m.Plants)
	for i := range reviewed.Plants {
		if err := m.review(&reviewed.Plants[i]); err != nil {
			return nil, err
		}
	}
	return &reviewed, nil
}

// closing returns a plant, ready for design, with the gain that another holds, or the same.
func (m *Model) closing(p, holder *Plant) (design.Plant, *design.Regulator) {
	near, _ := m.linearized(p, nil) // Only a setpoint can fail.
	g := &design.Regulator{Law: m.lawOf(holder), Q: linalg.From(holder.Gain.Q), R: linalg.From(holder.Gain.R)}
	if t := holder.Gain.Tuning; t != nil {
		g.Tuning, near.Doubts = new(m.perSample(*t)), p.doubtsOn(t.Input)
	}
	return near, g
}

// review replaces any gain of a plant by a copy with its verdict. A doubt that was saved with it stands.
func (m *Model) review(p *Plant) error {
	if p.Gain == nil {
		return nil
	}
	gain := *p.Gain
	near, g := m.closing(p, p)
	if err := near.Disagreement(g); err != nil {
		return fault.Of(ErrModel, "plant %q: %v, so its gain was edited and is not vouched for; design it again", p.Name, err)
	}
	if verdict := near.Verdict(g); verdict.Doubts != nil || gain.Vouched {
		gain.Vouched, gain.Doubts, gain.Stability = verdict.Doubts == nil, verdict.Doubts, verdict.Stability
	}
	p.Gain = &gain
	return nil
}
