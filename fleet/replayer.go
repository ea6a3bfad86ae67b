package fleet

import (
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/replay"
)

// replayer replays one run as its pairs come.
type replayer struct {
	plant  *Plant
	run    *replay.Run
	strays []replay.Stray
	// columns are the latest states and actions.
	columns []float64
}

// newReplayer returns nil if the expert's plant is unknown.
func (m *Model) newReplayer(p *Plant, d *Dynamics) (_ *replayer, err error) {
	loop := replay.Loop{Layout: arx.LayoutOf(m.Layout), Limits: m.outputLimits()}
	if m.replays == nil || m.replays.Units.Scale == nil || !replay.Serves(loop.Layout) {
		return nil, nil
	}
	plant := m.replays.Plant
	if d != nil {
		plant, err = m.plantsIn(d)(p.Name)
	}
	if plant == nil {
		return nil, err
	}
	loop.Plant = *plant
	return &replayer{plant: p, run: loop.Start(p.fit(m.Layout).Whole()), strays: make([]replay.Stray, len(m.States))}, nil
}

// next returns the replayed states and then actions of a pair's row.
func (r *replayer) next(pair datasets.Pair) []float64 {
	if !pair.Follows {
		r.run.Reset()
	}
	r.run.Step(pair.Z, pair.Y)
	r.columns = append(append(r.columns[:0], pair.Z[:len(r.strays)]...), pair.Y...)
	r.run.Limits.Clip(r.columns[len(r.strays):])
	for i, stray := range r.run.Latest() {
		if i < len(r.strays) {
			r.strays[i].Add(r.columns[i], stray)
		}
		r.columns[i] += stray
	}
	return r.columns
}

// merge takes in another run of the same expert.
func (r *replayer) merge(other *replayer) {
	for i, stray := range other.strays {
		r.strays[i].Merge(stray)
	}
}
