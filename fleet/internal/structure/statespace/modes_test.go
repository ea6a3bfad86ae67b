package statespace

import (
	"math"
	"math/cmplx"
	"testing"

	"gonum.org/v1/gonum/cmplxs"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestResonancesGetBlocksOfTheirOwnAndKeepTheirResponse(t *testing.T) {
	const order, modes = 6, 2
	turning := func(radius, angle float64) linalg.Matrix {
		sin, cos := math.Sincos(angle)
		return linalg.Shaped(2, 2, []float64{cos, sin, -sin, cos}).Scale(radius)
	}
	rng, dims := mattest.Seeded(2), innovations.Dims{Order: order, Outputs: outputs, Drives: drives}
	s := innovations.System{Dims: dims, M: linalg.Gaussian(rng, order+outputs, dims.Width())}
	// The last pair is too well damped to ring.
	blocks := linalg.BlockDiagonal(linalg.BlockDiagonal(turning(0.97, 0.9), turning(0.99, 0.2)), turning(0.6, 0.3))
	mixing := linalg.Gaussian(rng, order, order)
	a, _ := linalg.Solve(mixing, linalg.Mul(blocks, mixing))
	s.A().Copy(a)
	response := func() linalg.Matrix { return linalg.Mul(s.C(), linalg.Mul(s.A(), linalg.Beside(s.B(), s.L()))) }
	before := response()
	if found := separateModes(s); found != modes {
		t.Fatalf("it has %d resonances", found)
	}
	mattest.Near(t, "the response", response().Dense(), before.Dense(), 1e-10)
	for mode, pole := range [][2]float64{{0.99, 0.2}, {0.97, 0.9}} {
		block := s.A().Block(2*mode, 2*mode, 2, 2)
		mattest.Within(t, "a block's first entry", block.At(0, 0), 1, 1e-10)
		mattest.Within(t, "its trace", block.Trace(), 2*pole[0]*math.Cos(pole[1]), 1e-10)
		mattest.Within(t, "its coupling", s.A().RowRange(2*mode, 2*mode+2).Norm(), block.Norm(), 1e-10)
	}
	timing := innovations.Timing{Delays: make([]float64, drives), Fixed: make([]bool, drives)}
	noise := []float64{0.2, 0.2}
	form, general := formAbout(s, modes, noise, timing), formAbout(s, 0, noise, timing)
	if len(form.Centre) != len(general.Centre) || !form.Map.(*Entries).Suits(dims, len(form.Centre)) {
		t.Errorf("it has %d parameters, and the general form %d", len(form.Centre), len(general.Centre))
	}
}

func TestAnAddedLagKeepsAFitsPolesAndDeadTimes(t *testing.T) {
	form, theta, _ := example()
	timing := innovations.Timing{Feedthrough: true, Fixed: make([]bool, drives)}
	grown := withLag(structure.Tried{Structure: form, Theta: theta}, timing)
	before, after := form.System(theta), grown.System(grown.Centre)
	poles := linalg.Eigenvalues(after.A())
	for _, pole := range append(linalg.Eigenvalues(before.A()), 1-1.0/longestPast) {
		mattest.Within(t, "the way to the nearest pole", cmplx.Abs(poles[cmplxs.NearestIdx(poles, pole)]-pole), 0, 1e-9)
	}
	for drive, delay := range before.Delays {
		mattest.Within(t, "a dead time", after.Delays[drive], delay, 1e-12)
	}
}
