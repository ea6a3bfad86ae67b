package process

import (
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
	// cycle is the angle of a steady swing, or 0 unless most plants have one.
	cycle float64
}

// gridSearch is a grid as it closes in on a guess for one output.
type gridSearch struct {
	grid
	ask func(grid) ([]gridAnswer, error)
	// answers are the latest, and bestPaths has the index of the path that suited them best at each shift.
	answers   []gridAnswer
	bestPaths []int
}

// search has some plants answer the grid, for runs of up to reach pairs. The dead time may be up to a third of the
// span. The shape has one lag, which may be Apart, or else pairs that are Apart, each with a zero.
func (q grid) search(reach, span int, shape Shape, ask func(grid) ([]gridAnswer, error)) (guess, error) {
	const shortestLag, lagsToTenfold, rounds = 0.5, 4, 2
	longestLag, dampings := 2*float64(reach), []float64{0}
	if shape.Pair {
		dampings = pairDampings
	}
	lags := make([]float64, 2+int(lagsToTenfold*math.Log10(longestLag/shortestLag)))
	for _, lag := range floats.LogSpan(lags, shortestLag, longestLag) {
		for _, damping := range dampings {
			q.Paths = append(q.Paths, path{lag, damping})
		}
	}
	s, drives := &gridSearch{grid: q, ask: ask}, len(q.Delays)
	err := s.settle(span, q.Fixed)
	if shape.Apart && drives > 1 && err == nil {
		s.Apart = slices.Repeat([]path{s.best()}, drives)
		// A path that suits one drive badly moves its dead time too, so the two are searched together.
		for turn := 0; turn < rounds*drives && err == nil; turn++ {
			fixed := slices.Repeat([]bool{true}, drives)
			s.Drive = turn % drives
			fixed[s.Drive] = q.Fixed[s.Drive]
			if err = s.settle(span, fixed); err == nil {
				s.Apart[s.Drive] = s.best()
			}
		}
	}
	if err != nil {
		return guess{}, err
	}
	return s.guess(shape), nil
}

// settle finds the dead times that are not fixed, and leaves the answers at those dead times.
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
	s.Shifts, s.bestPaths = shifts, nil
	s.answers, err = s.ask(s.grid)
	for i := 0; i < len(shifts) && err == nil; i++ {
		// Each plant has a path of its own.
		cost, byPath := 0.0, make([]float64, len(s.Paths))
		for _, a := range s.answers {
			cost += slices.MinFunc(a.Fits[i], byCost).Cost
			for at, fit := range a.Fits[i] {
				byPath[at] += fit.Cost
			}
		}
		costs, s.bestPaths = append(costs, cost), append(s.bestPaths, floats.MinIdx(byPath))
	}
	return costs, err
}

func (s *gridSearch) best() path { return s.Paths[s.bestPaths[0]] }

func (s *gridSearch) guess(shape Shape) (g guess) {
	typical := func(of func(gridFit) float64) float64 {
		var all []float64
		for _, a := range s.answers {
			all = append(all, of(a.Fits[0][s.bestPaths[0]]))
		}
		return linalg.Median(all)
	}
	weight := func(term int) float64 { return typical(func(f gridFit) float64 { return f.Gains[term] }) }
	g.values = values{{Offset, 0}: typical(func(f gridFit) float64 { return f.Offset })}
	g.noise = []float64{typical(func(f gridFit) float64 { return f.Noise })}
	g.startsAtZero = slices.ContainsFunc(s.answers, func(a gridAnswer) bool { return a.StartsAtZero })
	var cycles []float64
	for _, a := range s.answers {
		if a.Cycle > 0 {
			cycles = append(cycles, a.Cycle)
		}
	}
	if 2*len(cycles) >= len(s.answers) {
		g.cycle = linalg.Median(cycles)
	}
	for drive, delay := range s.Delays {
		g.values[key{Delay, drive}], g.values[key{Gain, drive}] = delay, weight(drive*shape.Lags)
		var travels []travel
		for _, a := range s.answers {
			travels = append(travels, a.Travels[drive])
		}
		g.travels = append(g.travels, typicalTravel(travels))
	}
	if s.Apart == nil {
		s.Apart = []path{s.best()}
	}
	for i, own := range s.Apart {
		first := i * shape.Lags
		if g.values[key{LogLag, first}] = math.Log(own.Lag); shape.Pair {
			g.values[key{LogLag, first}] += math.Log(2 * own.Damping)
			g.values[key{LogDamping, first}] = math.Log(own.Damping)
			g.values[key{Lead, first + 1}] = own.lead(weight(first), weight(first+1))
		}
	}
	return g
}
