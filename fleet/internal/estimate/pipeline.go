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
	"github.com/kindred/kindred/fleet/internal/choose"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/policy"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/repr"
)

// Job is a fit to be made.
type Job struct {
	Source Source
	Layout datasets.Layout
	// Dt and Units are what the logs must have, where they are known.
	Dt    float64
	Units map[string]string
	// Limits has an entry per output.
	Limits  actuator.Limits
	Sensors Sensors
	// Loops are an expert's setpoints.
	Loops []policy.Loop
	// Horizon is in steps, or predictor.Free.
	// It is 0 for one step, or with Outputs for what suits both control and simulation.
	Horizon int
	// MayLengthen lets a one-step fit go on to a fit for simulation, for which isUnasked is then set.
	MayLengthen, isUnasked bool
	// shifts are applied to the logs as they are read.
	shifts shifts
	// Outputs is nil unless a model is to be learnt whose state is not logged.
	Outputs *Outputs

	// Replaying is for experts.
	Replaying Replaying

	// FromOutputs says that the columns were given as outputs, which newcomers inherit.
	FromOutputs bool
	// Fleet is given for newcomers. If it is nil it is learnt, with the fields that follow as its settings.
	Fleet        *Fleet
	Continuation Continuation
	Rank         int
	Structure    repr.Structure
	ChooseLags   bool
	// MayFilter lets experts with setpoints take one more past action, as a PID with a derivative filter needs.
	MayFilter bool
	Progress  func(stage string, done float64)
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
	Unmodelled *arx.Unmodelled
	// Methods is nil for a fit from moments. Otherwise the Prior gives only baselines.
	Methods *choose.Fleet
	// Policies has an entry per action, if there are setpoints.
	Policies []policy.Prior
	// Replays is nil unless the fleet is of experts.
	Replays *Replays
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
	// shifts are those that the plants' runs call for.
	shifts shifts
}

// Plant is the fit of one plant.
type Plant struct {
	Name    string
	Samples int
	// Fit is only a baseline where PEM has fitted anything but a regression.
	Fit arx.Fit
	// PEM is nil for a fit from moments.
	PEM *PEMFit
	Own repr.Affine
	// Mean is the mean of z, and DriveCovariance the covariance of its inputs and disturbances.
	Mean            []float64
	DriveCovariance linalg.Matrix
	// Commands has an entry per input, or is nil where the runs do not say.
	Commands []screen.Command
	Warnings diagnose.Warnings
	// Replay is nil unless it is an expert whose plant is known.
	Replay *Replay
	Past   Past
	// UnidentifiedInputs are the inputs whose effect the plant's own rows do not show. Autocorrelation is the largest in
	// its residuals.
	UnidentifiedInputs []string
	Autocorrelation    float64
	// IsOpposite says that its logs move the opposite way from its fit, and IsUnderFeedback that an input answers its
	// errors.
	IsOpposite, IsUnderFeedback bool
	// DelaySlack is as in [structure.Timing].
	DelaySlack []int
}

// pipeline is a fit in the making.
type pipeline struct {
	Job
	answers
	// screened has an entry for each plant whose runs are known.
	screened map[string]screening
	// unwrapped has a warning for each column that was found to be an angle.
	unwrapped []string
	// loads has, by plant, what the choice of a structure knew of unlogged loads.
	loads map[string]choose.Load
	// wantedShifts are found with the diagnoses.
	wantedShifts shifts
	// newSamples counts each plant's new samples, where earlier ones have been added to them.
	newSamples map[string]int
	fleet      Fleet
	// estimates has an entry per plant, and so has pemFits unless the fit is from moments.
	estimates []repr.Estimate
	pemFits   []PEMFit
	// policyErrors has the held-out error of each of the fleet's Policies that was learnt here.
	policyErrors []float64
}

// estimated runs a job as far as its estimates, with no diagnoses or replays yet.
func estimated(ctx context.Context, job Job) (*pipeline, error) {
	p := &pipeline{Job: job, wantedShifts: shifts{}}
	if job.Fleet != nil {
		p.fleet = *job.Fleet
	}
	if err := p.gather(ctx); err != nil {
		return nil, err
	}
	if err := p.unwrap(ctx); err != nil {
		return nil, err
	}
	return p, p.estimate(ctx)
}

func run(ctx context.Context, job Job) (*Result, error) {
	p, err := estimated(ctx, job)
	if err == nil && job.MayFilter {
		p, err = withFilter(ctx, job, p)
	}
	if err != nil {
		return nil, err
	}
	plants, err := p.diagnose(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.keepPasts(ctx, plants); err != nil {
		return nil, err
	}
	if err := p.replay(ctx, plants); err != nil {
		return nil, err
	}
	p.reading.Warnings = append(p.reading.Warnings, p.unwrapped...)
	return &Result{
		Layout: p.Layout, Dt: p.Dt, Reading: p.reading, Fleet: p.fleet, Plants: plants, shifts: p.wantedShifts,
	}, nil
}

func (p *pipeline) gather(ctx context.Context) (err error) {
	if p.answers, err = p.Source.answers(ctx, p.Job); err != nil {
		return err
	}
	if p.Fleet != nil && p.Dt == 0 && p.reading.Dt > 0 {
		p.reading.Warnings = append(p.reading.Warnings,
			fmt.Sprintf("the fleet's sample time is unknown; its prior holds only if that was %g s, as in these logs",
				p.reading.Dt))
	}
	if p.Continuation.Skipped.LeftOut > 0 {
		p.runs = append(p.runs, screen.Run{Plant: p.plants[0].Name, Notes: p.Continuation.Skipped})
	}
	p.Dt, p.screened = cmp.Or(p.Dt, p.reading.Dt), screeningOf(p.runs)
	p.removeSensorBias()
	p.addPasts()
	return nil
}

func (p *pipeline) estimate(ctx context.Context) (err error) {
	switch {
	case p.stream != nil:
		err = p.adoptTracked(ctx)
	case p.Fleet != nil:
		err = p.fewShot(ctx)
	case p.needsPEM():
		err = p.chooseForPEM(ctx)
	case p.ChooseLags:
		err = p.chooseLagsAndLearn(ctx)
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
	return p.fitByPEM(ctx)
}

func (p *pipeline) layout() regressor.Layout { return arx.LayoutOf(p.Layout) }
