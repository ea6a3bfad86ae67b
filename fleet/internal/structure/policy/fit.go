package policy

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/repr"
)

// Prior is what a fleet says of one action: its usual form, and the prior of the weights in that form.
type Prior struct {
	Form    Form        `json:"form"`
	Weights *repr.Prior `json:"prior"`
}

// Check returns an error unless there is a prior that suits each action, or there are no loops and no priors.
func (s Structure) Check(priors []Prior) error {
	suits := len(priors) == min(len(s.Loops), 1)*len(s.Layout.Inputs)
	for action, prior := range priors {
		suits = suits && slices.Contains(s.forms(), prior.Form) && prior.Weights != nil
		if suits {
			_, basis := s.space(prior.Form, action)
			regressors, outputs := prior.Weights.Dims()
			suits = regressors == basis.Cols && outputs == 1
		}
	}
	if !suits {
		return errors.New("its setpoints lack a form and a prior for each action")
	}
	return nil
}

// Action is the fit of one action: its row of [M Offset], a factor of that row's covariance over the noise, and the
// noise.
type Action struct {
	Theta  []float64
	factor linalg.Matrix
	noise  float64
}

// Restricted returns the summary of one action, with a regressor for each weight that a form leaves free.
func (s Structure) Restricted(summary *repr.Summary, action int, form Form) *repr.Summary {
	known, basis := s.space(form, action)
	if form.Integrates() {
		if white := s.whitened(summary, action, known, basis); white != nil {
			return white
		}
	}
	left := (*moments.Kept)(summary).Record().Unexplained(known, action)
	return (*repr.Summary)(moments.Keep(left.Mapped(basis, make([]float64, basis.Cols))))
}

// Fit fits some experts that are [Structure.Restricted] to a form. It uses the fleet's prior if the form is the usual
// one.
func (s Structure) Fit(ctx context.Context, experts []*repr.Summary, action int, form Form,
	usual Prior) ([]Action, error) {
	if form != usual.Form {
		return parallel.Map(ctx, len(experts), func(i int) (Action, error) { return s.alone(experts[i], action, form) })
	}
	estimates, err := usual.Weights.FewShot(ctx, experts...)
	actions := make([]Action, len(estimates))
	for i, estimate := range estimates {
		actions[i] = s.actionOf(estimate, action, form)
	}
	return actions, err
}

// Start returns the fit of an expert of whom nothing has been seen, under the priors for a log of some length.
func (s Structure) Start(priors []Prior, samples int) (arx.Fit, error) {
	var actions []Action
	for action, prior := range priors {
		start, err := prior.Weights.Start(samples)
		if err != nil {
			return arx.Fit{}, err
		}
		actions = append(actions, s.actionOf(start, action, prior.Form))
	}
	return s.Joined(actions), nil
}

func (s Structure) actionOf(e repr.Estimate, action int, form Form) Action {
	known, basis := s.space(form, action)
	own := Action{append(linalg.From(e.M).Row(0), e.Offset[0]), linalg.From(e.Posterior), e.Noise.At(0, 0)}
	if form.Integrates() {
		// The learner always fits an offset, which an integrator would sum.
		own.condition(linalg.Identity(basis.Cols+1).RowRange(basis.Cols, basis.Cols+1), []float64{0})
		own.Theta[basis.Cols] = 0
	}
	whole := linalg.BlockDiagonal(basis, linalg.Identity(1))
	own.Theta, own.factor = whole.MulVec(own.Theta), linalg.Mul(whole, own.factor)
	floats.Add(own.Theta[:known.Rows], known.Col(0))
	return own
}

// condition conditions the action's posterior on C θ = d, in the directions in which it is unsure.
func (a *Action) condition(c linalg.Matrix, d []float64) {
	const certain = 1e-12
	seen := linalg.Mul(c, a.factor)
	lacking := linalg.Shaped(len(d), 1, floats.SubTo(make([]float64, len(d)), d, c.MulVec(a.Theta)))
	move, free := linalg.LeastNorm(seen, lacking, certain*a.factor.Norm())
	floats.Add(a.Theta, a.factor.MulVec(move.Col(0)))
	a.factor = linalg.MulT(linalg.Mul(a.factor, free), free)
}

// Joined returns the fit of all the actions. They share one posterior, which is the mean of their own.
func (s Structure) Joined(actions []Action) arx.Fit {
	width := s.Layout.Width()
	fit := arx.Fit{
		Layout: s.Layout, M: linalg.New(len(actions), width), Noise: linalg.New(len(actions), len(actions)),
		Posterior: linalg.New(width+1, 0),
	}
	for i, action := range actions {
		copy(fit.M.Row(i), action.Theta)
		fit.Noise.Set(i, i, action.noise)
		fit.Offset, fit.Posterior = append(fit.Offset, action.Theta[width]), linalg.Beside(fit.Posterior, action.factor)
	}
	fit.Posterior.Scale(1 / math.Sqrt(float64(len(actions))))
	return fit
}

// Retied returns a tracked fit in the forms that it started with, since forgetting loosens their constraints.
func (s Structure) Retied(tracked, start arx.Fit) arx.Fit {
	actions := make([]Action, tracked.M.Rows)
	for i := range actions {
		form := s.FormOf(start, i)
		own, width := Action{coefficientsOf(tracked, i), tracked.Posterior, tracked.Noise.At(i, i)}, tracked.M.Cols
		if c, d := s.ties(form, i); c.Rows > 0 {
			own.condition(c, d)
			// The rows of C are orthonormal, so this takes off what rounding has left.
			floats.Sub(own.Theta, c.TMulVec(floats.SubTo(d, c.MulVec(own.Theta), d)))
		}
		if form.Integrates() {
			own.Theta[width] = 0
		}
		actions[i] = own
	}
	return s.Joined(actions)
}

// alone is least squares on one expert's rows.
func (s Structure) alone(expert *repr.Summary, action int, form Form) (Action, error) {
	learnt, err := repr.Learn(context.Background(), []*repr.Summary{expert}, repr.Settings{Baseline: true})
	if err != nil {
		return Action{}, err
	}
	return s.actionOf(learnt.Plants[0], action, form), nil
}
