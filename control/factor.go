package control

import (
	"fmt"
	"math/cmplx"

	"gonum.org/v1/gonum/floats"
)

// ZerosPolesGains returns the entries of C (zI − A)⁻¹B + D, by output and then input, each without the modes that its
// channel does not move or show. Each has been verified against the system's response, to 1e-6, at the frequency of
// every pole.
func (s System) ZerosPolesGains() ([][]ZerosPolesGain, error) { return byChannel(s, system.factored) }

// ZerosPolesGains is as [System.ZerosPolesGains].
func (c Continuous) ZerosPolesGains() ([][]ZerosPolesGain, error) {
	return byChannel(c, system.factored)
}

// TransferFunctions is [System.ZerosPolesGains] multiplied out, with each denominator starting with 1. Where float64
// coefficients cannot hold the response to 1e-5, as with many slow poles near z = 1, it gives [ErrIllConditioned].
func (s System) TransferFunctions() ([][]TransferFunction, error) {
	return byChannel(s, system.multipliedOut)
}

// TransferFunctions is as [System.TransferFunctions].
func (c Continuous) TransferFunctions() ([][]TransferFunction, error) {
	return byChannel(c, system.multipliedOut)
}

func byChannel[S Linear, R ZerosPolesGain | TransferFunction](public S,
	convert func(system) (R, error)) ([][]R, error) {
	s, err := driven(public)
	if err != nil {
		return nil, err
	}
	if _, err := s.eigenvalues(s.a); err != nil {
		return nil, err
	}
	all := make([][]R, s.outputs())
	for output := range all {
		all[output] = make([]R, s.inputs())
		for input := range all[output] {
			if all[output][input], err = convert(s.channels([]int{output}, []int{input}).withoutHidden()); err != nil {
				return nil, fmt.Errorf("from input %d to output %d: %w", input, output, err)
			}
		}
	}
	return all, nil
}

func (f ZerosPolesGain) at(point complex128) complex128 {
	value := complex(f.Gain, 0)
	for i, pole := range f.Poles {
		if value /= point - pole; i < len(f.Zeros) {
			value *= point - f.Zeros[i]
		}
	}
	return value
}

func (f TransferFunction) at(point complex128) complex128 {
	return polynomialAt(f.Numerator, point) / polynomialAt(f.Denominator, point)
}

// factored is for a minimal system with one input and one output.
func (s system) factored() (f ZerosPolesGain, err error) {
	t, err := s.transfer()
	if err != nil {
		return f, err
	}
	if f.Poles, err = s.eigenvalues(s.a); err != nil {
		return f, err
	}
	if f.Zeros, err = s.zeros(); err != nil {
		return f, err
	}
	// The gain is read where the response is largest, and so has most digits.
	f.Gain = 1
	gain, largest := 0.0, 0.0
	for _, point := range t.testPoints() {
		if t.excite(0, point); cmplx.Abs(t.read(0)) > largest {
			gain, largest = real(t.read(0)/f.at(point)), cmplx.Abs(t.read(0))
		}
	}
	f.Gain = gain
	if !t.matches(f.at, 1e-6) {
		return ZerosPolesGain{}, fmt.Errorf("%w: the zeros and poles that were found do not give the response back",
			ErrIllConditioned)
	}
	return f, nil
}

func (s system) multipliedOut() (TransferFunction, error) {
	factors, err := s.factored()
	if err != nil {
		return TransferFunction{}, err
	}
	f := TransferFunction{expanded(factors.Zeros), expanded(factors.Poles)}
	floats.Scale(factors.Gain, f.Numerator)
	if t, _ := s.transfer(); !t.matches(f.at, 1e-5) { // That has just been made once.
		return TransferFunction{},
			fmt.Errorf("%w: rounding the coefficients of %d poles would change the response; use ZerosPolesGains",
				ErrIllConditioned, len(factors.Poles))
	}
	return f, nil
}

// matches reports whether a function gives the response of one input and output, as far as that is clear of its own
// rounding.
func (t *transfer) matches(function func(point complex128) complex128, tolerance float64) bool {
	const rounding = 1e-12
	for _, point := range t.testPoints() {
		t.excite(0, point)
		if !(cmplx.Abs(function(point)-t.read(0)) <= tolerance*cmplx.Abs(t.read(0))+rounding*t.terms(0)) &&
			!t.isNearPole(point) {
			return false
		}
	}
	return true
}
