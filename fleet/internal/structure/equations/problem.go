package equations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/internal/linalg"
)

// problem is a plant's logs, each with the state that would hold its first outputs.
type problem struct {
	s      *Structure
	rows   *structure.Rows
	logs   []linalg.Matrix
	atRest [][]float64
	count  int
}

// Bind implements [structure.Structure].
func (s *Structure) Bind(rows *structure.Rows, _ structure.Objective) structure.Problem {
	p, m := &problem{s: s, rows: rows, logs: rows.Logs(s.program().hasFeedthrough)}, s.program().machine(s.Centre)
	for _, log := range p.logs {
		p.atRest, p.count = append(p.atRest, s.atRest(m, log)), p.count+log.Rows
	}
	return p
}

func (p *problem) Guess() []float64 { return p.s.Centre }

func (p *problem) Linearise(o structure.Objective, theta []float64, inDetail bool) structure.Normal {
	size := len(theta)
	blank := structure.Normal{
		Cost: math.Inf(1), Gradient: make([]float64, size), Information: linalg.New(size, size),
		Scatter: linalg.New(size, size),
		Pairs:   p.count, RemainingInflation: 1,
	}
	if !p.s.Admits(theta) {
		return blank
	}
	var nudged [][]float64
	for i := range theta {
		nudged = append(nudged, slices.Clone(theta))
		nudged[i][i] += difference
	}
	slopes, origins := p.slopes(o.Leads, theta, nudged...)
	if slopes == nil {
		return blank
	}
	l := p.newLinearisation(o, size, slopes)
	for i, own := range slopes {
		l.add(own, origins[i], p.atRest[i])
	}
	n := l.normal(inDetail)
	p.s.addWeakPrior(&n, theta)
	if !n.Information.Finite() || !isFinite(n.Cost) {
		return blank
	}
	return n
}

// linearisation is normal equations in the making.
type linearisation struct {
	*problem
	structure.Objective
	// weights has a row per lead, and scales each error to a variance of one over the inflation. The variances are of the
	// one-step errors.
	weights   linalg.Matrix
	variances []float64
	byLead    linalg.Matrix
	// sum is [· Gradientᵀ; Gradient Information], and bySpan has the gradient of a stretch of time in each row.
	sum, bySpan       linalg.Matrix
	spanRows, earlier int
	originCost        float64
}

func (p *problem) newLinearisation(o structure.Objective, size int, slopes []linalg.Matrix) *linearisation {
	outputs := len(p.s.Outputs)
	l := &linearisation{
		problem: p, Objective: o, weights: linalg.New(o.Leads, outputs), variances: make([]float64, outputs),
		sum: linalg.New(size+1, size+1), spanRows: o.SpanRows(p.count),
	}
	l.bySpan = linalg.New((p.count-1)/l.spanRows+1, size)
	squares, counts := linalg.New(o.Leads, outputs), make([]float64, o.Leads)
	for _, own := range slopes {
		for at, e := range own.Row(0) {
			lead := leadOf(at/outputs, o.Leads)
			squares.Data[lead*outputs+at%outputs] += e * e
			counts[lead] += 1 / float64(outputs)
		}
	}
	l.byLead = structure.ByLead(squares, counts, false)
	for i := range outputs {
		sum := 0.0
		for lead := range o.Leads {
			l.weights.Set(lead, i, o.LeadWeight(lead, i))
			sum += o.LeadWeight(lead, i) * o.LeadWeight(lead, i) * squares.At(lead, i)
		}
		l.variances[i] = o.Variance(i, sum, p.count)
		l.weights.ColRange(i, i+1).Scale(1 / math.Sqrt(o.Inflation*l.variances[i]))
	}
	return l
}

// add takes in one log, with its origin eliminated.
func (l *linearisation) add(slopes linalg.Matrix, origin, atRest []float64) {
	size, outputs := l.bySpan.Cols, len(l.variances)
	rows, weights := slopes.Cols/outputs, make([]float64, 0, slopes.Cols)
	for k := range rows {
		weights = append(weights, l.weights.Row(leadOf(k, l.Leads))...)
	}
	l.originCost -= linalg.Outer(slopes.ScaleCols(weights).RowRange(0, 1)).Data[0] / 2
	slopes = l.s.withDepartures(slopes, origin, atRest)
	own, ofOrigin := slopes.RowRange(0, size+1), slopes.RowRange(size+1, slopes.Rows)
	own.AddTMul(-1, linalg.FactorSemidefinite(linalg.Outer(ofOrigin)).Solve(linalg.MulT(ofOrigin, own)), ofOrigin)
	l.sum.Add(1, linalg.Outer(own))
	for from := 0; from < rows; {
		span := (l.earlier + from) / l.spanRows
		to := min((span+1)*l.spanRows-l.earlier, rows)
		part := own.ColRange(from*outputs, to*outputs)
		floats.Add(l.bySpan.Row(span), part.RowRange(1, size+1).MulVec(part.Row(0)))
		from = to
	}
	l.earlier += rows
}

func (l *linearisation) normal(inDetail bool) structure.Normal {
	size := l.bySpan.Cols
	n := structure.Normal{
		Cost: l.originCost + l.sum.At(0, 0)/2, Gradient: slices.Clone(l.sum.Row(0)[1:]),
		Information: l.sum.Block(1, 1, size, size).Clone(),
		Variances:   l.byLead, Pairs: l.count, RemainingInflation: 1,
	}
	if n.Cost += l.CostOfNoise(l.variances, l.count); inDetail {
		n.SetScatter(l.bySpan)
		n.Starts = structure.Starts{Rows: 1, Errors: l.byLead.Row(0)}
	}
	return n
}

// Residuals takes a drive that never moves to have been switched on as the log began, since the equations can tell that
// from its level.
func (p *problem) Residuals(_ structure.Objective, theta []float64) (residuals []structure.Residuals) {
	slopes, _ := p.slopes(1, theta)
	for i, own := range slopes {
		outputs := len(p.s.Outputs)
		isStill := p.s.Inputs > 0 && pem.IsConstant(p.rows.With(p.rows.Stretches[i:i+1]), 0, false)
		residuals = append(residuals, structure.Residuals{
			Errors: linalg.Shaped(own.Cols/outputs-1, outputs, own.Row(0)[outputs:]), FromRest: isStill,
		})
	}
	return residuals
}

var _ structure.Suggesting = (*problem)(nil)

// Suggest searches the free dead times, and keeps each that is within a sample of what it finds.
func (p *problem) Suggest(theta []float64) []float64 {
	timing := innovations.Timing{Delays: p.s.delaysOf(theta), Fixed: p.s.Fixed}
	with := func(delays []float64) []float64 {
		own := slices.Clone(theta)
		for _, drive := range p.s.freeDelays() {
			if math.Abs(delays[drive]-timing.Delays[drive]) > 1 {
				own[p.s.placeOfDelay(drive)] = p.s.thetaOfDelay(drive, delays[drive])
			}
		}
		return own
	}
	span := innovations.SuggestedSpan(p.rows)
	found, _ := timing.SearchDelays(span, func(at []float64, drive int, shifts []int) ([]float64, error) {
		return p.costsAt(with(at), drive, shifts), nil
	})
	return with(found.Best)
}

// costsAt returns the cost at each of a drive's dead times, as one Gauss–Newton step in the rest of θ predicts it.
func (p *problem) costsAt(theta []float64, drive int, delays []int) (costs []float64) {
	theta = slices.Clone(theta)
	for _, delay := range delays {
		place := p.s.placeOfDelay(drive)
		theta[place] = p.s.thetaOfDelay(drive, float64(delay))
		n := p.Linearise(structure.Objective{Leads: 1, Inflation: 1}, theta, false)
		n.Information.Row(place)[place] += 1 / (difference * difference)
		_, fall := pem.Vague(len(theta)).Step(n, theta)
		values := float64(n.Pairs * len(p.s.Outputs))
		costs = append(costs, n.Cost+values/2*math.Log(max(1-2*fall/values, difference)))
	}
	return costs
}

// slopes returns, for each log, its errors and their derivatives along each of some other θ and each state of its
// origin. It also returns the origins, or nothing if the equations cannot be run.
func (p *problem) slopes(leads int, theta []float64,
	others ...[]float64) (slopes []linalg.Matrix, origins [][]float64) {
	const diverged = 1e6
	first := p.s.newOriginFilter(theta)
	f := p.s.newFilter(slices.Concat([][]float64{theta}, others, slices.Repeat([][]float64{theta}, len(p.s.Scales)))...)
	for i, log := range p.logs {
		origins = append(origins, first.origin(log, p.atRest[i]))
		errors := f.errors(log, origins[i], leads)
		if !errors.Finite() || errors.MaxAbs() > diverged {
			return nil, nil
		}
		slopes = append(slopes, slopesOf(errors))
	}
	return slopes, origins
}
