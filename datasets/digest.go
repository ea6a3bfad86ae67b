package datasets

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/kindred/kindred/datasets/internal/timebase"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/repr"
)

// Digest is some logs reduced to a summary per run, from which [Combine] makes the
// plants that reading all the logs at once would give.
type Digest struct {
	Layout Layout
	// Name stands for the digest in messages. It is not saved.
	Name string

	content digestContent
}

type digestContent struct {
	Layout  Layout      `json:"layout"`
	Shard   shard       `json:"shard"`
	GivenDt float64     `json:"given_dt"`
	Runs    []digestRun `json:"runs"`
}

type digestRun struct {
	// File is where the run came from, and First says that no other run there came before it.
	File    string        `json:"file"`
	First   bool          `json:"first"`
	Report  runRecord     `json:"report"`
	Profile RunProfile    `json:"profile"`
	Summary *repr.Summary `json:"summary"`
}

// shard is a part of a list of files, which List tells from other lists.
type shard struct {
	Index int    `json:"index"`
	Count int    `json:"count"`
	List  string `json:"list"`
}

func (f Files) shardOf(files []logFile) (shard, []logFile) {
	if f.Shards == 0 {
		return shard{}, files
	}
	list := sha256.New()
	for _, file := range files {
		fmt.Fprintln(list, filepath.Base(file.path))
	}
	part := shard{f.Shard, f.Shards, fmt.Sprintf("%.8x", list.Sum(nil))}
	return part, files[f.Shard*len(files)/f.Shards : (f.Shard+1)*len(files)/f.Shards]
}

// DigestSettings for [Logs.Digest].
type DigestSettings struct {
	ReadSettings
	// Keep, if set, picks the pairs that count. It may be called from several goroutines at once.
	Keep func(Pair) bool
	// NoExcerpts leaves out the short stretches of rows that a summary otherwise keeps.
	NoExcerpts bool
}

// Digest reads each row once.
func (l *Logs) Digest(ctx context.Context, layout Layout, settings DigestSettings) (*Digest, Reading, error) {
	d := &Digest{Layout: layout, Name: "the logs"}
	d.content = digestContent{Shard: l.backend.shard(), GivenDt: l.backend.givenDt(), Runs: []digestRun{}}
	pairs := map[string]int{}
	reading, err := l.read(ctx, layout, func(Run) (Consumer, error) { return &keptRun{keep: settings.Keep}, nil }, settings.ReadSettings,
		func(runs []*runReport) {
			for i, run := range runs {
				summary := &run.pairer.consumer.(*keptRun).summary
				d.content.Runs = append(d.content.Runs, digestRun{run.file, i == 0, run.record(), profileOf(run.Name, summary), summary})
				pairs[run.Plant] += summary.Count()
				summary.Compact(pairs[run.Plant])
			}
		})
	for _, run := range d.content.Runs {
		run.Summary.Compact(pairs[run.Report.Plant])
		if settings.NoExcerpts {
			run.Summary.DropExcerpts()
		}
	}
	return d, reading, err
}

type keptRun struct {
	keep    func(Pair) bool
	summary repr.Summary
}

func (k *keptRun) Add(pair Pair) error {
	if k.keep != nil && !k.keep(pair) {
		return nil
	}
	return k.summary.Add(pair.Z, pair.Y)
}

func (*keptRun) Close() error { return nil }

// MarshalJSON writes the digest as a summary file holds it.
func (d *Digest) MarshalJSON() ([]byte, error) {
	content := d.content
	content.Layout = d.Layout
	return json.Marshal(content)
}

// UnmarshalJSON reads a digest, and checks that its summaries fit its layout.
func (d *Digest) UnmarshalJSON(text []byte) error {
	var content digestContent
	if err := json.Unmarshal(text, &content); err != nil {
		return err
	}
	if err := cmp.Or(content.Layout.Check(), checkDt(content.GivenDt)); err != nil {
		return fault.Of(ErrData, "%v", err)
	}
	regressors, outputs := len(content.Layout.Regressors()), len(content.Layout.Outputs())
	for _, run := range content.Runs {
		if run.Summary == nil {
			return fault.Of(ErrData, "run %s has no summary", run.Report.Name)
		}
		if d, p := run.Summary.Dims(); run.Summary.Count() > 0 &&
			[...]int{d, p, len(run.Profile.Mean), len(run.Profile.Spread)} != [...]int{regressors, outputs, regressors, regressors} {
			return fault.Of(ErrData, "the summary of %s does not fit the columns", run.Report.Name)
		}
	}
	d.Layout, d.content = content.Layout, content
	return nil
}

// Combine returns the plants of some digests, sorted by name. It refuses digests that disagree
// in layout or sample time, a run that is in two of them, and a set of shards with one missing.
func Combine(digests ...*Digest) ([]Plant, Reading, error) {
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
	for _, run := range runs {
		if run.First {
			tally.reading.Files++
		}
		own := *run.Summary
		if err := cmp.Or(tally.addRun(run.Report), summarizer.add(run.Report.Plant, run.Profile, &own)); err != nil {
			return nil, Reading{}, err
		}
	}
	reading, err := tally.finish()
	if plants := summarizer.Plants(); err == nil && len(plants) > 0 {
		return plants, reading, reading.CheckPairs(digests[0].Layout, plants)
	}
	return nil, reading, cmp.Or(err, fault.Of(repr.ErrTooFewSamples, "the summaries hold no runs"))
}

func (l Layout) describe() string {
	return fmt.Sprintf("%s with the states %q, inputs %q, disturbances %q, %d lags, %d input lags and the angles %v",
		l.Kind, l.States, l.Inputs, l.Disturbances, l.Lags, l.InputLags, l.Angles)
}

func checkTogether(digests []*Digest) error {
	if len(digests) == 0 || slices.Contains(digests, nil) {
		return fault.Of(ErrSetting, "there are no summaries, or one is nil")
	}
	owners, shards := map[string]*Digest{}, map[shard]*Digest{}
	for _, d := range digests {
		if first := digests[0]; d.Layout.describe() != first.Layout.describe() {
			return fault.Of(ErrColumn, "%s is for %s, but %s is for %s", d.Name, d.Layout.describe(), first.Name, first.Layout.describe())
		}
		// A run is known by its name if it has a file, and by its numbers in case that has moved.
		own := map[string]*Digest{}
		for _, run := range d.content.Runs {
			for i, key := range []string{fmt.Sprintf("%q %q", run.Report.Plant, run.Report.Name),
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
