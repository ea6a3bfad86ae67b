package timebase

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/kindred/kindred/internal/fault"
)

const (
	// usualSteps is how many of a run's first steps give its usual one.
	usualSteps = 1000
	// A stream cannot wait so long. It holds liveSteps back, and has its rate checked again after liveCheck.
	liveSteps, liveCheck = 3, 100
	// A step over gapRatio times the usual one is a gap.
	gapRatio = 1.5
	// grossMismatch is the share by which the first steps of a stream may miss the model's sample time.
	grossMismatch = 0.3
	// jitterWarning is the spread of the steps, relative to their mean, that is worth a warning.
	jitterWarning = 0.05
	// A clock is steady if steadyShare of its steps, of which there are at least fewestSteady, are the usual one.
	steadyShare, fewestSteady = 0.7, 5
)

// Clock times the rows of one run and marks its gaps. It holds the first rows
// back until it knows the usual step.
type Clock struct {
	settings ClockSettings
	// unit is in seconds, or 0 if it is unknown.
	unit    float64
	assumed bool
	stamps  stampReader
	emit    func(*Row) error

	// origin is the date at which the column's numbers are 0, if that is known.
	origin time.Time
	// unix says that only the stamps' size gave the unit.
	unix bool
	// strays is nil unless rows can wait for the next.
	strays *strays

	running, settled, sparse bool
	held                     []Row
	unreadable               int
	firstFault               error
	usual, last              float64
	// tick is 0, or the step of a clock that is so coarse that several rows share each stamp.
	tick float64
	// tied counts the rows since the stamp last moved, and fromTick says that its move was seen.
	tied     float64
	fromTick bool
	wraps    unwrapper
	// copies says that a row which repeats latest is dropped.
	copies bool
	latest Row
	// slowest is the step in seconds of a sparse run's slowest sampled signal.
	slowest float64
	rows    int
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
	// Inferred says that its cells, and not its name, made it the clock. It then gives way to GivenDt and WantDt.
	Inferred bool
	// Origin is the date from which the column counts seconds, or zero.
	Origin time.Time
	// GivenDt times the rows where the column cannot, and failing that StatedDt, which is the file's own.
	GivenDt, StatedDt float64
	// Sampled counts the leading channels, which are not held between rows.
	Sampled int
	Window  Window
	// WantDt is the model's step, or 0. Live says that rows must not wait, so that the clock itself must check it.
	Live   bool
	WantDt float64
	// Resampled rows need not be evenly spaced.
	Resampled bool
	// Messages says that each row is what came at an instant, so that NaN is never a missing reading.
	Messages bool
}

// NewClock returns a clock that passes the rows on to emit, with their times.
func NewClock(settings ClockSettings, emit func(*Row) error) *Clock {
	c := &Clock{
		settings: settings, emit: emit, last: math.NaN(), running: settings.HasColumn, settled: !settings.HasColumn,
	}
	c.origin = settings.Origin
	if settings.Resampled {
		c.settings.WantDt = 0
	}
	if !settings.HasColumn {
		c.useStatedDt()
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

// Add takes the next row, which it may change, with the cell of its clock column.
func (c *Clock) Add(stamp *Stamp, r *Row) error {
	r.Time, r.Lost = math.NaN(), 0
	if c.running {
		var readable bool
		r.Time, readable = c.stamps.read(*stamp)
		if !readable && c.settings.Inferred {
			r.Time = math.NaN()
		} else if !readable {
			err := fault.InRow(r.Line, ", column %q: %.40q is not a time like the others", c.settings.Column, stamp.Text)
			if c.settled || c.settings.Live && c.unreadable < len(c.held) {
				return err
			}
			r.Time = math.NaN()
			c.unreadable, c.firstFault = c.unreadable+1, cmp.Or(c.firstFault, fault.Of(fault.ErrData, "%v", err))
		}
	}
	if c.settled {
		if c.copies && c.running {
			if isCopy(*r, c.latest) {
				return nil
			}
			c.latest.Time, c.latest.Values = r.Time, append(c.latest.Values[:0], r.Values...)
		}
		if c.wraps.period > 0 {
			r.Time = c.wraps.next(r.Time)
		}
		return c.take(r)
	}
	c.held = append(c.held, r.clone())
	if len(c.held) > usualSteps || c.settings.Live && len(c.held) > liveSteps {
		return c.settle()
	}
	return nil
}

func (c *Clock) useStatedDt() {
	if stated := c.settings.StatedDt; c.settings.GivenDt == 0 && stated > 0 &&
		c.agrees(stated, "the file's settings give") {
		c.settings.GivenDt = stated
	} else {
		c.settings.StatedDt = 0
	}
}

// agrees reports whether a step that was inferred is the one that the user or the model gives, if either does.
func (c *Clock) agrees(step float64, source string) bool {
	known := cmp.Or(c.settings.GivenDt, c.settings.WantDt)
	if known == 0 || math.Abs(step-known) <= rateTolerance*known {
		return true
	}
	c.Warnings = append(c.Warnings,
		fmt.Sprintf("%s a sample time of %.4g s, but the rows are taken to be %g s apart", source, step, known))
	return false
}

func (c *Clock) checkRate(step, tolerance float64) error {
	if c.settings.WantDt > 0 && c.unit > 0 &&
		math.Abs(step-c.settings.WantDt) > rateTolerance*c.settings.WantDt+tolerance {
		return fault.Of(fault.ErrSampleTime, "the sample time is about %.3g s, but %g s in the model; "+
			"[Files.Resample] puts a faster log on the model's", step, c.settings.WantDt)
	}
	return nil
}

func (c *Clock) release() error {
	held := c.held
	c.held, c.settled = nil, true
	for i := range held {
		if err := c.take(&held[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *Clock) take(r *Row) error {
	if c.strays != nil {
		return c.strays.add(r)
	}
	return c.pass(r)
}

func (c *Clock) pass(r *Row) error {
	if !c.running {
		r.Time, r.step, r.AfterGap = float64(c.rows)*c.settings.GivenDt, c.settings.GivenDt, r.AfterGap || r.NewSegment
		if c.settings.GivenDt == 0 {
			r.Time = math.NaN()
		}
		c.rows++
		return c.emitWithinWindow(r)
	}
	switch step := r.Time - c.last; {
	case c.sparse:
		r.Sparse = true
	case math.IsNaN(r.Time):
		// The next stamp shows whether this guess was right.
		r.Time = c.last + c.usual
	case step < 0 || step > gapRatio*max(c.usual, c.tick):
		if step > 0 && c.tick == 0 && !r.AfterGap {
			r.Lost = int(min(math.Round(step/c.usual), math.MaxInt32)) - 1
		}
		r.AfterGap, c.tied, c.fromTick = true, 0, false
	case step == 0:
		c.repeated, c.tied = true, c.tied+1
	case step > 0:
		if err := c.count(step); err != nil {
			return err
		}
	}
	c.last = r.Time
	if c.tick > 0 {
		r.Time += min(c.tied*c.usual, c.tick)
	}
	seconds := cmp.Or(c.unit, c.settings.GivenDt/c.usual)
	r.Time, r.step = r.Time*cmp.Or(seconds, 1), c.usual*seconds
	return c.emitWithinWindow(r)
}

func (c *Clock) emitWithinWindow(r *Row) error {
	if c.settings.Window == allTime {
		return c.emit(r)
	}
	if !c.running && c.settings.GivenDt == 0 {
		return fault.Of(fault.ErrSetting, "[Files.From] and [Files.To] need a clock; give [Files.Time] or [Files.Dt]")
	}
	if !c.placed && !math.IsNaN(r.Time) {
		var fromErr, toErr error
		c.from, fromErr = c.place(c.settings.Window.from, r.Time)
		c.to, toErr = c.place(c.settings.Window.to, r.Time)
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

// place returns an end of the window in the run's seconds, given those of its first row.
func (c *Clock) place(end bound, start float64) (float64, error) {
	if c.unix && !end.afterStart && unixUnit(end.seconds, 0) == unixUnit(start/c.unit, 0) {
		// It was given in the clock's own ticks.
		end.seconds *= c.unit
	}
	if !c.origin.IsZero() {
		return end.on(start, c.origin)
	}
	return end.on(start, c.stamps.start())
}

// Finish passes on the rows that are still held.
func (c *Clock) Finish() error {
	if !c.settled {
		if err := c.settle(); err != nil {
			return err
		}
	}
	if c.strays != nil {
		if err := c.strays.flush(); err != nil {
			return err
		}
		if c.strays.extra > 0 {
			c.Warnings = append(c.Warnings, "extra rows between the evenly spaced ones are left out")
		}
	}
	if c.copies {
		c.warn("rows that repeat the one before, stamp and all, are left out")
	}
	if c.settings.Resampled {
		return nil
	}
	if c.sparse {
		c.warn("the signals come in rows of their own, and %s", GridAdvice(c.slowest))
	}
	if c.repeated {
		c.warn("time stamps repeat; their rows are taken as consecutive samples, evenly spaced. " +
			"If they are of several plants, " +
			"give [Files.PlantColumn]")
	}
	if c.steps > 0 && c.tick == 0 && c.jitter() > jitterWarning*c.usual {
		c.Warnings = append(c.Warnings,
			fmt.Sprintf("the clock's steps vary by over %g%%; the rows are taken as evenly spaced, "+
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
	if !c.running {
		return Step{Size: c.settings.StatedDt}
	}
	if c.steps == 0 {
		return Step{}
	}
	unit := cmp.Or(c.unit, 1)
	return Step{
		Size: (c.usual + c.sum/c.steps) * unit, Tolerance: 2 * c.jitter() / math.Sqrt(c.steps) * unit,
		Ticks: c.unit == 0, Assumed: c.assumed,
	}
}

// count shares a regular step among the rows that had the stamp before it.
func (c *Clock) count(step float64) error {
	rows, before := c.tied+1, c.steps
	if off := step/rows - c.usual; c.tick == 0 || c.fromTick {
		c.steps, c.sum, c.squares = c.steps+rows, c.sum+rows*off, c.squares+rows*off*off
	}
	c.tied, c.fromTick = 0, true
	if before < liveCheck && c.steps >= liveCheck {
		return c.checkRate(c.Step().Size, c.Step().Tolerance)
	}
	return nil
}

func (c *Clock) warn(format string, values ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, values...))
}
