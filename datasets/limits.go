package datasets

import (
	"encoding/json"

	"github.com/kindred/kindred/internal/actuator"
)

// Limit is the range of an actuator. Use an infinity for a side that has no limit.
type Limit struct{ Low, High float64 }

type limitFile struct {
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
}

// MarshalJSON writes null for a side that has no limit.
func (l Limit) MarshalJSON() ([]byte, error) {
	var file limitFile
	if l.Low != actuator.Unlimited.Low {
		file.Low = &l.Low
	}
	if l.High != actuator.Unlimited.High {
		file.High = &l.High
	}
	return json.Marshal(file)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (l *Limit) UnmarshalJSON(text []byte) error {
	*l = Limit(actuator.Unlimited)
	// A null sets the pointer to nil, and leaves the limit as it is.
	return json.Unmarshal(text, &limitFile{&l.Low, &l.High})
}

// commandLimits has an entry for each input of an identification, or is nil if none is to be clipped.
func (l Layout) commandLimits() (limits actuator.Limits) {
	if l.Kind != Identification || len(l.Limits) == 0 {
		return nil
	}
	for _, name := range l.Inputs {
		limit, isGiven := l.Limits[name]
		if !isGiven {
			limit = Limit(actuator.Unlimited)
		}
		limits = append(limits, actuator.Limit(limit))
	}
	return limits
}
