package process

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// unlimited is a limit that no drive reaches, in standard units.
const unlimited = 1e12

var valveRoles = []Role{LogPlay, LogRate, Curve, LowerLimit, UpperLimit}

func (r Role) isOfValve() bool { return slices.Contains(valveRoles, r) }

func (s Shape) hasValve() bool { return s.Backlash || s.Slow || s.Curved || s.Floor || s.Ceiling }

// stroke is what some runs could show of an input's valve.
type stroke struct {
	// Turns is the most times that it turns back within a run, each by a good part of its range.
	Turns int
	// Glides says that it takes a new value in most rows. Steps between a few levels cannot tell a limit from a curve.
	Glides bool
	// Dwells says that it stays near a few levels. With no feedback, any gliding is then a sensor's noise, and limits
	// would win just by clipping that.
	Dwells                  bool
	Lowest, Middle, Highest float64
}

// strokeIn takes the stretches that gaps have left of so many logs.
func strokeIn(stretches []gridRun, logs int) (s stroke) {
	const column = 1
	var all []float64
	for _, run := range stretches {
		all = append(all, run.rows.Col(column)...)
	}
	s.Lowest, s.Highest, s.Glides = slices.Min(all), slices.Max(all), 2*len(slices.Compact(slices.Clone(all))) > len(all)
	// A gap must not hide a turn, and the seam between two logs can fake two.
	s.Turns = max(s.turnsIn(all)-2*max(logs-1, 0), 0)
	for _, run := range stretches {
		s.Turns = max(s.Turns, s.turnsIn(run.rows.Col(column)))
	}
	s.Middle = linalg.Median(all)
	s.Dwells = s.dwellsIn(all)
	return s
}

// dwellsIn leaves out the rows near the Middle, where a log may rest for any time. Each other level may fill two or
// three bins of the range.
func (s stroke) dwellsIn(values []float64) bool {
	const bins, fullest, most = 16, 5, 0.8
	counts, width := make([]float64, bins), (s.Highest-s.Lowest)/bins
	for _, value := range values {
		if math.Abs(value-s.Middle) > 2*width {
			counts[min(int((value-s.Lowest)/width), bins-1)]++
		}
	}
	slices.Sort(counts)
	return floats.Sum(counts[bins-fullest:]) > most*floats.Sum(counts)
}

func (s stroke) turnsIn(values []float64) int {
	const goodPart = 0.2
	furthest, way, turns := values[0], 0.0, -1
	for _, value := range values {
		if move := value - furthest; move*way > 0 {
			furthest = value
		} else if math.Abs(move) > goodPart*(s.Highest-s.Lowest) {
			furthest, way, turns = value, move, turns+1
		}
	}
	return turns
}

// searchValves tries each kind of valve on some drafts. A valve and other parts can stand in for each other, so one
// that fits more closely than the best without it gets a search of its own.
func (s Shapes) searchValves(ctx context.Context, survey pem.Survey, from []draft, g guess, try structure.Try) error {
	valve := g.travels[0].Stroke
	valve.Glides = valve.Glides && (survey.IsUnderFeedback || !valve.Dwells)
	// A rate limit bends every other part of a fit that lacks it, so those are no start.
	var slow []draft
	for _, d := range valve.rates() {
		d, err := s.throughValve(ctx, survey, d, g)
		if err != nil {
			return err
		}
		if from[0].Loads || from[0].Integrator {
			d = d.withLoads()[0]
		}
		slow = append(slow, d)
	}
	longer := func(d draft) []draft { return []draft{s.withLags(d, max(s.Order, 2), survey.LongestRun)} }
	found, leader, err := try(ctx, slices.Concat(
		s.candidates(survey, g, from, map[Shape]bool{}, valve.backlash, valve.limits, valve.curve),
		s.candidates(survey, g, slow, map[Shape]bool{}, draft.asIs, longer))...)
	if found == nil || err != nil {
		return err
	}
	closest := slices.MinFunc(found, func(a, b structure.Tried) int { return cmp.Compare(a.LogNoise, b.LogNoise) })
	d, _ := draftOf(closest)
	if best, _ := draftOf(leader); !best.hasValve() && closest.LogNoise+aboutAsClose > leader.LogNoise {
		return nil
	}
	afresh, err := s.throughValve(ctx, survey, d, g)
	if err == nil {
		_, err = s.searchParts(ctx, survey, []draft{d, afresh}, g, try)
	}
	return err
}

// throughValve searches the grid again behind a draft's valve. The first grid knew of none, which may have misled it on
// any dead time.
func (s Shapes) throughValve(ctx context.Context, survey pem.Survey, d draft, g guess) (draft, error) {
	form := s.form(d, survey.Units, g)
	q := grid{Units: survey.Units, Timing: s.Timing, Valves: form.System(form.Centre).Valves}
	afresh, _, err := q.guessEach(ctx, survey, Shape{
		Lags: 1, Backlash: d.Backlash, Slow: d.Slow, Curved: d.Curved, Floor: d.Floor, Ceiling: d.Ceiling,
	})
	for k, value := range d.values {
		if k.Role.isOfValve() && err == nil {
			afresh.values[k] = value
		}
	}
	return afresh, err
}

// backlash adds play to the input, in the place of the parts that may have stood in for it. After only one turn, play
// passes for a drift.
func (s stroke) backlash(d draft) []draft {
	const firstLogPlay = -2
	if s.Turns < 2 {
		return nil
	}
	d = d.plain()
	d.Backlash, d.values[key{LogPlay, 0}] = true, firstLogPlay
	return []draft{d}
}

// alsoBacklash is for a valve that has limits or a curve.
func (s stroke) alsoBacklash(d draft) []draft {
	if !d.hasValve() || d.Backlash || d.Slow {
		return nil
	}
	return s.backlash(d)
}

// curve lets the gain vary with the input likewise. Without this rival a curve would pass for a limit.
func (s stroke) curve(d draft) []draft {
	if s.Turns == 0 || !s.Glides {
		return nil
	}
	d = d.plain()
	d.Curved, d.values[key{Curve, 0}] = true, 0
	return []draft{d}
}

// limits adds both limits likewise, from two starts.
func (s stroke) limits(d draft) (drafts []draft) {
	if s.Turns == 0 || !s.Glides {
		return nil
	}
	for _, share := range []float64{0.3, 0.7} {
		own := d.plain()
		own.Floor, own.values[key{LowerLimit, 0}] = true, s.Middle+share*(s.Lowest-s.Middle)
		own.Ceiling, own.values[key{UpperLimit, 0}] = true, s.Middle+share*(s.Highest-s.Middle)
		drafts = append(drafts, own)
	}
	return drafts
}

// rates returns starts with a limit on the valve's speed. Steps alone cannot tell that from a lag.
func (s stroke) rates() (drafts []draft) {
	for _, rowsToCross := range []float64{20, 60, 180, 540} {
		if s.Turns > 0 && s.Glides {
			drafts = append(drafts,
				draft{Shape{Lags: 1, Slow: true}, values{{LogRate, 0}: math.Log((s.Highest - s.Lowest) / rowsToCross)}})
		}
	}
	return drafts
}

// withOnlyFloor drops the upper of two limits, and withOnlyCeiling the lower.
func (d draft) withOnlyFloor() []draft   { return d.without(UpperLimit) }
func (d draft) withOnlyCeiling() []draft { return d.without(LowerLimit) }

func (d draft) without(limit Role) []draft {
	if !d.Floor || !d.Ceiling {
		return nil
	}
	d = d.clone()
	d.Floor, d.Ceiling = limit == UpperLimit, limit == LowerLimit
	delete(d.values, key{limit, 0})
	return []draft{d}
}
