package prior

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// NoisePairs is how many of a plant's own pairs its fleet's noise is worth.
const NoisePairs = 5

// FarOff is how many of its fleet's standard deviations make a plant a stranger, in any one parameter.
const FarOff = 5

// Depart returns a factor of the covariance that a plant's rows add to a prior's. It has no columns if they are nearly
// as likely without. Each step frees one parameter, or the fleet's own directions, or all alike, whichever gains most,
// so that a plant which differs in one way keeps its fleet's help in the others.
//
// The prior is given as such a factor too. The equations are at its mean, with errors that the fleet's noise would
// leave white.
func Depart(room *linalg.Room, e Equations, factor linalg.Matrix) linalg.Matrix {
	// Chance gains the logarithm of the odds only once in so many times.
	const odds, mostSteps = 1000, 8
	left := gaps{e.Information, e.Downhill, e.Squares.Diag(), float64(e.Pairs), 0}.given(room, factor)
	all, added := linalg.Identity(factor.Rows), linalg.New(factor.Rows, 0)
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
		if !(most > math.Log(odds)) {
			break
		}
		left, added = left.given(room, best), linalg.Beside(added, best)
	}
	return added
}

// gaps are a plant's equations at a prior's mean, with all that the prior allows integrated out.
type gaps struct {
	information, downhill linalg.Matrix
	// squares has an entry per column of the parameters.
	squares []float64
	// logDet is that of the errors' covariance over the pairs.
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
// than the rest, so each of those variances is only drawn toward the one above it.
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

// likeliest returns the multiple of a factor that is best integrated out, and the fall in cost from that.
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
