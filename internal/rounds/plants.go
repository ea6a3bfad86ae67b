package rounds

import (
	"context"
	"encoding/gob"
	"fmt"

	"github.com/kindred/kindred/internal/linalg"
)

// Plants is a fleet that answers questions. It is safe for concurrent use.
type Plants interface {
	// Ask puts the same question to several plants, and Check gives each a fit of its own.
	Ask(ctx context.Context, request Request) (Answer, error)
	Check(ctx context.Context, check ResidualCheck) (Findings, error)
}

// Size is that of a fleet.
type Size struct{ Plants, Regressors, Outputs int }

// Request puts one question to some of the plants.
type Request struct {
	// Among holds the plants' indices, in ascending order.
	Among    []int
	Units    Units
	Question Question
}

// Question is one of the questions of this package.
type Question interface {
	answer(p *plant) Answer
}

// Answer is what one plant or several say to a question. It is nil if none of
// them has enough pairs to answer.
type Answer interface {
	// merge takes in the answer of later plants to the same question.
	merge(later Answer)
}

// Merge joins two answers to a question, the second from later plants. It reuses the first.
func Merge(earlier, later Answer) Answer {
	if earlier == nil {
		return later
	}
	if later != nil {
		earlier.merge(later)
	}
	return earlier
}

// Ask returns the answer with its own type, or nil.
func Ask[A Answer](ctx context.Context, plants Plants, request Request) (A, error) {
	return as[A](plants.Ask(ctx, request))
}

func as[A Answer](answer Answer, err error) (A, error) {
	typed, ok := answer.(A)
	if err == nil && answer != nil && !ok {
		err = fmt.Errorf("rounds: got a %T for a %T", answer, typed)
	}
	return typed, err
}

// entry is what one plant can add to a List.
type entry interface {
	Profile | RankCurve | Estimate | HeldOutErrors | FalseGains | OutputErrors
}

// List is an answer with an entry for each plant, in order.
type List[E entry] struct{ Entries []E }

func listOf[E entry](e E) Answer { return &List[E]{[]E{e}} }

func (l *List[E]) merge(later Answer) { l.Entries = append(l.Entries, later.(*List[E]).Entries...) }

func (l *List[E]) sort(places []int) {
	if len(places) == len(l.Entries) {
		sorted := make([]E, len(places))
		for i, place := range places {
			sorted[place] = l.Entries[i]
		}
		l.Entries = sorted
	}
}

// Sort moves entry i of a list that was merged out of order to places[i]. It leaves a sum
// alone, and a list that some plants have no entry in, whose order means nothing.
func Sort(answer Answer, places []int) {
	if list, isList := answer.(interface{ sort([]int) }); isList {
		list.sort(places)
	}
}

// AskEach is [Ask] for a list.
func AskEach[E entry](ctx context.Context, plants Plants, request Request) ([]E, error) {
	return Entries[E](plants.Ask(ctx, request))
}

// Entries returns those of an answer that is a list.
func Entries[E entry](answer Answer, err error) ([]E, error) {
	list, err := as[*List[E]](answer, err)
	if list == nil {
		return nil, err
	}
	return list.Entries, err
}

// NumbersPerPlant bounds what each plant adds to the size of a question's answer, so that
// [Plants] on other machines can be asked in batches. It is 0 for a sum.
func (s Size) NumbersPerPlant(question Question) int {
	const scores = 100
	width := s.Regressors + s.Outputs + 2
	switch question.(type) {
	case Fit:
		return width * width
	case Survey, Misfit, Ranks, GuardTrials, HeldOut:
		return 2*width + scores
	}
	return 0
}

// MatrixSum is an answer that is a single sum.
type MatrixSum struct{ Sum linalg.Matrix }

func (s *MatrixSum) merge(later Answer) { s.Sum.Add(1, later.(*MatrixSum).Sum) }

// Questions has one of each kind.
var Questions = []Question{Survey{}, Pool{}, Misfit{}, Spectrum{}, Descent{}, Heads{}, Curvature{},
	Evidence{}, Ranks{}, Trials{},
	GuardTrials{}, Fit{}, HeldOut{}, FreeRuns{}}

func init() {
	for _, question := range Questions {
		gob.Register(question)
	}
	for _, answer := range []Answer{&MatrixSum{}, &PoolSums{}, &DescentSums{}, &HeadSums{}, &EvidenceSums{}, &TrialSums{},
		&List[Profile]{}, &List[RankCurve]{}, &List[Estimate]{}, &List[HeldOutErrors]{},
		&List[FalseGains]{}, &List[OutputErrors]{}} {
		gob.Register(answer)
	}
}
