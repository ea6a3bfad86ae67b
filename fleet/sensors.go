package fleet

import (
	"maps"
	"math"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
)

func (m *Model) sensors() estimate.Sensors {
	return estimate.Sensors{Noise: m.SensorNoise, Instruments: m.Instruments}
}

// addSensorNoise sets deviations by name or glob, in a map of the model's own.
func (m *Model) addSensorNoise(deviations map[string]float64) error {
	covariance, err := m.SensorCovariance(deviations)
	if err != nil {
		return err
	}
	known := m.SensorNoise
	if covariance != nil {
		m.SensorNoise = map[string]float64{}
		maps.Copy(m.SensorNoise, known)
		for i, variance := range linalg.From(covariance).Diag() {
			if _, had := known[m.States[i]]; variance > 0 || !had {
				m.SensorNoise[m.States[i]] = math.Sqrt(variance)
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
