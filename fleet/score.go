package fleet

import "math"

// Score is the error of one method at one horizon.
type Score struct {
	Method Method `json:"method"`
	// Horizon is in steps, or [FreeRun].
	Horizon int `json:"horizon"`
	Samples int `json:"samples"`
	// Diverged says that the predictions blew up, to a million times the size of
	// the measurements. RMS, Fit and Relative are then empty.
	Diverged bool `json:"diverged"`
	// RMS is the root mean square error of each output, in its unit.
	RMS []float64 `json:"rms"`
	// Std is the standard deviation of each output over the rows that were scored.
	Std []float64 `json:"std"`
	// Fit is each output's 100·(1 − RMS/Std), as MATLAB's compare has it, or nil for one that never varies.
	Fit []*float64 `json:"fit_percent"`
	// Relative is the root mean square of RMS/Std over the outputs that vary, or nil
	// if none does. It is 0 for a perfect prediction, and 1 for the outputs' mean.
	Relative *float64 `json:"relative"`
}

// divergedRatio is the error, over the size of the measurements, at which a prediction has blown up.
const divergedRatio = 1e6

// scoreSums accumulate a score, with an entry per output.
type scoreSums struct {
	method                Method
	horizon, count        int
	errors, mean, scatter []float64
}

func newScoreSums(method Method, horizon, outputs int) scoreSums {
	return scoreSums{
		method: method, horizon: horizon, errors: make([]float64, outputs), mean: make([]float64, outputs),
		scatter: make([]float64, outputs),
	}
}

func (s *scoreSums) add(predicted, measured []float64) {
	for i, y := range measured {
		s.absorb(i, 1, (predicted[i]-y)*(predicted[i]-y), y, 0)
	}
	s.count++
}

func (s *scoreSums) merge(other scoreSums) {
	if other.count == 0 {
		return
	}
	for i := range s.errors {
		s.absorb(i, other.count, other.errors[i], other.mean[i], other.scatter[i])
	}
	s.count += other.count
}

func (s *scoreSums) absorb(output, count int, errors, mean, scatter float64) {
	gap, share := mean-s.mean[output], float64(count)/float64(s.count+count)
	s.errors[output] += errors
	s.scatter[output] += scatter + float64(s.count)*share*gap*gap
	s.mean[output] += share * gap
}

func (s *scoreSums) score() Score {
	score := Score{Method: s.method, Horizon: s.horizon, Samples: s.count}
	var squares, varying float64
	for i, errors := range s.errors {
		rms, std := math.Sqrt(errors/float64(s.count)), math.Sqrt(s.scatter[i]/float64(s.count))
		score.RMS, score.Std = append(score.RMS, rms), append(score.Std, std)
		size := std + math.Abs(s.mean[i])
		score.Diverged = score.Diverged || !(rms < math.MaxFloat64) || size > 0 && rms > divergedRatio*size
		score.Fit = append(score.Fit, nil)
		if std > 0 {
			score.Fit[i] = new(100 * (1 - rms/std))
			squares, varying = squares+(rms/std)*(rms/std), varying+1
		}
	}
	if score.Diverged {
		score.RMS, score.Fit = []float64{}, []*float64{}
	} else if varying > 0 {
		score.Relative = new(math.Sqrt(squares / varying))
	}
	return score
}
