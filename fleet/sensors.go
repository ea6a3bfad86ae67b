package fleet

import (
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/names"
)

func (m *Model) sensors() estimate.Sensors {
	return estimate.Sensors{Noise: m.SensorNoise, Instruments: m.Instruments}
}

// addSensorNoise sets deviations by name or glob, in a map of the model's own.
func (m *Model) addSensorNoise(deviations map[string]float64) error {
	if _, err := m.SensorCovariance(deviations); err != nil {
		return err
	}
	if given, _ := names.Assign(m.States, deviations); len(given) > 0 {
		known := m.SensorNoise
		m.SensorNoise = map[string]float64{}
		for i, state := range m.States {
			deviation, isGiven := given[i]
			if m.SensorNoise[state] = known[state]; isGiven {
				m.SensorNoise[state] = deviation
			}
		}
	}
	return m.checkSensorSettings()
}

func (m *Model) checkSensorSettings() error {
	switch {
	case !m.sensors().Corrected():
		return nil
	case m.Kind == datasets.Imitation:
		return fault.Of(datasets.ErrSetting, "an expert acts on what its sensors say, so their noise does not bias its gain")
	case len(m.SensorNoise) > 0 && m.Instruments:
		return fault.Of(datasets.ErrSetting, "give [Settings.SensorNoise] where the noise is known, "+
			"or [Settings.Instruments] where it is not, but not both")
	case m.Lags != 1:
		return fault.Of(datasets.ErrSetting,
			"[Settings.SensorNoise] and [Settings.Instruments] give the physical one-lag model, "+
				"and this has %d lags; fit with [Settings.Lags] 1", m.Lags)
	}
	for name, deviation := range m.SensorNoise {
		if !slices.Contains(m.States, name) || !(deviation >= 0) {
			return fault.Of(datasets.ErrSetting, "%q cannot have a sensor noise of %g", name, deviation)
		}
	}
	return nil
}
