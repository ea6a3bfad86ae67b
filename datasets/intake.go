package datasets

import (
	"math"

	"github.com/kindred/kindred/datasets/internal/timebase"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/screen"
)

// intake takes a run's timed rows through each step to its consumer: limits, angles, alignment, screening, bridging,
// resampling and pairing.
type intake struct {
	angles *angles
	limits []limited
	// screen is nil unless the consumer listens or bridges, and the next two unless the run is resampled.
	screen    *screen.Screen[timebase.Place]
	resampler *timebase.Resampler
	aligner   *timebase.Aligner
	pairer    *pairer
	// scans is as in [screen.Notes].
	scans map[string]int
}

// sampled counts the leading channels, which are readings of an instant. The others are held until the next row.
func (l Layout) sampled() int {
	if l.Kind == Imitation {
		// An action answers the state of its own instant.
		return len(l.All())
	}
	return len(l.States)
}

// newIntake puts the rows on a grid of so many seconds, unless that is 0.
func newIntake(layout Layout, units map[string]string, grid float64, consumer Consumer) *intake {
	in := &intake{angles: newAngles(layout, units), limits: layout.limited(), pairer: newPairer(layout, consumer)}
	if grid > 0 {
		in.resampler = timebase.NewResampler(grid, layout.sampled(), func(row timebase.Row) error {
			return in.pairer.add(row.Values, &row.Place, false)
		})
		in.aligner = timebase.NewAligner(grid, layout.sampled(), layout.All(), func(row timebase.Row) error {
			if in.screen != nil {
				in.screen.KeepsLines = true
			}
			return in.screenRow(&row)
		})
	}
	_, listens := consumer.(screen.Listener)
	if bridger, mayBridge := consumer.(screen.Bridger); mayBridge && bridger.Bridges() {
		in.screen = screen.New(layout.regression(), in.passBridged)
		in.screen.KeepsLines, in.screen.KeepsWild = !listens, !listens
	} else if listens {
		in.screen = screen.New(layout.regression(), in.passAll)
	}
	if seeker, seeks := consumer.(screen.Seeker); seeks {
		in.screen.Finder = seeker.Finder()
	}
	return in
}

func (in *intake) add(row *timebase.Row) error {
	for _, limit := range in.limits {
		limit.apply(row.Values)
	}
	if err := in.angles.add(row); err != nil {
		return err
	}
	if row.Sparse && in.aligner != nil {
		return in.aligner.Add(*row)
	}
	return in.screenRow(row)
}

func (in *intake) screenRow(row *timebase.Row) error {
	if in.screen == nil {
		return in.pass(row.Values, &row.Place, false)
	}
	return in.screen.Add(row.Values, row.Line, row.AfterGap, &row.Place)
}

func (in *intake) passAll(rows linalg.Matrix, places []timebase.Place, wild []bool) error {
	for k := range places {
		if err := in.pass(rows.Row(k), &places[k], wild[k]); err != nil {
			return err
		}
		// From here on, each pair lies within these rows.
		if k+1 == in.pairer.needed && in.resampler == nil && in.pairer.addAtOnce(rows, places, wild) {
			break
		}
	}
	return nil
}

func (in *intake) pass(values []float64, place *timebase.Place, wild bool) error {
	if in.resampler == nil {
		return in.pairer.add(values, place, wild)
	}
	if wild {
		values[0] = math.NaN()
	}
	return in.resampler.Add(timebase.Row{Values: values, Place: *place})
}

func (in *intake) finish() (err error) {
	var notes screen.Notes
	if in.aligner != nil {
		err = in.aligner.Finish()
	}
	if in.screen != nil && err == nil {
		notes, err = in.screen.Finish()
		in.scans = notes.Scans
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
