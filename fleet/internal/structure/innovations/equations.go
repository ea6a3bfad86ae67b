package innovations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// leastVariance is that of rounding, in standard units.
const leastVariance = structure.LeastVariance

// Problem is the error that a fit to some runs minimises: that of simulations which branch off the filter.
type Problem struct {
	Form *Form
	Runs []Run
	// Starts has an entry per run.
	Starts []Start
	structure.Objective
	// Spacing is how many rows go to one reading. Each reading stands for so many, and the Inflation takes that back.
	Spacing float64
}

// Equations are a problem near some θ, with each run's origin at its best.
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

// Rows counts those that are scored.
func (p Problem) Rows() (count int) {
	for _, run := range p.Runs {
		count += run.Rows.Rows - run.skipped
	}
	return count
}

func (p Problem) branching() branching {
	// Short logs cannot spare any phase of a response, and long ones have them all anyway.
	const valuesPerPass, mostOverlap = 3000, 4
	return branching{p.Leads, min(max(valuesPerPass/(p.Rows()*p.Form.Outputs), 1), mostOverlap, p.Leads)}
}

// leadWeights has a row per lead, with what each output's error is multiplied by to be like its e.
func (p Problem) leadWeights() linalg.Matrix {
	weights := linalg.New(p.Leads, p.Form.Outputs)
	for lead := range p.Leads {
		for i := range weights.Cols {
			weights.Set(lead, i, p.LeadWeight(lead, i)*math.Sqrt(p.Spacing/float64(p.branching().overlap)))
		}
	}
	return weights
}

// variances returns each output's, given its sum of weighted squares.
func (p Problem) variances(squares []float64) []float64 {
	variances := make([]float64, len(squares))
	for i, sum := range squares {
		variances[i] = p.Variance(i, sum, p.Rows())
	}
	return variances
}

// origins returns each run's, and the variances that go with them.
func (p Problem) origins(room *linalg.Room, system System) (origins [][]float64, variances []float64) {
	const rounds = 3
	defer room.Rewind(room.Mark())
	s, weights, none := newSweep(room, system, nil, p.branching()), p.leadWeights(), room.New(1, system.originSize()).Data
	sums, expected := make([][]linalg.Matrix, len(p.Runs)), make([]linalg.Matrix, len(p.Runs))
	for r, run := range p.Runs {
		for range system.Outputs {
			sums[r] = append(sums[r], room.New(s.cols, s.cols))
		}
		s.over(run, none, func(b *block) {
			weight := b.weighed(&weights)
			sums[r][b.output].AddSymTMul(weight*weight, b.errors, b.errors)
		}, nil)
		expected[r] = room.Gram(p.Form.expectations(room, &system, s.firstDrives(run), p.Starts[r], p.Starts[r].pace()))
	}
	origins = make([][]float64, len(p.Runs))
	variances = floats.MulTo(make([]float64, system.Outputs), p.Form.Noise, p.Form.Noise)
	form := room.Unset(s.cols, s.cols)
	for range rounds {
		squares := make([]float64, system.Outputs)
		for r := range p.Runs {
			form.Copy(expected[r])
			for i, sum := range sums[r] {
				form.Add(1/(p.Inflation*variances[i]), sum)
			}
			origin, _ := likeliest(form)
			origins[r] = append(origins[r][:0], origin...)
			for i, sum := range sums[r] {
				squares[i] += quadratic(sum, origins[r])
			}
		}
		variances = p.variances(squares)
	}
	return origins, variances
}

// Linearise gives an infinite Cost, and nothing else, where the filter is unstable or a simulation overflows.
func (p Problem) Linearise(theta []float64, inDetail bool) Equations {
	system := p.Form.System(theta)
	if !system.Forgets() {
		return Equations{Normal: structure.Normal{Cost: math.Inf(1)}}
	}
	room := linalg.TakeRoom()
	defer room.Release()
	origins, variances := p.origins(room, system)
	places, derivatives := p.Form.Map.(FittedMap).Moving(theta)
	l := newLinearisation(room, p, newSweep(room, system, places, p.branching()), variances, inDetail)
	for r, origin := range origins {
		l.add(r, origin)
	}
	l.addSlowness()
	e := l.equations(derivatives)
	for drive, delay := range system.Delays {
		if at := slices.Index(places, system.FirstDelay()+drive); at >= 0 {
			e.AddCausality(floats.MaxIdx(derivatives.Row(at)), delay, floats.Max(derivatives.Row(at)))
		}
	}
	// Student's t about the centre holds what no rows determine, and yields to rows that do.
	for i, gap := range floats.SubTo(make([]float64, len(theta)), theta, p.Form.Centre) {
		cost, weight := structure.StudentsT(gap*gap, 1)
		e.Cost, e.Gradient[i] = e.Cost+cost, e.Gradient[i]+weight*gap
		e.Information.Row(i)[i] += weight
	}
	if !e.Information.Finite() || !(e.Cost < math.MaxFloat64) {
		return Equations{Normal: structure.Normal{Cost: math.Inf(1)}}
	}
	return e
}
