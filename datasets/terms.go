package datasets

import (
	"math"
	"slices"

	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/terms/notation"
)

// mostProducts is about what a fit can still tell apart, and finish in minutes.
const mostProducts = 500

func (l Layout) checkTerms() error {
	regression := l.regression()
	var seen []string
	for _, text := range l.Terms {
		parsed, err := notation.Parse(regression.Regressed(), text)
		if err != nil {
			return fault.Wrap(ErrSetting, "[Settings.Terms]", err)
		}
		text = parsed[0].Text(l.All(), 0)
		switch degree := parsed[0].Degree(); {
		case len(parsed) > 1:
			return fault.Of(ErrSetting, "a layout has its terms one by one, and %s is followed by more", text)
		case slices.Contains(seen, text):
			return fault.Of(ErrSetting, "[Settings.Terms] has %s twice", text)
		case degree <= 1:
			return fault.Of(ErrSetting, "the term %s is linear in the columns, so the model has it already; leave it out", text)
		case degree <= float64(l.Degree):
			return fault.Of(ErrSetting, "the term %s is among the products of [Settings.Degree]; leave it out", text)
		case parsed[0].Reach() >= l.Lags:
			return fault.Of(ErrSetting, "the term %s needs [Settings.Lags] of at least %d", text, parsed[0].Reach()+1)
		}
		seen = append(seen, text)
	}
	switch count := regression.CountProducts(); {
	case l.Degree < 0:
		return fault.Of(ErrSetting, "[Settings.Degree] is %d", l.Degree)
	case count > mostProducts:
		return fault.Of(ErrSetting, "[Settings.Degree] %d makes %.12g products of %d lagged columns, and the limit is %d; "+
			"use a lower degree or fewer lags, or name the terms with [Settings.Terms]", l.Degree, count,
			regression.LinearWidth(), mostProducts)
	case regression.Width() > MaxRegressors:
		return fault.Of(ErrSetting, "with its terms the model has %d regressors, and the limit is %d",
			regression.Width(), MaxRegressors)
	}
	return nil
}

// checkTerms returns an error unless those of the latest pair are all finite.
func (p *pairer) checkTerms(z []float64) error {
	linear := p.layout.LinearWidth()
	at := slices.IndexFunc(z[linear:], func(v float64) bool { return !(math.Abs(v) <= largestValue) })
	if at < 0 {
		return nil
	}
	label, back := p.layout.TermLabels()[at], 0
	if own := p.layout.TermEntries(); at < len(own) {
		label, back = p.layout.Terms[own[at].Column].Text(p.names, 0), own[at].Lag
	}
	if !p.layout.Imitation {
		back++
	}
	return fault.Of(ErrData, "line %d: the term %s is %g; guard it with abs or max, or leave that row out",
		p.lines[(p.counts.Rows-back)%len(p.lines)], label, z[linear+at])
}
