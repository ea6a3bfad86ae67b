package diagnose

// Friction is for a plant whose logs show dry friction, where the logs that its structure was chosen on could not.
const Friction Code = "friction"

func friction(e *Evidence) string {
	if !e.PEM.LacksFriction {
		return ""
	}
	return "the logs show dry friction, which the model's earlier tests could not, " +
		"so its gain and lags come out too small; " +
		"make a new fit, on logs like these"
}
