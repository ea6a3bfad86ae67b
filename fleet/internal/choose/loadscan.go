package choose

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
)

// shortestAfterLoad is the fewest pairs that must follow a load.
const shortestAfterLoad = 10

// loadScan fits a plant with a load at one pair after another.
type loadScan struct {
	pem.Fit
	plant *pem.Plant
	// whole is the fit with no load.
	whole pem.Estimate
	// isGlobal says that this fit may have taken a load for the response, since the steps are few and no fleet bears it
	// out. The response is then searched for afresh beside each load, which is too dear for more than one channel.
	isGlobal bool
}

// loadFit is a fit with a load at some pair. Its cost includes the prior's.
type loadFit struct {
	pem.Estimate
	at   int
	cost float64
	// penaltiesGained is its rise in the log-likelihood over the BIC's penalty, once it is a candidate.
	penaltiesGained float64
}

func byCost(a, b loadFit) int { return cmp.Compare(a.cost, b.cost) }

func newLoadScan(plant *pem.Plant, m Method, units structure.Units) loadScan {
	// Only one step ahead is the cost a likelihood.
	s := loadScan{Fit: pem.Fit{Units: units, Objective: m.loaded().Objective, Prior: m.Prior}, plant: plant}
	s.Objective.Leads, s.Objective.Inflation, s.Objective.MostRows = 1, 1, 0
	// A fit in a wrong minimum, or one that its fleet holds back, would gain from a load anywhere.
	l := m.fitGivingWay(plant, s.Fit)
	s.Prior, s.Start = l.prior, l.fit.Theta
	if s.isGlobal = !l.isBorneOut && pem.IsSingleStepTest(plant.Rows(units)); s.isGlobal {
		s.Prior, s.Start = pem.Vague(len(s.Start)), l.own.Theta
	}
	s.whole = s.Likeliest(plant)
	s.Start = s.whole.Theta
	return s
}

func (s loadScan) fitAt(at int, fit func(*pem.Plant) pem.Estimate) loadFit {
	e := fit(s.plant.WithLoad(at))
	if !e.Runs() {
		return loadFit{Estimate: e, at: at, cost: math.Inf(1)}
	}
	return loadFit{Estimate: e, at: at, cost: e.Cost + s.Prior.Cost(e.Theta)}
}

// promise returns about the least cost with a load at some pair, and a θ to look for it from.
func (s loadScan) promise(at int) loadFit {
	const iterations = 5
	n := pem.Linearise{Units: s.Units, Objective: s.Objective, Theta: s.Start}.Answer(s.plant.WithLoad(at))
	_, fall := s.Prior.Step(n, s.Start)
	near := loadFit{Estimate: s.whole, at: at, cost: n.Cost + s.Prior.Cost(s.Start) - fall}
	if s.isGlobal {
		// The fit with no load has bent its lags and its noise to follow one.
		s.Start, s.Afresh, s.Objective.Iterations = s.Objective.Structure.Facts().Centre, true, iterations
		if far := s.fitAt(at, s.Answer); far.cost < near.cost {
			return far
		}
	}
	return near
}

// candidates returns a fit for each minimum of the cost over the load's position, in the order of time. A minimum must
// promise some price, and come within twice that of the best. A brief search from afar need promise only half.
func (s loadScan) candidates(price float64) (found []loadFit) {
	const places, leastStep = 24, 4
	step := max(s.plant.Pairs/places, leastStep)
	var all []loadFit
	for at := 0; at <= s.plant.Pairs-shortestAfterLoad; at += step {
		all = append(all, s.promise(at))
	}
	highest := slices.MinFunc(all, byCost).cost + 2*price
	if s.isGlobal {
		price /= 2
	}
	highest = min(highest, all[0].cost-price)
	for i, own := range all {
		if own.cost < highest && own.cost <= min(all[i-1].cost, all[min(i+1, len(all)-1)].cost) {
			s.Start = own.Theta
			found = append(found, s.bestNear(own.at, step))
		}
	}
	return found
}

// bestNear moves a load by steps that halve.
func (s loadScan) bestNear(at, step int) loadFit {
	const shortestBefore = 2
	best := s.fitAt(at, s.Likeliest)
	for step = (step + 1) / 2; step > 0; step /= 2 {
		s.Start = best.Theta
		for _, at := range []int{best.at - step, best.at + step} {
			if at < shortestBefore || at > s.plant.Pairs-shortestAfterLoad {
				continue
			}
			if own := s.fitAt(at, s.Answer); own.cost < best.cost {
				best = own
			}
		}
	}
	return best
}

// gainPerReading is the rise in the log-likelihood that a load brings. A model that misses the shape of a rise has most
// of its errors there, and gains from a load where there is none. So the gain is measured in the variance of the errors
// about the load, if that is larger than the rest.
func (s loadScan) gainPerReading(c loadFit) (gain float64) {
	const near = 10
	if c.Variances.Rows == 0 || s.whole.Variances.Rows == 0 {
		return 0
	}
	for i, variance := range c.Variances.Row(0) {
		gain += math.Log(s.whole.Variances.At(0, i)/variance) / 2
	}
	var all, about []float64
	first, rows := 0, s.plant.WithLoad(c.at).Rows(s.Units)
	for i, r := range s.Objective.Structure.Bind(rows, s.Objective).Residuals(s.Objective, c.Theta) {
		for k := range r.Errors.Rows {
			square := floats.Dot(r.Errors.Row(k), r.Errors.Row(k))
			if all = append(all, square); max(first+r.From+k-c.at, c.at-first-r.From-k) <= near {
				about = append(about, square)
			}
		}
		first += rows.Stretches[i].Rows
	}
	if about == nil {
		return gain
	}
	return gain / max(stat.Mean(about, nil)/stat.Mean(all, nil), 1)
}
