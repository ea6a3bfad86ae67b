package repr

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
)

// largestValue leaves room to sum squares.
const largestValue = 1e100

// Summary holds what the learner needs of one plant's pairs (z, y), in memory that
// does not grow with them: means and centred second moments of at most eight
// consecutive blocks, and up to 128 pairs from the start of each.
//
// The zero value is empty, and takes its dimensions from its first pair. Add
// pairs in the order of time, since validation holds out contiguous parts.
type Summary moments.Kept

func (s *Summary) record() *moments.Record { return (*moments.Kept)(s).Record() }

// Add copies one pair into the summary. After an error the summary is unchanged.
func (s *Summary) Add(z, y []float64) error {
	if err := checkPair(len(z), len(y), z, y); err != nil {
		return err
	}
	if err := s.adopt(len(z), len(y)); err != nil {
		return err
	}
	s.record().Add(z, y)
	return nil
}

// Merge appends the pairs of a later run of the same plant.
func (s *Summary) Merge(later *Summary) error {
	if later.Count() == 0 {
		return nil
	}
	if err := s.adopt(later.Dims()); err != nil {
		return err
	}
	s.record().Append(later.record())
	return nil
}

func (s *Summary) adopt(regressors, outputs int) error {
	if regressors == 0 || outputs == 0 {
		return fmt.Errorf("%w: a pair needs at least one regressor and one output", ErrShape)
	}
	if s.record().Regressors == 0 {
		s.record().Regressors, s.record().Outputs = regressors, outputs
	}
	return checkDims(s.record().Regressors, s.record().Outputs, regressors, outputs)
}

func checkPair(regressors, outputs int, z, y []float64) error {
	if !(linalg.Inner(z, z)+linalg.Inner(y, y) <= largestValue*largestValue/2) {
		for _, v := range slices.Concat(z, y) {
			if !(math.Abs(v) <= largestValue) {
				return fmt.Errorf("%w: a pair holds %g", ErrNotFinite, v)
			}
		}
	}
	return checkDims(regressors, outputs, len(z), len(y))
}

func checkDims(wantRegressors, wantOutputs, regressors, outputs int) error {
	if regressors != wantRegressors || outputs != wantOutputs {
		return fmt.Errorf("%w: pairs have %d regressors and %d outputs, want %d and %d",
			ErrShape, regressors, outputs, wantRegressors, wantOutputs)
	}
	return nil
}

// Count returns the number of pairs. A nil summary has none.
func (s *Summary) Count() int {
	if s == nil {
		return 0
	}
	return s.record().Count()
}

// Dims returns the lengths of z and y.
func (s *Summary) Dims() (regressors, outputs int) { return s.record().Regressors, s.record().Outputs }

// Regressors returns the mean of z and its covariance, divided by the count, or nil if there are no pairs.
func (s *Summary) Regressors() (mean []float64, covariance *mat.SymDense) {
	if s.Count() == 0 {
		return nil, nil
	}
	total := s.record().Total()
	return total.ZMean, total.ZZ.Scale(1 / float64(total.Count)).Sym()
}

// fleetOf checks that every summary has pairs of the given dimensions.
func fleetOf(summaries []*Summary, regressors, outputs int) (moments.Fleet, error) {
	plants := make([]*moments.Kept, len(summaries))
	for i, s := range summaries {
		if s.Count() == 0 {
			return moments.Fleet{}, fmt.Errorf("%w: plant %d has no pairs", ErrTooFewSamples, i)
		}
		if err := checkDims(regressors, outputs, s.record().Regressors, s.record().Outputs); err != nil {
			return moments.Fleet{}, fmt.Errorf("plant %d: %w", i, err)
		}
		plants[i] = (*moments.Kept)(s)
	}
	return moments.FleetOf(plants), nil
}

// MarshalJSON writes the summary as a summary file holds it.
func (s *Summary) MarshalJSON() ([]byte, error) { return json.Marshal(s.record().Closed()) }

// UnmarshalJSON reads a summary, and checks that its parts agree.
func (s *Summary) UnmarshalJSON(text []byte) error {
	var record moments.Record
	if err := json.Unmarshal(text, &record); err != nil {
		return err
	}
	if !record.Restore() {
		return fmt.Errorf("%w: the parts of a summary do not agree", ErrShape)
	}
	*s.record() = record
	return nil
}
