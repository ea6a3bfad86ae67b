package datasets

import (
	"encoding/json"
	"math"
	"slices"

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

// limited is a column that has limits.
type limited struct {
	actuator.Limit
	column    int
	isCommand bool
}

// limited leaves out an expert's actions, whose limits are for the fit to deal with.
func (l Layout) limited() (all []limited) {
	for column, name := range l.All() {
		isCommand := slices.Contains(l.Inputs, name)
		if limit, isGiven := l.Limits[name]; isGiven && !(isCommand && l.Kind == Imitation) {
			all = append(all, limited{actuator.Limit(limit), column, isCommand})
		}
	}
	return all
}

func (l limited) apply(row []float64) {
	if within := l.Clip(row[l.column]); l.isCommand {
		row[l.column] = within
	} else if within != row[l.column] {
		row[l.column] = math.NaN()
	}
}
