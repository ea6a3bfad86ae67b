package diagnose

const (
	// Levelled is for a regression whose runs were at different levels, and were shifted to one.
	Levelled Code = "levelled"
	// Uneven is for one whose runs could not be.
	Uneven Code = "uneven"
)

// Levels says whether a plant's runs differ in level as they were fitted, and whether they had been shifted.
type Levels struct{ Differ, Shifted bool }

func (e *Evidence) levelCause() string {
	if e.Layout.Imitation {
		return "its runs hold different setpoints or trims, which are not logged"
	}
	return "its runs are at different levels, as on different days or where a plant is not linear"
}

func levelled(e *Evidence) string {
	if !e.Levels.Shifted {
		return ""
	}
	return e.levelCause() + ", so the fit goes by the moves within each run, and its offset is their mean"
}

func uneven(e *Evidence) string {
	// Memory that the model misses makes the test itself unsure.
	if !e.Levels.Differ || e.found.Has(Coloured) || e.found.Has(Delayed) {
		return ""
	}
	remedy := "fit the logs with [Settings.Outputs], or fit one run"
	if e.Layout.Imitation {
		remedy = "log the setpoint and name it in [Settings.Setpoints], or train on one run"
	}
	return e.levelCause() + ", and the fit takes that for response; " + remedy
}
