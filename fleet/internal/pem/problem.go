package pem

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// problem is some rows under an objective.
type problem struct {
	structure.Problem
	rows      *structure.Rows
	objective structure.Objective
	// guessed caches guess, the start of every fit with no fleet.
	guessed []float64
	// retuned is as in [structure.Retuning], and is worked out once.
	retuned func() []float64
	past    Past
}

func bind(rows *structure.Rows, o structure.Objective) *problem {
	rows = rows.Within(o.MostRows)
	p := &problem{Problem: o.Structure.Bind(rows, o), rows: rows, objective: o, retuned: func() []float64 { return nil }}
	if own, canRetune := p.Problem.(structure.Retuning); canRetune {
		p.retuned = sync.OnceValue(own.Retuned)
	}
	return p
}

func (p *problem) at(theta []float64) structure.Normal {
	return p.past.addTo(p.Linearise(p.objective, theta, false), theta)
}

// guess refines the structure's guess on ever longer windows, if it may diverge on whole ones. Optional parameters stay
// at zero: fitted for one step they are many and wild, and lead to a worse minimum.
func (p *problem) guess() []float64 {
	const growth, iterations, dropped = 3, 6, 1e14
	if p.guessed != nil {
		return p.guessed
	}
	facts, theta := p.objective.Structure.Facts(), p.Guess()
	prior := Vague(len(theta)).Shrunk(facts.Optional, linalg.Identity(len(facts.Optional)).Scale(dropped))
	for leads := 1; facts.Diverges && leads < p.objective.Leads*growth; leads *= growth {
		short := p.objective
		short.Leads = min(leads, short.Leads)
		theta, _, _ = prior.Minimise(theta, iterations, bind(p.rows, short).at)
	}
	p.guessed = theta
	return theta
}

// solution is where a search ended.
type solution struct {
	theta []float64
	structure.Normal
	unsettled bool
}

// solve minimises the cost under a prior. With no start it begins at the prior's mean, or at the guess if the prior is
// vague. It also tries any start that the rows themselves give.
func (p *problem) solve(prior Prior, start []float64) (s solution) {
	const usualIterations = 40
	if prior.Precision.Rows == 0 {
		return solution{theta: prior.Mean}
	}
	if start == nil && prior.isVague() {
		start = p.guess()
	} else if start == nil {
		start = prior.Mean
	}
	from := func(theta []float64) (s solution) {
		s.theta, s.Normal, s.unsettled = prior.Minimise(theta, cmp.Or(p.objective.Iterations, usualIterations), p.at)
		return s
	}
	better := func(a, b solution) solution {
		if a.Cost+prior.Cost(a.theta) <= b.Cost+prior.Cost(b.theta) || math.IsNaN(b.Cost) {
			return a
		}
		return b
	}
	if choices, hasChoices := p.Problem.(structure.Choosing); hasChoices {
		choices.Restart()
	}
	p.reconsider(prior, start)
	s = from(start)
	// The start may not run at all, or may drive the filter to the edge of stability, along which a search crawls.
	isStuck := !(s.Cost < math.MaxFloat64) || s.unsettled && !prior.isVague()
	if isStuck && !slices.Equal(start, p.guess()) {
		s = better(s, from(p.guess()))
	}
	if own := p.retuned(); own != nil {
		s = better(s, from(own))
	}
	if p.reconsider(prior, s.theta) {
		return from(s.theta)
	}
	return s
}

// reconsider makes any discrete choices again near θ, and reports whether one changed.
func (p *problem) reconsider(prior Prior, theta []float64) bool {
	choices, hasChoices := p.Problem.(structure.Choosing)
	return hasChoices && choices.Reconsider(p.objective, theta, func(n structure.Normal) float64 {
		n = p.past.addTo(n, theta)
		_, fall := prior.Step(n, theta)
		return n.Cost - fall
	})
}

// Linearise asks a plant for its normal equations at a θ.
type Linearise struct {
	Units     structure.Units
	Objective structure.Objective
	Theta     []float64
}

// Answer makes it an [ask.Question].
func (q Linearise) Answer(p *Plant) structure.Normal {
	return bind(p.Rows(q.Units), q.Objective).at(q.Theta)
}
