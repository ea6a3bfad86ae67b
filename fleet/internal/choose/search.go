package choose

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/validation"
	"github.com/kindred/kindred/repr"
)

// scored is a structure, fitted for one or several lengths of window, with the logarithms of its held-out errors.
type scored struct {
	candidates []*candidate
	// For control, logErrors weigh one step as much as the horizon. ahead has the errors at the horizon alone.
	logErrors, ahead validation.Errors
	// score is the mean of logErrors plus price, the penalty for the structure's size.
	score, price float64
}

func (s scored) facts() structure.Facts { return s.candidates[0].facts }
func (s scored) last() *candidate       { return s.candidates[len(s.candidates)-1] }
func (s scored) logNoise() float64      { return s.candidates[0].LogNoise() }

func (s scored) tried() structure.Tried {
	first := s.candidates[0]
	return structure.Tried{
		Structure: first.Objective.Structure, Theta: first.Typical(), LogNoise: s.logNoise(),
		ExplainsNoise: s.explainsNoise(), LogError: s.score,
	}
}

func byScore(a, b scored) int { return cmp.Compare(a.score, b.score) }

func byNoise(a, b scored) int { return cmp.Compare(a.logNoise(), b.logNoise()) }

// search returns the best structure of some families, with a candidate for each length of window that is worth a trial.
// It reports whether that leaves nothing for a rival to gain.
func (l *learner) search(ctx context.Context, families ...Family) (_ []*candidate, isSettled bool, _ error) {
	var all []scored
	// For control, only a candidate that fits more closely than any of the earlier families can displace their best.
	noiseToBeat := math.Inf(1)
	try := func(ctx context.Context,
		alternatives ...[]structure.Structure) (latest []structure.Tried, best structure.Tried, _ error) {
		l.done += (0.75 - l.done) / 8
		l.Progress(l.stage, l.done)
		found, err := parallel.Map(ctx, len(alternatives), func(i int) ([]scored, error) {
			candidates, err := l.fit(ctx, alternatives[i])
			if err != nil || candidates == nil {
				return nil, err
			}
			if s := (scored{candidates: candidates, score: math.Inf(1)}); !(s.logNoise() < noiseToBeat) {
				return []scored{s}, nil
			}
			s, err := l.score(ctx, candidates, candidates)
			return []scored{s}, err
		})
		if err != nil {
			return nil, best, err
		}
		for _, s := range slices.Concat(found...) {
			if latest = append(latest, s.tried()); s.logNoise() < noiseToBeat {
				all = append(all, s)
			}
		}
		if all != nil {
			best = l.simplest(all).tried()
		}
		return latest, best, nil
	}
	for _, family := range families {
		if all != nil && l.forControl {
			noiseToBeat = slices.MinFunc(all, byNoise).logNoise() - l.closerBy()
		}
		if err := family.Search(ctx, l.Survey, try); err != nil {
			return nil, false, err
		}
	}
	if all == nil {
		return nil, false, fault.Of(repr.ErrNotFinite,
			"the search for a model did not converge: no start could be simulated; "+
				"check that the outputs move, or try another [Settings.Order]")
	}
	first := l.simplest(all)
	if first.facts().Regression {
		return first.candidates, false, nil
	}
	if l.IsAlone() {
		l.plainest = l.plainestOf(all)
	}
	return l.withWindows(ctx, first, all)
}

// fit fits a structure from the best of some alternative starts, and returns no candidate if it cannot be simulated. A
// structure with a noise model can be compared one step ahead. A regression cannot, and so gets a candidate for each
// length of window at once.
func (l *learner) fit(ctx context.Context, alternatives []structure.Structure) (candidates []*candidate, _ error) {
	// A candidate that needs more than searchIterations has states to spare.
	const searchIterations = 15
	if len(alternatives) == 0 {
		return nil, nil
	}
	objective, leads, plants := structure.Objective{Leads: 1, Inflation: 1}, l.leads(), l.Plants
	if !alternatives[0].Facts().Regression {
		objective.MostRows, objective.Iterations, leads, plants = l.sample.rows, searchIterations, leads[:1], l.sample.plants
	}
	objective, start, err := l.bestStart(ctx, objective, alternatives)
	for i := 0; i < len(leads) && err == nil && objective.Structure != nil; i++ {
		var c *candidate
		if c, err = l.learn(ctx, plants, objective, leads[i], start); c == nil || i > 0 && l.destabilises(c, candidates[0]) {
			break
		}
		candidates, start = append(candidates, c), c.Pooled
	}
	return candidates, err
}

// learn fits the plants over windows of so many leads. It returns nil if some plant cannot be simulated so far, as an
// unstable one cannot.
func (l *learner) learn(ctx context.Context, plants []*pem.Plant, objective structure.Objective, leads int,
	start []float64) (*candidate, error) {
	// Errors add up over a window, so a window tells about as much as one step. That is a first guess, which the scatter
	// of the gradient then corrects.
	objective.Leads, objective.Inflation, objective.Variances = leads, float64(leads+1)/2, linalg.Matrix{}
	survey := l.Survey
	survey.Plants = plants
	p, err := fitPopulation(ctx, survey, objective, start)
	if err != nil || p.HasOverflowed() {
		return nil, err
	}
	return l.candidateOf(ctx, p, plants), nil
}

// destabilises reports whether a fit over windows makes free runs grow, where the one-step fit does not. A window may
// be too short to show a mode that the inputs hardly move, and the fits on held-out rows need not have that mode.
func (l *learner) destabilises(window, oneStep *candidate) bool {
	return l.Horizon == predictor.Free && !l.mostGrow(oneStep.population) && l.mostGrow(window.population)
}

// mostGrow reports whether most plants' linear black boxes have a mode that grows over a log.
func (l *learner) mostGrow(p *population) bool {
	s, growing := p.Objective.Structure, 0
	if facts := s.Facts(); facts.Tier != structure.BlackBox || facts.Diverges {
		return false
	}
	for _, fit := range p.Fits {
		exact := structure.Fit{
			Theta: fit.Theta, Factor: linalg.New(len(fit.Theta), 1), Noise: linalg.Identity(p.outputs), Ahead: fit.Variances,
		}
		if linalg.SpectralRadius(s.Plant(l.Layout, l.Units, exact).StateSpace().A) > 1+1/float64(l.TypicalRows) {
			growing++
		}
	}
	return 2*growing > len(p.Fits)
}

// bestStart fits a few plants for a few steps from each alternative. It returns the objective with the best, or with no
// structure if none runs, and the θ to go on from.
func (l *learner) bestStart(ctx context.Context, o structure.Objective,
	alternatives []structure.Structure) (structure.Objective, []float64, error) {
	const plants, iterations = 3, 10
	if len(alternatives) == 1 {
		o.Structure = alternatives[0]
		return o, o.Structure.Facts().Centre, nil
	}
	var start []float64
	least, brief := math.Inf(1), o
	brief.Iterations = iterations
	for _, brief.Structure = range alternatives {
		facts := brief.Structure.Facts()
		fits, err := ask.All(ctx, linalg.EvenlySpaced(l.Plants, plants),
			pem.Fit{Units: l.Units, Objective: brief, Prior: pem.Vague(len(facts.Centre)), Start: facts.Centre})
		if err != nil {
			return o, nil, err
		}
		cost := facts.StartPrice
		for _, fit := range fits {
			cost += fit.Cost / float64(fit.Pairs*len(fits))
		}
		if cost < least {
			o.Structure, start, least = brief.Structure, facts.Centre, cost
			if len(l.Plants) == 1 {
				start = fits[0].Theta
			}
		}
	}
	return o, start, nil
}

// score scores some candidates by the best of the judged ones, on a few sizes of log.
func (l *learner) score(ctx context.Context, candidates, judged []*candidate) (scored, error) {
	// With manyPlants, half as many newcomers serve where each is a whole fit.
	const manyPlants = 8
	facts := candidates[0].facts
	s := scored{candidates: candidates, price: facts.Price}
	if facts.Diverges {
		judged = slices.Compact([]*candidate{judged[0], judged[len(judged)-1]})
	}
	if judged[0].Objective.Leads > 1 {
		s.price += worthAChange
	}
	trials := slices.DeleteFunc(slices.Clone(l.newcomers), func(t pem.Trial) bool { return !math.IsInf(t.Most, 1) })
	if len(trials) > 2 && facts.Order > 0 {
		// A state that short logs cannot show may still matter to the fleet's own plants.
		trials = trials[len(trials)-2:]
	} else if len(trials) > 2 {
		trials = []pem.Trial{trials[0], trials[len(trials)-2]}
	}
	for _, trial := range trials {
		trial.Quick, trial.OneStep = facts.Regression, l.forControl
		if !trial.Quick && len(l.Plants) >= manyPlants {
			trial.Starts /= 2
		}
		var best, bestAhead []float64
		least := math.Inf(1)
		for _, c := range judged {
			errors, ahead, err := l.try(ctx, c, l.settings(c, true), trial)
			if err != nil {
				return s, err
			}
			if means := errors.Means(); errors.Rows > 0 && slices.Min(means) < least {
				least, best, bestAhead = slices.Min(means), errors.Col(floats.MinIdx(means)), ahead.Col(floats.MinIdx(means))
			}
		}
		s.score, s.logErrors, s.ahead = s.score+least/float64(len(trials)), append(s.logErrors, best...),
			append(s.ahead, bestAhead...)
	}
	s.score += s.price
	return s, nil
}
