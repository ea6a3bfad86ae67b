package estimate

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/repr"
)

// Stream is one plant that has been fitted a sample at a time, under the job's Fleet.
type Stream struct {
	// Earlier is the fit that the stream went on from. It has only a name if the stream began from the prior.
	Earlier Plant
	// Summary is of the samples since, and Estimate is the fit after them.
	Summary  *repr.Summary
	Estimate repr.Estimate
	// Filled says that some action at a limit was filled in.
	Filled bool
	// Commands are those of the samples since.
	Commands []screen.Command
}

func (s Stream) answers(context.Context, Job) (answers, error) {
	return answers{plants: []datasets.Plant{{Name: s.Earlier.Name, Summary: s.Summary}}, stream: &s}, nil
}

// adoptTracked takes the stream's estimate, with what only a fit on all its samples at once can tell.
func (p *pipeline) adoptTracked(ctx context.Context) error {
	tracked, earlier := p.stream.Estimate, p.stream.Earlier
	switch err := p.fewShot(ctx); {
	case err == nil:
		batch := p.estimates[0]
		batch.Affine, batch.Noise, batch.Posterior = tracked.Affine, tracked.Noise, tracked.Posterior
		tracked = batch
	case earlier.Samples == 0 || !errors.Is(err, repr.ErrTooFewSamples):
		return err
	}
	if earlier.Samples > 0 {
		tracked.Own, tracked.Alone = earlier.Own, earlier.Warnings.Has(diagnose.Alone)
	}
	p.estimates = []repr.Estimate{tracked}
	return nil
}

// continues completes a fit on a stream's samples, and joins it to what was known of any earlier ones.
func (p *Plant) continues(s *Stream) {
	const samplesPerRegressor, spareSamples = 2, 10
	earlier := &s.Earlier
	if p.Commands = s.Commands; earlier.Samples == 0 {
		return
	}
	share := float64(earlier.Samples) / float64(earlier.Samples+p.Samples)
	floats.Scale(1-share, p.Mean)
	floats.AddScaled(p.Mean, share, earlier.Mean)
	quiet := p.Warnings.LackExcitation() || p.Samples < samplesPerRegressor*len(p.Mean)+spareSamples
	if quiet {
		p.DriveCovariance = earlier.DriveCovariance
	}
	p.DelaySlack = nil
	p.follows(earlier, p.Samples, quiet)
}
