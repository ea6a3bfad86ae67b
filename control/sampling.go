package control

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// Sample returns the system seen every dt seconds, with each input held until the next sample.
func (c Continuous) Sample(dt float64) (System, error) {
	return result[System](with(c, func(s system) (system, error) { return s.sampled(dt) }))
}

func (s system) sampled(dt float64) (system, error) {
	if err := checkSampleTime(dt); err != nil {
		return s, err
	}
	s.clock = clock{dt: dt}
	if s.states() == 0 {
		return s, nil
	}
	held := exponential(s.withHeldInputs(0).Scale(dt))
	if !held.Finite() {
		return s, overflow("the sampled system")
	}
	return s.fromHeldInputs(held), nil
}

// exponential keeps the digits of each entry, however small. At the end of a chain of lags those set the sampled
// system's zeros, and an approximant whose order suits the norm does not reach them.
func exponential(a linalg.Matrix) linalg.Matrix {
	const mostTerms = 200
	if !(linalg.SpectralRadius(a.Abs()) < 1) {
		return linalg.Exp(a)
	}
	sum, term := linalg.Identity(a.Rows), linalg.Identity(a.Rows)
	for k := 1; k < mostTerms; k++ {
		before := sum.Clone()
		term = linalg.Mul(term, a).Scale(1 / float64(k))
		if slices.Equal(sum.Add(1, term).Data, before.Data) {
			break
		}
	}
	return sum
}

func checkSampleTime(dt float64) error {
	if !(dt > 0) || math.IsInf(dt, 0) {
		return fmt.Errorf("%w: the sample time is %g", ErrSetting, dt)
	}
	return nil
}

// Continuous undoes [Continuous.Sample], with every natural frequency under π/Dt. A pole at zero or on the negative
// real axis has no such origin, and gives [ErrUndefined]. So does a mode that dies out within a sample, which is
// [ErrIllConditioned] too.
func (s System) Continuous() (Continuous, error) {
	return result[Continuous](with(s, system.unsampled))
}

func (s system) unsampled() (system, error) {
	period, held, ok := s.period(), linalg.Matrix{}, true
	if s.states() > 0 {
		held, ok = linalg.Log(s.withHeldInputs(1))
	}
	if !ok {
		return s, s.whyNoOrigin()
	}
	s.clock = continuousTime
	if s.states() == 0 {
		return s, nil
	}
	return s.fromHeldInputs(held.Scale(1 / period)), nil
}

func (s system) whyNoOrigin() error {
	// Rounding scatters a repeated pole at zero about this far, and a repeated negative one as far off its axis.
	const faint = 1e-6
	poles, err := s.eigenvalues(s.a)
	if err != nil {
		return err
	}
	for _, pole := range poles {
		if size := cmplx.Abs(pole); size > faint && real(pole) < 0 && math.Abs(imag(pole)) <= faint*size {
			return fmt.Errorf("%w: no continuous system samples to the pole at %.6g, on the negative real axis",
				ErrUndefined, real(pole))
		}
	}
	switch least := cmplx.Abs(poles[len(poles)-1]); {
	case least == 0:
		return fmt.Errorf("%w: a pole at zero is a delay, or a mode too fast to leave any trace after a sample; "+
			"sample faster, or use InverseTustin", ErrUndefined)
	case least <= faint:
		return fmt.Errorf("%w (%w): the system is too stiff for its sample time, in which a mode falls to %.1g "+
			"and its rate is lost to rounding; "+
			"sample faster, or use InverseTustin", ErrUndefined, ErrIllConditioned, least)
	}
	return fmt.Errorf("%w (%w): the logarithm of A could not be verified, "+
		"since A is far from normal or has poles near the negative real axis",
		ErrUndefined, ErrIllConditioned)
}

// Tustin returns the system with s = (z − 1)/(h·(z + 1)), where h is dt/2. With a prewarp frequency ω under π/dt, h is
// tan(ω·dt/2)/ω, so that the two responses agree exactly there. A pole at 1/h gives [ErrUndefined].
func (c Continuous) Tustin(dt, prewarp float64) (System, error) {
	return result[System](with(c, func(s system) (system, error) {
		h, err := halfStep(dt, prewarp)
		if err != nil {
			return s, err
		}
		return s.bilinear(h, clock{dt: dt})
	}))
}

// InverseTustin undoes [Continuous.Tustin]. A pole at −1 gives [ErrUndefined].
func (s System) InverseTustin(prewarp float64) (Continuous, error) {
	return result[Continuous](with(s, func(s system) (system, error) {
		h, err := halfStep(s.period(), prewarp)
		if err != nil {
			return s, err
		}
		return s.inverseBilinear(h)
	}))
}

func halfStep(dt, prewarp float64) (float64, error) {
	if err := checkSampleTime(dt); err != nil || prewarp == 0 {
		return dt / 2, err
	}
	if !(prewarp > 0 && prewarp*dt < math.Pi) {
		return 0, fmt.Errorf("%w: the prewarp frequency %g is not from 0 to π/dt, which is %g",
			ErrSetting, prewarp, math.Pi/dt)
	}
	return math.Tan(prewarp*dt/2) / prewarp, nil
}

func (s system) bilinear(h float64, to clock) (system, error) {
	m, _, ok := resolvent(s.a.Clone().Scale(h), 1, 0)
	if !ok {
		return s, fmt.Errorf("%w: the pole at %g maps to infinity; change the sample time", ErrUndefined, 1/h)
	}
	b := linalg.Mul(m, s.b).Scale(2 * h)
	// Taking I out keeps the digits of slow poles.
	return system{
		linalg.Mul(m, s.a).Scale(2 * h).AddDiagonal(1), b, linalg.Mul(s.c, m), s.d.Clone().AddMul(0.5, s.c, b), to,
	}, nil
}

func (s system) inverseBilinear(h float64) (system, error) {
	m, _, ok := resolvent(s.a.Clone().Scale(-1), 1, 0)
	if !ok {
		return s, fmt.Errorf("%w: a pole at −1 maps to infinity", ErrUndefined)
	}
	a, b := linalg.Mul(m, s.a.Clone().AddDiagonal(-1)), linalg.Mul(m, s.b)
	d := s.d.Clone().AddMul(-1, s.c, b)
	return system{a.Scale(1 / h), b.Scale(1 / h), linalg.Mul(s.c, m).Scale(2), d, continuousTime}, nil
}

// withHeldInputs returns [A B; 0 hold·I], the dynamics of the state joined to a constant input.
func (s system) withHeldInputs(hold float64) linalg.Matrix {
	m := s.inputs()
	return linalg.Stacked(linalg.Beside(s.a, s.b),
		linalg.Beside(linalg.New(m, s.states()), linalg.Identity(m).Scale(hold)))
}

func (s system) fromHeldInputs(joined linalg.Matrix) system {
	n := s.states()
	s.a, s.b = joined.Block(0, 0, n, n), joined.Block(0, n, n, s.inputs())
	return s
}
