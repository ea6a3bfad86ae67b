package choose

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/regressor"
)

// Loads returns, for each plant, the pairs at which a load that nobody logged seems to arrive. A fit would take one for
// part of the response. Cut there, a run starts afresh at a level of its own, and tells only what it can.
func (f *Fleet) Loads(ctx context.Context, layout regressor.Layout, plants []*pem.Plant) ([][]int, error) {
	cuts := make([][]int, len(plants))
	q := loadSearch{Fleet{Units: f.Units, Methods: f.Methods}, layout}
	// An integrator or a black box may have been chosen just to follow the load.
	// A filter cannot run on rows that have lags.
	if f.plainest != nil && layout.Lags == 1 {
		q.Fleet.Methods = []Method{*f.plainest}
	}
	if _, isLoadable := q.Fleet.Chosen().(structure.Loadable); !isLoadable {
		return cuts, nil
	}
	found, err := ask.All(ctx, plants, q)
	for i, at := range found {
		if at > 0 {
			cuts[i] = []int{at}
		}
	}
	return cuts, err
}

// loadSearch asks a plant for the pair at which a cut gains most, or 0 if chance explains that.
type loadSearch struct {
	Fleet  Fleet
	Layout regressor.Layout
}

func init() { ask.Handle[loadSearch]() }

func (q loadSearch) Answer(plant *pem.Plant) int {
	// Among more runs or rows, a load shows as noise that the fit allows for.
	const mostRuns, mostPairs, places, shortest = 2, 4000, 24, 10
	rows := plant.Rows(q.Fleet.Units)
	if len(rows.Stretches) > mostRuns || plant.Pairs > mostPairs || plant.Pairs < 4*shortest {
		return 0
	}
	_, m := q.Fleet.methodOf(plant, q.Layout, 0)
	if m.Prior.Precision.Rows == 0 {
		return 0
	}
	// Only one step ahead is the cost a likelihood.
	fit := pem.Fit{Units: q.Fleet.Units, Objective: m.loaded().Objective, Prior: m.Prior}
	fit.Objective.Leads, fit.Objective.Inflation, fit.Objective.MostRows = 1, 1, 0
	// A fit in a wrong minimum, or one that its fleet holds back, would gain from any cut.
	l := m.fitGivingWay(plant, fit)
	fit.Prior, fit.Start = l.prior, l.fit.Theta
	whole, facts := fit.Likeliest(plant), m.Objective.Structure.Facts()
	fit.Start = whole.Theta
	cost := func(e pem.Estimate) float64 { return e.Cost + fit.Prior.Cost(e.Theta) }
	promise := func(p *pem.Plant) float64 {
		n := pem.Linearise{Units: fit.Units, Objective: fit.Objective, Theta: fit.Start}.Answer(p)
		_, fall := fit.Prior.Step(n, fit.Start)
		return n.Cost - fall
	}
	// A cut frees a state, the drives' past, a level and its own position. As with a free start, the penalty is twice
	// that of the BIC.
	readings := float64(plant.Pairs) / float64(max(facts.Hold, 1))
	price := float64(facts.Order+q.Layout.Drives()+len(q.Layout.States)+1) * math.Log(readings)
	step, at, least := max(plant.Pairs/places, shortest), 0, promise(plant)-price/2
	for cut := step; cut <= plant.Pairs-shortest; cut += step {
		if own := promise(plant.Cut([]int{cut})); own < least {
			at, least = cut, own
		}
	}
	if at == 0 {
		return 0
	}
	best := fit.Likeliest(plant.Cut([]int{at}))
	for ; step > 0; step /= 2 {
		fit.Start = best.Theta
		for _, cut := range []int{at - step, at + step} {
			if cut < shortest || cut > plant.Pairs-shortest {
				continue
			}
			if own := fit.Answer(plant.Cut([]int{cut})); cost(own) < cost(best) {
				at, best = cut, own
			}
		}
	}
	if best.Variances.Rows == 0 || whole.Variances.Rows == 0 {
		return 0
	}
	gain := 0.0
	for i, variance := range best.Variances.Row(0) {
		gain += readings / 2 * math.Log(whole.Variances.At(0, i)/variance)
	}
	// No model is exact, and a cut gains from that too. The inflation says how much less the rows then count for.
	inflation := max(best.OwnInflation, 1)
	if m.Shape != prior.Alone {
		inflation = max(inflation, m.Objective.Inflation)
	}
	if !(gain/inflation/noisiness(fit, plant.Cut([]int{at}), best.Theta, at) > price) {
		return 0
	}
	return at
}

// noisiness is the variance of the errors about a cut, over that of all, and at least 1.
// A model that misses the shape of a rise has most of its errors there, and gains from a cut with no load at all.
func noisiness(fit pem.Fit, plant *pem.Plant, theta []float64, at int) float64 {
	const near = 10
	var all, about []float64
	first, rows := 0, plant.Rows(fit.Units)
	for i, r := range fit.Objective.Structure.Bind(rows, fit.Objective).Residuals(fit.Objective, theta) {
		for k := range r.Errors.Rows {
			square := floats.Dot(r.Errors.Row(k), r.Errors.Row(k))
			if all = append(all, square); max(first+r.From+k-at, at-first-r.From-k) <= near {
				about = append(about, square)
			}
		}
		first += rows.Stretches[i].Rows
	}
	if about == nil {
		return 1
	}
	return max(stat.Mean(about, nil)/stat.Mean(all, nil), 1)
}
