package datasets

import (
	"math"

	"github.com/kindred/kindred/datasets/internal/timebase"
	"github.com/kindred/kindred/internal/screen"
)

// intake takes a run's timed rows through each step to its consumer: angles, screening, resampling and pairing.
type intake struct {
	angles *angles
	// screen is nil unless the consumer listens to one, and resampler unless the run is resampled.
	screen    *screen.Screen[timebase.Row]
	resampler *timebase.Resampler
	pairer    *pairer
}

// newIntake puts the rows on a grid of so many seconds, unless that is 0.
func newIntake(layout Layout, units map[string]string, grid float64, consumer Consumer) *intake {
	in := &intake{angles: newAngles(layout, units), pairer: newPairer(layout, consumer)}
	if grid > 0 {
		sampled := len(layout.States)
		if layout.Kind == Imitation {
			// An action answers the state of its own instant.
			sampled = len(layout.All())
		}
		in.resampler = timebase.NewResampler(grid, sampled, func(row timebase.Row) error { return in.pairer.add(row, false) })
	}
	if _, listens := consumer.(screen.Listener); listens {
		in.screen = screen.New(layout.regression(), in.pass)
	}
	return in
}

func (in *intake) add(row timebase.Row) error {
	if err := in.angles.add(row); err != nil {
		return err
	}
	if in.screen == nil {
		return in.pass(row.Values, row, false)
	}
	return in.screen.Add(screen.Row{Values: row.Values, Line: row.Line, AfterGap: row.AfterGap}, row)
}

func (in *intake) pass(values []float64, row timebase.Row, wild bool) error {
	row.Values = values
	if in.resampler == nil {
		return in.pairer.add(row, wild)
	}
	if wild {
		values[0] = math.NaN()
	}
	return in.resampler.Add(row)
}

func (in *intake) finish() (err error) {
	var notes screen.Notes
	if in.screen != nil {
		notes, err = in.screen.Finish()
	}
	if in.resampler != nil && err == nil {
		err = in.resampler.Finish()
	}
	if listener, listens := in.pairer.consumer.(screen.Listener); listens {
		notes.LeftOut = in.pairer.leftOut
		listener.Screened(notes)
	}
	return err
}
