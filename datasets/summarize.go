package datasets

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/words"
	"github.com/kindred/kindred/repr"
)

// Plant is the summary of all of one plant's runs.
type Plant struct {
	Name    string
	Summary *repr.Summary
	// Runs tell where to look for a fault.
	Runs []RunProfile
}

// RunProfile is the mean and standard deviation of each regressor in one run. They are nil if it gave no pair.
type RunProfile struct {
	Name   string    `json:"name"`
	Mean   []float64 `json:"mean"`
	Spread []float64 `json:"spread"`
	// Samples counts its pairs, and Outputs has the mean of each y.
	Samples int       `json:"-"`
	Outputs []float64 `json:"-"`
}

// Summarize reads each row once and returns a summary per plant, sorted by name.
// A plant with no pair at all is an error that wraps [repr.ErrTooFewSamples].
func (l *Logs) Summarize(ctx context.Context, layout Layout, settings ReadSettings) ([]Plant, Reading, error) {
	var summarizer Summarizer
	reading, err := l.Read(ctx, layout, summarizer.Start, settings)
	if err != nil {
		return nil, reading, err
	}
	plants := summarizer.Plants()
	return plants, reading, reading.CheckPairs(layout, plants)
}

// CheckPairs returns an error that wraps [repr.ErrTooFewSamples] if a plant has no pair at all.
func (r Reading) CheckPairs(layout Layout, plants []Plant) error {
	for _, plant := range plants {
		if plant.Summary.Count() == 0 {
			name, advice := plant.Name, ""
			if len(plant.Runs) > 0 {
				name = plant.Runs[0].Name
			}
			for _, warning := range r.Warnings {
				if strings.Contains(warning, name) && !strings.HasSuffix(warning, tooFewRows) {
					advice += "; " + warning[strings.LastIndex(warning, ": ")+2:]
				}
			}
			return fault.Of(repr.ErrTooFewSamples,
				"%s: too few rows for plant %q: a sample needs %s with no gap or missing value, "+
					"within any [Files.From] and [Files.To]%s",
				name, plant.Name, words.Count(layout.RowsPerPair(), "consecutive row"), advice)
		}
	}
	return nil
}

// Summarizer is [Logs.Summarize] for callers who change or drop pairs on their way to it.
// The zero value is ready.
type Summarizer struct {
	plants map[string]*growingPlant
}

// growingPlant merges a run only once more runs could not change how it is compacted.
// The plant is then the same wherever its runs were summarised.
type growingPlant struct {
	Plant
	pairs   int
	waiting []*repr.Summary
}

// Start returns the consumer of a run, for [Logs.Read].
func (s *Summarizer) Start(run Run) (Consumer, error) { return &runSummary{run: run, all: s}, nil }

// Plants returns the summaries, sorted by name, once every run has been closed.
func (s *Summarizer) Plants() (plants []Plant) {
	for _, name := range slices.Sorted(maps.Keys(s.plants)) {
		p := s.plants[name]
		for _, run := range p.waiting {
			recordOf(run).Compact(p.pairs)
			_ = p.Summary.Merge(run) // The runs of one reading share a layout.
		}
		p.waiting, plants = nil, append(plants, p.Plant)
	}
	return plants
}

func (s *Summarizer) add(name, runName string, run *repr.Summary) error {
	if s.plants == nil {
		s.plants = map[string]*growingPlant{}
	}
	if s.plants[name] == nil {
		s.plants[name] = &growingPlant{Plant: Plant{Name: name, Summary: new(repr.Summary)}}
	}
	p := s.plants[name]
	p.Runs, p.pairs, p.waiting = append(p.Runs, profileOf(runName, run)), p.pairs+run.Count(), append(p.waiting, run)
	recordOf(run).Compact(p.pairs)
	for len(p.waiting) > 0 && recordOf(p.waiting[0]).Compact(p.pairs) {
		if err := p.Summary.Merge(p.waiting[0]); err != nil {
			return err
		}
		p.waiting = slices.Delete(p.waiting, 0, 1)
	}
	return nil
}

func profileOf(name string, summary *repr.Summary) RunProfile {
	total := recordOf(summary).Total()
	profile := RunProfile{Name: name, Mean: total.ZMean, Samples: total.Count, Outputs: total.YMean}
	for i := range total.ZMean {
		profile.Spread = append(profile.Spread, math.Sqrt(total.ZZ.At(i, i)/float64(total.Count)))
	}
	return profile
}

// runSummary summarises one run, and adds it to its plant.
type runSummary struct {
	run     Run
	summary repr.Summary
	all     *Summarizer
}

func (r *runSummary) Add(pair Pair) error { return r.summary.Add(pair.Z, pair.Y) }

func (r *runSummary) Gather(pairs regressor.Stretch) bool {
	recordOf(&r.summary).Gather(pairs)
	return true
}

func (r *runSummary) Close() error {
	return r.all.add(r.run.Plant, r.run.Name, &r.summary)
}

// recordOf reaches what other programs cannot of a summary.
func recordOf(summary *repr.Summary) *moments.Record { return (*moments.Kept)(summary).Record() }
