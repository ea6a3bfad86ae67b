package pem

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// Past stands for rows that are gone, by their normal equations at a θ. The zero value stands for none.
type Past struct {
	Theta       linalg.Vector `json:"theta"`
	Gradient    linalg.Vector `json:"gradient"`
	Information linalg.Matrix `json:"information"`
	Pairs       int           `json:"pairs"`
}

// Past returns what later rows, or a fleet's prior, need of the estimate.
func (e Estimate) Past() Past { return Past{e.Theta, e.Gradient, e.Information, e.Pairs} }

// Suits reports whether the equations are for so many parameters.
func (p Past) Suits(parameters int) bool {
	return len(p.Theta) == parameters && len(p.Gradient) == parameters && p.Information.Rows == parameters &&
		p.Information.Cols == parameters && p.Pairs >= 0
}

// At returns the equations at another θ, with the cost counted from the cost at Theta.
func (p Past) At(theta []float64) structure.Normal {
	gap := floats.SubTo(make([]float64, len(theta)), theta, p.Theta)
	gradient := p.Information.MulVec(gap)
	cost := floats.Dot(gap, p.Gradient) + floats.Dot(gap, gradient)/2
	floats.Add(gradient, p.Gradient)
	return structure.Normal{
		Cost: cost, Gradient: gradient, Information: p.Information, Pairs: p.Pairs, RemainingInflation: 1,
	}
}

// addTo adds the past's equations to those of new rows.
func (p Past) addTo(n structure.Normal, theta []float64) structure.Normal {
	if p.Theta == nil || !(n.Cost < math.MaxFloat64) {
		return n
	}
	own := p.At(theta)
	floats.Add(own.Gradient, n.Gradient)
	n.Cost, n.Gradient, n.Information = n.Cost+own.Cost, own.Gradient, n.Information.Clone().Add(1, own.Information)
	return n
}

// Blurred returns the past as if each of its parameters had a further error, of some standard deviation.
func (p Past) Blurred(deviation float64) Past {
	wider := linalg.FactorSemidefinite(p.Information.Clone().Scale(deviation * deviation).AddDiagonal(1))
	p.Gradient = wider.Solve(linalg.Shaped(len(p.Theta), 1, slices.Clone(p.Gradient))).Data
	p.Information = wider.Solve(p.Information.Clone())
	p.Information.MirrorLower()
	return p
}

// Times returns the past with a share of its weight.
func (p Past) Times(share float64) Past {
	gradient := slices.Clone(p.Gradient)
	floats.Scale(share, gradient)
	return Past{p.Theta, gradient, p.Information.Clone().Scale(share), int(share * float64(p.Pairs))}
}
