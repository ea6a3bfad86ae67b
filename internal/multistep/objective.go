package multistep

import (
	"cmp"
	"math"
	"slices"
	"weak"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/innovations"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/terms"
)

// Objective is the error that a fit minimises.
type Objective struct {
	Lags int `json:"lags"`
	// Linear leaves out the plants' terms, to show what those gain.
	Linear bool `json:"-"`
	// Leads is how many steps each window is run.
	Leads int `json:"leads"`
	// Overstatement is how many times too sure of θ the objective is. It takes each pair as evidence of its own,
	// but windows overlap and their errors have memory. Validation allows for that in the fit, and this in its error bars.
	Overstatement float64 `json:"overstatement"`
	// Variances are the fleet's errors, with a row per lead and a column per output, or empty.
	// They count as fleetPairs beside a plant's own.
	Variances linalg.Matrix `json:"variances"`
	// Pooled is the number of plants that share θ, or 0. Those variances then count as much as a plant's own,
	// since the fit would otherwise close in on the few plants that it suits.
	Pooled int `json:"-"`
	// Form is nil for a lagged model. Otherwise θ is in it, and its windows branch off the filter.
	Form *innovations.Form `json:"form,omitempty"`
	// MostRows and Iterations, unless they are 0, bound the work on a Form while it is one candidate of many.
	MostRows, Iterations int `json:"-"`
}

// borrowed returns how many pairs the fleet's variances count as, beside so many of a plant's.
func (o Objective) borrowed(pairs int) float64 {
	switch {
	case o.Variances.Rows == 0:
		return 0
	case o.Pooled > 0:
		return float64(pairs)
	}
	return fleetPairs
}

// problem is some of a plant's rows, ready for one kind of model.
type problem interface {
	// linearise gives a Cost that is NaN or infinite if the simulation overflows.
	linearise(o Objective, theta []float64, withSpread bool) Normal
	// fit starts from the prior, unless it is given a start.
	fit(o Objective, prior Prior, start []float64) ([]float64, Normal)
	// oneStepNoise follows a linearisation with its spread.
	oneStepNoise(theta []float64, variances linalg.Matrix) linalg.Matrix
}

func (p *Plant) problem(units Units, o Objective) problem {
	if o.Form != nil {
		return runsOf(p.standard(units), o)
	}
	return p.windows(units, o)
}

const (
	fleetPairs = 2
	// leastVariance is that of rounding, in standard units.
	leastVariance = 1e-13
	// stepsPerPass bounds the windows times their length, but for there being fewestWindows.
	stepsPerPass, fewestWindows, mostWindows = 2400, 24, 1000
	// A pooled fit shares out pooledSteps, but for each plant having fewestSteps.
	pooledSteps, fewestSteps = 24 * stepsPerPass, stepsPerPass / 4
)

// sample is stretches of pairs in standard units, with the lags of an objective. They lack the terms, which a simulation works out.
type sample struct {
	stretches     []linalg.Matrix
	lags, outputs int
	terms         *terms.Tape
	// products holds their places in θ.
	products []int
}

// standard returns the plant's stretches with its own lags.
func (p *Plant) standard(units Units) []linalg.Matrix {
	centre, scale := units.ofPair(p.layout)
	stretches := p.stretches()
	for _, rows := range stretches {
		rows.AddToRows(-1, centre).ScaleCols(linalg.Reciprocals(scale))
	}
	return stretches
}

func (p *Plant) sample(stretches []linalg.Matrix, units Units, o Objective) sample {
	lags := o.Lags
	s := sample{lags: lags, outputs: len(p.layout.States)}
	if !o.Linear {
		s.terms = p.layout.WithLags(lags).StandardTape(units.Centre, units.Scale)
		s.products = Products(p.layout.WithLags(lags))
	}
	for _, rows := range stretches {
		if lags > p.layout.Lags {
			rows = p.layout.Lengthen(rows, lags)
		}
		s.stretches = append(s.stretches, rows)
	}
	return s
}

// Products returns the places in θ of a degree's products.
func Products(layout regressor.Layout) (places []int) {
	width, count := layout.Width(), int(layout.CountProducts())
	for output := range layout.States {
		for i := range count {
			places = append(places, output*(width+1)+width-count+i)
		}
	}
	return places
}

func (s sample) pairs() (count int) {
	for _, rows := range s.stretches {
		count += rows.Rows
	}
	return count
}

func (s sample) model(theta []float64) predictor.Lagged {
	return predictor.Lagged{Weights: linalg.Shaped(s.outputs, len(theta)/s.outputs, theta).T(), OutputLags: s.lags, Terms: s.terms}
}

// whole returns all the pairs, with their terms.
func (s sample) whole() linalg.Matrix {
	return regressor.WithTerms(linalg.Stacked(s.stretches...), s.terms)
}

// serves reports whether a sample was made for an objective like this one.
func (p *Plant) serves(s sample, o Objective) bool {
	return s.lags == o.Lags && (s.terms != nil) == (p.layout.HasTerms() && !o.Linear)
}

// windows are evenly spread over a sample, in order of falling length.
type windows struct {
	sample
	rows []linalg.Matrix
	// spans holds the stretch of time that each starts in. Errors in different spans are about independent.
	spans []int
	// start is that of every fit with terms and no fleet, once one has found it.
	start *[]float64
}

func (s sample) windows(leads, steps int) windows {
	const mostSpans = 48
	total := s.pairs()
	count, spanLength := min(total, min(max(steps/leads, fewestWindows), mostWindows*steps/stepsPerPass)), max(2*leads, total/mostSpans)
	type window struct{ at, stretch, start, length int }
	all := make([]window, count)
	stretch, first := 0, 0
	for i := range count {
		at := i * total / count
		for ; at >= first+s.stretches[stretch].Rows; stretch++ {
			first += s.stretches[stretch].Rows
		}
		all[i] = window{at, stretch, at - first, min(leads, first+s.stretches[stretch].Rows-at)}
	}
	slices.SortFunc(all, func(a, b window) int { return cmp.Or(b.length-a.length, a.at-b.at) })
	w := windows{s, make([]linalg.Matrix, count), make([]int, count), new([]float64)}
	for i, own := range all {
		w.rows[i], w.spans[i] = s.stretches[own.stretch].RowRange(own.start, own.start+own.length), own.at/spanLength
	}
	return w
}

// latestWindows are those of a plant's latest question. They are held weakly, so that a large fleet's do not fill the memory,
// but for the few plants that stand trial, and so are asked again and again.
type latestWindows struct {
	units        Units
	leads, steps int
	windows      weak.Pointer[windows]
	kept         *windows
}

func (p *Plant) windows(units Units, o Objective) *windows {
	steps := stepsPerPass
	if o.Pooled > 0 {
		steps = min(max(pooledSteps/o.Pooled, fewestSteps), steps)
	}
	w := p.latest.windows.Value()
	switch {
	case w == nil || !p.serves(w.sample, o) || !p.latest.units.equal(units):
		w = new(p.sample(p.standard(units), units, o).windows(o.Leads, steps))
	case p.latest.leads != o.Leads || p.latest.steps != steps:
		w = new(w.sample.windows(o.Leads, steps))
	}
	p.latest = latestWindows{units: units, leads: o.Leads, steps: steps, windows: weak.Make(w)}
	if p.trial.pieces != nil {
		p.latest.kept = w
	}
	return w
}

// Normal is the objective near some θ: Cost + Gradientᵀδ + δᵀ·Information·δ/2, as a negative log-likelihood.
type Normal struct {
	Cost        float64
	Gradient    []float64
	Information linalg.Matrix
	// Variances are those of the errors, as in [Objective].
	Variances linalg.Matrix
	Pairs     int
	// Overstatement is what is left in them of the objective's.
	Overstatement float64
	// These are for hidden states. Unsettled says that a fit ran out of steps, and Tally comes with the spread.
	Unsettled bool
	Tally     innovations.Tally
	// spread sums the outer products of the gradients of so many spans, if that was asked for.
	spread linalg.Matrix
	spans  int
}

func (w windows) linearise(o Objective, theta []float64, withSpread bool) Normal {
	p, steps := len(theta), 0
	n := Normal{Gradient: make([]float64, p), Information: linalg.New(p, p), Pairs: w.pairs(), Overstatement: o.Overstatement}
	if len(w.rows) == 0 {
		n.spread = linalg.New(p, p)
		return n
	}
	for _, rows := range w.rows {
		steps += rows.Rows
	}
	pairs, borrowed := float64(n.Pairs), o.borrowed(n.Pairs)
	n.Variances = linalg.New(w.rows[0].Rows, w.outputs)
	var bySpan linalg.Matrix
	if withSpread {
		bySpan = linalg.New(slices.Max(w.spans)+1, p)
	}
	for lead, at := range w.model(theta).Differentiate(w.rows) {
		active := float64(at.Errors.Rows)
		for output, jacobian := range at.Jacobians {
			errors := at.Errors.Data[:at.Errors.Rows]
			if w.outputs > 1 {
				errors = at.Errors.Col(output)
			}
			squares := floats.Dot(errors, errors)
			variance := pairs*squares/active + leastVariance*pairs
			if borrowed > 0 {
				variance += borrowed * o.Variances.At(min(lead, o.Variances.Rows-1), output)
			}
			variance /= pairs + borrowed
			n.Variances.Set(lead, output, variance)
			if o.Pooled > 0 {
				n.Variances.Set(lead, output, squares/active+leastVariance)
			}
			n.Cost += (pairs + borrowed) * active / float64(steps) * math.Log(variance) / 2
			weight := pairs / float64(steps) / variance
			n.Information.AddSymTMul(weight, jacobian, jacobian)
			linalg.Shaped(1, p, n.Gradient).AddMul(weight, linalg.Shaped(1, len(errors), errors), jacobian)
			for window := 0; withSpread && window < len(errors); window++ {
				floats.AddScaled(bySpan.Row(w.spans[window]), weight*errors[window], jacobian.Row(window))
			}
		}
	}
	if withSpread {
		n.spread, n.spans = linalg.Gram(bySpan.Centre()), bySpan.Rows
	}
	if !n.Information.Finite() {
		n.Cost = math.Inf(1)
	}
	return n
}

// Linearise asks a plant for its [Normal] equations at a θ.
type Linearise struct {
	Units     Units
	Objective Objective
	Theta     []float64
}

func (q Linearise) answer(p *Plant) Normal {
	return p.problem(q.Units, q.Objective).linearise(q.Objective, q.Theta, false)
}

// motion is how far the outputs move within some stretches of pairs, as a variance.
func motion(stretches []linalg.Matrix, outputs int) float64 {
	sum, count := 0.0, 0
	for _, rows := range stretches {
		sum += float64(rows.Rows) * floats.Sum(rows.ColRange(rows.Cols-outputs, rows.Cols).Variances())
		count += rows.Rows
	}
	return sum / float64(count*outputs)
}

// Motion asks a plant how far its outputs move.
type Motion struct{ Units Units }

func (q Motion) answer(p *Plant) float64 { return motion(p.standard(q.Units), len(p.layout.States)) }
