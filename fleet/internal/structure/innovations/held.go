package innovations

import (
	"slices"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// Held implements [structure.Holdable].
func (f *Form) Held(rows int) structure.Structure { return f.held(rows) }

func (f *Form) held(rows int) *Form {
	if rows <= f.Hold {
		return f
	}
	held := *f
	held.Hold = min(rows, LongestDelay)
	return &held
}

// sensor tells the rows that bring a new reading from the rows that repeat one. A reading counts once, at the row where
// it was taken.
type sensor struct {
	hold, age int
	latest    []float64
}

// isStale takes each row's outputs in turn.
func (s *sensor) isStale(y []float64) bool {
	if s.hold == 0 {
		return false
	}
	if s.age++; s.age < s.hold && slices.Equal(y, s.latest) {
		return true
	}
	s.age, s.latest = 0, append(s.latest[:0], y...)
	return false
}

func (f *Form) staleRows(rows linalg.Matrix) []bool {
	stale, s := make([]bool, rows.Rows), sensor{hold: f.Hold}
	for k := range stale {
		stale[k] = s.isStale(rows.Row(k)[:f.Outputs])
	}
	return stale
}

// spacing is how many of the rows that are scored go to one reading.
func (p *Problem) spacing() float64 {
	readings := 0
	for _, run := range p.Runs {
		for _, isStale := range run.stale[run.skipped:] {
			if !isStale {
				readings++
			}
		}
	}
	return float64(p.Rows()) / float64(max(readings, 1))
}

// unheld returns rows with a straight line from each reading to the next, to score simulations against.
func (f *Form) unheld(rows linalg.Matrix) linalg.Matrix {
	if f.Hold == 0 {
		return rows
	}
	lines, from := rows.Clone(), 0
	for to, isStale := range f.staleRows(rows) {
		for k := from + 1; k < to && !isStale; k++ {
			for i := range f.Outputs {
				lines.Row(k)[i] += (rows.At(to, i) - rows.At(from, i)) * float64(k-from) / float64(to-from)
			}
		}
		if !isStale {
			from = to
		}
	}
	return lines
}

// Unheld returns a plant's logs with a straight line from each reading to the next. A staircase has images of each
// resonance, which a regression would take for the plant's.
func (t Timing) Unheld(rows *structure.Rows) (logs []linalg.Matrix) {
	f := Form{Dims: Dims{Outputs: len(rows.Layout.States)}, Hold: t.Hold}
	for _, log := range rows.Logs(t.Feedthrough) {
		logs = append(logs, f.unheld(log))
	}
	return logs
}

// staleness is the mean age of the reading that a loop sees, in samples. To the loop it is dead time.
func (f *Form) staleness() float64 { return float64(max(f.Hold-1, 0)) / 2 }
