package equations

import (
	"math"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
)

// follower is a filter that sees a log a row at a time. Its origin rests only on the rows seen so far.
type follower struct {
	*filter
	theta []float64
	// starter finds the origin.
	starter *filter
	// log has the latest rows. The first seen of them have been given, and the first taken have been filtered. Later rows
	// have only their drives.
	log         linalg.Matrix
	seen, taken int
	isPastStart bool
	atRest, x   []float64
	errors      []float64
	// squares sums each output's squared errors.
	squares []float64
}

func (s *Structure) newFollower(theta []float64) *follower {
	outputs := len(s.Outputs)
	return &follower{
		filter: s.newFilter(theta), theta: theta, starter: s.newOriginFilter(theta), errors: make([]float64, outputs),
		squares: make([]float64, outputs),
	}
}

func (f *follower) start(log linalg.Matrix) {
	f.log, f.seen, f.taken, f.isPastStart, f.atRest = log, 0, 0, false, nil
}

// state returns the predicted state at the first row that has not been seen.
func (f *follower) state() []float64 {
	if !f.isPastStart && f.taken < f.seen {
		if f.atRest == nil {
			f.atRest = f.s.atRest(f.s.program().machine(f.theta), f.log)
		}
		f.x, f.taken, f.isPastStart = slices.Clone(f.starter.origin(f.log.RowRange(0, f.seen), f.atRest)),
			0, f.seen >= originRows
		clear(f.squares)
	}
	for ; f.taken < f.seen; f.taken++ {
		f.take(f.errors, f.x, f.log, f.taken)
		for i, e := range f.errors {
			f.squares[i] += e * e
		}
	}
	return f.x
}

// ahead returns the errors of a simulation over so many rows, from the first that has not been seen.
func (f *follower) ahead(rows int) linalg.Matrix {
	x, errors := slices.Clone(f.state()), linalg.New(rows, len(f.errors))
	for k := range rows {
		f.reach(f.log, f.seen+k)
		f.miss(errors.Row(k), x, f.log.Row(f.seen+k))
		f.advance(x)
	}
	return errors
}

// Dims implements [predictor.Model], as do the methods that follow. A z is a row, and then the next row's drives.
func (f *follower) Dims() (state, outputs int) { return len(f.s.Scales), len(f.errors) }

func (f *follower) Observe(state, z []float64, follows bool) {
	const keptRows = 4096
	outputs, width := len(f.errors), len(f.errors)+len(f.delays)
	if !follows {
		f.start(linalg.Shaped(0, width, nil))
	}
	if f.seen == 2*keptRows {
		f.state()
		f.log.Data, f.seen, f.taken = slices.Delete(f.log.Data, 0, keptRows*width), keptRows, keptRows
	}
	rows := append(append(append(f.log.Data[:f.seen*width], z[:width]...), z[:outputs]...), z[width:]...)
	f.seen++
	if f.log = linalg.Shaped(f.seen+1, width, rows); state != nil {
		copy(state, f.state())
	}
}

func (f *follower) Advance(state, _, _ []float64) {
	f.reach(f.log, f.seen-1)
	f.advance(state)
}

func (f *follower) Predict(outputs, states linalg.Matrix) {
	f.reach(f.log, f.seen)
	for i := range states.Rows {
		copy(outputs.Row(i), f.reading.at(states.Row(i)))
	}
}

func (s *Structure) forecast(theta []float64, horizon, warmUp int) structure.Forecast {
	run, z := predictor.NewRun(s.newFollower(theta), horizon, warmUp), make([]float64, len(s.Outputs)+2*len(s.Drives))
	return func(pair datasets.Pair) []float64 { return run.Next(s.Units.Row(z, pair), pair.Follows) }
}

// testErrors returns each test's errors, and the logarithm of the RMS of the one-step errors.
func (s *Structure) testErrors(theta []float64, logs []linalg.Matrix,
	tests []structure.Window) (errors []linalg.Matrix, logNear float64) {
	run, total := s.newFollower(theta), 0.0
	for i, t := range tests {
		if i == 0 || t.Stretch != tests[i-1].Stretch {
			run.start(logs[t.Stretch])
		}
		run.seen = t.From + 1
		errors = append(errors, run.ahead(t.Length))
		if i+1 == len(tests) || tests[i+1].Stretch != t.Stretch {
			run.seen = t.From + t.Length + 1
			run.state()
			for _, sum := range run.squares {
				logNear = logNear + float64(run.seen)*math.Log(sum/float64(run.seen)+structure.LeastVariance)/2
				total = total + float64(run.seen)
			}
		}
	}
	return errors, logNear / total
}

// Score implements [structure.Structure], as does ErrorRatio.
func (s *Structure) Score(rows *structure.Rows, tests structure.Tests, thetas [][]float64) (scores []structure.Score) {
	logs := rows.Logs(false)
	for _, theta := range thetas {
		scores = append(scores, tests.Score(s.testErrors(theta, logs, tests.Windows)))
	}
	return scores
}

func (s *Structure) ErrorRatio(rows *structure.Rows, tests structure.Tests, fit structure.Fit) structure.ErrorRatio {
	const members, mostTests = 4, 12
	windows, logs := linalg.EvenlySpaced(tests.Windows, mostTests), rows.Logs(false)
	linear := s.tangent(rows.Layout, fit, s.Units.Centre)
	var all []linalg.Matrix
	for _, theta := range append([][]float64{fit.Theta}, linear.NudgedThetas(members)...) {
		errors, _ := s.testErrors(theta, logs, windows)
		all = append(all, linalg.Stacked(errors...))
	}
	return linear.ErrorRatioOf(all, windows)
}
