package sites

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/app/cli"
	"github.com/kindred/kindred/internal/remote"
)

// surveyor has sites read their logs.
type surveyor struct {
	*caller
	job cli.Job
	// fingerprints has an entry per site, from its first reading.
	fingerprints []string
}

// survey has every site read its logs by a plan, and joins them into one fleet.
func (s *surveyor) survey(ctx context.Context, how remote.Plan) (remote.Fleet, error) {
	c, job := s.caller, s.job
	f, plan := &spreadFleet{caller: c, sites: make([]siteView, len(job.Sites))}, reading{job.Logs, job.Settings, how}
	for at, fingerprint := range s.fingerprints {
		f.sites[at].Fingerprint = fingerprint
	}
	if err := f.sites[0].count(ctx, c, job.Sites[0], plan); err != nil {
		return remote.Fleet{}, err
	}
	// The first site settles what globs mean, and in which order.
	first, measured := f.sites[0].Layout, &plan.Settings.States
	if len(plan.Settings.Outputs) > 0 {
		measured = &plan.Settings.Outputs
	}
	*measured, plan.Settings.Inputs, plan.Settings.Disturbances = first.States, first.Inputs, first.Disturbances
	others, counting := errgroup.WithContext(ctx)
	for at := 1; at < len(job.Sites); at++ {
		others.Go(func() error { return f.sites[at].count(counting, c, job.Sites[at], plan) })
	}
	if err := others.Wait(); err != nil {
		return remote.Fleet{}, err
	}
	joined := remote.Fleet{Layout: f.sites[0].Layout, Plants: f, Courier: f.carry}
	var err error
	if joined.Names, err = f.placePlants(); err != nil {
		return joined, err
	}
	s.fingerprints = nil
	for _, site := range f.sites {
		s.fingerprints = append(s.fingerprints, site.Fingerprint)
		for _, run := range site.Runs {
			run.Name = site.name + ":" + run.Name
			joined.Runs = append(joined.Runs, run)
		}
	}
	f.size = f.sites[0].Size
	f.size.Plants = len(joined.Names)
	joined.Size = f.size
	joined.Reading, err = f.reading()
	return joined, err
}

// siteView is what the client knows of a site.
type siteView struct {
	name, reading string
	census
}

func (s *siteView) count(ctx context.Context, c *caller, name string, plan reading) error {
	text, err := json.Marshal(plan)
	if err != nil {
		return err
	}
	s.name, s.reading = name, string(text)
	for s.Plants == 0 || len(s.Runs) < s.AllRuns {
		a, err := c.ask(ctx, s.name, question{Reading: s.reading, Fingerprint: s.Fingerprint, Attempt: c.attempt, First: len(s.Runs)})
		if err != nil {
			return err
		}
		a.Census.Names, a.Census.Runs = append(s.Names, a.Census.Names...), append(s.Runs, a.Census.Runs...)
		s.census = a.Census
	}
	return nil
}

func (f *spreadFleet) placePlants() (names []string, err error) {
	for at, s := range f.sites {
		for index := range s.Names {
			f.homes = append(f.homes, home{at, index})
		}
	}
	name := func(h home) string { return f.sites[h.site].Names[h.index] }
	slices.SortStableFunc(f.homes, func(a, b home) int { return cmp.Compare(name(a), name(b)) })
	for i, h := range f.homes {
		names = append(names, name(h))
		if i > 0 && names[i-1] == names[i] {
			return nil, fmt.Errorf("the plant %q is at both %s and %s; each plant's logs must be at one site, under a name of its own",
				names[i], f.sites[f.homes[i-1].site].name, f.sites[h.site].name)
		}
	}
	return names, nil
}

func (f *spreadFleet) reading() (datasets.Reading, error) {
	all, first := datasets.Reading{Units: map[string]string{}, Warnings: []string{}}, f.sites[0]
	for _, s := range f.sites {
		own := s.Reading
		if math.Abs(own.Dt-first.Reading.Dt) > 0.01*first.Reading.Dt {
			return all, fmt.Errorf("the sample time is %g s at %s but %g s at %s, where 0 is unknown; see --dt and --resample",
				first.Reading.Dt, first.name, own.Dt, s.name)
		}
		if len(s.Layout.All()) != len(first.Layout.All()) {
			return all, fmt.Errorf("the columns are %q at %s but %q at %s", first.Layout.All(), first.name, s.Layout.All(), s.name)
		}
		for _, column := range slices.Sorted(maps.Keys(own.Units)) {
			if known := all.Units[column]; known != "" && known != own.Units[column] {
				return all, fmt.Errorf("column %q is in %s at %s, but in %s at the sites before it",
					column, own.Units[column], s.name, known)
			}
		}
		maps.Copy(all.Units, own.Units)
		all.Files, all.Runs, all.Rows, all.Pairs = all.Files+own.Files, all.Runs+own.Runs, all.Rows+own.Rows, all.Pairs+own.Pairs
		all.Gaps, all.Dropped, all.Dt = all.Gaps+own.Gaps, all.Dropped+own.Dropped, all.Dt+own.Dt*float64(own.Rows)
		all.DtAssumed, all.Resampled = all.DtAssumed || own.DtAssumed, own.Resampled
		for _, warning := range own.Warnings {
			all.Warnings = append(all.Warnings, s.name+": "+warning)
		}
	}
	// Each site's has seven digits, and their mean gets no more.
	all.Dt, _ = strconv.ParseFloat(strconv.FormatFloat(all.Dt/float64(all.Rows), 'g', 7, 64), 64)
	return all, nil
}
