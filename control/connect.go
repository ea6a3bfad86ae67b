package control

import (
	"cmp"
	"fmt"
	"math"

	"github.com/kindred/kindred/internal/linalg"
)

// Series returns y = G_last ⋯ G₂ G₁ u: each system's outputs are the next one's inputs. The states follow that order.
//
// Here and in [Parallel] and [Append], sample times must agree, and one of 0 suits any.
func Series[S Linear](first S, others ...S) (S, error) {
	return join(first, others, func(s, next system) (system, error) {
		if next.inputs() != s.outputs() {
			return s, fmt.Errorf("%w: it has %d inputs, and the one before it %d outputs", ErrShape, next.inputs(), s.outputs())
		}
		return s.then(next), nil
	})
}

// Parallel returns y = (G₁ + G₂ + ⋯) u.
func Parallel[S Linear](first S, others ...S) (S, error) {
	return join(first, others, func(s, next system) (system, error) {
		if next.inputs() != s.inputs() || next.outputs() != s.outputs() {
			return s, fmt.Errorf("%w: it maps %d signals to %d, want %d to %d", ErrShape, next.inputs(),
				next.outputs(), s.inputs(), s.outputs())
		}
		return s.plus(next), nil
	})
}

// Append returns diag(G₁, G₂, …), in which each system keeps its own inputs and outputs.
func Append[S Linear](first S, others ...S) (S, error) {
	return join(first, others, func(s, next system) (system, error) {
		return system{
			linalg.BlockDiagonal(s.a, next.a), linalg.BlockDiagonal(s.b, next.b), linalg.BlockDiagonal(s.c, next.c),
			linalg.BlockDiagonal(s.d, next.d), s.clock,
		}, nil
	})
}

func join[S Linear](first S, others []S, pair func(s, next system) (system, error)) (S, error) {
	joined, err := driven(first)
	at := 1
	for ; err == nil && at <= len(others); at++ {
		var next system
		if next, err = driven(others[at-1]); err == nil {
			joined.clock, err = joined.shared(next.clock)
		}
		if err == nil {
			joined, err = pair(joined, next)
		}
	}
	if err != nil {
		err = fmt.Errorf("system %d: %w", at, err)
	}
	return result[S](joined, err)
}

// shared returns the clock of two systems together.
func (c clock) shared(other clock) (clock, error) {
	const rounding = 1e-9
	if c.dt == 0 {
		return other, nil
	}
	if other.dt > 0 && math.Abs(other.dt-c.dt) > rounding*c.dt {
		return c, fmt.Errorf("%w: the sample times %g s and %g s differ", ErrSetting, c.dt, other.dt)
	}
	return c, nil
}

func (s system) then(next system) system {
	a := linalg.BlockDiagonal(s.a, next.a)
	a.Block(s.states(), 0, next.states(), s.states()).AddMul(1, next.b, s.c)
	return system{a, linalg.Stacked(s.b, linalg.Mul(next.b, s.d)), linalg.Beside(linalg.Mul(next.d, s.c), next.c),
		linalg.Mul(next.d, s.d), s.clock}
}

func (s system) plus(other system) system {
	return system{
		linalg.BlockDiagonal(s.a, other.a), linalg.Stacked(s.b, other.b), linalg.Beside(s.c, other.c),
		s.d.Clone().Add(1, other.d), s.clock,
	}
}

// Channels returns the system from some inputs to some outputs, each counted from 0. An empty list keeps them all.
func (s System) Channels(outputs, inputs []int) (System, error) { return channels(s, outputs, inputs) }

// Channels is as [System.Channels].
func (c Continuous) Channels(outputs, inputs []int) (Continuous, error) {
	return channels(c, outputs, inputs)
}

func channels[S Linear](public S, outputs, inputs []int) (S, error) {
	return result[S](with(public, func(s system) (system, error) {
		outputs, outputErr := among("output", outputs, s.outputs())
		inputs, inputErr := among("input", inputs, s.inputs())
		if err := cmp.Or(outputErr, inputErr); err != nil {
			return s, err
		}
		return s.channels(outputs, inputs), nil
	}))
}

func among(what string, chosen []int, count int) ([]int, error) {
	if len(chosen) == 0 {
		return linalg.Indices(count), nil
	}
	for _, place := range chosen {
		if place < 0 || place >= count {
			return nil, fmt.Errorf("%w: there is no %s %d; the system has %d, counted from 0", ErrShape, what, place, count)
		}
	}
	return chosen, nil
}

func (s system) channels(outputs, inputs []int) system {
	states := linalg.Indices(s.states())
	return system{s.a, s.b.Pick(states, inputs), s.c.Pick(outputs, states), s.d.Pick(outputs, inputs), s.clock}
}
