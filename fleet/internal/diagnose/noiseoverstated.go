package diagnose

// NoiseOverstated is for logs that are too smooth to hold the sensor noise that was stated.
const NoiseOverstated Code = "noise_overstated"

// Sensors is what was done about sensor noise.
type Sensors struct {
	// Corrected says that the noise's bias was removed, and Overstated that the logs had room for only part of the noise.
	Corrected, Overstated bool
}

func noiseOverstated(e *Evidence) string {
	if !e.Sensors.Overstated {
		return ""
	}
	return "the logs are too smooth to hold the sensor noise that was stated, so less was taken out, " +
		"and the damping may still be too low; check [Settings.SensorNoise], or try [Settings.Instruments]"
}
