package choose

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
)

// population is a fleet's fits under one objective.
type population struct {
	Objective structure.Objective
	// Pooled is the θ that suits all the plants at once, and Fits has each plant's own.
	Pooled  []float64
	Fits    []pem.Estimate
	outputs int
	// atPooled are the plants' equations at the pooled fit.
	atPooled []structure.Normal
}

// fitPopulation fits the pooled model from a start, and then each of a survey's plants.
// Those are fitted twice, the second time under the prior that the first fits give.
func fitPopulation(ctx context.Context, survey pem.Survey, objective structure.Objective,
	start []float64) (*population, error) {
	const refits = 2
	p := &population{Objective: objective, outputs: len(survey.Layout.States)}
	isRegression := objective.Structure.Facts().Regression
	err := p.pool(ctx, survey, start)
	if err != nil {
		return nil, err
	}
	under := pem.Prior{Mean: p.Pooled, Precision: equationsOf(p.sum(), p.Pooled).PerPair().Scale(prior.FirstPairs)}
	starts := slices.Repeat([][]float64{p.Pooled}, len(survey.Plants))
	if survey.IsAlone() {
		under = pem.Vague(len(start))
	}
	if isRegression {
		// A regression's guess is the exact one-step fit.
		clear(starts)
	} else {
		p.Objective.Variances = p.typicalVariances(p.atPooled)
	}
	for round := range refits {
		if p.Fits, err = ask.Each(ctx, survey.Plants, func(plant int) pem.Fit {
			return pem.Fit{Units: survey.Units, Objective: p.Objective, Prior: under, Start: starts[plant]}
		}); err != nil {
			return nil, err
		}
		if round == 0 {
			p.calibrate()
		}
		if isRegression && survey.IsAlone() {
			break
		}
		p.refine(!isRegression || round+1 == refits)
		for plant, fit := range p.Fits {
			starts[plant] = fit.Theta
		}
		if round+1 < refits && !survey.IsAlone() {
			likeliest := p.equations().Likeliest(ctx)
			under = pem.Prior{Mean: likeliest.Mean.Col(0), Precision: likeliest.Precision()}
		}
	}
	return p, nil
}

// refine updates the objective with how the plants' runs start, and if asked with the variances of their errors.
func (p *population) refine(withVariances bool) {
	var starts []structure.Starts
	var normals []structure.Normal
	for _, fit := range p.Fits {
		starts, normals = append(starts, fit.Starts), append(normals, fit.Normal)
	}
	p.Objective.Structure = p.Objective.Structure.Refined(p.Typical(), starts)
	if withVariances {
		p.Objective.Variances = p.typicalVariances(normals)
	}
}

// Centre is the θ that other fits of these plants had best start from.
func (p *population) Centre() []float64 {
	if len(p.Fits) == 1 {
		return p.Fits[0].Theta
	}
	return p.Pooled
}

// Typical is the θ of the plant that is nearest the rest, among those whose search settled.
func (p *population) Typical() []float64 {
	distances := make([]float64, len(p.Fits))
	for i, fit := range p.Fits {
		for _, other := range p.Fits {
			distances[i] += floats.Distance(fit.Theta, other.Theta, 2)
		}
		if fit.Unsettled {
			distances[i] = math.Inf(1)
		}
	}
	return p.Fits[floats.MinIdx(distances)].Theta
}

// Mean is the mean of the plants' θ.
func (p *population) Mean() []float64 {
	mean := make([]float64, len(p.Pooled))
	for _, fit := range p.Fits {
		floats.AddScaled(mean, 1/float64(len(p.Fits)), fit.Theta)
	}
	return mean
}

// LogNoise is the logarithm of the RMS one-step error in the training rows, as a mean over the plants.
func (p *population) LogNoise() float64 {
	if each := p.logNoises(); each != nil {
		return stat.Mean(each, nil)
	}
	return math.Inf(1)
}

func (p *population) logNoises() (each []float64) {
	for _, fit := range p.Fits {
		if fit.Variances.Rows > 0 {
			each = append(each, math.Log(stat.GeometricMean(fit.Variances.Row(0), nil))/2)
		}
	}
	return each
}

// HasOverflowed reports whether some plant could not be simulated.
func (p *population) HasOverflowed() bool {
	return slices.ContainsFunc(p.Fits, func(fit pem.Estimate) bool { return !fit.Runs() })
}

// pool fits one θ to all the plants. Each plant is weighed by its own errors and the typical plant's, which are found
// anew at each round.
func (p *population) pool(ctx context.Context, survey pem.Survey, theta []float64) (err error) {
	const rounds, iterations = 2, 6
	objective := p.Objective
	objective.Pooled = len(survey.Plants)
	equations := func(theta []float64) structure.Normal {
		var failed error
		p.atPooled, failed = ask.All(ctx, survey.Plants,
			pem.Linearise{Units: survey.Units, Objective: objective, Theta: theta})
		err, p.Pooled = cmp.Or(err, failed), theta
		return p.sum()
	}
	equations(theta)
	// With one plant, its own fit comes next, and pooling would only repeat that search.
	for round := 0; round < rounds && (len(survey.Plants) > 1 || objective.Structure.Facts().Regression); round++ {
		objective.Variances = p.typicalVariances(p.atPooled)
		if theta, _, _ = pem.Vague(len(theta)).Minimise(theta, iterations, equations); !slices.Equal(theta, p.Pooled) {
			equations(theta)
		}
	}
	return err
}

func (p *population) sum() structure.Normal {
	size := len(p.Pooled)
	all := structure.Normal{Gradient: make([]float64, size), Information: linalg.New(size, size), RemainingInflation: 1}
	for _, n := range p.atPooled {
		if n.Pairs > 0 {
			all.Cost, all.Pairs, all.RemainingInflation = all.Cost+n.Cost, all.Pairs+n.Pairs, n.RemainingInflation
			floats.Add(all.Gradient, n.Gradient)
			all.Information.Add(1, n.Information)
		}
	}
	return all
}

// calibrate sets the objective's inflation to the typical plant's.
func (p *population) calibrate() {
	var ratios []float64
	for _, fit := range p.Fits {
		if fit.OwnInflation > 0 {
			ratios = append(ratios, fit.OwnInflation)
		}
	}
	if ratios != nil {
		p.Objective.Inflation = max(linalg.Median(ratios), 1)
	}
}

func (p *population) typicalVariances(plants []structure.Normal) linalg.Matrix {
	typical := linalg.Shaped(0, p.outputs, nil)
	for lead := range p.Objective.Leads {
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
			typical.Data = append(typical.Data, linalg.Median(variances))
		}
		typical.Rows++
	}
	return typical
}

// FreeStarts is how many numbers a typical plant's fit has beside θ, for runs that may start anywhere.
func (p *population) FreeStarts() float64 {
	var starts []float64
	for _, fit := range p.Fits {
		starts = append(starts, float64(fit.FreeStarts))
	}
	return linalg.Median(starts)
}
