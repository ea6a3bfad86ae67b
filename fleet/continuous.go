package fleet

import (
	"cmp"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
)

// ContinuousPlant is a plant in continuous time, from its inputs to its measured columns, about any equilibrium.
// Where the sample time is unknown, a second is a sample.
type ContinuousPlant struct {
	control.Continuous
	// InputDelay has each input's dead time in seconds.
	InputDelay []float64
	// Tustin says that no continuous plant samples to the fit, as with most that have lags or a dead time per
	// channel, so that this is its inverse Tustin form.
	Tustin bool
}

// Continuous returns the plant that, with its inputs held between samples, gives an identified one.
// Terms are linearised.
func (m *Model) Continuous(plant *Plant) (ContinuousPlant, error) {
	if plant = m.linear(plant); !m.suits(plant) || plant.B == nil {
		return ContinuousPlant{}, fault.Of(ErrModel, "the plant does not suit the model, or has no inputs")
	}
	var c ContinuousPlant
	sampled, delays := m.fitOf(plant).Undelayed()
	sampled.Dt = cmp.Or(m.Dt, 1)
	for _, samples := range delays {
		c.InputDelay = append(c.InputDelay, max(samples, 0)*sampled.Dt)
	}
	var err error
	if c.Continuous, err = sampled.Continuous(); err != nil {
		c.Tustin = true
		c.Continuous, err = sampled.InverseTustin(0)
	}
	if c.D == nil {
		c.D = linalg.New(len(m.States), len(m.Inputs)).Dense()
	}
	return c, err
}
