package control_test

import (
	"errors"
	"math/cmplx"
	"testing"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/mattest"
)

func TestJoinedSystemsRespondAsTheirFormulas(t *testing.T) {
	const s = 1.3i
	first, second := rational(row{1, 2}, row{1, 3}), rational(row{2, 0, 5}, row{1, 1, 4})
	g, k := (s+2)/(s+3), (2*s*s+5)/(s*s+s+4)
	loop := mattest.Must(control.Sensitivities(first, second))
	both := mattest.Must(control.Append(first, second))
	for name, c := range map[string]struct {
		system control.Continuous
		want   []complex128
	}{
		"series":        {mattest.Must(control.Series(first, second, first)), []complex128{g * k * g}},
		"parallel":      {mattest.Must(control.Parallel(first, second)), []complex128{g + k}},
		"append":        {both, []complex128{g, 0, 0, k}},
		"channels":      {mattest.Must(both.Channels([]int{1}, []int{1, 0})), []complex128{k, 0}},
		"sensitivity":   {loop.Sensitivity, []complex128{1 / (1 + g*k)}},
		"complementary": {loop.Complementary, []complex128{g * k / (1 + g*k)}},
		"load":          {loop.Load, []complex128{g / (1 + g*k)}},
		"effort":        {loop.Effort, []complex128{k / (1 + g*k)}},
	} {
		nearResponse(t, name, responseAt(c.system, imag(s)), c.want, 1e-14)
	}
}

func TestSensitivitiesOfSeveralChannelsKeepTheirOrder(t *testing.T) {
	inAnyUnits(func(plant control.Continuous, _ []float64) {
		gain := control.Continuous{D: mattest.Rows(row{1, 2}, row{-0.5, 0.3})}
		loop := mattest.Must(control.Sensitivities(plant, gain))
		nearResponse(t, "S G", responseAt(mattest.Must(control.Series(plant, loop.Sensitivity)), 2),
			responseAt(loop.Load, 2), 1e-12)
		nearResponse(t, "G Si", responseAt(mattest.Must(control.Series(loop.InputSensitivity, plant)), 2),
			responseAt(loop.Load, 2), 1e-12)
		nearResponse(t, "Si + Ti",
			responseAt(mattest.Must(control.Parallel(loop.InputSensitivity, loop.InputComplementary)), 2),
			[]complex128{1, 0, 0, 1}, 1e-12)
	})
}

func TestElementsRespondAsTheirFormulas(t *testing.T) {
	const dt, s = 0.1, 2i
	pid, z := control.PID{Kp: 2, Ki: 0.5, Kd: 0.3, Filter: 0.05}, cmplx.Exp(s*dt)
	formula := func(s complex128) []complex128 { return []complex128{2 + 0.5/s + 0.3*s/(1+0.05*s)} }
	nearResponse(t, "a PID", responseAt(mattest.Must(pid.Continuous()), imag(s)), formula(s), 1e-13)
	nearResponse(t, "a discrete PID", responseAt(mattest.Must(pid.Discrete(dt)), imag(s)), formula((1-1/z)/dt), 1e-13)
	nearResponse(t, "a delay", responseAt(mattest.Must(control.Delay(3, dt)), imag(s)),
		[]complex128{1 / (z * z * z)}, 1e-14)

	roots := control.ZerosPolesGain{
		Zeros: []complex128{-1e-3, 2 + 30i, 2 - 30i}, Poles: []complex128{-1e4, -0.1 + 1i, -0.1 - 1i, -5}, Gain: 7,
	}
	system := mattest.Must(roots.Continuous())
	nearResponse(t, "zeros and poles", responseAt(system, imag(s)),
		[]complex128{7 * (s + 1e-3) * ((s-2)*(s-2) + 900) / ((s + 1e4) * ((s+0.1)*(s+0.1) + 1) * (s + 5))}, 1e-13)
	back := mattest.Must(system.ZerosPolesGains())[0][0]
	expectRoots(t, "the zeros", back.Zeros, roots.Zeros, 1e-9)
	expectRoots(t, "the poles", back.Poles, roots.Poles, 1e-9)
	mattest.Within(t, "the gain", back.Gain, 7, 1e-10)
}

func TestWhatCannotBeBuiltIsRefused(t *testing.T) {
	lag, wide := rational(row{1}, row{1, 1}), densePlant(row{1, 1, 1, 1})
	for name, c := range map[string]struct{ got, want error }{
		"improper": {
			errorOf(control.TransferFunction{Numerator: row{1, 0}, Denominator: row{1}}.Continuous()), control.ErrUndefined,
		},
		"no filter": {errorOf(control.PID{Kd: 1}.Continuous()), control.ErrUndefined},
		"lone root": {errorOf(control.ZerosPolesGain{Poles: []complex128{1i}, Gain: 1}.Continuous()), control.ErrSetting},
		"early":     {errorOf(control.Delay(-1, 1)), control.ErrSetting},
		"series":    {errorOf(control.Series(lag, wide)), control.ErrShape},
		"parallel":  {errorOf(control.Parallel(lag, wide)), control.ErrShape},
		"channel":   {errorOf(wide.Channels([]int{2}, nil)), control.ErrShape},
		"sample times": {
			errorOf(control.Series(mattest.Must(lag.Sample(1)), mattest.Must(lag.Sample(2)))), control.ErrSetting,
		},
		"prewarp": {errorOf(lag.Tustin(1, 4)), control.ErrSetting},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s gives %v, want %v", name, c.got, c.want)
		}
	}
}
