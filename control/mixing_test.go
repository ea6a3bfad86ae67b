package control_test

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// trueBeta integrates the total variation between a standard normal pair with this correlation and an independent one.
func trueBeta(correlation float64) float64 {
	const step = 0.02
	density := func(v, variance float64) float64 { return math.Exp(-v*v/variance/2) / math.Sqrt(2*math.Pi*variance) }
	sum := 0.0
	for x := -7.0; x < 7; x += step {
		for y := -7.0; y < 7; y += step {
			sum += density(x, 1) * math.Abs(density(y-correlation*x, 1-correlation*correlation)-density(y, 1))
		}
	}
	return sum * step * step / 2
}

func TestMixingBoundsHoldAndPinskerIsTight(t *testing.T) {
	for _, pole := range []float64{0.3, -0.8, 0.97} {
		s, noise := control.System{A: scalar(pole)}, control.Noise{Process: scalar(7)}
		geometric, pinsker := mattest.Must(s.GeometricMixing(noise)), mattest.Must(s.PinskerMixing(noise))
		for _, k := range []int{1, 3, 10} {
			truth := trueBeta(math.Pow(pole, float64(k)))
			if geometric.Beta(k) < truth || pinsker.Beta(k) < truth || pinsker.Beta(k) > 1.6*truth {
				t.Errorf("pole %g, k = %d: β is %g, and the bounds %g and %g", pole, k, truth, geometric.Beta(k), pinsker.Beta(k))
			}
		}
	}
}

func TestMixingBoundsHoldWhereUnwhitenedOnesFail(t *testing.T) {
	s := control.System{A: mattest.Rows(row{0, 0.01}, row{0, 0})}
	noise := control.Noise{Process: mat.NewDiagDense(2, row{0.01, 100})}
	truth := trueBeta(math.Sqrt(0.5))
	if bound := mattest.Must(s.GeometricMixing(noise)).Beta(1); bound < truth {
		t.Errorf("the geometric bound is %g, and β(1) is %g", bound, truth)
	}
	mattest.Within(t, "Pinsker's bound", mattest.Must(s.PinskerMixing(noise)).Beta(1), math.Sqrt(math.Ln2/4), 1e-12)
}

func TestMixingTimesInAnyUnits(t *testing.T) {
	for seed := range 12 {
		rng, samples := mattest.Seeded(seed), 100<<seed
		a, units := mattest.NonNormal(rng, 4, []float64{0.5, 0.95, 0.9999}[seed%3]), mattest.Units(rng, 4, 6)
		noise := linalg.Outer(linalg.Gaussian(rng, 4, 6))
		times := func() (geometric, pinsker control.MixingTime) {
			s, drive := control.System{A: a.Dense()}, control.Noise{Process: noise.Sym()}
			g, p := mattest.Must(s.GeometricMixing(drive)), mattest.Must(s.PinskerMixing(drive))
			geometric, pinsker = g.Time(samples), p.Time(samples)
			target := 0.05 / float64(samples)
			if p.Beta(pinsker.Steps) > target || p.Beta(pinsker.Steps-1) <= target || g.Beta(geometric.Steps) > target ||
				g.Beta(geometric.Steps-1) <= target {
				t.Errorf("seed %d: %d and %d are not the first steps under the target", seed, geometric.Steps, pinsker.Steps)
			}
			return geometric, pinsker
		}
		geometric, pinsker := times()
		a.ScaleBoth(units, linalg.Reciprocals(units))
		noise.ScaleBoth(units, units)
		if g, p := times(); g != geometric || p != pinsker || p.Steps > g.Steps ||
			p.EffectiveSamples != float64(samples)/float64(p.Steps) {
			t.Errorf("seed %d: %+v and %+v became %+v and %+v", seed, geometric, pinsker, g, p)
		}
	}
}

func TestMixingOfADelayLine(t *testing.T) {
	line := control.System{A: linalg.Identity(4).Block(0, 1, 3, 3).Dense(), B: mattest.Rows(row{1}, row{0}, row{0})}
	noise := control.Noise{Input: scalar(1)}
	time := mattest.Must(line.PinskerMixing(noise)).Time(90)
	if time != (control.MixingTime{Steps: 3, EffectiveSamples: 30}) {
		t.Errorf("the mixing time is %+v", time)
	}
	if _, err := line.GeometricMixing(noise); !errors.Is(err, control.ErrUndefined) {
		t.Errorf("the geometric bound gave %v", err)
	}
	if still := mattest.Must(line.PinskerMixing(control.Noise{})); still.Beta(1) != 0 || still.Time(5).Steps != 1 {
		t.Errorf("with no noise, β(1) is %g", still.Beta(1))
	}
}
