package multistep

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/innovations"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/rounds"
)

// runs are a plant's rows, for a model with hidden states.
type runs struct {
	innovations.Problem
	// detail is the latest that was asked for.
	detail innovations.Equations
}

// rowsOf turns a stretch of one-lag pairs into the rows of a log. The last row's drives are in no pair, so they are
// taken to be those before, and the row is left out if they would matter.
func rowsOf(pairs linalg.Matrix, outputs int, feedthrough bool) linalg.Matrix {
	z := pairs.ColRange(0, pairs.Cols-outputs)
	if feedthrough {
		return z
	}
	rows := linalg.Stacked(z, z.RowRange(z.Rows-1, z.Rows))
	copy(rows.Row(z.Rows), pairs.Row(z.Rows - 1)[z.Cols:])
	return rows
}

// within returns stretches that have about so many rows together, or all of them for 0.
func within(stretches []linalg.Matrix, budget int) []linalg.Matrix {
	total := sample{stretches: stretches}.pairs()
	if budget == 0 || total <= budget {
		return stretches
	}
	stretches = slices.Clone(linalg.EvenlySpaced(stretches, 1+len(stretches)*budget/total))
	share := min(float64(budget)/float64(sample{stretches: stretches}.pairs()), 1)
	for i, rows := range stretches {
		stretches[i] = rows.RowRange(0, int(math.Ceil(share*float64(rows.Rows))))
	}
	return stretches
}

func runsOf(stretches []linalg.Matrix, o Objective) *runs {
	r := &runs{Problem: innovations.Problem{Form: o.Form}}
	for _, pairs := range within(stretches, o.MostRows) {
		r.Runs = append(r.Runs, o.Form.NewRun(rowsOf(pairs, o.Form.Outputs, o.Form.Feedthrough)))
	}
	r.Resting = make([]bool, len(r.Runs))
	return r
}

// linearise has the overstatement taken out of its equations, since the priors on θ and on the origins must both hold beside them.
func (r *runs) linearise(o Objective, theta []float64, withSpread bool) Normal {
	r.Leads, r.Usual, r.Overstatement, r.Borrowed = o.Leads, o.Variances, o.Overstatement, o.borrowed(r.Rows())
	e := r.Linearise(theta, withSpread)
	n := Normal{Cost: e.Cost, Gradient: e.Gradient, Information: e.Information, Variances: e.Variances, Pairs: r.Rows(), Overstatement: 1}
	switch size := len(theta); {
	case e.Gradient == nil:
		n.Gradient, n.Information, n.spread = make([]float64, size), linalg.New(size, size), linalg.New(size, size)
	case withSpread:
		n.Tally, n.spread, n.spans = e.Tally, linalg.Gram(e.BySpan.Centre()), e.BySpan.Rows
	}
	if withSpread {
		r.detail = e
	}
	return n
}

// fit takes every run to start in motion, and then lets those rest that can.
func (r *runs) fit(o Objective, prior Prior, start []float64) ([]float64, Normal) {
	const usualIterations = 40
	if prior.Precision.Rows == 0 {
		return prior.Mean, Normal{}
	}
	if start == nil && !prior.isVague() {
		start = prior.Mean
	}
	if !o.Form.Admits(start) {
		start = o.Form.Centre
	}
	iterations, linearise := cmp.Or(o.Iterations, usualIterations), func(theta []float64) Normal { return r.linearise(o, theta, false) }
	clear(r.Resting)
	theta, n := prior.Descend(start, iterations, linearise)
	// A large first misfit can drive the filter to the edge of stability, along which a search only crawls.
	if n.Unsettled && !prior.isVague() && !slices.Equal(start, o.Form.Centre) {
		if other, there := prior.Descend(o.Form.Centre, iterations, linearise); there.Cost+prior.Cost(other) < n.Cost+prior.Cost(theta) {
			theta, n = other, there
		}
	}
	if slices.ContainsFunc(r.Runs, innovations.Run.MayRest) && r.chooseResting(prior, r.linearise(o, theta, true), theta) {
		return prior.Descend(theta, iterations, linearise)
	}
	return theta, n
}

// chooseResting reports whether any run does. Rest is judged with θ free to follow, since a plant's offset and a run's
// first state can stand in for each other.
func (r *runs) chooseResting(prior Prior, n Normal, theta []float64) bool {
	size := len(theta)
	_, fall := prior.Step(n, theta)
	for run, change := range r.detail.AtRest {
		if change.Rows == 0 {
			continue
		}
		resting := Normal{
			Cost: n.Cost + change.At(size, size)/2, Gradient: floats.AddTo(make([]float64, size), n.Gradient, change.Row(size)[:size]),
			Information: n.Information.Clone().Add(1, change.Block(0, 0, size, size)),
		}
		if _, further := prior.Step(resting, theta); resting.Cost-further < n.Cost-fall+r.Form.RestAllowance() {
			r.Resting[run], n, fall = true, resting, further
		}
	}
	return slices.Contains(r.Resting, true)
}

func (r *runs) oneStepNoise(_ []float64, variances linalg.Matrix) linalg.Matrix {
	if r.detail.Errors == nil {
		return linalg.New(r.Form.Outputs, r.Form.Outputs).Scale(math.NaN())
	}
	errors := linalg.Stacked(r.detail.Errors...)
	return linalg.Gram(errors).Add(fleetPairs, linalg.Diagonal(variances.Row(0))).Scale(1 / float64(errors.Rows+fleetPairs))
}

// Descend is Gauss–Newton within a trust region, for a θ whose entries have like scales. Where the cost is far from a
// parabola, a line search would shorten the well-determined part of a step along with the rest.
func (p Prior) Descend(theta []float64, iterations int, linearise func(theta []float64) Normal) ([]float64, Normal) {
	// As in Minimise, settled is small beside the sampling error. So many slight gains in a row end a crawl along a valley.
	const settled, slightGains, leastRadius, leastDamping = 0.01, 3, 1e-9, 0.1
	n, radius, damping, slight := linearise(theta), math.Inf(1), 0.0, 0
	enough := settled * float64(len(theta))
	for range iterations {
		step, fall := p.Step(n, theta)
		if !(fall > enough) || slight == slightGains || radius < leastRadius || math.IsInf(n.Cost, 1) {
			return theta, n
		}
		for damping = max(damping/16, leastDamping); floats.Norm(step, 2) > radius; damping *= 3 {
			step, fall = p.Step(Normal{Gradient: n.Gradient, Information: n.Information.Clone().AddDiagonal(damping)}, theta)
			fall += damping * floats.Dot(step, step) / 2
		}
		next, length := floats.AddTo(make([]float64, len(theta)), theta, step), floats.Norm(step, 2)
		there := linearise(next)
		gain := n.Cost + p.Cost(theta) - there.Cost - p.Cost(next)
		switch {
		case !(gain > 0):
			radius = length / 4
			continue
		case gain < fall/4:
			radius = length / 2
		case gain > fall/2:
			radius = max(radius, 2*length)
		}
		slight++
		if gain > enough {
			slight = 0
		}
		theta, n = next, there
	}
	// A fit is still on its way if it promises more than the sampling error of all θ.
	_, fall := p.Step(n, theta)
	n.Unsettled = slight == 0 && fall > float64(len(theta))
	return theta, n
}

// Past asks a plant for the moments of so many rows, from which a subspace start comes.
type Past struct {
	Units Units
	innovations.Wishes
	Rows int
}

func (p *Plant) rows(units Units, feedthrough bool) (rows []linalg.Matrix) {
	for _, pairs := range p.standard(units) {
		rows = append(rows, rowsOf(pairs, len(p.layout.States), feedthrough))
	}
	return rows
}

func (q Past) answer(p *Plant) innovations.Moments {
	return innovations.MomentsOf(p.rows(q.Units, q.Feedthrough), q.Delays, q.Rows)
}

// Scan asks a plant how well each of some dead times explains its rows.
type Scan struct {
	Units Units
	innovations.DelayScan
}

// Scatters has one for each dead time, of Count rows.
type Scatters struct {
	ByShift []linalg.Matrix
	Count   int
}

func (q Scan) answer(p *Plant) (s Scatters) {
	s.ByShift, s.Count = q.Scatters(p.rows(q.Units, q.Feedthrough))
	return s
}

// Residuals asks a plant what the one-step errors of a θ with hidden states still hold.
type Residuals struct {
	Units     Units
	Objective Objective
	Theta     []float64
}

// Leftover is that, with the moments by which the inputs' own motion is judged.
type Leftover struct {
	rounds.Autocovariance
	Cross   rounds.CrossCovariance
	Motions []rounds.DriveMotion
	// Mean and Covariance are those of z with Lags lags, over Samples pairs, in the units of the logs.
	Lags, Samples int
	Mean          []float64
	Covariance    linalg.Matrix
}

func (q Residuals) answer(p *Plant) (l Leftover) {
	// A controller with a state of its own, such as a filtered PID, is a function of about so many rows.
	const controllerLags = 4
	r := runsOf(p.standard(q.Units), q.Objective)
	if r.linearise(q.Objective, q.Theta, true); r.detail.Errors != nil {
		all := linalg.Stacked(r.detail.Errors...)
		whitener := rounds.Whitener(linalg.Gram(all).Scale(1/float64(all.Rows)), rounds.Equal(all.Cols, 1))
		l.Autocovariance = rounds.AutocovarianceOf(r.detail.Errors, whitener)
		// A pair's error is that of the row after its z.
		var z, next []linalg.Matrix
		for i, errors := range r.detail.Errors {
			rows := r.Runs[i].Rows
			z, next = append(z, rows.RowRange(rows.Rows-errors.Rows, rows.Rows-1)), append(next, errors.RowRange(1, errors.Rows))
		}
		l.Cross, l.Motions = rounds.CrossCovarianceOf(p.layout, z, linalg.Mul(linalg.Stacked(next...), whitener))
	}
	stretches := p.stretches()
	for l.Lags = controllerLags; l.Lags > 1; l.Lags-- {
		// Lags use up a run's first rows, and must leave the inputs' moves in the rest.
		if l.Lags*len(stretches)*(len(p.layout.Columns())+pairsPerLag) < p.kept && !movesEarly(stretches, p.layout, l.Lags) {
			break
		}
	}
	z := p.sample(stretches, q.Units, Objective{Lags: l.Lags}).whole()
	z = z.ColRange(0, z.Cols-len(p.layout.States))
	l.Samples, l.Mean, l.Covariance = z.Rows, z.Means(), linalg.Gram(z.Centre()).Scale(1/float64(z.Rows))
	return l
}

const pairsPerLag = 8

// movesEarly reports whether some drive is constant but for the rows that so many lags use up.
func movesEarly(stretches []linalg.Matrix, layout regressor.Layout, lags int) bool {
	for col := len(layout.States); col < layout.Width(); col++ {
		var later []float64
		for _, rows := range stretches {
			later = append(later, rows.Col(col)[min(lags-1, rows.Rows):]...)
		}
		if len(slices.Compact(later)) <= 1 {
			return true
		}
	}
	return false
}
