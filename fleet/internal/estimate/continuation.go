package estimate

import (
	"context"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/choose"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/repr"
)

// Continuation says how a job's logs go on from earlier ones. The zero value is for logs with no past.
type Continuation struct {
	// Earlier, unless it is nil, returns a plant's earlier fit, or nil for a newcomer. The new rows are added to that
	// fit, of which a share is Forgotten. If they are kept Apart, they are fitted by themselves, with no help from the
	// fleet.
	Earlier   func(name string) *Plant
	Forgotten float64
	Apart     bool
	// Quick skips the search for loads, which is most of the work.
	Quick bool
	// Wanted, unless it is nil, has the only runs to read, each with the lines that are to be passed over.
	Wanted map[datasets.Run][]screen.Lines
	// History is what tracking has seen, and Skipped has the wild cells that it left out.
	History diagnose.Stream
	Skipped screen.Notes
}

// joins returns the earlier fit that a plant's rows are added to, or nil.
func (s Continuation) joins(name string) *Plant {
	if s.Earlier == nil || s.Apart {
		return nil
	}
	return s.Earlier(name)
}

func (s Continuation) past(name string) Past {
	if earlier := s.joins(name); earlier != nil {
		return earlier.Past
	}
	return Past{}
}

// forPEM returns what PEM needs of a plant's earlier fit.
func (s Continuation) forPEM(name string) choose.Earlier {
	e := choose.Earlier{Apart: s.Apart, Quick: s.Quick}
	if earlier := s.joins(name); earlier != nil {
		e.Past, e.Fit = earlier.Past.Fit.Times(1-s.Forgotten), earlier.PEM.Fit
		e.Fit.ModelError.Weights = e.Fit.ModelError.Weights.Clone().Scale(1 - s.Forgotten)
		e.Fit.MissedGains = e.Fit.MissedGains.Clone().Scale(1 - s.Forgotten)
	} else if s.Apart {
		e.Theta, e.Method = s.Earlier(name).PEM.Fit.Theta, s.Earlier(name).PEM.Method
	}
	return e
}

// withPast returns a summary of a plant's earlier rows followed by its new ones.
func (s Continuation) withPast(name string, summary *repr.Summary) *repr.Summary {
	return s.past(name).Moments.before(summary, 1-s.Forgotten)
}

// addPasts counts the new samples, and then puts each plant's earlier moments before them.
func (p *pipeline) addPasts() {
	p.newSamples = map[string]int{}
	for i := 0; i < len(p.plants) && p.Continuation.Earlier != nil; i++ {
		plant := &p.plants[i]
		p.newSamples[plant.Name], plant.Summary = plant.Summary.Count(), p.Continuation.withPast(plant.Name, plant.Summary)
		if p.corrected != nil {
			p.corrected[i] = p.Continuation.withPast(plant.Name, p.corrected[i])
		}
	}
}

// follows joins a plant's fit on all its rows to the rest of what was known of the earlier ones. It takes the
// count of the new samples, and whether they excited nothing.
func (p *Plant) follows(earlier *Plant, samples int, quiet bool) {
	p.Samples, p.Warnings = earlier.Samples+samples, p.Warnings.After(earlier.Warnings, quiet)
	if p.DelaySlack == nil {
		p.DelaySlack = earlier.DelaySlack
	}
	for i, before := range earlier.DelaySlack {
		if before >= 0 && (p.DelaySlack[i] < 0 || before < p.DelaySlack[i]) {
			p.DelaySlack[i] = before
		}
	}
	p.Commands = screen.JoinCommands([]screen.Run{
		{Pairs: earlier.Samples, Notes: screen.Notes{Commands: earlier.Commands}},
		{Pairs: samples, Notes: screen.Notes{Commands: p.Commands}},
	})
}

// Unseen is a run's samples that no earlier run has.
type Unseen struct {
	datasets.Run
	Samples, Repeated int
	// Seen has the lines of the repeated samples.
	Seen []screen.Lines
}

// FindUnseen reads some logs for the rows of known runs.
func FindUnseen(ctx context.Context, job Job, logs *datasets.Logs,
	known []screen.Marks) (all []Unseen, _ datasets.Reading, _ error) {
	index := screen.NewKnown(known)
	reading, err := logs.Read(ctx, job.Layout, func(run datasets.Run) (datasets.Consumer, error) {
		return &seeker{Unseen: Unseen{Run: run}, finder: screen.Finder{Known: index}, all: &all}, nil
	}, job.readSettings("reading"))
	return all, reading, err
}

type seeker struct {
	Unseen
	finder screen.Finder
	// lines are those of the pairs.
	lines []screen.Lines
	all   *[]Unseen
}

func (s *seeker) Finder() *screen.Finder { return &s.finder }

func (s *seeker) Screened(screen.Notes) {}

func (s *seeker) Add(pair datasets.Pair) error {
	if last := len(s.lines) - 1; last >= 0 && s.lines[last].To+1 == pair.Line {
		s.lines[last].To++
	} else {
		s.lines = append(s.lines, screen.Lines{From: pair.Line, To: pair.Line})
	}
	return nil
}

func (s *seeker) Close() error {
	s.Seen = s.finder.Seen()
	for _, lines := range s.lines {
		for line := lines.From; line <= lines.To; line++ {
			if isAmong(line, s.Seen) {
				s.Repeated++
			} else {
				s.Samples++
			}
		}
	}
	*s.all = append(*s.all, s.Unseen)
	return nil
}

func isAmong(line int, all []screen.Lines) bool {
	return slices.ContainsFunc(all, func(lines screen.Lines) bool { return lines.From <= line && line <= lines.To })
}

// unwanted takes a run's pairs, and does nothing with them.
type unwanted struct{}

func (unwanted) Add(datasets.Pair) error { return nil }

func (unwanted) Close() error { return nil }
