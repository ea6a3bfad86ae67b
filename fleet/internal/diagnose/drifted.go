package diagnose

// Drifted is for a tracked fit that rests on rows from both sides of a change in the plant.
const Drifted Code = "drifted"

// memoriesToClear is how long a fit that forgets can take to lose the rows before a large change.
const memoriesToClear = 15

// Stream is what tracking has seen. It is zero for any other fit.
type Stream struct {
	// Continues says that tracking went on from an earlier fit.
	Continues bool
	// Memory is 0 if nothing is forgotten.
	Memory int
	// Drifted says that the plant left the fit that tracking began with, and Since counts the samples after that.
	Drifted bool
	Since   int
	// Change says how the plant has changed, or is empty.
	Change string
}

func drifted(e *Evidence) string {
	if s := e.Stream; !s.Drifted || s.Memory > 0 && s.Since > memoriesToClear*s.Memory {
		return ""
	}
	what := "the errors have grown since tracking began, so the plant has changed or is more disturbed, " +
		"and this fit may mix the two"
	if e.Stream.Change != "" {
		what = "the plant has changed since tracking began (" + e.Stream.Change + "), so this fit mixes the two"
	}
	return what + "; look for a change or a fault in the machine, and fit its latest rows with [FewShot]"
}
