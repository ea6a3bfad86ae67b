package control

import (
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// Structure says which modes the inputs move and the outputs show, to within rounding.
// A mode that is only barely moved or shown counts; the Gramians tell by how much.
type Structure struct {
	// Controllable says that the inputs move every mode, and Stabilizable every mode that does not decay.
	Controllable, Stabilizable bool
	// Observable says that the outputs show every mode, and Detectable every mode that does not decay.
	Observable, Detectable bool
	// Uncontrollable and Unobservable hold the poles at fault, largest first.
	Uncontrollable, Unobservable []complex128
}

// Structure tests the system by orthogonal reduction, which stays sound where the rank
// of [B AB A²B …] does not. The units of states, inputs and outputs do not matter.
func (s System) Structure() (Structure, error) { return with(s, system.structure) }

// Structure is as [System.Structure].
func (c Continuous) Structure() (Structure, error) { return with(c, system.structure) }

func (s system) structure() (Structure, error) {
	poles, err := s.eigenvalues(s.a)
	if err != nil {
		return Structure{}, err
	}
	allDecay := func(modes []complex128) bool {
		return !slices.ContainsFunc(modes, func(mode complex128) bool { return !s.decays(mode, largestOf(poles)) })
	}
	unmoved, unseen := s.unmoved(), s.dual().unmoved()
	return Structure{len(unmoved) == 0, allDecay(unmoved), len(unseen) == 0, allDecay(unseen), unmoved, unseen}, nil
}

func (s system) unmoved() []complex128 { return linalg.UnreachableModes(s.time.Origin(), s.a, s.b) }
