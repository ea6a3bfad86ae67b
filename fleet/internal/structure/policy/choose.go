package policy

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/repr"
)

// Trial has each form's RMS error in free runs of one action, on rows that it was not fitted to.
// One step ahead, a leak costs nothing.
type Trial struct {
	Errors map[Form]float64
	Rows   int
}

// drifting is the better integrating form with its integral gain taken out. It is tried to show what that gain is
// worth.
const drifting Form = "drifting"

const (
	// clearly is the ratio of two errors that chance seldom gives, and slightly one that it often does.
	clearly, slightly = 1.25, 1.1
	// An expert needs enoughRows to show that it lacks an integral. With so many, another form must halve the usual
	// form's error to displace it.
	enoughRows = 400
)

// Try returns a trial for each action, given the actions' spreads, from the pairs that an expert's summary keeps. Too
// few pairs give trials with no rows.
func (s Structure) Try(summary *repr.Summary, spreads []float64) []Trial {
	// An error below exact, in the action's spread, is the rounding of the arithmetic.
	const folds, exact = 3, 1e-6
	pieces, forms := piecesOf(summary, folds), s.forms()
	squares, rows := linalg.New(len(s.Layout.Inputs), len(forms)), 0
	without, noise := squares.Clone(), make([]float64, squares.Rows)
	for fold := range folds {
		var rest repr.Summary
		for i, piece := range pieces {
			for k := 0; k < piece.Rows && i%folds != fold; k++ {
				_ = rest.Add(piece.Row(k)[:s.Layout.Width()], piece.Row(k)[s.Layout.Width():]) // They come from a summary.
			}
		}
		if rest.Count() < 2*(s.Layout.Width()+1) {
			continue
		}
		for i := fold; i < len(pieces); i += folds {
			rows += pieces[i].Rows
		}
		for action := range squares.Rows {
			for j, form := range forms {
				own, err := s.alone(s.Restricted(&rest, action, form), action, form)
				if err != nil {
					squares.Set(action, j, math.Inf(1))
				}
				for i := fold; i < len(pieces) && err == nil; i += folds {
					squares.Row(action)[j] += s.freeRun(own.Theta, action, pieces[i])
					without.Row(action)[j] += s.freeRun(s.withoutIntegral(own.Theta), action, pieces[i])
					if form == Free {
						noise[action] += own.noise * float64(pieces[i].Rows)
					}
				}
			}
		}
	}
	trials := make([]Trial, squares.Rows)
	for action := 0; action < len(trials) && rows > 0; action++ {
		relative := func(squares float64) float64 {
			// A leak forgets the logs' own rounding, which an integrator sums. So a gain of that size counts for little.
			own := (math.Sqrt(squares) + math.Sqrt(noise[action])) / math.Sqrt(float64(rows)) / spreads[action]
			if own < 1/exact {
				return own + exact
			}
			return 1 / exact
		}
		errors := map[Form]float64{drifting: 1 / exact}
		for j, form := range forms {
			errors[form] = relative(squares.At(action, j))
			if form.Integrates() {
				errors[drifting] = min(errors[drifting], relative(without.At(action, j)))
			}
		}
		trials[action] = Trial{errors, rows}
	}
	return trials
}

// withoutIntegral returns coefficients whose weights on each setpoint and its measurement sum to zero.
func (s Structure) withoutIntegral(theta []float64) []float64 {
	theta = slices.Clone(theta)
	sums := s.Layout.Steady().TMulVec(theta[:s.Layout.Width()])
	for _, loop := range s.Loops {
		theta[loop.Setpoint] -= sums[loop.Setpoint]
		theta[loop.Measured] -= sums[loop.Measured]
	}
	return theta
}

// piecesOf returns a summary's excerpts as rows (z, y), in at least so many pieces.
func piecesOf(summary *repr.Summary, count int) (pieces []linalg.Matrix) {
	const longest = 128
	excerpts := (*moments.Kept)(summary).Record().Stretches()
	length := max(min(longest, structure.Pairs(excerpts)/count), 1)
	for _, rows := range excerpts {
		for from := 0; from < rows.Rows; from += length {
			pieces = append(pieces, rows.RowRange(from, min(from+length, rows.Rows)))
		}
	}
	return pieces
}

// freeRun returns the summed squares of an action's errors when it acts on its own earlier values. Its first values are
// as noisy as any, so each unbroken stretch starts from its best level.
func (s Structure) freeRun(theta []float64, action int, rows linalg.Matrix) (squares float64) {
	width, own := s.Layout.Width(), make([]float64, s.Layout.InputLags)
	for lag := range own {
		own[lag] = floats.Dot(s.at(len(s.Layout.States)+action, lag+1).Data, theta)
	}
	last := s.lastAction(action)
	// These hold the latest errors, and what an error of 1 in the starting level has become.
	errors, level := make([]float64, len(own)+1), make([]float64, len(own)+1)
	var levels, products float64
	for k := range rows.Rows {
		row := rows.Row(k)
		if k == 0 || last >= 0 && row[last] != rows.At(k-1, width+action) {
			clear(errors)
			floats.AddConst(1, floats.ScaleTo(level, 0, errors))
			levels, products = 0, 0
		}
		copy(errors[1:], errors)
		copy(level[1:], level)
		errors[0] = row[width+action] - floats.Dot(theta[:width], row[:width]) - theta[width] + floats.Dot(own, errors[1:])
		level[0] = floats.Dot(own, level[1:])
		// Recursive least squares on the level.
		surprise, after := errors[0], levels+level[0]*level[0]
		if levels > 0 {
			surprise -= level[0] * products / levels
		}
		if after > 0 {
			surprise *= math.Sqrt(levels / after)
		}
		squares, levels, products = squares+surprise*surprise, after, products+level[0]*errors[0]
	}
	return squares
}

// best returns the most constrained form that no other clearly beats. An integral must earn its place.
func (t Trial) best() Form {
	least := math.Inf(1)
	for _, form := range Forms {
		if own, tried := t.Errors[form]; tried {
			least = min(least, own)
		}
	}
	for _, form := range Forms {
		own, tried := t.Errors[form]
		if tried && own <= clearly*least && (!form.Integrates() || slightly*own < t.Errors[drifting]) {
			return form
		}
	}
	return Proportional
}

// Usual returns the form that a fleet's trials of one action choose together, and its typical error.
func Usual(trials []Trial) (Form, float64) {
	all := Trial{Errors: map[Form]float64{}}
	for _, trial := range trials {
		all.Rows += trial.Rows
		for form, own := range trial.Errors {
			all.Errors[form] += float64(trial.Rows) * math.Log(own)
		}
	}
	for form, sum := range all.Errors {
		all.Errors[form] = math.Exp(sum / float64(all.Rows))
	}
	usual := all.best()
	return usual, all.Errors[usual]
}

// Choose returns the usual form, unless the expert's own rows speak against it.
func (t Trial) Choose(usual Form) Form {
	own, decisive := t.best(), 1+enoughRows/float64(t.Rows)
	// A form with a free pole can match an integrator, and an integrator with no gain can match one with no pole.
	// So between those it is the worth of the integral gain that decides.
	matches := t.Rows >= enoughRows && t.Errors[own] < slightly*t.Errors[usual]
	lacksIntegral := usual.Integrates() && !own.Integrates() && own != Free &&
		t.Errors[drifting] < slightly*t.Errors[usual]
	hasIntegral := !usual.Integrates() && own.Integrates() && decisive*t.Errors[own] < t.Errors[drifting]
	if decisive*t.Errors[own] < t.Errors[usual] || matches && (lacksIntegral || hasIntegral) {
		return own
	}
	return usual
}
