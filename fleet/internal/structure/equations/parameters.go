package equations

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// parameter is as the user declared it. A bound that is not given is infinite.
type parameter struct {
	Name            string `toml:"-"`
	Guess, Min, Max float64
	Unit            string
}

// value maps θ to a value within the bounds, through a logarithm or a logit.
func (p parameter) value(theta float64) float64 {
	// A guess on a bound starts so far inside it.
	const inside = 0.05
	switch {
	case isFinite(p.Min) && isFinite(p.Max):
		odds := cmp.Or(p.Guess-p.Min, inside*(p.Max-p.Min)) / cmp.Or(p.Max-p.Guess, inside*(p.Max-p.Min))
		return p.Min + (p.Max-p.Min)/(1+math.Exp(-theta)/odds)
	case isFinite(p.Min):
		return p.Min + cmp.Or(p.Guess-p.Min, inside)*math.Exp(theta)
	case isFinite(p.Max):
		return p.Max - cmp.Or(p.Max-p.Guess, inside)*math.Exp(-theta)
	}
	return p.Guess + cmp.Or(math.Abs(p.Guess), 1)*theta
}

// boundToward returns the bound that θ nears as it goes on away from 0.
func (p parameter) boundToward(theta float64) float64 {
	if theta < 0 {
		return p.Min
	}
	return p.Max
}

// loose is the standard error in θ from which the rows have said little beside the guess.
const loose = roughness / 5.0

// describe returns the parameters, followed by the combinations that the logs fix of any that they cannot tell apart.
func describe(parameters []parameter, fit structure.Fit) (all []structure.Parameter) {
	covariance := linalg.Outer(fit.Factor.RowRange(0, len(parameters)))
	ties := tiesOf(covariance)
	for i, p := range parameters {
		theta, deviation := fit.Theta[i], math.Sqrt(covariance.At(i, i))
		own := structure.Parameter{
			Name: p.Name, Unit: p.Unit, Value: p.value(theta),
			Low: p.value(theta - linalg.Confidence*deviation), High: p.value(theta + linalg.Confidence*deviation),
		}
		// A parameter that the rows press against its bound is held off it only by its guess, and so is loose too.
		if bound := p.boundToward(theta); slices.ContainsFunc(ties, func(tie []float64) bool { return tie[i] != 0 }) {
			own.Low, own.High = p.Min, p.Max
		} else if isFinite(bound) && deviation > loose && math.Abs(theta) > roughness/2.0 {
			own.IsOnBound, own.Low, own.High = true, min(own.Low, bound), max(own.High, bound)
		}
		all = append(all, own)
	}
	for _, tie := range ties {
		all = append(all, combined(parameters, tie, fit.Theta, covariance))
	}
	return all
}

// tiesOf returns the combinations of θ that are well determined though their parts are loose. Each has weights, of
// which the first that is not zero is 1.
func tiesOf(covariance linalg.Matrix) (ties [][]float64) {
	// A combination is well determined if it is so many times surer than its part. A weight under slight counts as zero.
	const surer, slight = 10, 0.05
	var pivots []int
	for i := covariance.Rows - 1; i >= 0; i-- {
		own := covariance.At(i, i)
		if own < loose*loose {
			continue
		}
		tie := make([]float64, covariance.Rows)
		tie[i] = 1
		if pivots != nil {
			weights := linalg.FactorSemidefinite(covariance.Pick(pivots, pivots)).Solve(covariance.Pick(pivots, []int{i}))
			for j, weight := range weights.Data {
				if whole := math.Round(weight); math.Abs(weight-whole) < slight {
					weight = whole
				}
				tie[pivots[j]] = -weight
			}
		}
		if surer*surer*floats.Dot(tie, covariance.MulVec(tie)) < own {
			ties = append(ties, tie)
		} else {
			pivots = append(pivots, i)
		}
	}
	slices.Reverse(ties)
	return ties
}

// combined returns a combination as a product of powers, or as a sum if some part is not fitted through its logarithm.
func combined(parameters []parameter, tie, theta []float64, covariance linalg.Matrix) structure.Parameter {
	isProduct, c := true, structure.Parameter{}
	for i, p := range parameters {
		isProduct = isProduct && (tie[i] == 0 || p.Min == 0 && !isFinite(p.Max))
	}
	var name strings.Builder
	var unit float64
	for i, p := range parameters {
		if tie[i] == 0 {
			continue
		}
		c.Of = append(c.Of, p.Name)
		value, slope := p.value(theta[i]), (p.value(theta[i]+difference)-p.value(theta[i]))/difference
		unit = cmp.Or(unit, slope)
		switch weight := tie[i] * unit / slope; {
		case isProduct:
			c.Value += tie[i] * math.Log(value)
			name.WriteString(map[bool]string{true: "*", false: "/"}[tie[i] > 0] + p.Name)
			if math.Abs(tie[i]) != 1 {
				fmt.Fprintf(&name, "^%.2g", math.Abs(tie[i]))
			}
		default:
			c.Value += weight * value
			fmt.Fprintf(&name, " %+.3g*%s", weight, p.Name)
		}
	}
	c.Name = strings.NewReplacer(" +1*", " + ", " -1*", " - ", " +", " + ", " -", " - ").Replace(name.String())
	c.Name = strings.TrimLeft(c.Name, "*+ ")
	within := linalg.Confidence * math.Sqrt(floats.Dot(tie, covariance.MulVec(tie)))
	if c.Low, c.High = c.Value-within*unit, c.Value+within*unit; isProduct {
		c.Value, c.Low, c.High = math.Exp(c.Value), math.Exp(c.Value-within), math.Exp(c.Value+within)
	}
	return c
}
