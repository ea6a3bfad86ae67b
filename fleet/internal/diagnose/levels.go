package diagnose

const (
	// Levelled is for a regression whose runs were at different levels, and were shifted to one.
	Levelled Code = "levelled"
	// Uneven is for one whose runs could not be.
	Uneven Code = "uneven"
)

// Levels says whether a plant's runs had been Shifted. Miss is 0 unless they differ in level as they were fitted. It is
// then the RMS of the response within the runs that the fit misses, over the RMS of that response.
type Levels struct {
	Shifted bool
	Miss    float64
}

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
	return e.levelCause() + ", so the fit goes by the moves within each run, and its offset is only their mean; " +
		"log the cause"
}

func uneven(e *Evidence) string {
	// Memory that the model misses makes the test itself unsure, but explains no gross miss.
	const gross = 0.5
	if e.Levels.Miss == 0 || e.Levels.Miss < gross && (e.found.Has(Coloured) || e.found.Has(Delayed)) {
		return ""
	}
	remedy := "fit the logs with [Settings.Outputs], or fit one run"
	if e.Layout.Imitation {
		remedy = "log the setpoint and name it in [Settings.Setpoints], or train on one run"
	}
	return e.levelCause() + ", and the fit takes that for response; " + remedy
}
