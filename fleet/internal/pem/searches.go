package pem

import (
	"reflect"
	"slices"
	"sync"

	"github.com/kindred/kindred/fleet/internal/structure"
)

// search is a trial's fit to so many rows from the start of some piece on.
type search struct {
	rows, start int
	prior       Prior
	objective   structure.Objective
}

// ending is where a search ended.
type ending struct {
	search
	theta   []float64
	choices []structure.Choice
}

// searches remembers the endings at the latest size of log, since the trial of error bars needs the winner's again.
type searches struct {
	mutex   sync.Mutex
	endings []ending
}

// solve returns a search's θ, and leaves its problem with the choices that go with that.
func (s *searches) solve(p *problem, wanted search) []float64 {
	s.mutex.Lock()
	known := s.endings
	s.mutex.Unlock()
	if at := slices.IndexFunc(known, func(e ending) bool { return reflect.DeepEqual(e.search, wanted) }); at >= 0 {
		copy(p.choices(), known[at].choices)
		return known[at].theta
	}
	theta := p.solve(wanted.prior, nil).theta
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.endings != nil && s.endings[0].rows != wanted.rows {
		s.endings = nil
	}
	s.endings = append(s.endings, ending{wanted, theta, slices.Clone(p.choices())})
	return theta
}

func (p *problem) choices() []structure.Choice {
	if choosing, hasChoices := p.Problem.(structure.Choosing); hasChoices {
		return choosing.Choices()
	}
	return nil
}
