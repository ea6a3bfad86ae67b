package diagnose

// Censored is for a fit that filled in actions at a limit. That is sound, but its error bars would be too narrow.
const Censored Code = "censored"

func censored(e *Evidence) string {
	if !e.Saturation.Filled {
		return ""
	}
	return "some actions are at a limit; the gain allows for that, but has no error bars"
}
