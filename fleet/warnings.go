package fleet

import (
	"fmt"
	"slices"

	"github.com/kindred/kindred/fleet/internal/diagnose"
)

// Warning is a code for something that a user should know of a plant. Later releases may add more.
type Warning string

const (
	// Alone means that there was no fleet to learn from, so the fit is plain least squares.
	Alone = Warning(diagnose.Alone)
	// Stranger means that the plant lies far from its fleet, so the fit leans on its own rows.
	Stranger = Warning(diagnose.Stranger)
	// Outlier means that the plant's logs are far outside the fleet's, and had no part in what those share.
	Outlier = Warning(diagnose.Outlier)
	// PoorFit means that the fit predicts the plant's own held-out rows far worse than is typical of the fleet.
	PoorFit = Warning(diagnose.PoorFit)
	// Coloured means that the residuals are not white, in the fleet or in this plant.
	Coloured = Warning(diagnose.Coloured)
	// Unidentifiable means that an input is constant or follows from the other regressors, so B cannot be known.
	Unidentifiable = Warning(diagnose.Unidentifiable)
	// Borrowed means the same of a new plant's logs, but that the fleet's were well excited, and B comes from them alone.
	Borrowed = Warning(diagnose.Borrowed)
	// NoiseOverstated means that the logs are too smooth to hold the sensor noise that was stated.
	NoiseOverstated = Warning(diagnose.NoiseOverstated)
	// Unexcited means that an expert's demonstrations never move in some direction of the state.
	Unexcited = Warning(diagnose.Unexcited)
	// Censored means that some actions were at a limit, and were filled in by the fit.
	// That is sound, but its error bars would be too narrow.
	Censored = Warning(diagnose.Censored)
	// Replayed means that the gain was fitted to drive as the expert does, and not to match each action.
	// It has no error bars.
	Replayed = Warning(diagnose.Replayed)
	// Saturated means that an action seems to saturate in a way that the limits given do not account for.
	Saturated = Warning(diagnose.Saturated)
	// Wild means that cells which the neighbouring rows contradict were left out.
	Wild = Warning(diagnose.Wild)
	// Unconfirmed means that the fit hangs on a cell far outside its column, to which the logs show no answer.
	Unconfirmed = Warning(diagnose.Unconfirmed)
	// Repeated means that a run's rows are in another run too, and were counted once.
	Repeated = Warning(diagnose.Repeated)
	// Contradicted means that an input acts the opposite way in some runs, or many times as strongly. Those were left out.
	Contradicted = Warning(diagnose.Contradicted)
	// Stuck means that a state never changes, or has stopped doing so.
	Stuck = Warning(diagnose.Stuck)
	// FewRows means that the residuals are too few to show a fault.
	FewRows = Warning(diagnose.FewRows)
	// Delayed means that an input acts from further back than the lags reach.
	Delayed = Warning(diagnose.Delayed)
	// Misaligned means that, beside the fleet's, the inputs seem to be logged some rows late or early.
	Misaligned = Warning(diagnose.Misaligned)
	// Feedback means that a fit for a horizon seems biased by inputs that answer the plant.
	Feedback = Warning(diagnose.Feedback)
	// Uncovered means that a fit for a horizon has errors on held-out rows that its error bars do not allow.
	Uncovered = Warning(diagnose.Uncovered)
	// Unsettled means that the search for a plant's hidden states did not converge.
	Unsettled = Warning(diagnose.Unsettled)
	// Friction means that the logs show dry friction, which the model lacks since its earlier logs could not show any.
	Friction = Warning(diagnose.Friction)
	// Oversampled means that the plant is too slow for the stretches in which a long log is fitted.
	Oversampled = Warning(diagnose.Oversampled)
	// Astray means that the plant, simulated on the logged inputs, does not move as its logs do.
	Astray = Warning(diagnose.Astray)
	// Loaded means that a load which is not logged seems to arrive during a test. The fit leaves it out of the response.
	Loaded = Warning(diagnose.Loaded)
	// Levelled means that a regression's runs were at different levels, and were shifted to one.
	Levelled = Warning(diagnose.Levelled)
	// Uneven means that they could not be, so the fit takes the difference for response.
	Uneven = Warning(diagnose.Uneven)
	// Drifted means that a tracked fit rests on rows from both sides of a change in the plant, or that [Update] met
	// a change that it could not take in.
	Drifted = Warning(diagnose.Drifted)
)

// Has reports whether the plant has a warning.
func (p *Plant) Has(warning Warning) bool { return slices.Contains(p.Warnings, warning) }

// Doubts returns the sentences that say why the plant's error bars are withheld, or nil if they hold.
func (p *Plant) Doubts() (doubts []string) { return p.doubtsBut() }

func (p *Plant) doubtsBut(excepted ...Warning) (doubts []string) {
	for _, warning := range p.Warnings {
		if !slices.Contains(excepted, warning) && diagnose.Code(warning).IsDoubt() {
			doubts = append(doubts, p.Name+": "+p.Details[warning])
		}
	}
	return doubts
}

// doubtsOn returns the doubts about a loop on one input, which need not know what the other inputs do.
func (p *Plant) doubtsOn(input string) []string {
	if p.unidentifiedInputs != nil && !slices.Contains(p.unidentifiedInputs, input) {
		return p.doubtsBut(Borrowed)
	}
	return p.Doubts()
}

// gainDoubts returns a design's doubts, or the doubts under which an expert's gain is likely wrong. An expert's other
// doubts cost it only its error bars.
func (p *Plant) gainDoubts() (doubts []string, isDoubted bool) {
	if p.Gain != nil {
		return p.Gain.Doubts, !p.Gain.Vouched
	}
	for _, warning := range []Warning{Unconfirmed, Outlier, PoorFit, Drifted, Saturated, Levelled, Uneven} {
		if p.K != nil && p.Has(warning) {
			doubts = append(doubts, p.Name+": "+p.Details[warning])
		}
	}
	doubts = append(doubts, p.replayDoubts()...)
	return doubts, doubts != nil
}

func (p *Plant) replayDoubts() []string {
	if p.replay() == nil || !p.Replay.Fails {
		return nil
	}
	return []string{p.Name + ": its replay fails: " + p.Replay.Reason}
}

// Whiteness says whether a fit's residuals are uncorrelated, without which error bars do not hold.
type Whiteness struct {
	// Correlation is the largest correlation between whitened residuals up to 20 steps apart.
	Correlation float64 `json:"correlation"`
	// Limit is 0.15, or more where sampling error calls for it. White means small, not
	// insignificant: no finite number of lags makes a noisy plant's residuals exactly white.
	// It is 0 if there were no rows to judge by.
	Limit float64 `json:"limit"`
	White bool    `json:"white"`
}

// LagTrial is the evidence on one number of lags, from a sample of the logs.
type LagTrial struct {
	Lags      int       `json:"lags"`
	Whiteness Whiteness `json:"whiteness"`
	// Error is at 10 steps on held-out rows, as RMS over each channel's standard deviation. It is 0 if it was not tried.
	Error float64 `json:"error"`
}

// Cautions returns the sentences that must travel with a plant wherever it is exported.
func (p *Plant) Cautions() (cautions []string) {
	for _, warning := range p.Warnings {
		cautions = append(cautions, fmt.Sprintf("%s: %s", p.Name, p.Details[warning]))
	}
	if doubts, isDoubted := p.gainDoubts(); isDoubted {
		cautions = append(cautions, "the gain is not vouched for")
		for _, doubt := range doubts {
			if !slices.Contains(cautions, doubt) {
				cautions = append(cautions, doubt)
			}
		}
	} else if p.K != nil && (p.replay() == nil || !p.Replay.Vouched) {
		cautions = append(cautions, "the gain's loop is unchecked")
	}
	return cautions
}

// NeedsForce reports whether the plant has a gain that is exported only with [PolicySettings.Force].
func (p *Plant) NeedsForce() bool {
	_, isDoubted := p.gainDoubts()
	return isDoubted
}

// GainDoubts returns the sentences that say why the plant's gain is not vouched for, if it [Plant.NeedsForce].
func (p *Plant) GainDoubts() []string {
	doubts, _ := p.gainDoubts()
	return doubts
}
