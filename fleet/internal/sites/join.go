package sites

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/ask"
)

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
			return nil,
				fmt.Errorf("the plant %q is at both %s and %s; each plant's logs must be at one site, under a name of its own",
					names[i], f.sites[f.homes[i-1].site].Name, f.sites[h.site].Name)
		}
	}
	return names, nil
}

func (f *spreadFleet) reading() (datasets.Reading, error) {
	all := datasets.Reading{Units: map[string]string{}, Warnings: []string{}, Tick: f.sites[0].Reading.Tick}
	first := f.sites[0]
	for _, s := range f.sites {
		own := s.Reading
		if math.Abs(own.Dt-first.Reading.Dt) > 0.01*first.Reading.Dt {
			return all,
				fmt.Errorf("the sample time is %g s at %s but %g s at %s, where 0 is unknown; see [Files.Dt] and [Files.Resample]",
					first.Reading.Dt, first.Name, own.Dt, s.Name)
		}
		if own.Dt == 0 && math.Abs(own.Tick-first.Reading.Tick) > 0.01*first.Reading.Tick {
			return all,
				fmt.Errorf("the clock steps by %g at %s but by %g at %s, where 0 is no clock; see [Files.TimeUnit] and [Files.Dt]",
					first.Reading.Tick, first.Name, own.Tick, s.Name)
		}
		if len(s.Layout.All()) != len(first.Layout.All()) {
			return all, fmt.Errorf("the columns are %q at %s but %q at %s", first.Layout.All(),
				first.Name, s.Layout.All(), s.Name)
		}
		for _, column := range slices.Sorted(maps.Keys(own.Units)) {
			if known := all.Units[column]; known != "" && known != own.Units[column] {
				return all, fmt.Errorf("column %q is in %s at %s, but in %s at the sites before it",
					column, own.Units[column], s.Name, known)
			}
		}
		maps.Copy(all.Units, own.Units)
		all.Files, all.Runs, all.Rows, all.Pairs = all.Files+own.Files, all.Runs+own.Runs,
			all.Rows+own.Rows, all.Pairs+own.Pairs
		all.Gaps, all.Dropped, all.Dt = all.Gaps+own.Gaps, all.Dropped+own.Dropped, all.Dt+own.Dt*float64(own.Rows)
		all.DtAssumed, all.Resampled = all.DtAssumed || own.DtAssumed, own.Resampled
		for _, warning := range own.Warnings {
			all.Warnings = append(all.Warnings, s.Name+": "+warning)
		}
	}
	// Each site's has seven digits, and their mean gets no more.
	all.Dt, _ = strconv.ParseFloat(strconv.FormatFloat(all.Dt/float64(all.Rows), 'g', 7, 64), 64)
	return all, nil
}

// Join has every site read its logs, and makes one fleet of them. It calls reading for the text that says how: with no
// layout for the first site, and for the rest with that site's, which settles what globs mean and in which order.
func Join(ctx context.Context, sites []Site,
	reading func(first *datasets.Layout) (string, error)) (joined Fleet, err error) {
	f := &spreadFleet{sites: make([]siteView, len(sites))}
	count := func(ctx context.Context, at int, first *datasets.Layout) (err error) {
		f.sites[at].Site = sites[at]
		if f.sites[at].reading, err = reading(first); err != nil {
			return err
		}
		return f.sites[at].count(ctx)
	}
	if err := count(ctx, 0, nil); err != nil {
		return joined, err
	}
	others, counting := errgroup.WithContext(ctx)
	for at := 1; at < len(sites); at++ {
		others.Go(func() error { return count(counting, at, &f.sites[0].Layout) })
	}
	if err := others.Wait(); err != nil {
		return joined, err
	}
	joined = Fleet{Census{Layout: f.sites[0].Layout, Size: f.sites[0].Size}, f.send}
	if joined.Names, err = f.placePlants(); err != nil {
		return joined, err
	}
	for _, site := range f.sites {
		for _, run := range site.Runs {
			run.Name = site.Name + ":" + run.Name
			joined.Runs = append(joined.Runs, run)
		}
	}
	joined.Size.Plants = len(joined.Names)
	joined.Reading, err = f.reading()
	return joined, err
}

// siteView is what the client knows of a site.
type siteView struct {
	Site
	reading string
	Census
}

func (s *siteView) ask(ctx context.Context, m message) ([]byte, error) {
	m.Protocol, m.Reading = protocol, s.reading
	wire, err := ask.Pack(m)
	if err != nil {
		return nil, err
	}
	return s.Ask(ctx, wire)
}

func (s *siteView) count(ctx context.Context) error {
	for more := true; more; {
		wire, err := s.ask(ctx, message{First: len(s.Runs)})
		if err != nil {
			return err
		}
		next, err := ask.Unpack[page](wire)
		if err != nil {
			return err
		}
		more = len(next.Runs) > 0 && len(s.Runs)+len(next.Runs) < next.AllRuns
		next.Names, next.Runs = append(s.Names, next.Names...), append(s.Runs, next.Runs...)
		s.Census = next.Census
	}
	return nil
}
