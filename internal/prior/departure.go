package prior

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// NoisePairs is how many of a plant's own pairs its fleet's estimate of the noise is worth.
const NoisePairs = 5

// Depart is how a prior gives way. Each step frees one parameter, or the fleet's own directions, or all alike,
// whichever gains most, so that a plant which differs in one way keeps its fleet's help in the others.
//
// The prior is given as a factor of its covariance. The equations are at its mean, with errors that the fleet's noise
// would leave white.
func Depart(room *linalg.Room, e Equations, factor linalg.Matrix) Departure {
	const mostSteps = 8
	left := gaps{e.Information, e.Downhill, e.Squares.Diag(), float64(e.Pairs), 0}.given(room, factor)
	all, d := linalg.Identity(factor.Rows), Departure{Added: linalg.New(factor.Rows, 0)}
	for range mostSteps {
		place := left.furthest()
		best, most := left.likeliest(room, all.ColRange(place, place+1))
		// That parameter was the best of many.
		most -= math.Log(float64(all.Cols))
		for _, along := range []linalg.Matrix{factor, all} {
			if own, gain := left.likeliest(room, along); gain > most {
				best, most = own, gain
			}
		}
		// Each further step gives up more of the fleet's help, and so must be likely by itself.
		if !(most > 0) || d.Gain > 0 && !(Departure{Gain: most}).IsLikely() {
			break
		}
		left, d = left.given(room, best), Departure{linalg.Beside(d.Added, best), d.Gain + most}
	}
	return d
}

// gaps is a plant's equations at a prior's mean, with all that the prior allows integrated out.
type gaps struct {
	information, downhill linalg.Matrix
	// squares has an entry per column of the parameters.
	squares []float64
	// logDet is the log-determinant of the errors' covariance over the pairs.
	pairs, logDet float64
}

// given integrates out parameters with the covariance factor·factorᵀ.
func (g gaps) given(room *linalg.Room, factor linalg.Matrix) gaps {
	seen := room.TMul(factor, g.information)
	precision := linalg.FactorSemidefinite(room.New(seen.Rows, seen.Rows).AddSymMul(1, seen, factor).AddDiagonal(1))
	taken, explained := precision.Whiten(seen), precision.Whiten(room.TMul(factor, g.downhill))
	g.information = room.Clone(g.information).AddSymTMul(-1, taken, taken)
	g.downhill = room.Clone(g.downhill).AddTMul(-1, taken, explained)
	return g.less(explained, precision)
}

// less takes from the cost what some whitened parameters explain, and adds their price.
func (g gaps) less(explained linalg.Matrix, precision linalg.Cholesky) gaps {
	g.squares, g.logDet = slices.Clone(g.squares), g.logDet+precision.LogDet()
	for i := range explained.Rows {
		for j, part := range explained.Row(i) {
			g.squares[j] = max(g.squares[j]-part*part, 0)
		}
	}
	return g
}

// level is the plant's noise variance, as a multiple of its fleet's.
func (g gaps) level() float64 {
	return (floats.Sum(g.squares) + NoisePairs) / (g.pairs*float64(len(g.squares)) + NoisePairs)
}

// cost is the negative logarithm of the rows' likelihood. A plant may be noisier than its fleet, and one of its sensors
// noisier than the rest. So a sensor's variance is only drawn toward the plant's, and the plant's toward the fleet's.
func (g gaps) cost() float64 {
	level := g.level()
	cost := float64(len(g.squares))*g.logDet + NoisePairs*(math.Log(level)+1/level)
	for _, own := range g.squares {
		cost += (g.pairs+NoisePairs)*math.Log(own+NoisePairs*level) - NoisePairs*math.Log(level)
	}
	return cost / 2
}

// furthest returns the parameter that would explain most if it were free.
func (g gaps) furthest() int {
	explained, level := make([]float64, g.downhill.Rows), g.level()
	for i := range explained {
		for j, part := range g.downhill.Row(i) {
			explained[i] += part * part / (g.squares[j] + NoisePairs*level) / (g.information.At(i, i) + 1/Vague)
		}
	}
	return floats.MaxIdx(explained)
}

// likeliest returns the multiple of a factor that makes the rows likeliest as an added covariance, and the fall in cost
// from it.
func (g gaps) likeliest(room *linalg.Room, factor linalg.Matrix) (_ linalg.Matrix, gain float64) {
	const ratio = 4
	defer room.Rewind(room.Mark())
	information, downhill := room.Congruence(factor, g.information), room.TMul(factor, g.downhill)
	before, variance, widest := g.cost(), 0.0, Vague/math.Pow(factor.MaxAbs(), 2)
	for tried := 1 / information.Trace(); tried > 0 && variance < widest; tried *= ratio {
		tried = min(tried, widest)
		precision := linalg.FactorSemidefinite(room.Clone(information).Scale(tried).AddDiagonal(1))
		own := before - g.less(precision.Whiten(room.Clone(downhill).Scale(math.Sqrt(tried))), precision).cost()
		if !(own > gain) {
			break
		}
		variance, gain = tried, own
	}
	return factor.Clone().Scale(math.Sqrt(variance)), gain
}

// Departure is how far a plant's rows lie outside a prior. A fit takes it only on good evidence. Error bars allow for
// less, since a doubt costs only stiffness.
type Departure struct {
	// Added is a factor of the covariance that makes the rows likeliest, beside the prior's. It may have no columns.
	Added linalg.Matrix
	// Gain is the rise in the logarithm of the rows' likelihood.
	Gain float64
}

// IsSure reports whether chance gains as much at most about once in a thousand times.
func (d Departure) IsSure() bool { return d.Gain > math.Log(1000) }

// IsLikely reports whether chance gains as much at most about once in twenty times.
func (d Departure) IsLikely() bool { return d.Gain > math.Log(20) }

// Allowing returns a fit's covariance, widened to a rival fit's covariance and so that its 95% intervals reach the
// rival. It takes the outer product of the gap between the two fits.
func Allowing(covariance, rivals, gap linalg.Matrix) linalg.Matrix {
	return linalg.Wider(covariance, rivals).Add(1/(linalg.Confidence*linalg.Confidence), gap)
}

// IsFar reports whether a parameter's gap from its fleet's mean makes the plant a stranger, given the fleet's variance.
func IsFar(gap, variance float64) bool {
	const deviations = 5
	return math.Abs(gap) > deviations*math.Sqrt(variance)
}
