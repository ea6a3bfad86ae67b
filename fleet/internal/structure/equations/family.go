package equations

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
)

// Family proposes the equations first with only the dead times that were given, and then with the dead times that a
// search finds.
type Family struct {
	Source
	innovations.Timing
	Dt float64
}

// Search implements choose.Family.
func (f Family) Search(ctx context.Context, survey pem.Survey, try structure.Try) error {
	if err := f.Timing.Check(survey.Layout, survey.LongestRun); err != nil {
		return err
	}
	plain := f.structure(survey, f.Delays, slices.Repeat([]bool{true}, len(f.Delays)))
	sample := linalg.EvenlySpaced(survey.Plants, prior.SmallestFleet)
	culprits, err := ask.All(ctx, survey.Sample(), divergence{plain})
	if err != nil {
		return err
	} else if culprit := slices.Max(culprits); culprit != "" {
		return f.at(derivativesTable, culprit, "from the guesses the simulation diverges or is not a number; "+
			"check the signs, any root or quotient, and the guesses")
	}
	candidates := [][]structure.Structure{{plain}}
	if slices.Contains(f.Fixed, false) {
		delayed := f.structure(survey, slices.Clone(f.Delays), f.Fixed)
		if err := delayed.searchDelays(ctx, sample, survey.LongestRun); err != nil {
			return err
		}
		candidates = append(candidates, []structure.Structure{delayed})
	}
	_, _, err = try(ctx, candidates...)
	return err
}

func (f Family) structure(survey pem.Survey, delays []float64, fixed []bool) *Structure {
	const usualNoise = 0.01
	layout := survey.Layout
	s := &Structure{
		Source: f.Source, Outputs: layout.States, Drives: layout.Columns()[len(layout.States):],
		Inputs: len(layout.Inputs), Dt: f.Dt,
		Units: survey.Units, Delays: delays, Fixed: fixed, Noise: slices.Repeat([]float64{usualNoise}, len(layout.States)),
	}
	p := s.program()
	s.Centre = make([]float64, len(p.parameters)+len(s.freeDelays())+len(p.states)+len(s.Outputs)-1)
	s.Reference, s.Scales = make([]float64, len(p.states)), slices.Repeat([]float64{1}, len(p.states))
	s.findReference()
	return s
}

func (s *Structure) searchDelays(ctx context.Context, plants []*pem.Plant, reach int) error {
	timing := innovations.Timing{Delays: s.Delays, Fixed: s.Fixed}
	found, err := timing.SearchDelays(min(reach, searchRows),
		func(at []float64, drive int, shifts []int) ([]float64, error) {
			s.Delays = at
			answers, err := ask.All(ctx, plants, delayCosts{s, drive, shifts})
			sum := make([]float64, len(shifts))
			for _, costs := range answers {
				floats.Add(sum, costs)
			}
			return sum, err
		})
	s.Delays = found.Best
	return err
}

// searchRows bounds the rows of a plant in the search for a dead time.
const searchRows = 1500

func init() {
	ask.Handle[delayCosts]()
	ask.Handle[divergence]()
}

// delayCosts asks a plant for the costs of some dead times of a drive.
type delayCosts struct {
	Structure *Structure
	Drive     int
	Delays    []int
}

func (q delayCosts) Answer(p *pem.Plant) []float64 {
	s := q.Structure
	return s.Bind(p.Rows(s.Units).Within(searchRows), structure.Objective{}).(*problem).costsAt(s.Centre,
		q.Drive, q.Delays)
}

// divergence asks a plant which state first diverges from the guesses, if any does.
type divergence struct{ Structure *Structure }

func (q divergence) Answer(p *pem.Plant) string {
	s := q.Structure
	own, f := s.Bind(p.Rows(s.Units), structure.Objective{}).(*problem), s.newFilter(s.Centre)
	if slopes, _ := own.slopes(1, s.Centre); slopes != nil {
		return ""
	}
	// The culprit is the state whose rate is not finite, or else the fastest, at the last row where all are finite.
	culprit, errors := 0, make([]float64, len(s.Outputs))
	for i, log := range own.logs {
		x := slices.Clone(own.atRest[i])
		for k := 0; k < log.Rows; k++ {
			f.reach(log, k)
			rates := floats.DivTo(make([]float64, len(x)), f.rate.at(x), s.Scales)
			if culprit = slices.IndexFunc(rates, math.IsNaN); culprit < 0 {
				culprit = floats.MaxIdx(linalg.Shaped(1, len(x), rates).Abs().Data)
			}
			if f.take(errors, x, log, k); !isFinite(floats.Sum(x)) {
				return s.program().states[culprit]
			}
		}
	}
	return s.program().states[culprit]
}
