// Package estimate is the one pipeline that every fit goes through: answers from plants → estimate → diagnose.
//
// Fits differ only in their [Source], and in whether what the fleet shares is given or is to be learnt.
package estimate

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/expert"
	"github.com/kindred/kindred/fleet/internal/hidden"
	"github.com/kindred/kindred/fleet/internal/horizon"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/rounds"
	"github.com/kindred/kindred/repr"
)

// Job is a fit to be made.
type Job struct {
	Source Source
	Layout datasets.Layout
	// Dt and Units are those that the logs must have, where they are known.
	Dt    float64
	Units map[string]string
	// Limits has an entry per output.
	Limits  actuator.Limits
	Sensors Sensors
	// Loops are an expert's setpoints.
	Loops []expert.Loop
	// Horizon is in steps, or predictor.Free. It may be 0 for one step.
	Horizon int
	// Hidden is nil unless a model with hidden states is to be learnt.
	Hidden *horizon.Hidden

	// Fleet is given for newcomers. If it is nil it is learnt, with the rest as settings.
	Fleet      *Fleet
	Rank       int
	Structure  repr.Structure
	ChooseLags bool
	Progress   func(stage string, done float64)
}

// Fleet is what plants share.
type Fleet struct {
	Structure  repr.Structure
	Phi        *mat.Dense
	Prior      *repr.Prior
	Validation *repr.Validation
	LagTrials  []LagTrial
	Verdicts   diagnose.Fleet
	// Unmodelled is nil if the residuals show none.
	Unmodelled *lagged.Unmodelled
	// Ahead is nil unless the fit is for a horizon.
	Ahead *horizon.Fleet
	// Habits has an entry per action, if there are setpoints.
	Habits []expert.Habit
	// These are for terms. Ranges has a row of low and high for each state.
	TermTrial *TermTrial
	Ranges    linalg.Matrix
}

// Result is a fit.
type Result struct {
	// Layout and Dt are the job's, with the lags that were chosen and the sample time that was found.
	Layout  datasets.Layout
	Dt      float64
	Reading datasets.Reading
	Fleet   Fleet
	// Plants are sorted by name.
	Plants []Plant
}

// Plant is the fit of one.
type Plant struct {
	Name    string
	Samples int
	Fit     lagged.Fit
	// Hidden is nil for a lagged model. Otherwise Fit is only the regression with one lag.
	Hidden *hidden.Fit
	Own    repr.Affine
	// Mean is that of z, and DriveCovariance that of its inputs and disturbances.
	Mean            []float64
	DriveCovariance linalg.Matrix
	Warnings        diagnose.Warnings
}

// pipeline is a fit in the making.
type pipeline struct {
	Job
	answers
	// screened has an entry for each plant whose runs are known.
	screened map[string]screening
	fleet    Fleet
	// estimates has an entry per plant, and so have the rest in a fit for a horizon.
	estimates     []repr.Estimate
	ahead         []horizon.Estimate
	disagreements []float64
}

// Run makes a fit.
func Run(ctx context.Context, job Job) (*Result, error) {
	p := &pipeline{Job: job}
	if job.Fleet != nil {
		p.fleet = *job.Fleet
	}
	if err := p.gather(ctx); err != nil {
		return nil, err
	}
	if err := p.estimate(ctx); err != nil {
		return nil, err
	}
	plants, err := p.diagnose(ctx)
	if err != nil {
		return nil, err
	}
	return &Result{Layout: p.Layout, Dt: p.Dt, Reading: p.reading, Fleet: p.fleet, Plants: plants}, nil
}

func (p *pipeline) gather(ctx context.Context) (err error) {
	if p.answers, err = p.Source.answers(ctx, p.Job); err != nil {
		return err
	}
	if p.Fleet != nil && p.Dt == 0 && p.reading.Dt > 0 {
		p.reading.Warnings = append(p.reading.Warnings,
			fmt.Sprintf("the fleet's sample time is unknown; its prior holds only if that was %g s, as in these logs", p.reading.Dt))
	}
	p.Dt, p.screened = cmp.Or(p.Dt, p.reading.Dt), screeningOf(p.runs)
	return p.removeSensorBias()
}

func (p *pipeline) estimate(ctx context.Context) (err error) {
	switch {
	case p.stream != nil:
		err = p.adoptTracked(ctx)
	case p.Fleet != nil:
		err = p.fewShot(ctx)
	case p.ChooseLags || p.isForHorizon():
		err = p.learnAndChoose(ctx)
	default:
		err = p.learn(ctx)
	}
	if err != nil {
		return err
	}
	if err := p.undoSaturation(ctx); err != nil {
		return err
	}
	if err := p.followSetpoints(ctx); err != nil {
		return err
	}
	p.shrinkProducts()
	if err := p.tryTerms(ctx); err != nil {
		return err
	}
	return p.refitForHorizon(ctx)
}

func (p *pipeline) layout() regressor.Layout { return lagged.LayoutOf(p.Layout) }

func (p *pipeline) size() rounds.Size {
	return rounds.Size{Plants: len(p.plants), Regressors: p.layout().Width(), Outputs: len(p.Layout.Outputs())}
}
