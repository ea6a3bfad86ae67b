package main

import "context"

// stepSearch asks what holds figure 4 back: the plants, the size of the step, or its being one number for all
// directions.
func (e effort) stepSearch() *figure {
	steps := []float64{0.03, 0.1, 0.3, 1, 3, 10}
	worlds := []struct {
		name string
		make worldMaker
	}{{"0 to 1", imitation}, {"−1 to 1", centredImitation}}
	return &figure{name: "4-steps", title: "Imitation, by step", xLabel: "step, over the inverse of FᵀF or of its norm",
		yLabel: "subspace distance", trials: e.trials,
		trial: func(ctx context.Context, seed uint64) (samples []sample, _ error) {
			for _, kind := range worlds {
				w, err := kind.make(seed, allTasks)
				if err != nil {
					return nil, err
				}
				var updates []update
				for _, step := range steps {
					updates = append(updates, alternating{step / w.greatestDiversity(), true, true, false}.update,
						alternating{step, true, true, true}.update)
				}
				phis, err := w.settleEach(ctx, updates, allTasks, w.batchSize, e.rounds)
				if err != nil {
					return nil, err
				}
				for i, step := range steps {
					samples = append(samples, sample{kind.name + ", DFW", step, w.distance(phis[2*i].Dense())},
						sample{kind.name + ", preconditioned", step, w.distance(phis[2*i+1].Dense())})
				}
			}
			return samples, nil
		}}
}
