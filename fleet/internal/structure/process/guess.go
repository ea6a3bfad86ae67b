package process

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// guess is the lags and the dead times that suit a fleet best, with its plants' median gains.
type guess struct {
	values
	// noise has an entry per output.
	noise        []float64
	travels      []travel
	startsAtZero bool
}

// gridSearch is a grid as it closes in on a guess for one output.
type gridSearch struct {
	grid
	ask func(grid) ([]gridAnswer, error)
	// answers are the latest, and bestLags has the place of the lag that suited them best at each shift.
	answers  []gridAnswer
	bestLags []int
}

// search fills the grid in for runs of up to so many pairs, and has some plants answer it. The dead time may be up to
// a third of the span. The drives share one lag, unless they are to be apart.
func (q grid) search(reach, span int, apart bool, ask func(grid) ([]gridAnswer, error)) (guess, error) {
	const shortestLag, lagsToTenfold, rounds = 0.5, 4, 2
	longestLag := 2 * float64(reach)
	q.Lags = floats.LogSpan(make([]float64, 2+int(lagsToTenfold*math.Log10(longestLag/shortestLag))),
		shortestLag, longestLag)
	s, drives := &gridSearch{grid: q, ask: ask}, len(q.Delays)
	err := s.settle(span, q.Fixed)
	if apart && drives > 1 && err == nil {
		s.Apart = slices.Repeat([]float64{s.lag()}, drives)
		// A lag that suits one drive badly moves its dead time too, so the two are searched together.
		for turn := 0; turn < rounds*drives && err == nil; turn++ {
			fixed := slices.Repeat([]bool{true}, drives)
			s.Drive = turn % drives
			fixed[s.Drive] = q.Fixed[s.Drive]
			if err = s.settle(span, fixed); err == nil {
				s.Apart[s.Drive] = s.lag()
			}
		}
	}
	if err != nil {
		return guess{}, err
	}
	return s.guess(), nil
}

// settle finds the dead times that are not fixed, and leaves the answers at those.
func (s *gridSearch) settle(span int, fixed []bool) error {
	timing := s.Timing
	timing.Fixed, s.Describes = fixed, false
	found, err := timing.SearchDelays(span, func(at []float64, drive int, shifts []int) ([]float64, error) {
		s.Delays, s.Drive = at, drive
		return s.costsAt(shifts)
	})
	if err != nil {
		return err
	}
	s.Delays, s.Describes = found.Best, true
	_, err = s.costsAt([]int{int(s.Delays[s.Drive])})
	return err
}

func (s *gridSearch) costsAt(shifts []int) (costs []float64, err error) {
	s.Shifts, s.bestLags = shifts, nil
	s.answers, err = s.ask(s.grid)
	for i := 0; i < len(shifts) && err == nil; i++ {
		// Each plant has a lag of its own.
		cost, byLag := 0.0, make([]float64, len(s.Lags))
		for _, a := range s.answers {
			cost += slices.MinFunc(a.Fits[i], func(a, b gridFit) int { return cmp.Compare(a.Cost, b.Cost) }).Cost
			for lag, fit := range a.Fits[i] {
				byLag[lag] += fit.Cost
			}
		}
		costs, s.bestLags = append(costs, cost), append(s.bestLags, floats.MinIdx(byLag))
	}
	return costs, err
}

func (s *gridSearch) lag() float64 { return s.Lags[s.bestLags[0]] }

func (s *gridSearch) guess() (g guess) {
	typical := func(of func(gridFit) float64) float64 {
		var all []float64
		for _, a := range s.answers {
			all = append(all, of(a.Fits[0][s.bestLags[0]]))
		}
		return linalg.Median(all)
	}
	g.values = values{{LogLag, 0}: math.Log(s.lag()), {Offset, 0}: typical(func(f gridFit) float64 { return f.Offset })}
	for drive, lag := range s.Apart {
		g.values[key{LogLag, drive}] = math.Log(lag)
	}
	g.noise = []float64{typical(func(f gridFit) float64 { return f.Noise })}
	g.startsAtZero = slices.ContainsFunc(s.answers, func(a gridAnswer) bool { return a.StartsAtZero })
	for drive, delay := range s.Delays {
		g.values[key{Delay, drive}], g.values[key{Gain, drive}] = delay,
			typical(func(f gridFit) float64 { return f.Gains[drive] })
		var travels []travel
		for _, a := range s.answers {
			travels = append(travels, a.Travels[drive])
		}
		g.travels = append(g.travels, typicalTravel(travels))
	}
	return g
}
