package traits

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// FirstOrder is a lag with a dead time, in samples.
// With no Lag it is an integrator, whose Gain is the slope per sample.
type FirstOrder struct {
	Gain, Lag, Delay float64
	// Miss is the RMS error of its step response, over the standard deviation of the plant's.
	Miss float64
}

// missOf returns the Miss of a step response. It takes only every so many samples, which for a smooth response are
// enough.
func missOf(response []float64, at func(time float64) float64) float64 {
	const most = 200
	stride, sum, count := max(1, len(response)/most), 0.0, 0.0
	for k := 0; k < len(response); k += stride {
		miss := at(float64(k)) - response[k]
		sum, count = sum+miss*miss, count+1
	}
	return math.Sqrt(sum/count) / stat.PopStdDev(response, nil)
}

// NearestLag returns the lag with a given gain whose step response is nearest to a plant's, by least squares.
func NearestLag(response []float64, gain float64) FirstOrder {
	f, length := FirstOrder{Gain: gain}, float64(len(response))
	at := func(time float64) float64 { return -gain * math.Expm1(-max(time-f.Delay, 0)/f.Lag) }
	// Its dead time ends before the plant is half way.
	halfWay := slices.IndexFunc(response, func(y float64) bool { return y/gain >= 0.5 })
	bestLag := func(delay float64) float64 {
		f.Delay = delay
		f.Lag = math.Exp(least(math.Log(0.01), math.Log(10*length), func(logLag float64) float64 {
			f.Lag = math.Exp(logLag)
			return missOf(response, at)
		}))
		return missOf(response, at)
	}
	f.Miss = bestLag(math.Round(1e3*least(0, float64(max(halfWay, 0)), bestLag)) / 1e3)
	return f
}

// NearestRamp returns the integrator that a step response ends as.
func NearestRamp(response []float64) FirstOrder {
	last := len(response) - 1
	f := FirstOrder{Gain: response[last] - response[last-1]}
	f.Delay = max(0, float64(last)-response[last]/f.Gain)
	f.Miss = missOf(response, func(time float64) float64 { return f.Gain * max(time-f.Delay, 0) })
	return f
}

// least finds a minimum by golden sections.
func least(low, high float64, of func(float64) float64) float64 {
	const steps, share = 30, 1 / math.Phi
	// The better of two points inside lies nearer to high, and the ends change places to keep it so.
	inner := low + share*(high-low)
	best := of(inner)
	for range steps {
		other := high + share*(low-high)
		if value := of(other); value < best {
			high, inner, best = inner, other, value
		} else {
			low, high = high, other
		}
	}
	return inner
}
