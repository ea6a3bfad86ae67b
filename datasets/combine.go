package datasets

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kindred/kindred/datasets/internal/timebase"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/repr"
)

const unscreened = "summarised by a release that did not look for wild cells or repeated logs; " +
	"summarise again to have that done"

// Screening is what was found in one run as it was read: its wild cells, and hashes that tell a copy of it.
type Screening = screen.Run

// Combine returns the plants of some digests, sorted by name, and tells what screening found in each run. It refuses
// digests that disagree in layout or sample time, a run that is in two of them, and a set of shards with one missing. A
// run whose rows are in another of the same plant's counts once, and one that contradicts the others is left out.
func Combine(noted func(Screening), digests ...*Digest) ([]Plant, Reading, error) {
	if err := checkTogether(digests); err != nil {
		return nil, Reading{}, err
	}
	var runs []digestRun
	givenDt := timebase.Step{}
	for _, d := range digests {
		runs = append(runs, d.content.Runs...)
		if dt := d.content.GivenDt; dt > 0 && givenDt.Size > 0 && dt != givenDt.Size {
			return nil, Reading{}, fault.Of(ErrSampleTime, "the sample time is %v but %g s in %s", givenDt, dt, d.Name)
		} else if dt > 0 {
			givenDt = timebase.Step{Size: dt, Source: d.Name}
		}
	}
	slices.SortStableFunc(runs, func(a, b digestRun) int { return inReadingOrder(a.File, b.File) })
	var summarizer Summarizer
	tally := newTally(givenDt.Size, 0)
	screened := make([]screen.Run, len(runs))
	for i, run := range runs {
		// An earlier release saved whole paths.
		if filepath.IsAbs(run.File) {
			run.Report.Name = filepath.Base(run.File) + strings.TrimPrefix(run.Report.Name, run.File)
			runs[i].Report.Name, runs[i].Profile.Name = run.Report.Name, run.Report.Name
		}
		screened[i] = screen.Run{Plant: run.Report.Plant, Name: run.Report.Name, Pairs: run.Report.Pairs}
		if run.Notes != nil {
			screened[i].Notes = *run.Notes
		} else {
			runs[i].Report.Warnings = append(slices.Clip(run.Report.Warnings), unscreened)
		}
		noted(screened[i])
	}
	unused, withheld := screen.Unused(screened), []string{}
	for i, run := range runs {
		if run.First {
			tally.reading.Files++
		}
		if run.Withheld {
			withheld = append(withheld, run.Report.Name)
			continue
		}
		own := *run.Summary
		if unused[i] {
			own = repr.Summary{}
		}
		if err := cmp.Or(tally.addRun(run.Report), summarizer.add(run.Report.Plant, run.Profile.Name, &own)); err != nil {
			return nil, Reading{}, err
		}
	}
	reading, err := tally.finish()
	why := withheldWarnings(withheld, digests[0].Layout)
	reading.Warnings = append(reading.Warnings, why...)
	if plants := summarizer.Plants(); err == nil && len(plants) > 0 {
		return plants, reading, reading.CheckPairs(digests[0].Layout, plants)
	}
	return nil, reading, cmp.Or(err, fault.Of(repr.ErrTooFewSamples, "%s",
		strings.Join(append([]string{"the summaries hold no runs"}, why...), ": ")))
}

func (l Layout) describe() string {
	text := fmt.Sprintf("%s with the states %q, inputs %q, disturbances %q, %d lags, %d input lags and the angles %v",
		l.Kind, l.States, l.Inputs, l.Disturbances, l.Lags, l.InputLags, l.Angles)
	if l.regression().HasTerms() {
		text += fmt.Sprintf(", with the terms %q and the degree %d", l.Terms, max(l.Degree, 1))
	}
	return text
}

func checkTogether(digests []*Digest) error {
	if len(digests) == 0 || slices.Contains(digests, nil) {
		return fault.Of(ErrSetting, "there are no summaries, or one is nil")
	}
	owners, shards := map[string]*Digest{}, map[shard]*Digest{}
	for _, d := range digests {
		if first := digests[0]; d.Layout.describe() != first.Layout.describe() {
			return fault.Of(ErrColumn, "%s is for %s, but %s is for %s", d.Name, d.Layout.describe(),
				first.Name, first.Layout.describe())
		}
		// A run is known by its name and first rows if it has a file, and by its numbers in case that has moved.
		own := map[string]*Digest{}
		for _, run := range d.content.Runs {
			for i, key := range []string{fmt.Sprintf("%q %q %v", run.Report.Plant, run.Report.Name, run.opening()),
				fmt.Sprint(run.Report.Plant, run.Summary.Count(), run.Profile.Mean, run.Profile.Spread)} {
				if other := owners[key]; other != nil && run.Summary.Count() > 0 && (run.File != "" || i > 0) {
					return fault.Of(ErrGrouping, "the run %s of %q is in both %s and %s, which would count its rows twice",
						run.Report.Name, run.Report.Plant, other.Name, d.Name)
				}
				own[key] = d
			}
		}
		maps.Copy(owners, own)
		shards[d.content.Shard] = d
	}
	for _, d := range digests {
		// If every shard's successor is there, all are.
		next := d.content.Shard
		next.Index = (next.Index + 1) % max(next.Count, 1)
		if shards[next] == nil {
			return fault.Of(ErrGrouping, "shard %d/%d is missing from the set of %s, or was made from another list of files",
				next.Index, next.Count, d.Name)
		}
	}
	return nil
}
