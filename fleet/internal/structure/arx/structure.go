// Package arx is the regression y = M z + offset on lagged columns, with or without nonlinear terms. An expert's
// policy is one too, with the action as y.
//
// Its θ is the rows of [M offset], one after another. One step ahead it is linear in θ, so the moments of the rows
// are its normal equations, and package repr fits it from those in one pass.
package arx

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/terms"
	"github.com/kindred/kindred/internal/words"
)

// Structure is the regression of a layout.
type Structure struct {
	Layout regressor.Layout
}

func init() { structure.Register(Structure{}) }

// Size is the length of θ.
func (s Structure) Size() int { return len(s.Layout.States) * (s.Layout.Width() + 1) }

// Facts implements [structure.Structure], as do the methods that follow.
func (s Structure) Facts() structure.Facts {
	// Twice the lags must lower the error by perDoubling. A lag of a term costs more, as one more way to diverge.
	const perDoubling, withTerms = 0.01, 0.16
	layout, width := s.Layout, s.Layout.Width()
	f := structure.Facts{
		Name: words.Count(layout.Lags, "lag"), Centre: make([]float64, s.Size()), Lags: layout.Lags,
		Tier: structure.BlackBox, Regression: true, Diverges: layout.HasTerms(),
		Price: perDoubling * math.Log2(float64(layout.Lags)),
	}
	if layout.HasTerms() {
		f.Price *= withTerms / perDoubling
	}
	for row := range slices.Chunk(linalg.Indices(s.Size()), width+1) {
		f.Shared, f.Optional = append(f.Shared, row[:width]),
			append(f.Optional, row[width-int(layout.CountProducts()):width]...)
	}
	for _, entry := range layout.Entries() {
		f.Labels = append(f.Labels, terms.Label(layout.Columns()[entry.Column], entry.Lag))
	}
	f.Labels = append(f.Labels, layout.TermLabels()...)
	return f
}

func (s Structure) Bind(rows *structure.Rows, o structure.Objective) structure.Problem {
	// The work on a step grows with the outputs times the square of the size, and so does what the step tells.
	const usualWork = 4 * mostParameters * mostParameters
	steps := min(max(stepsPerPass*usualWork/(len(s.Layout.States)*s.Size()*s.Size()), fewestSteps), stepsPerPass)
	if o.Pooled > 0 {
		steps = min(max(pooledSteps/o.Pooled, fewestSteps), steps)
	}
	return s.sample(rows).windows(o.Leads, steps)
}

func (s Structure) Score(rows *structure.Rows, tests structure.Tests, thetas [][]float64) []structure.Score {
	sample, models := s.sample(rows), make([]predictor.Lagged, len(thetas))
	for i, theta := range thetas {
		models[i] = sample.model(theta)
	}
	rivals, ahead, oneStep := predictor.NewRivals(models), make([]float64, len(models)), make([]float64, len(models))
	scored, all := 0, 0
	for _, w := range tests.Windows {
		from := w.From - sample.usedUp
		window := sample.stretches[w.Stretch].RowRange(from, from+w.Length)
		rivals.AddSquares(ahead, window, tests.FromLead)
		for i := 0; i < len(models) && tests.OneStep; i++ {
			errors := sample.errors(window, models[i])
			oneStep[i] += linalg.Dot(errors, errors)
		}
		scored, all = scored+(w.Length-tests.FromLead)*sample.outputs, all+w.Length*sample.outputs
	}
	scores := make([]structure.Score, len(models))
	for i := range scores {
		scores[i] = structure.Score{
			Ahead: math.Sqrt(ahead[i] / float64(scored)), OneStep: math.Sqrt(oneStep[i] / float64(all)),
		}
	}
	return scores
}

func (s Structure) ErrorRatio(rows *structure.Rows, tests structure.Tests, fit structure.Fit) structure.ErrorRatio {
	sample := s.sample(rows)
	sample.stretches = slices.Clone(sample.stretches)
	for i, rows := range sample.stretches {
		sample.stretches[i] = rows.RowRange(tests.WarmUp-sample.usedUp, rows.Rows)
	}
	squares, count, information := 0.0, 0.0, linalg.New(len(fit.Theta), len(fit.Theta))
	for lead, at := range sample.model(fit.Theta).Differentiate(sample.windows(fit.Ahead.Rows, stepsPerPass).rows) {
		for output, jacobian := range at.Jacobians {
			errors, variance := at.Errors.Col(output), fit.Ahead.At(lead, output)
			squares, count = squares+floats.Dot(errors, errors)/variance, count+float64(len(errors))
			addInformation(information, 1/variance, jacobian, lead, output, sample.outputs)
		}
	}
	information.MirrorLower()
	return structure.ErrorRatio{Each: math.Sqrt(squares / (count + linalg.Dot(information, linalg.Outer(fit.Factor))))}
}

func (s Structure) Refined([]float64, []structure.Starts) structure.Structure { return s }

func (s Structure) Plant(_ regressor.Layout, units structure.Units, e structure.Fit) structure.Plant {
	n, d := len(s.Layout.States), s.Layout.Width()
	whole := linalg.Shaped(n, d+1, restore(units, s.Layout, linalg.Shaped(len(e.Theta), 1, e.Theta)).Data)
	scale := units.Scale[:n]
	fit := Fit{
		Layout: s.Layout, M: whole.ColRange(0, d).Clone(), Offset: whole.Col(d),
		Noise: e.Noise.Clone().ScaleBoth(scale, scale),
		Joint: restore(units, s.Layout, e.Factor), Ahead: e.Ahead.Clone().ScaleCols(scale).ScaleCols(scale),
	}
	floats.Add(fit.Offset, units.Centre[:n])
	// The Kronecker form is exact for one output. For several it is the mean of each output's own.
	shared := linalg.New(d+1, d+1)
	for output := range n {
		shared.Add(1/(float64(n)*fit.Noise.At(output, output)),
			linalg.Outer(fit.Joint.RowRange(output*(d+1), (output+1)*(d+1))))
	}
	fit.Posterior = linalg.FactorSemidefinite(shared).Lower()
	return Plant{Fit: fit}
}

func (s Structure) Directions(units structure.Units, rows linalg.Matrix) linalg.Matrix {
	width := s.Layout.Width()
	return linalg.OrthonormalRows(linalg.Mul(rows, standardising(units, s.Layout).Block(0, 0, width, width)))
}

func (s Structure) Check(layout regressor.Layout) error {
	if s.Layout.Lags != layout.Lags || s.Layout.Width() != layout.Width() {
		return errors.New("its regression has other lags or terms than the model")
	}
	return nil
}

func (s Structure) Admits(theta []float64) bool { return len(theta) == s.Size() }
