package horizon

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/innovations"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/multistep"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/rounds"
	"github.com/kindred/kindred/internal/words"
	"github.com/kindred/kindred/repr"
)

// Hidden is what is asked of a model with hidden states.
type Hidden struct {
	// Order is 0 to choose it.
	Order int
	// Of the Wishes' dead times, those that are not fixed are searched for.
	innovations.Wishes
	// Lagged says that a lagged regression may be chosen instead.
	Lagged bool
}

const (
	// Orders that nobody asked for stop at mostAutoOrder, or at mostAutoHidden parameters.
	mostAutoOrder, mostAutoHidden = 12, 160
	longestChain                  = 3
	// valuesPerParameter is the least that supports an order.
	valuesPerParameter = 4
	// A state must lower the logarithm of the held-out error by worthAState, and a chain's lag by half that.
	// Longer windows and a lagged model must lower it by worthAChange.
	worthAState, worthAChange = 0.01, 0.02
	// clearlyCloser is a fall in the logarithm of a fit's own errors that its added parameters cannot explain.
	clearlyCloser = 0.1
	// searchRows is shared out among the plants while candidates are compared, but for each having fewestSearchRows.
	searchRows, fewestSearchRows = 16000, 1200
	// searchIterations are for each fit of a candidate. One that needs more has states to spare.
	searchIterations = 15
	// usualHorizon is where a model that must suit both control and simulation is judged, beside one step.
	usualHorizon = 50
	// warmUpRows set the state before a test, where the runs can spare them.
	warmUpRows = 20
)

// hiddenParameters is about how many an order has.
func (l *learner) hiddenParameters(order int) int {
	outputs, drives := len(l.layout.States), l.layout.Drives()
	count := order*(drives+2*outputs) + 3*outputs + drives
	if l.Hidden.Feedthrough {
		count += outputs * drives
	}
	return count
}

// orders returns those to try.
func (l *learner) orders() (orders []int, _ error) {
	values := l.budget * len(l.layout.States)
	isSupported := func(order int) bool {
		return valuesPerParameter*l.hiddenParameters(order) <= values && 2*(order/len(l.layout.States)+2) <= l.reach
	}
	first := cmp.Or(l.Hidden.Order, 1)
	if count := l.hiddenParameters(first); first > mostParameters || count > mostParameters {
		return nil, fault.Of(datasets.ErrSetting, "a model with hidden states takes up to %d parameters a plant, and order %d has %d; "+
			"use fewer columns, or a lower [Settings.Order]", mostParameters, first, count)
	} else if !isSupported(first) {
		return nil, fault.Of(repr.ErrTooFewSamples, "%s, in runs of about %d, cannot support order %d with its %d parameters; "+
			"log more rows, or use fewer columns or a lower [Settings.Order]", words.Count(l.budget, "sample"), l.reach, first, count)
	}
	orders = []int{first}
	for order := 2; l.Hidden.Order == 0 && order <= mostAutoOrder && isSupported(order) &&
		l.hiddenParameters(order) <= mostAutoHidden; order++ {
		orders = append(orders, order)
	}
	return orders, nil
}

// scored is a candidate with the logarithm of its held-out error. The score includes the price of its size.
type scored struct {
	*candidate
	score, price float64
	byPlant      []float64
	// oneStep is the candidate that this lengthens, or nil.
	oneStep *candidate
}

func byScore(a, b scored) int { return cmp.Compare(a.score, b.score) }

// standardError is that of the gap between two scores, or 0 where too few plants say.
func standardError(a, b scored) float64 {
	if len(a.byPlant) < smallestFleet || len(a.byPlant) != len(b.byPlant) {
		return 0
	}
	gaps := floats.SubTo(make([]float64, len(a.byPlant)), a.byPlant, b.byPlant)
	return stat.StdErr(stat.StdDev(gaps, nil), float64(len(gaps)))
}

// simplest returns the candidate with the lowest price, of those that only chance may have kept from the best score.
func (l *learner) simplest(all []scored) scored {
	if l.forControl {
		all = slices.DeleteFunc(slices.Clone(all), func(s scored) bool {
			return slices.ContainsFunc(all, func(rival scored) bool { return l.refutes(rival, s) })
		})
	}
	best := slices.MinFunc(all, byScore)
	isWorse := func(s scored) bool {
		// The errors of one step are so many that a clear gain in them is no chance.
		if l.ownRowsTell(best, s) && s.logNoise() > best.logNoise()+worthAState {
			return s.score > best.score
		}
		return s.score-best.score > standardError(s, best)
	}
	return slices.MinFunc(slices.DeleteFunc(slices.Clone(all), isWorse), func(a, b scored) int { return cmp.Compare(a.price, b.price) })
}

// refutes reports whether a rival fits the plants' own rows clearly better, by Schwarz's criterion, and is not clearly worse on
// others. What is held out of a step test is mostly its flat end, which cannot tell a second lag from more dead time.
func (l *learner) refutes(rival, s scored) bool {
	const clearly, clearDeviations = 0.025, 3
	values := float64(l.typicalRows * len(l.layout.States))
	chance := float64(max(len(rival.pooled)-len(s.pooled), 0)) * math.Log(values) / (2 * values)
	return l.ownRowsTell(rival, s) && rival.logNoise()+chance+clearly < s.logNoise() &&
		rival.score-s.score <= clearDeviations*standardError(rival, s)
}

// ownRowsTell reports whether a rival's closer fit to the rows that it was given counts for it. In a fleet, many states must
// earn their place on held-out rows alone: they can follow a sensor's filtered noise, and a short test then cannot hold them.
func (l *learner) ownRowsTell(rival, s scored) bool {
	return rival.objective.Leads == s.objective.Leads && (l.alone || rival.objective.Form.Order <= longestChain)
}

// chooseHidden returns the one-step candidate with the best form, and then any with longer windows that is better.
// It reports whether a lagged model could do better still.
func (l *learner) chooseHidden(ctx context.Context) (_ []*candidate, worthLagged bool, _ error) {
	all, err := l.tryOrders(ctx)
	if err != nil {
		return nil, false, err
	}
	first := l.simplest(all)
	white, feedback, err := l.leftover(ctx, first.population)
	// Under feedback only one step ahead tells of the plant itself.
	if err != nil || l.Horizon == 1 || l.forControl && feedback {
		return []*candidate{first.candidate}, false, err
	}
	// A plant alone leaves a core for the runner-up.
	chosen := []scored{first}
	if others := slices.DeleteFunc(all, func(s scored) bool { return s.candidate == first.candidate }); l.alone && len(others) > 0 {
		chosen = append(chosen, slices.MinFunc(others, byScore))
	}
	longer, err := parallel.Map(ctx, len(chosen), func(i int) ([]scored, error) { return l.lengthen(ctx, chosen[i]) })
	if err != nil {
		return nil, false, err
	}
	best := l.simplest(append(slices.Concat(longer...), first))
	candidates := slices.DeleteFunc([]*candidate{best.oneStep, best.candidate}, func(c *candidate) bool { return c == nil })
	return candidates, l.Hidden.Lagged && !(l.forControl && white), nil
}

// tryOrders returns at least one candidate.
func (l *learner) tryOrders(ctx context.Context) (all []scored, _ error) {
	orders, err := l.orders()
	if err != nil {
		return nil, err
	}
	seeds, err := l.seeds(ctx)
	if err != nil {
		return nil, err
	}
	// Orders go two at a time on any number of cores, so that the search stops at the same one.
	for pair := range slices.Chunk(orders, 2) {
		l.Progress(0.05 + 0.4*(1-1/math.Sqrt(float64(pair[0]))))
		tried, err := parallel.Map(ctx, len(pair), func(i int) ([]scored, error) { return l.tryOrder(ctx, seeds, pair[i]) })
		if err != nil {
			return nil, err
		}
		found := slices.Concat(tried...)
		// States that do not yet predict better are still worth going on from, if they clearly fit better.
		isClosing := all != nil && found != nil && leastNoise(found) < leastNoise(all)-clearlyCloser
		all = append(all, found...)
		if all == nil {
			continue
		}
		if best := l.simplest(all).objective.Form; !isClosing && pair[0] > 1 && (pair[0] > best.Order || best.Chain) {
			break
		}
		// The dead times show by now, and each guess at them costs a fit.
		if pair[0] > longestChain-1 {
			seeds = nearestSeeds(seeds, l.simplest(all).objective.Form)
		}
	}
	if all == nil {
		return nil, fault.Of(repr.ErrNotFinite, "the search for a model with hidden states did not converge: no start gave a stable filter; "+
			"check that the outputs move, or try another [Settings.Order]")
	}
	return all, nil
}

// logNoise is the logarithm of the one-step error that a candidate leaves in its own rows.
func (s scored) logNoise() float64 {
	return math.Log(stat.GeometricMean(s.objective.Variances.Row(0), nil)) / 2
}

func leastNoise(all []scored) float64 {
	return slices.MinFunc(all, func(a, b scored) int { return cmp.Compare(a.logNoise(), b.logNoise()) }).logNoise()
}

// tryOrder returns the general form of an order, and the chain of lags like it, as far as they can be fitted.
func (l *learner) tryOrder(ctx context.Context, seeds []seed, order int) ([]scored, error) {
	var forms []*innovations.Form
	for _, s := range seeds {
		forms = append(forms, s.Start(order, s.wishes))
	}
	general, err := l.tryForms(ctx, forms)
	if err != nil || general == nil || order > longestChain {
		return general, err
	}
	form, forms := general[0].objective.Form, nil
	for _, s := range seeds {
		if s.pooled {
			forms = append(forms, innovations.ChainLike(form.System(general[0].pooled), order, form.Noise, s.wishes))
		}
	}
	chain, err := l.tryForms(ctx, forms)
	return append(general, chain...), err
}

// tryForms returns the candidate from the best of some starts, or none.
func (l *learner) tryForms(ctx context.Context, forms []*innovations.Form) ([]scored, error) {
	objective := multistep.Objective{
		Lags: 1, Leads: 1, Overstatement: 1, MostRows: max(searchRows/len(l.judged), fewestSearchRows),
		Iterations: searchIterations,
	}
	if l.alone {
		objective.MostRows = max(searchRows/2/len(l.layout.States), 2*fewestSearchRows)
	}
	form, start, err := l.bestStart(ctx, objective, forms)
	objective.Form = form
	if err != nil || form == nil {
		return nil, err
	}
	return l.tryObjective(ctx, objective, start)
}

func (l *learner) tryObjective(ctx context.Context, objective multistep.Objective, start []float64) ([]scored, error) {
	p, err := l.learn(ctx, l.judged, objective, start)
	if err != nil || p.hasOverflowed() {
		return nil, err
	}
	if l.alone {
		// Its trials start from its own fit, which the first steps already forget.
		p.objective.Iterations = searchIterations / 2
	}
	s := scored{candidate: l.candidateOf(p)}
	if s.score, s.byPlant, err = l.coarseScores(ctx, []*candidate{s.candidate}); err != nil {
		return nil, err
	}
	s.price = worthAState * float64(objective.Form.Order)
	if objective.Form.Chain {
		s.price /= 2
	}
	if objective.Leads > 1 {
		s.price += worthAChange
	}
	s.score += s.price
	return []scored{s}, nil
}

// lengthen fits a one-step candidate again over longer windows, each from the one before.
func (l *learner) lengthen(ctx context.Context, from scored) (all []scored, _ error) {
	for _, leads := range l.leads()[1:] {
		objective := from.objective
		objective.Leads, objective.Overstatement, objective.Variances = leads, float64(leads+1)/2, linalg.Matrix{}
		objective.Iterations = searchIterations
		found, err := l.tryObjective(ctx, objective, from.centre())
		if err != nil || found == nil {
			return all, err
		}
		found[0].oneStep = cmp.Or(from.oneStep, from.candidate)
		all, from = append(all, found...), found[0]
	}
	return all, nil
}

// leftover reports whether a population's one-step errors are white, and whether most plants' inputs answer them.
func (l *learner) leftover(ctx context.Context, p *population) (white, feedback bool, _ error) {
	answers, err := multistep.Ask(ctx, l.judged, func(plant int) multistep.Question[multistep.Leftover] {
		return multistep.Residuals{Units: l.units, Objective: p.objective, Theta: p.fits[plant].Theta}
	})
	if err != nil {
		return false, false, err
	}
	var all rounds.Autocovariance
	answering := 0
	for _, own := range answers {
		if diagnose.Answers(own.Motions, own.Largest()) {
			answering++
		}
		all.Merge(own.Autocovariance)
	}
	return diagnose.WhitenessOf(all.Largest()).White, 2*answering >= len(answers), nil
}
