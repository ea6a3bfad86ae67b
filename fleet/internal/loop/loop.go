// Package loop is the arithmetic of a closed loop that designs and verdicts share.
// Frequencies are angles, in radians a sample.
package loop

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/words"
)

// Frequency puts an angle in words, as a frequency.
func Frequency(angle, dt float64) string {
	return fmt.Sprintf("%.3g %s", angle/(2*math.Pi*cmp.Or(dt, 1)), words.UnitsFor(dt).Frequency)
}

// InputSensitivity returns the response of a plant's inputs to a signal added to them, per sample.
// Its state is the plant's, and then the controller's.
func InputSensitivity(plant, controller control.System) (control.System, error) {
	plant.Dt, controller.Dt = 0, 0
	closed, err := control.Sensitivities(plant, controller)
	return closed.InputSensitivity, err
}

// WithoutCopies drops the states that only repeat others.
func WithoutCopies(s control.System) control.System {
	a, b, c := linalg.WithoutCopies(linalg.From(s.A), linalg.From(s.B), linalg.From(s.C))
	return control.System{A: a.Dense(), B: b.Dense(), C: c.Dense(), D: s.D, Dt: s.Dt}
}

// Angles returns angles, in radians a sample, that are close enough to follow a system with these poles.
func Angles(poles []control.Pole) []float64 {
	const perDecade, belowSlowest, lowest, sharp = 80, 0.03, 1e-8, 0.1
	from := 1.0
	var angles []float64
	for _, pole := range poles {
		from = min(from, cmplx.Abs(pole.Z-1))
		if angle, width := cmplx.Phase(pole.Z), math.Abs(1-cmplx.Abs(pole.Z)); angle > 0 && width < sharp*angle {
			for _, away := range []float64{-2, -1, -0.4, 0.02, 0.4, 1, 2} {
				angles = append(angles, min(angle+away*width, math.Pi))
			}
		}
	}
	from = max(belowSlowest*from, lowest)
	angles = append(angles, floats.LogSpan(make([]float64, int(perDecade*math.Log10(math.Pi/from))), from, math.Pi)...)
	slices.Sort(angles)
	return slices.Compact(angles)
}
