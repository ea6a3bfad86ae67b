package repr

import (
	"encoding/json"
	"fmt"

	"github.com/kindred/kindred/internal/moments"
)

// Compact drops the detail that a run does not need once it is part of a plant with so many pairs. Compacting
// for a smaller count first changes nothing, so it does not matter where a plant's runs were summarised.
// It reports whether no larger count would change the summary.
func (s *Summary) Compact(plantPairs int) bool { return s.record().Compact(plantPairs) }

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
