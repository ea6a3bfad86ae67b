package timebase

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/kindred/kindred/internal/fault"
)

const (
	// usualSteps is how many of a run's first steps give its usual one.
	usualSteps = 1000
	// A stream cannot wait so long. It holds liveSteps back, and has its rate checked again after liveCheck.
	liveSteps, liveCheck = 3, 100
	// A step over gapRatio times the usual one is a gap.
	gapRatio = 1.5
	// grossMismatch is the share by which the first steps of a stream may miss the model's.
	grossMismatch = 0.3
	// jitterWarning is the spread of the steps, relative to their mean, that is worth a warning.
	jitterWarning = 0.05
)

// Clock times the rows of one run and marks its gaps. It holds the first rows
// back until it knows the usual step.
type Clock struct {
	settings ClockSettings
	// unit is in seconds, or 0 if it is unknown.
	unit    float64
	assumed bool
	stamps  stampReader
	emit    func(Row) error

	running, settled bool
	held             []Row
	unreadable       int
	firstFault       error
	usual, last      float64
	rows             int
	// from and to are the window in this run's seconds, once placed.
	from, to float64
	placed   bool
	// Sums over the regular steps, less the usual one.
	steps, sum, squares float64
	repeated            bool
	// Warnings are sentences for the user, which are complete after Finish.
	Warnings []string
}

// ClockSettings for [NewClock].
type ClockSettings struct {
	// Column names the clock, if HasColumn is set, and ColumnUnit is the unit that the log states for it.
	Column, ColumnUnit string
	HasColumn          bool
	// Named says that the user chose the column, so that it must be readable. Unit is the user's too.
	Named bool
	Unit  string
	// GivenDt times the rows where the column cannot.
	GivenDt float64
	Window  Window
	// Live says that rows must not wait, and WantDt is then the step that they must have, or 0.
	Live   bool
	WantDt float64
	// Resampled rows need not be evenly spaced.
	Resampled bool
}

// NewClock returns one that passes the rows on to emit, with their times.
func NewClock(settings ClockSettings, emit func(Row) error) *Clock {
	c := &Clock{settings: settings, emit: emit, last: math.NaN(), running: settings.HasColumn, settled: !settings.HasColumn}
	if !settings.Live || settings.Resampled {
		c.settings.WantDt = 0
	}
	if !settings.HasColumn {
		return c
	}
	given, _ := SecondsPer(settings.Unit)
	stated, _ := SecondsPer(settings.ColumnUnit)
	_, suffix := SplitUnit(settings.Column)
	c.unit = cmp.Or(given, stated, suffix)
	if c.unit != cmp.Or(stated, suffix, c.unit) {
		c.Warnings = append(c.Warnings, fmt.Sprintf("[Files.TimeUnit] %s overrides the unit that column %q states",
			settings.Unit, settings.Column))
	}
	return c
}

// Add takes the next row, with the cell of its clock column.
func (c *Clock) Add(stamp Stamp, r Row) error {
	r.Time = math.NaN()
	if c.running {
		var readable bool
		r.Time, readable = c.stamps.read(stamp)
		if !readable {
			err := fault.InRow(r.Line, ", column %q: %.40q is not a time like the others", c.settings.Column, stamp.Text)
			if c.settled || c.settings.Live && c.unreadable < len(c.held) {
				return err
			}
			r.Time, c.unreadable, c.firstFault = math.NaN(), c.unreadable+1, cmp.Or(c.firstFault, fault.Of(fault.ErrData, "%v", err))
		}
	}
	if c.settled {
		return c.pass(r)
	}
	r.Values = slices.Clone(r.Values)
	c.held = append(c.held, r)
	if len(c.held) > usualSteps || c.settings.Live && len(c.held) > liveSteps {
		return c.settle()
	}
	return nil
}

// abandon goes on without the clock, unless the user asked for it.
func (c *Clock) abandon(why string) error {
	if c.settings.Named {
		return fault.Of(fault.ErrData, "column %q cannot be the clock: %s", c.settings.Column, why)
	}
	c.running = false
	c.Warnings = append(c.Warnings, fmt.Sprintf("column %q is ignored as a clock, since %s; gaps go unseen", c.settings.Column, why))
	return c.release()
}

// settle finds the usual step and the unit from the rows held.
func (c *Clock) settle() error {
	var steps []float64
	for i := 1; i < len(c.held); i++ {
		if step := c.held[i].Time - c.held[i-1].Time; !math.IsNaN(step) {
			steps = append(steps, step)
		}
	}
	slices.Sort(steps)
	switch {
	case 2*c.unreadable > len(c.held):
		return c.abandon("it holds text that is no time")
	case c.unreadable > 0 && !c.settings.Live:
		return c.firstFault
	case len(c.held) < 2:
		c.running = false
		return c.release()
	case len(steps) == 0:
		return c.abandon("it is empty")
	case len(steps) > 2 && steps[len(steps)*9/10] < 0 && c.settings.GivenDt == 0:
		return fault.Of(fault.ErrData, "the clock %q runs backwards; sort the rows oldest first, or if it is no clock, "+
			"give [Files.Time] or [Files.Dt]", c.settings.Column)
	case steps[(len(steps)-1)/2] <= 0 || steps[len(steps)/4] < 0:
		return c.abandon("it does not advance from row to row")
	}
	c.usual = steps[(len(steps)-1)/2]
	if c.stamps.layouts != nil {
		c.unit = 1
	} else if c.unit == 0 && c.stamps.fractional {
		c.unit, c.assumed = 1, true
	}
	// So few steps show only a gross mismatch, and the model's step is a better guide to gaps than they are.
	if err := c.checkRate(c.usual*c.unit, grossMismatch*c.settings.WantDt); err != nil {
		return err
	} else if c.settings.WantDt > 0 && c.unit > 0 {
		c.usual = c.settings.WantDt / c.unit
	}
	return c.release()
}

func (c *Clock) checkRate(step, tolerance float64) error {
	if c.settings.WantDt > 0 && c.unit > 0 && math.Abs(step-c.settings.WantDt) > rateTolerance*c.settings.WantDt+tolerance {
		return fault.Of(fault.ErrSampleTime, "the sample time is about %.3g s, but %g s in the model; "+
			"[Files.Resample] puts a faster log on the model's", step, c.settings.WantDt)
	}
	return nil
}

func (c *Clock) release() error {
	held := c.held
	c.held, c.settled = nil, true
	for _, r := range held {
		if err := c.pass(r); err != nil {
			return err
		}
	}
	return nil
}

func (c *Clock) pass(r Row) error {
	if !c.running {
		r.Time, r.step = float64(c.rows)*c.settings.GivenDt, c.settings.GivenDt
		if c.settings.GivenDt == 0 {
			r.Time = math.NaN()
		}
		c.rows++
		return c.emitWithinWindow(r)
	}
	switch step := r.Time - c.last; {
	case math.IsNaN(r.Time):
		// The next stamp shows whether this guess was right.
		r.Time = c.last + c.usual
	case step < 0 || step > gapRatio*c.usual:
		r.AfterGap = true
	case step == 0:
		c.repeated = true
	case step > 0:
		c.steps, c.sum, c.squares = c.steps+1, c.sum+step-c.usual, c.squares+(step-c.usual)*(step-c.usual)
		if c.steps == liveCheck {
			if err := c.checkRate(c.Step().Size, c.Step().Tolerance); err != nil {
				return err
			}
		}
	}
	c.last = r.Time
	seconds := cmp.Or(c.unit, c.settings.GivenDt/c.usual)
	r.Time, r.step = r.Time*cmp.Or(seconds, 1), c.usual*seconds
	return c.emitWithinWindow(r)
}

func (c *Clock) emitWithinWindow(r Row) error {
	if c.settings.Window == allTime {
		return c.emit(r)
	}
	if !c.running && c.settings.GivenDt == 0 {
		return fault.Of(fault.ErrSetting, "[Files.From] and [Files.To] need a clock; give [Files.Time] or [Files.Dt]")
	}
	if !c.placed && !math.IsNaN(r.Time) {
		var fromErr, toErr error
		c.from, fromErr = c.settings.Window.from.on(r.Time, c.stamps.start())
		c.to, toErr = c.settings.Window.to.on(r.Time, c.stamps.start())
		c.placed = true
		if fromErr != nil || toErr != nil {
			return cmp.Or(fromErr, toErr)
		}
	}
	// The slack covers the rounding of a stamp that was converted to seconds.
	if slack := stampRounding * r.step; !(r.Time >= c.from-slack && r.Time <= c.to+slack) {
		return nil
	}
	return c.emit(r)
}

// Finish passes on the rows that are still held.
func (c *Clock) Finish() error {
	if !c.settled {
		if err := c.settle(); err != nil {
			return err
		}
	}
	if c.settings.Resampled {
		return nil
	}
	if c.repeated {
		c.Warnings = append(c.Warnings, "some time stamps repeat; their rows are taken as consecutive samples")
	}
	if c.steps > 0 && c.jitter() > jitterWarning*c.usual {
		c.Warnings = append(c.Warnings, fmt.Sprintf("the clock's steps vary by over %g%%; the rows are taken as evenly spaced, "+
			"unless you [Files.Resample] them", 100*jitterWarning))
	}
	return nil
}

// jitter returns the standard deviation of the regular steps.
func (c *Clock) jitter() float64 {
	mean := c.sum / c.steps
	return math.Sqrt(max(0, c.squares/c.steps-mean*mean))
}

// Step returns the run's mean step so far.
func (c *Clock) Step() Step {
	if c.steps == 0 {
		return Step{}
	}
	unit := cmp.Or(c.unit, 1)
	return Step{
		Size: (c.usual + c.sum/c.steps) * unit, Tolerance: 2 * c.jitter() / math.Sqrt(c.steps) * unit,
		Ticks: c.unit == 0, Assumed: c.assumed,
	}
}
