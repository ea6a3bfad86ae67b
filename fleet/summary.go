package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/names"
)

// Summary is some logs, reduced to what [FitSummaries] needs of them.
type Summary struct {
	// Reading says what was read. It is not saved.
	Reading datasets.Reading

	digest *datasets.Digest
}

// SummarySettings for [Summarize].
type SummarySettings struct {
	// Settings must give Lags, since the summaries of one fit must agree. An expert's rows at one of
	// its Limits are left out. Horizon, Rank, Structure, SensorNoise and Instruments are not used.
	Settings
	// Excerpts puts rows in the summary: up to 1,024 for a plant, and 128 more for each run. A fit needs them for a
	// Horizon or for Setpoints. Without them, a run with no more samples than the regression has columns is left out.
	Excerpts bool
}

// Summarize reads each row of a source once.
func Summarize(ctx context.Context, source datasets.Source, settings SummarySettings) (*Summary, error) {
	if err := settings.checkNoHidden(); err != nil {
		return nil, err
	}
	if settings.Lags == 0 {
		return nil, fault.Of(datasets.ErrSetting,
			"summaries must agree in their lags, so give a number with [Settings.Lags]; "+
				"a fit on a few of the logs will suggest one")
	}
	logs, err := datasets.Open(source)
	if err != nil {
		return nil, err
	}
	defer logs.Close()
	model := new(Model)
	if model.Layout, err = settings.Layout(logs); err != nil {
		return nil, err
	}
	if err := model.addLimits(settings.Limits); err != nil {
		return nil, err
	}
	return summarize(ctx, model, logs, settings)
}

// summarize takes the columns and limits from a model.
func summarize(ctx context.Context, m *Model, source datasets.Source, given SummarySettings) (*Summary, error) {
	logs, err := datasets.Open(source)
	if err != nil {
		return nil, err
	}
	defer logs.Close()
	settings, limits := datasets.DigestSettings{Excerpts: given.Excerpts}, m.outputLimits()
	settings.Progress = given.Progress.of("reading")
	if limits.Any() {
		settings.Keep = estimate.Unsaturated(m.Layout, limits)
	}
	digest, reading, err := logs.Digest(ctx, m.Layout, settings)
	if err := cmp.Or(err, estimate.CheckUnblurred(reading, limits),
		estimate.CheckUnwrapped(m.Layout, reading)); err != nil {
		return nil, err
	}
	return &Summary{reading, digest}, nil
}

// joinSummaries returns the model, with no fit yet, that some summaries and the settings agree on.
func joinSummaries(ctx context.Context, summaries []*Summary, more datasets.Source,
	settings Settings) (*Model, estimate.Summaries, error) {
	if len(summaries) == 0 ||
		slices.ContainsFunc(summaries, func(s *Summary) bool { return s == nil || s.digest == nil }) {
		return nil, nil, fault.Of(datasets.ErrSetting, "there are no summaries, or one is empty")
	}
	if err := settings.checkNoHidden(); err != nil {
		return nil, nil, err
	}
	first := summaries[0]
	model := &Model{Layout: first.digest.Layout, Instruments: settings.Instruments, Horizon: settings.horizon()}
	if more != nil {
		summary, err := summarize(ctx, model, more, SummarySettings{Settings: settings, Excerpts: true})
		if err != nil {
			return nil, nil, err
		}
		summaries = append(slices.Clone(summaries), summary)
	}
	if err := agree(model, settings, first.digest.Name); err != nil {
		return nil, nil, err
	}
	var digests estimate.Summaries
	for _, s := range summaries {
		if !maps.Equal(s.digest.Layout.Limits, first.digest.Layout.Limits) {
			return nil, nil, fault.Of(datasets.ErrColumn, "%s and %s were made with different [Settings.Limits]",
				first.digest.Name, s.digest.Name)
		}
		digests = append(digests, s.digest)
	}
	return model, digests, nil
}

// agree checks settings against a layout that summaries have fixed.
func agree(m *Model, settings Settings, name string) error {
	if kind := cmp.Or(settings.Kind, datasets.Identification); kind != m.Kind {
		return fault.Of(ErrKind, "%s is a summary for %s, not for %s", name, m.Kind, kind)
	}
	if settings.Instruments || len(settings.SensorNoise) > 0 {
		if m.Lags != estimate.SensorLags {
			return fault.Of(datasets.ErrSetting,
				"[Settings.SensorNoise] and [Settings.Instruments] need summaries made with [Settings.Lags] 2, "+
					"and %s has %d", name, m.Lags)
		}
		m.Lags = 1
	}
	asked, err := settings.withTerms(m.Layout)
	if err != nil {
		return err
	}
	limits, err := m.limitsWith(settings.Limits)
	angles, anglesErr := settings.angles(m.Columns)
	for _, c := range []struct {
		setting string
		agrees  bool
	}{
		{"States", names.Cover(m.States, settings.States)}, {"Inputs", names.Cover(m.Inputs, settings.Inputs)},
		{"Disturbances", names.Cover(m.Disturbances, settings.Disturbances)},
		{"Angles", len(settings.Angles) == 0 || anglesErr == nil && maps.Equal(angles, m.Angles)},
		{"Lags", settings.Lags == 0 || settings.Lags == m.Lags},
		{"InputLags", settings.InputLags == 0 || settings.InputLags == m.InputLags},
		{"Terms", asked.Terms == nil || slices.Equal(asked.Terms, m.Terms)},
		{"Degree", settings.Degree == 0 || asked.Degree == m.Degree},
		{"Limits", err == nil && maps.Equal(limits, m.Limits)},
	} {
		if !c.agrees {
			return fault.Of(datasets.ErrSetting,
				"[Settings.%s] differs from what %s was made with; leave it out, or summarise again",
				c.setting, name)
		}
	}
	return m.addSettings(settings)
}
