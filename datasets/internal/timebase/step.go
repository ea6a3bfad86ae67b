package timebase

import (
	"fmt"
	"strconv"

	"github.com/kindred/kindred/internal/fault"
)

// rateTolerance is the share by which two sample times may differ, and still be the same.
const rateTolerance = 0.01

// Step is a run's mean step, or zero if it has no clock.
type Step struct {
	Size float64 `json:"size"`
	// Tolerance is how far jitter may have moved the mean.
	Tolerance float64 `json:"doubt"`
	// Ticks says that the unit is unknown; Assumed, that it was taken to be seconds.
	Ticks   bool `json:"ticks"`
	Assumed bool `json:"assumed"`
	// Source names the step in messages.
	Source string `json:"-"`
}

func (s Step) String() string {
	if s.Ticks {
		return fmt.Sprintf("%.6g ticks in %s", s.Size, s.Source)
	}
	return fmt.Sprintf("%.6g s in %s", s.Size, s.Source)
}

// StepRange keeps the shortest and the longest of some steps, and their mean.
type StepRange struct {
	shortest, longest Step
	sum, weight       float64
}

// Add returns an error once the steps disagree.
func (r *StepRange) Add(s Step, weight float64) error {
	if r.shortest.Size == 0 || s.Size+s.Tolerance < r.shortest.Size+r.shortest.Tolerance {
		r.shortest = s
	}
	if r.longest.Size == 0 || s.Size-s.Tolerance > r.longest.Size-r.longest.Tolerance {
		r.longest = s
	}
	r.sum, r.weight = r.sum+weight*s.Size, r.weight+weight
	if r.longest.Size-r.longest.Tolerance > (1+rateTolerance)*(r.shortest.Size+r.shortest.Tolerance) {
		return fault.Of(fault.ErrSampleTime, "the sample time is %v but %v; one model holds for one sample time, "+
			"and [Files.Resample] puts logs on a slower one", r.shortest, r.longest)
	}
	return nil
}

// Mean returns that of the steps by their weights, or 0 if there were none.
func (r *StepRange) Mean() float64 {
	if r.weight == 0 {
		return 0
	}
	// Seven digits drop what rounding in the stamps leaves behind.
	mean, _ := strconv.ParseFloat(strconv.FormatFloat(r.sum/r.weight, 'g', 7, 64), 64)
	return mean
}
