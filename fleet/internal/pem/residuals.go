package pem

import (
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
)

// Examine asks a plant for the correlations that are left in the one-step errors of a θ.
type Examine struct {
	Units     structure.Units
	Objective structure.Objective
	Theta     []float64
	// WithModelError asks for the model-error model too.
	WithModelError bool
}

// Residuals holds the errors' correlations with their own past and with the drives, and where each drive's motion comes
// from.
type Residuals struct {
	moments.Autocovariance
	Cross      moments.CrossCovariance
	Motions    []moments.DriveMotion
	ModelError structure.ModelError
	// Bands has each input's energy by frequency. It comes with the ModelError.
	Bands [][]float64
	// FromRest says that some run is taken to start with the inputs just switched on.
	FromRest bool
}

// Answer makes it an [ask.Question].
func (q Examine) Answer(p *Plant) (r Residuals) {
	problem := bind(p.Rows(q.Units), q.Objective)
	if choices, hasChoices := problem.Problem.(structure.Choosing); hasChoices {
		choices.Reconsider(q.Objective, q.Theta, func(n structure.Normal) float64 { return n.Cost })
	}
	residuals := problem.Residuals(q.Objective, q.Theta)
	all := stacked(residuals)
	if all.Rows == 0 {
		return r
	}
	var pairs, errors []linalg.Matrix
	for i, own := range residuals {
		if r.FromRest = r.FromRest || own.FromRest; own.Errors.Rows > 0 {
			pairs = append(pairs, problem.rows.Stretches[i].RowRange(own.From, own.From+own.Errors.Rows))
			errors = append(errors, own.Errors)
		}
	}
	whitener := moments.Whitener(linalg.Gram(all).Scale(1/float64(all.Rows)), moments.Equal(all.Cols, 1))
	r.Autocovariance = moments.AutocovarianceOf(errors, whitener)
	r.Cross, r.Motions = moments.CrossCovarianceOf(p.layout, pairs, linalg.Mul(all, whitener))
	if q.WithModelError {
		r.ModelError = modelErrorOf(problem.rows, residuals)
		for input := range p.layout.Inputs {
			r.Bands = append(r.Bands, bandsOf(changesOf(problem.rows, residuals, input)))
		}
	}
	return r
}
