package horizon

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/innovations"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/multistep"
)

// population is a fleet under one objective. Each plant is reduced to normal equations, from which the prior of
// any part of the fleet follows with no more work on rows.
type population struct {
	objective multistep.Objective
	outputs   int
	// atPooled are the plants' equations at the pooled fit, and fits their own.
	pooled   []float64
	atPooled []multistep.Normal
	fits     []multistep.Estimate
}

const (
	// firstPairs is what the prior is worth before the fleet has taught it anything.
	firstPairs = 3
	// Plants are fitted again refits times, and between those the prior takes emRounds on their equations.
	refits, emRounds = 2, 8
)

// learn fits the pooled model from a start, or from nothing, and then each plant.
func (l *learner) learn(ctx context.Context, plants []*multistep.Plant, objective multistep.Objective,
	start []float64) (*population, error) {
	p := &population{objective: objective, outputs: len(l.layout.States)}
	if start == nil {
		start = make([]float64, l.parameters(objective.Lags))
	}
	err := p.pool(ctx, l.units, plants, start)
	if err != nil {
		return nil, err
	}
	everyone, isHidden := linalg.Indices(len(plants)), objective.Form != nil
	prior := multistep.Prior{Mean: p.pooled, Precision: p.perPair(everyone).Scale(firstPairs)}
	if l.alone {
		prior = multistep.Vague(len(start))
	}
	if isHidden {
		p.objective.Variances = p.typicalVariances(p.atPooled)
	}
	for round := range refits {
		before := p.fits
		if p.fits, err = multistep.Ask(ctx, plants, func(plant int) multistep.Question[multistep.Estimate] {
			q := multistep.Fit{Units: l.units, Objective: p.objective, Prior: prior}
			if before != nil {
				q.Start = before[plant].Theta
			} else if isHidden {
				q.Start = p.pooled
			}
			return q
		}); err != nil {
			return nil, err
		}
		if round == 0 {
			p.calibrate()
		}
		if isHidden {
			p.learnHabits()
			p.objective.Form = p.objective.Form.About(p.typical())
		} else if l.alone {
			return p, nil
		}
		if round+1 < refits && !l.alone {
			mean, covariance := p.spread(everyone, false)
			prior = multistep.Prior{Mean: mean, Precision: inverse(covariance)}
		}
	}
	p.objective.Variances = p.typicalVariances(p.normals())
	return p, nil
}

// laggedObjective starts from errors that add up over a window, and so are about as telling as one step's.
// The spread of the gradient then says better.
func (l *learner) laggedObjective(lags, leads int) multistep.Objective {
	return multistep.Objective{Lags: lags, Linear: !l.layout.HasTerms(), Leads: leads, Overstatement: float64(leads+1) / 2}
}

func (p *population) normals() (own []multistep.Normal) {
	for _, fit := range p.fits {
		own = append(own, fit.Normal)
	}
	return own
}

// learnHabits takes in what the plants' fits show of how runs start, and of their errors.
func (p *population) learnHabits() {
	var tallies []innovations.Tally
	for _, fit := range p.fits {
		tallies = append(tallies, fit.Tally)
	}
	p.objective.Form, p.objective.Variances = p.objective.Form.Taught(tallies), p.typicalVariances(p.normals())
}

// centre is the θ that other fits of these plants had best start from.
func (p *population) centre() []float64 {
	if len(p.fits) == 1 {
		return p.fits[0].Theta
	}
	return p.pooled
}

// typical is the θ of the plant that is nearest the rest, among those whose search settled.
func (p *population) typical() []float64 {
	distances := make([]float64, len(p.fits))
	for i, fit := range p.fits {
		for _, other := range p.fits {
			distances[i] += floats.Distance(fit.Theta, other.Theta, 2)
		}
		if fit.Unsettled {
			distances[i] = math.Inf(1)
		}
	}
	return p.fits[floats.MinIdx(distances)].Theta
}

// hasOverflowed reports whether some plant could not be simulated.
func (p *population) hasOverflowed() bool {
	return slices.ContainsFunc(p.fits, func(fit multistep.Estimate) bool { return !(math.Abs(fit.Cost) < math.MaxFloat64) })
}

// pool fits one θ to all the plants. Each is weighed by its own errors and the typical plant's, which are found anew at each round.
func (p *population) pool(ctx context.Context, units multistep.Units, plants []*multistep.Plant, theta []float64) (err error) {
	const rounds, iterations, hiddenIterations = 2, 3, 6
	objective := p.objective
	objective.Pooled = len(plants)
	equations := func(theta []float64) multistep.Normal {
		question := multistep.Linearise{Units: units, Objective: objective, Theta: theta}
		var failed error
		p.atPooled, failed = multistep.Ask(ctx, plants, func(int) multistep.Question[multistep.Normal] { return question })
		err, p.pooled = cmp.Or(err, failed), theta
		return p.sum(linalg.Indices(len(plants)))
	}
	equations(theta)
	// One plant's own fit comes next, and would only repeat the search.
	for round := 0; round < rounds && (objective.Form == nil || len(plants) > 1); round++ {
		objective.Variances = p.typicalVariances(p.atPooled)
		if vague := multistep.Vague(len(theta)); objective.Form == nil {
			theta, _ = vague.Minimise(theta, iterations, equations)
		} else {
			theta, _ = vague.Descend(theta, hiddenIterations, equations)
		}
		if !slices.Equal(theta, p.pooled) {
			equations(theta)
		}
	}
	return err
}

func (p *population) sum(among []int) multistep.Normal {
	size := len(p.pooled)
	all := multistep.Normal{Gradient: make([]float64, size), Information: linalg.New(size, size), Overstatement: p.objective.Overstatement}
	for _, plant := range among {
		if n := p.atPooled[plant]; n.Pairs > 0 {
			all.Cost, all.Pairs = all.Cost+n.Cost, all.Pairs+n.Pairs
			floats.Add(all.Gradient, n.Gradient)
			all.Information.Add(1, n.Information)
		}
	}
	return all
}

// perPair is one pair's share of some plants' information. It is floored, since no direction is worth knowing to more digits.
func (p *population) perPair(among []int) linalg.Matrix {
	const floor = 1e-9
	all := p.sum(among)
	all.Information.Scale(1 / float64(max(all.Pairs, 1)))
	return all.Information.AddDiagonal(floor * all.Information.Trace() / float64(all.Information.Rows))
}

// pooledOf is the pooled fit of some plants, by one step from that of all.
func (p *population) pooledOf(among []int) []float64 {
	step, _ := multistep.Prior{Mean: p.pooled, Precision: p.perPair(among)}.Step(p.sum(among), p.pooled)
	return floats.AddTo(step, step, p.pooled)
}

// calibrate sets the objective's overstatement to the typical plant's.
func (p *population) calibrate() {
	var ratios []float64
	for _, fit := range p.fits {
		if fit.OwnOverstatement > 0 {
			ratios = append(ratios, fit.OwnOverstatement)
		}
	}
	if ratios != nil {
		p.objective.Overstatement = max(median(ratios), 1)
	}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (p *population) typicalVariances(plants []multistep.Normal) linalg.Matrix {
	typical := linalg.Shaped(0, p.outputs, nil)
	for lead := range p.objective.Leads {
		for output := range p.outputs {
			var variances []float64
			for _, fit := range plants {
				if lead < fit.Variances.Rows {
					variances = append(variances, fit.Variances.At(lead, output))
				}
			}
			if variances == nil {
				return typical
			}
			typical.Data = append(typical.Data, median(variances))
		}
		typical.Rows++
	}
	return typical
}

func inverse(m linalg.Matrix) linalg.Matrix { return linalg.FactorSemidefinite(m.Clone()).Inverse() }

// spread returns the mean and covariance of some plants' θ, by expectation and maximisation on their normal equations.
// With tied set, the outputs share one covariance up to their noise, which takes far fewer plants to learn.
func (p *population) spread(among []int, tied bool) (mean []float64, covariance linalg.Matrix) {
	size := len(p.pooled)
	mean, covariance = p.pooledOf(among), inverse(p.perPair(among).Scale(firstPairs))
	for range emRounds {
		prior := multistep.Prior{Mean: mean, Precision: inverse(covariance)}
		estimates, uncertainty := linalg.New(len(among), size), linalg.New(size, size)
		for i, plant := range among {
			fit := p.fits[plant]
			posterior := inverse(fit.Information.Clone().Add(1, prior.Precision))
			downhill := prior.Precision.MulVec(floats.SubTo(make([]float64, size), mean, fit.Theta))
			floats.Sub(downhill, fit.Gradient)
			floats.AddTo(estimates.Row(i), fit.Theta, posterior.MulVec(downhill))
			uncertainty.Add(1, posterior)
		}
		mean = estimates.Means()
		covariance = linalg.Gram(estimates.Centre()).Add(1, uncertainty).Scale(1 / float64(len(among)))
		if tied {
			covariance = p.tie(covariance)
		}
	}
	return mean, covariance
}

// tie returns the nearest Σ ⊗ Ω with a diagonal Σ, that of the one-step noise.
func (p *population) tie(covariance linalg.Matrix) linalg.Matrix {
	width, noise := covariance.Rows/p.outputs, p.objective.Variances.Row(0)
	shared, tied := linalg.New(width, width), linalg.New(covariance.Rows, covariance.Rows)
	for i, variance := range noise {
		shared.Add(1/(variance*float64(p.outputs)), covariance.Block(i*width, i*width, width, width))
	}
	for i, variance := range noise {
		tied.Block(i*width, i*width, width, width).Add(variance, shared)
	}
	return tied
}
