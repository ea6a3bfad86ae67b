package fleet

import (
	"encoding/json"
	"maps"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/names"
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

// limitsWith returns the model's limits and some more, given by name or glob.
func (m *Model) limitsWith(more map[string]Limit) (map[string]Limit, error) {
	byInput, err := names.Assign(m.Inputs, more)
	if err != nil || len(byInput) == 0 {
		return m.Limits, fault.Wrap(datasets.ErrColumn, "[Settings.Limits]", err)
	}
	limits := map[string]Limit{}
	maps.Copy(limits, m.Limits)
	for i, name := range m.Inputs {
		if limit, given := byInput[i]; given {
			limits[name] = limit
			if !(limit.Low < limit.High) {
				return nil, fault.Of(datasets.ErrSetting, "[Settings.Limits]: the range %g to %g of %q is empty",
					limit.Low, limit.High, name)
			}
		}
	}
	return limits, nil
}

func (m *Model) addLimits(more map[string]Limit) (err error) {
	if len(more) > 0 && m.Kind != datasets.Imitation {
		return fault.Of(datasets.ErrSetting, "limits are for imitation; in identification, log the input that reached the plant")
	}
	m.Limits, err = m.limitsWith(more)
	return err
}

func (m *Model) outputLimits() actuator.Limits { return limitsOf(m.Outputs(), m.Limits) }

// limitsOf has an entry for each column.
func limitsOf(columns []string, given map[string]Limit) actuator.Limits {
	limits := make(actuator.Limits, len(columns))
	for i, name := range columns {
		limits[i] = actuator.Unlimited
		if limit, found := given[name]; found {
			limits[i] = actuator.Limit(limit)
		}
	}
	return limits
}
