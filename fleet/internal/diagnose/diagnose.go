// Package diagnose says what a user should know of a fit. Each warning has a file, with its code,
// its test, its threshold and its sentence, and a line in the list below.
//
// A test sees only [Evidence], so it cannot tell logs from summaries, sites or a stream.
package diagnose

import (
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/repr"
)

// diagnoses are tried in this order, and a test may ask what those before it found.
var diagnoses = []diagnosis{
	{Wild, remark, wild},
	{Unconfirmed, doubt, unconfirmed},
	{Repeated, remark, repeated},
	{Contradicted, doubt, contradicted},
	{Outlier, doubt, outlier},
	{Alone, remark, alone},
	{Stranger, remark, stranger},
	{Loaded, remark, loaded},
	{Levelled, remark, levelled},
	{PoorFit, doubt, poorFit},
	{Unsettled, doubt, unsettled},
	{Friction, doubt, friction},
	{Oversampled, doubt, oversampled},
	{Drifted, doubt, drifted},
	{Stuck, doubt, stuck},
	{FewRows, doubt, fewRows},
	{Unexcited, remark, unexcited},
	{Saturated, doubt, saturated},
	{Censored, doubt, censored},
	{NoiseOverstated, doubt, noiseOverstated},
	{Misaligned, doubt, misaligned},
	{Delayed, doubt, delayed},
	{Coloured, doubt, coloured},
	{Uneven, doubt, uneven},
	{Feedback, doubt, feedback},
	{Uncovered, doubt, uncovered},
	{Astray, doubt, astray},
	{Unidentifiable, doubt, unidentifiable},
	{Borrowed, doubt, borrowed},
}

type diagnosis struct {
	code   Code
	weight weight
	// test returns the warning's sentence, or "" if all is well.
	test func(*Evidence) string
}

type weight int

const (
	remark weight = iota
	// Under a doubt, error bars are withheld and no gain is vouched for.
	doubt
)

// Code names a warning in the model file.
type Code string

// IsDoubt reports whether error bars fail under the warning.
func (c Code) IsDoubt() bool {
	return c == Replayed ||
		slices.ContainsFunc(diagnoses, func(d diagnosis) bool { return d.code == c && d.weight == doubt })
}

// Warning is a code, and the sentence that explains it.
type Warning struct {
	Code     Code
	Sentence string
}

// Warnings have each code at most once.
type Warnings []Warning

// Has reports whether any warning has the code.
func (w Warnings) Has(code Code) bool {
	return slices.ContainsFunc(w, func(warning Warning) bool { return warning.Code == code })
}

// Evidence is all that is known of one plant's fit.
type Evidence struct {
	Layout regressor.Layout
	// Spreads are the columns' standard deviations in the fleet.
	Spreads []float64
	Fleet   Fleet
	// Newcomer says that the plant had no part in the fleet.
	Newcomer bool
	// FromOutputs says that the measured columns were given as outputs, so no advice should ask for that.
	FromOutputs bool
	Simulation  structure.SimulationCheck

	Estimate repr.Estimate
	moments.Finding
	// Excitations has an entry per input of an identified plant.
	Excitations []Excitation
	// Runs is empty where they are not known.
	Runs       []datasets.RunProfile
	Sensors    Sensors
	Saturation Saturation
	// Screened holds what screening found in each run, and Repeats those runs whose rows another has too.
	Screened       []screen.Run
	Repeats        []Repeat
	Contradictions []Contradiction
	Levels         Levels
	Stream         Stream
	PEM            PEMEvidence

	found Warnings
}

// Fleet holds the verdicts on a fleet. Newcomers inherit them, since their own logs are too short to reach any.
type Fleet struct {
	Whiteness Whiteness
	// Unexcited holds the inputs that most plants never moved on their own.
	Unexcited []string
	// Delay is nil unless the residuals follow an input's past.
	Delay *Delay
	// IsWhiteAtOneStep says, of a regression that was fitted by PEM, that the plants' own one-step fits leave white
	// residuals.
	IsWhiteAtOneStep bool
}

// PEMEvidence is what is known of a fit by PEM. It is zero for a fit from moments.
type PEMEvidence struct {
	structure.Facts
	// Leads is the length of the fit's windows.
	Leads int
	// ErrorRatio is the RMS error of plants that were left out, over what their error bars allowed.
	ErrorRatio float64
	// Disagreement is the most standard errors by which a regression's coefficient differs from the one-step fit's.
	Disagreement float64
	// Effects has, for each input, by how many standard errors the plant's own rows show its effect. It is nil for a
	// regression.
	Effects []float64
	// ConfoundedInputs marks the inputs whose responses could change places. It may be nil if there are none.
	ConfoundedInputs []bool
	// RelativeModelError is as in [structure.Plant].
	RelativeModelError       float64
	Unsettled, LacksFriction bool
	// Load is 0, or the sample at which an unlogged load seems to arrive. RivalLoads are others that are not ruled out.
	Load       int
	RivalLoads []int
	// Block is 0 unless long runs were fitted in blocks of so many rows. LongestLag is then the longest time constant.
	Block      int
	LongestLag float64
}

// allowsForModelError reports whether the fit's uncertainty has been widened by what its residuals show, which is then
// no doubt. Under feedback it cannot be: noise that the model misses biases the fit by an amount that nothing shows.
func (e *Evidence) allowsForModelError() bool {
	return e.PEM.Leads > 0 && !e.PEM.Regression && e.PEM.RelativeModelError < structure.LargestModelError &&
		!moments.ShowsFeedback(e.Motions)
}

// Warnings runs every test.
func (e Evidence) Warnings() Warnings { return e.try(diagnoses) }

// OfScreening runs the tests that need no fit, but only the layout, the moments of z, and what screening found.
func (e Evidence) OfScreening() Warnings {
	needsFit := func(d diagnosis) bool {
		return !slices.Contains([]Code{Wild, Unconfirmed, Repeated, Contradicted}, d.code)
	}
	return e.try(slices.DeleteFunc(slices.Clone(diagnoses), needsFit))
}

func (e Evidence) try(diagnoses []diagnosis) Warnings {
	for _, d := range diagnoses {
		if sentence := d.test(&e); sentence != "" {
			e.found = append(e.found, Warning{d.code, sentence})
		}
	}
	return e.found
}

// mostNamed is how many columns a sentence lists.
const mostNamed = 8
