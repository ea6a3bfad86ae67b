package diagnose

import "slices"

func (w Warning) isOfExcitation() bool {
	return w.Code == Unidentifiable || w.Code == Borrowed || w.Code == Unexcited
}

// LackExcitation reports whether some warning says that the logs did not move enough.
func (w Warnings) LackExcitation() bool { return slices.ContainsFunc(w, Warning.isOfExcitation) }

// After joins the warnings on a stream's new samples to those of the fit that it went on from. Excitation at any time
// is enough, while any other fault at any time stays in the fit. If the new samples are quiet, they excited nothing.
// Whether the rows are too few has been judged anew.
func (w Warnings) After(earlier Warnings, quiet bool) Warnings {
	joined := slices.DeleteFunc(slices.Clone(w), Warning.isOfExcitation)
	for _, warning := range earlier {
		if (quiet || !warning.isOfExcitation()) && warning.Code != FewRows && !joined.Has(warning.Code) {
			joined = append(joined, warning)
		}
	}
	return joined
}
