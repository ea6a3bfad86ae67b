package datasets

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/internal/words"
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
	// Notes is nil if the run was not screened.
	Notes *screen.Notes `json:"screening,omitempty"`
	// Withheld says that it is so short that its moments would give its rows away.
	Withheld bool `json:"withheld,omitzero"`
}

// opening is a hash of its first rows, or empty.
func (r digestRun) opening() []uint64 {
	if r.Notes == nil {
		return nil
	}
	return r.Notes.Fingerprint.Starts[:min(len(r.Notes.Fingerprint.Starts), 1)]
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
	// Excerpts keeps short stretches of rows.
	// Otherwise what a one-step fit needs of them is worked out, and they are dropped.
	Excerpts bool
}

// Digest reads each row once. It leaves out the rows with a wild cell, and notes where they were.
func (l *Logs) Digest(ctx context.Context, layout Layout, settings DigestSettings) (*Digest, Reading, error) {
	d := &Digest{Layout: layout, Name: "the logs"}
	d.content = digestContent{Shard: l.backend.shard(), GivenDt: l.backend.givenDt(), Runs: []digestRun{}}
	pairs := map[string]int{}
	reading, err := l.read(ctx, layout, func(Run) (Consumer, error) {
		return &keptRun{keep: settings.Keep}, nil
	}, settings.ReadSettings,
		func(run *runReport) {
			kept := run.pairer.consumer.(*keptRun)
			summary := &kept.summary
			digested := digestRun{run.file, run.first, run.record(), profileOf(run.Name, summary), summary, &kept.notes, false}
			d.content.Runs = append(d.content.Runs, digested)
			pairs[run.Plant] += summary.Count()
			recordOf(summary).Compact(pairs[run.Plant])
		})
	for _, run := range d.content.Runs {
		if wild := run.Notes.Wild; wild.Count > 0 && err == nil {
			reading.Warnings = append(reading.Warnings,
				fmt.Sprintf("%s: left out %s, the first at %v", run.Report.Name,
					words.Count(wild.Count, "wild cell"), wild.First[0]))
		}
		recordOf(run.Summary).Compact(pairs[run.Report.Plant])
	}
	if !settings.Excerpts && err == nil {
		reading.Warnings = append(reading.Warnings, withheldWarnings(d.dropRows(), layout)...)
	}
	return d, reading, err
}

type keptRun struct {
	keep func(Pair) bool
	runSummary
	notes screen.Notes
}

func (k *keptRun) Screened(notes screen.Notes) { k.notes = notes }

func (k *keptRun) Add(pair Pair) error {
	if k.keep != nil && !k.keep(pair) {
		return nil
	}
	return k.runSummary.Add(pair)
}

func (k *keptRun) Gather(pairs regressor.Stretch) bool {
	return k.keep == nil && k.runSummary.Gather(pairs)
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
			[...]int{
				d, p, len(run.Profile.Mean), len(run.Profile.Spread),
			} != [...]int{regressors, outputs, regressors, regressors} {
			return fault.Of(ErrData, "the summary of %s does not fit the columns", run.Report.Name)
		}
		if !recordOf(run.Summary).Checks.Suit(content.Layout.regression()) {
			return fault.Of(ErrData, "the checks of %s do not fit the columns", run.Report.Name)
		}
	}
	d.Layout, d.content = content.Layout, content
	return nil
}
