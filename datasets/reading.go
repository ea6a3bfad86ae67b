package datasets

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/kindred/kindred/datasets/internal/timebase"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/words"
)

// Counts say how much of the logs became pairs.
type Counts struct {
	Runs  int `json:"runs"`
	Rows  int `json:"rows"`
	Pairs int `json:"pairs"`
	// Gaps counts the places where the clock jumped or restarted.
	Gaps int `json:"gaps"`
	// Dropped counts the pairs that needed a missing value.
	Dropped int `json:"dropped_pairs"`
	// Filled counts the rows of short gaps that a fit of hidden states filled in. They are no Gaps, and drop no pair.
	Filled int `json:"filled_rows,omitzero"`
}

func (c *Counts) add(more Counts) {
	*c = Counts{
		c.Runs + more.Runs, c.Rows + more.Rows, c.Pairs + more.Pairs, c.Gaps + more.Gaps, c.Dropped + more.Dropped,
		c.Filled + more.Filled,
	}
}

// Reading says what was read.
type Reading struct {
	// Wraps has a full turn of each column that seems to be an angle, and was not unwrapped.
	Wraps map[string]float64 `json:"-"`
	// Files counts files or trajectories.
	Files int `json:"files"`
	Counts
	// Dt is the sample time in seconds, or 0 if it is unknown.
	Dt float64 `json:"dt,omitempty"`
	// Tick is the step of a clock whose unit is unknown, or 0.
	Tick float64 `json:"-"`
	// DtAssumed says that the clock gave no unit, and its fractions were taken for seconds.
	DtAssumed bool `json:"dt_assumed"`
	// Resampled says that the rows were filtered and put on a new grid.
	Resampled bool `json:"resampled"`
	// Units holds those of the columns whose unit the logs state.
	Units map[string]string `json:"units"`
	// Warnings are sentences for the user.
	Warnings []string `json:"warnings"`
}

// runReport is a run that has been read.
type runReport struct {
	Run
	file string
	// first says that no run of its file starts before it.
	first bool
	*intake
	resampled bool
	step      timebase.Step
	units     map[string]string
	warnings  []string
}

// runRecord is what a tally needs of a run. Summary files hold it.
type runRecord struct {
	Plant string `json:"plant"`
	Name  string `json:"name"`
	Counts
	Step      timebase.Step     `json:"step"`
	Resampled bool              `json:"resampled"`
	Units     map[string]string `json:"units"`
	Warnings  []string          `json:"warnings"`
}

const tooFewRows = "too few complete, consecutive rows to give a sample"

func (r *runReport) record() runRecord {
	warnings := slices.Concat(r.warnings, r.angles.warnings())
	for _, name := range slices.Sorted(maps.Keys(r.scans)) {
		warnings = append(warnings, fmt.Sprintf("column %q is drawn in straight lines between readings %d rows apart, so "+
			"each reading is held until the next, which adds half that to the dead time; to get it back, log raw values faster",
			name, r.scans[name]))
	}
	if p := r.pairer; p.counts.Pairs == 0 && p.lacking >= 0 {
		warnings = append(warnings, fmt.Sprintf("no sample is whole, since column %q has missing values", p.names[p.lacking]))
	} else if p.counts.Pairs == 0 {
		warnings = append(warnings, tooFewRows)
	}
	return runRecord{r.Plant, r.Name, r.pairer.counts, r.step, r.resampled, r.units, warnings}
}

// tally gathers the runs' reports, in order.
type tally struct {
	reading         Reading
	seconds, ticks  timebase.StepRange
	givenDt, wantDt float64
	untimed         []string
	// warned maps each warning to the runs that gave it.
	warned map[string][]string
}

func newTally(givenDt, wantDt float64) *tally {
	return &tally{
		reading: Reading{Units: map[string]string{}, Warnings: []string{}}, givenDt: givenDt, wantDt: wantDt,
		warned: map[string][]string{},
	}
}

func (t *tally) add(run *runReport) error {
	for name, turn := range run.angles.wraps() {
		if t.reading.Wraps == nil {
			t.reading.Wraps = map[string]float64{}
		}
		t.reading.Wraps[name] = turn
	}
	if err := t.addRun(run.record()); err != nil {
		return err
	}
	return run.pairer.consumer.Close()
}

func (t *tally) addRun(run runRecord) error {
	t.reading.add(run.Counts)
	t.reading.Resampled = t.reading.Resampled || run.Resampled
	for _, warning := range run.Warnings {
		t.warned[warning] = append(t.warned[warning], run.Name)
	}
	return cmp.Or(t.addStep(run), t.addUnits(run))
}

func (t *tally) addStep(run runRecord) error {
	step, weight := run.Step, float64(run.Rows)
	step.Source = run.Name
	if step.Size > 0 && !step.Ticks {
		t.reading.DtAssumed = t.reading.DtAssumed || step.Assumed
		return t.seconds.Add(step, weight)
	}
	if run.Pairs > 0 {
		t.untimed = append(t.untimed, run.Name)
	}
	if step.Size > 0 {
		return t.ticks.Add(step, weight)
	}
	return nil
}

func (t *tally) addUnits(run runRecord) error {
	for _, name := range slices.Sorted(maps.Keys(run.Units)) {
		if known, found := t.reading.Units[name]; found && known != run.Units[name] {
			return fault.Of(ErrColumn, "%s: column %q is in %s, but in %s in the files before it; convert it to one unit",
				run.Name, name, run.Units[name], known)
		}
		t.reading.Units[name] = run.Units[name]
	}
	return nil
}

func (t *tally) finish() (Reading, error) {
	t.reading.Dt, t.reading.Tick = t.seconds.Mean(), t.ticks.Mean()
	if dt := cmp.Or(t.reading.Dt, t.wantDt); dt > 0 && t.givenDt == 0 && len(t.untimed) > 0 {
		t.warned[fmt.Sprintf("no clock with a known unit, so the sample time is taken to be %g s; "+
			"[Files.Dt] or [Files.TimeUnit] confirms it", dt)] = t.untimed
	}
	for _, stated := range []timebase.Step{
		{Size: t.givenDt, Source: "[Files.Dt]"}, {Size: t.wantDt, Source: "the model"},
	} {
		if stated.Size > 0 {
			if err := t.seconds.Add(stated, 0); err != nil {
				return Reading{}, err
			}
		}
	}
	if t.givenDt > 0 {
		t.reading.Dt, t.reading.DtAssumed = t.givenDt, false
	}
	for _, warning := range slices.Sorted(maps.Keys(t.warned)) {
		t.reading.Warnings = append(t.reading.Warnings, words.List(t.warned[warning], 3)+": "+warning)
	}
	return t.reading, nil
}

func checkDt(dt float64) error {
	if !(dt >= 0) || math.IsInf(dt, 0) {
		return fault.Of(ErrSetting, "a sample time of %g s is not a positive number", dt)
	}
	return nil
}
