package multistep

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// Prior is a normal distribution of θ.
type Prior struct {
	Mean linalg.Vector `json:"mean"`
	// Precision is empty for a prior that allows nothing but its mean.
	Precision linalg.Matrix `json:"precision"`
}

// vague is the precision that leaves a coefficient to the data wherever they say anything.
const vague = 1e-6

// Vague returns the prior that says nothing of so many parameters. A fit under it starts from least squares.
func Vague(parameters int) Prior {
	return Prior{make([]float64, parameters), linalg.New(parameters, parameters).AddDiagonal(vague)}
}

// isVague holds too where only products are shrunk, which the first coefficient never is.
func (p Prior) isVague() bool {
	return p.Precision.Rows > 0 && p.Precision.At(0, 0) <= vague && (p.Precision.MaxAbs() <= vague || floats.Norm(p.Mean, 1) == 0)
}

// Shrunk returns the prior with some coefficients also drawn toward zero, by a precision on them.
func (p Prior) Shrunk(places []int, precision linalg.Matrix) Prior {
	both := p.Precision.Clone()
	for i, row := range places {
		for j, col := range places {
			both.Set(row, col, both.At(row, col)+precision.At(i, j))
		}
	}
	pull := linalg.Shaped(len(p.Mean), 1, p.Precision.MulVec(p.Mean))
	return Prior{linalg.FactorSemidefinite(both.Clone()).Solve(pull).Data, both}
}

// Cost is the negative logarithm of its density, but for a constant.
func (p Prior) Cost(theta []float64) float64 {
	gap := floats.SubTo(make([]float64, len(theta)), theta, p.Mean)
	return floats.Dot(gap, p.Precision.MulVec(gap)) / 2
}

// posterior returns the factored precision of θ after data with some information.
func (p Prior) posterior(information linalg.Matrix) linalg.Cholesky {
	return linalg.FactorSemidefinite(information.Clone().Add(1, p.Precision))
}

// Step returns the Gauss–Newton step from the θ of some normal equations, and the fall in cost that it promises.
func (p Prior) Step(n Normal, theta []float64) (step []float64, fall float64) {
	downhill := p.Precision.MulVec(floats.SubTo(make([]float64, len(theta)), p.Mean, theta))
	floats.Sub(downhill, n.Gradient)
	step = p.posterior(n.Information).Solve(linalg.Shaped(len(theta), 1, slices.Clone(downhill))).Data
	return step, floats.Dot(step, downhill) / 2
}

// Minimise is Gauss–Newton with a line search, on any normal equations. It returns the last θ, and its equations.
func (p Prior) Minimise(theta []float64, iterations int, linearise func(theta []float64) Normal) ([]float64, Normal) {
	// settled is a fall that is small beside the sampling error, which is about a half for each parameter.
	const halvings, settled = 5, 0.02
	n := linearise(theta)
	for range iterations {
		step, fall := p.Step(n, theta)
		if !(fall > settled*n.Overstatement*float64(len(theta))) {
			break
		}
		improved := false
		for try := 0; try < halvings && !improved; try++ {
			next := floats.AddTo(make([]float64, len(theta)), theta, step)
			if there := linearise(next); there.Cost+p.Cost(next) < n.Cost+p.Cost(theta) {
				theta, n, improved = next, there, true
			}
			floats.Scale(0.3, step)
		}
		if !improved {
			break
		}
	}
	return theta, n
}

// leastSquares is the one-step fit.
func (s sample) leastSquares() []float64 {
	rows := s.whole()
	d := rows.Cols - s.outputs
	z := linalg.Beside(rows.ColRange(0, d), linalg.Shaped(rows.Rows, 1, slices.Repeat([]float64{1}, rows.Rows)))
	return linalg.FactorSemidefinite(linalg.Gram(z).AddDiagonal(vague)).Solve(linalg.TMul(z, rows.ColRange(d, rows.Cols))).T().Data
}

func (w windows) fit(o Objective, prior Prior, start []float64) ([]float64, Normal) {
	const iterations, vagueIterations = 8, 30
	linearise := func(theta []float64) Normal { return w.linearise(o, theta, false) }
	switch {
	case prior.Precision.Rows == 0 || len(w.rows) == 0:
		return prior.Mean, Normal{}
	case prior.isVague() && w.terms != nil:
		return prior.Descend(w.startWithTerms(o), vagueIterations, linearise)
	case prior.isVague():
		return prior.Minimise(w.leastSquares(), vagueIterations, linearise)
	case start == nil:
		start = prior.Mean
	}
	return prior.Minimise(start, iterations, linearise)
}

// startWithTerms refines the one-step fit on ever longer windows, since it may diverge on the whole ones. A degree's products are
// left at zero: fitted for one step they are many and wild, and lead to a worse minimum than the linear model does.
func (w windows) startWithTerms(o Objective) []float64 {
	const growth, iterations, dropped = 3, 6, 1e14
	if *w.start != nil {
		return *w.start
	}
	theta := w.leastSquares()
	prior := Vague(len(theta)).Shrunk(w.products, linalg.Identity(len(w.products)).Scale(dropped))
	for leads := 1; leads < o.Leads*growth; leads *= growth {
		short := w.sample.windows(min(leads, o.Leads), stepsPerPass)
		theta, _ = prior.Descend(theta, iterations, func(theta []float64) Normal { return short.linearise(o, theta, false) })
	}
	*w.start = theta
	return theta
}

// Fit asks a plant for its [Estimate].
type Fit struct {
	Units     Units
	Objective Objective
	Prior     Prior
	// Start is nil to start from the prior. A lagged fit that goes on from one has no OwnOverstatement.
	Start []float64
	// Spread is how far the fleet's plants really lie from the prior's mean, as a covariance. Validation may have
	// made the prior tighter than that. If it is empty, the estimate has no Covariance.
	Spread linalg.Matrix
	// Bias is the error in θ that is expected of this objective, or nil. The Covariance allows for it.
	Bias []float64
}

// Estimate is one plant's fit.
type Estimate struct {
	Theta []float64
	Normal
	// OwnOverstatement is the objective's in this plant, by the spread of its gradient over time, or 0 if that is unknown.
	OwnOverstatement float64
	// Covariance is that of θ's error, and Noise that of the one-step errors.
	Covariance, Noise linalg.Matrix
}

func (q Fit) answer(p *Plant) Estimate {
	return q.on(p.problem(q.Units, q.Objective))
}

func (q Fit) on(w problem) Estimate {
	// A plant's own spread counts for half at so many spans.
	const trustedSpans, fewestSpans = 12.0, 4
	theta, normal := w.fit(q.Objective, q.Prior, q.Start)
	if q.Start != nil && q.Spread.Rows == 0 && normal.Gradient != nil && q.Objective.Form == nil {
		return Estimate{Theta: theta, Normal: normal}
	}
	e := Estimate{Theta: theta, Normal: w.linearise(q.Objective, theta, true)}
	e.Unsettled = normal.Unsettled
	spans, posterior := float64(e.spans), linalg.New(len(theta), len(theta))
	if q.Prior.Precision.Rows > 0 {
		posterior = q.Prior.posterior(e.Information).Inverse()
	}
	e.spread.Scale(spans / max(spans-1, 1))
	if determined := linalg.Dot(posterior, e.Information); e.spans >= fewestSpans && determined > 0 {
		e.OwnOverstatement = linalg.Dot(posterior, e.spread) / determined * (q.Objective.Overstatement / e.Overstatement)
	}
	if q.Spread.Rows == 0 {
		return e
	}
	gradient := e.spread.Clone().Add(e.Overstatement*trustedSpans/(trustedSpans+spans), e.Information)
	e.Covariance = q.covariance(e.Information, posterior, gradient)
	// Only one step ahead is the cost a likelihood, which tells of the noise.
	if hidden, isHidden := w.(*runs); isHidden && q.Objective.Leads == 1 && q.Prior.Precision.Rows > 0 && !math.IsInf(e.Cost, 1) {
		information := hidden.waryInformation(q.Objective, q.Prior, theta)
		posterior = q.Prior.posterior(information).Inverse()
		e.Covariance = wider(e.Covariance, q.covariance(information, posterior, information))
	}
	if q.Bias != nil {
		e.Covariance.AddOuter(1, q.Bias, q.Bias)
	}
	e.Noise = w.oneStepNoise(theta, e.Variances)
	return e
}

// covariance is the sandwich P·B·P, which holds where errors are correlated, and the prior's error wherever the rows do not overrule it.
func (q Fit) covariance(information, posterior, gradient linalg.Matrix) linalg.Matrix {
	inherited := linalg.Identity(posterior.Rows).AddMul(-1, information, posterior)
	return linalg.Congruence(posterior, gradient).Add(1, linalg.Congruence(inherited, q.Spread))
}

// oneStepNoise has the correlations of all the pairs' errors, and leans on the variances of the first lead where the pairs are few.
func (s sample) oneStepNoise(theta []float64, variances linalg.Matrix) linalg.Matrix {
	weights := s.model(theta).Weights
	rows, d := s.whole(), weights.Rows-1
	errors := rows.ColRange(d, rows.Cols).Clone().AddMul(-1, rows.ColRange(0, d), weights.RowRange(0, d)).AddToRows(-1, weights.Row(d))
	return linalg.Gram(errors).Add(fleetPairs, linalg.Diagonal(variances.Row(0))).Scale(1 / float64(rows.Rows+fleetPairs))
}
