package innovations

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
)

// leastVariance is the variance of rounding errors, in standard units.
const leastVariance = structure.LeastVariance

// Problem is the error that a fit to some runs minimises: the error of simulations that branch off the filter.
type Problem struct {
	Form *Form
	Runs []Run
	// Starts has an entry per run, as does Behind, which is a [stem]'s in grains.
	Starts []Start
	Behind []structure.Choice
	structure.Objective
	// Spacing is how many rows go to one reading. Each reading stands for so many, and the Inflation takes that back.
	Spacing float64
}

// Equations are a problem's normal equations at some θ, with each run's origin at its best.
type Equations struct {
	structure.Normal
	// These are set only in detail. BySpan has the gradient of a stretch of time in each row, and Errors each run's e.
	BySpan linalg.Matrix
	Errors []linalg.Matrix

	// Alternatives are the other starts that runs could have.
	Alternatives []Alternative
}

// Alternative is the change if a run starts otherwise, as [Information Gradient; Gradientᵀ 2·Cost].
type Alternative struct {
	Run    int
	Start  Start
	Change linalg.Matrix
	// Noisiness is the variance of the errors on which the run's start bears, over that of all.
	Noisiness float64
}

// Rows counts the rows that are scored.
func (p *Problem) Rows() (count int) {
	for _, run := range p.Runs {
		count += run.Rows.Rows - run.skipped
	}
	return count
}

// leadWeights returns the weights of a [sweep].
func (p *Problem) leadWeights(room *linalg.Room) linalg.Matrix {
	weights, share := room.Unset(p.Leads, p.Form.Outputs), math.Sqrt(p.Spacing/float64(p.overlap()))
	for lead := range p.Leads {
		for i := range weights.Cols {
			weights.Set(lead, i, p.LeadWeight(lead, i)*share)
		}
	}
	return weights
}

// variances returns each output's error variance, given its sum of weighted squares.
func (p *Problem) variances(squares []float64) []float64 {
	variances := make([]float64, len(squares))
	for i, sum := range squares {
		variances[i] = p.Variance(i, sum, p.Rows())
	}
	return variances
}

// origins takes each run's signals. It returns each run's best origin, and the error variances at those origins.
func (p *Problem) origins(c columns, weights linalg.Matrix,
	tables []linalg.Matrix) (origins linalg.Matrix, variances []float64) {
	const rounds = 3
	room, size := c.room, c.originSize()
	origins = room.New(len(p.Runs), size)
	defer room.Rewind(room.Mark())
	s, sums := p.newSweep(c, weights), make([]linalg.Matrix, len(p.Runs)*c.Outputs)
	expected := make([]linalg.Matrix, len(p.Runs))
	for r, start := range p.Starts {
		own := sums[r*c.Outputs:][:c.Outputs]
		for i := range own {
			own[i] = room.New(size+1, size+1)
		}
		s.over(&p.Runs[r], tables[r], origins.Row(r), func(b *block) {
			weight := s.weigh(b)
			own[b.output].AddSymTMul(weight*weight, b.errors, b.errors)
		}, nil)
		expected[r] = room.Gram(p.Form.expectations(room, c.System, tables[r].Row(p.Runs[r].skipped), start, paceOf(start)))
	}
	variances = p.Form.noiseVariances()
	logged, factors := room.Unset(size+1, size+1), room.Floats((size+1)*(size+1))
	for range rounds {
		squares := make([]float64, c.Outputs)
		for r := range p.Runs {
			own := sums[r*c.Outputs:][:c.Outputs]
			logged.Zero()
			for i, sum := range own {
				logged.Add(1/(p.Inflation*variances[i]), sum)
			}
			origin := leastOf(factors, expected[r], logged).origin(origins.Row(r))
			for i, sum := range own {
				squares[i] += quadratic(sum, origin)
			}
		}
		variances = p.variances(squares)
	}
	return origins, variances
}

// Linearise gives an infinite Cost, and nothing else, where the filter is unstable or a simulation overflows.
func (p *Problem) Linearise(theta []float64, inDetail bool) Equations {
	system := p.Form.System(theta)
	slowness, slopes := system.slowness(p.Form.Map.(FittedMap).Noiseless())
	if !system.isBounded() || math.IsInf(slowness, 1) {
		return Equations{Normal: structure.Normal{Cost: math.Inf(1)}}
	}
	room := linalg.TakeRoom()
	defer room.Release()
	c, weights, tables := columns{System: system, room: room}, p.leadWeights(room), make([]linalg.Matrix, len(p.Runs))
	for r := range tables {
		tables[r] = system.signalsOf(room, p.Runs[r].Rows, float64(p.Behind[r])*grain)
	}
	origins, variances := p.origins(c, weights, tables)
	c.derivatives = p.Form.Map.(FittedMap).Derivatives(theta)
	l := newLinearisation(p, p.newSweep(c, weights), variances, inDetail)
	for r, table := range tables {
		l.add(r, table, origins.Row(r))
	}
	l.addSlowness(slowness, slopes)
	e := l.equations()
	for drive, delay := range system.Delays {
		if slopes := c.derivatives.Row(system.FirstDelay() + drive); floats.Max(slopes) > 0 {
			e.AddCausality(floats.MaxIdx(slopes), delay, floats.Max(slopes))
		}
	}
	// A Student's t prior about the centre holds what the rows do not determine, and yields to rows that do.
	for i, centre := range p.Form.Centre {
		gap := theta[i] - centre
		cost, weight := prior.StudentsT(gap*gap, 1)
		e.Cost, e.Gradient[i] = e.Cost+cost, e.Gradient[i]+weight*gap
		e.Information.Row(i)[i] += weight
	}
	if !e.Information.Finite() || !(e.Cost < math.MaxFloat64) {
		return Equations{Normal: structure.Normal{Cost: math.Inf(1)}}
	}
	return e
}

// overlap is how many simulations each row is part of.
func (p *Problem) overlap() int {
	// A short log needs windows at every phase of a response, and a long one has them all anyway.
	const valuesPerPass, mostOverlap = 3000, 4
	return min(max(valuesPerPass/(p.Rows()*p.Form.Outputs), 1), mostOverlap, p.Leads)
}
