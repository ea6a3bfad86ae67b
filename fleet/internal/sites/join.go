package sites

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/repr"
)

// counted is a site that has read its logs.
type counted struct {
	*ask.Site
	Census
}

func (s Site) count(ctx context.Context, reading string) (counted, error) {
	send := func(ctx context.Context, batch *ask.Batch) ([]byte, error) {
		wire, err := ask.Pack(message{protocol, reading, batch})
		if err != nil {
			return nil, err
		}
		return s.Ask(ctx, wire)
	}
	wire, err := send(ctx, nil)
	if err != nil {
		return counted{}, err
	}
	census, err := ask.Unpack[Census](wire)
	if census.TooShort != "" {
		err = fault.Of(repr.ErrTooFewSamples, "site %s: %s", s.Name, census.TooShort)
	}
	return counted{&ask.Site{Name: s.Name, Send: send}, census}, err
}

// readingOf joins the sites' readings, which must agree.
func readingOf(sites []counted) (datasets.Reading, error) {
	all := datasets.Reading{Units: map[string]string{}, Warnings: []string{}, Tick: sites[0].Reading.Tick}
	first := sites[0]
	for _, s := range sites {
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
		all.Filled += own.Filled
		all.DtAssumed, all.Resampled = all.DtAssumed || own.DtAssumed, own.Resampled
		for _, warning := range own.Warnings {
			all.Warnings = append(all.Warnings, s.Name+": "+warning)
		}
	}
	// Each site's sample time has seven digits, and their mean gets no more.
	all.Dt, _ = strconv.ParseFloat(strconv.FormatFloat(all.Dt/float64(all.Rows), 'g', 7, 64), 64)
	return all, nil
}

// Join has every site read its logs, and makes one fleet of them. It calls reading for the text that says how. The
// first site gets no layout, and the rest get the first site's, which settles what globs mean and the order of the
// columns.
func Join(ctx context.Context, sites []Site,
	reading func(first *datasets.Layout) (string, error)) (joined Fleet, err error) {
	all := make([]counted, len(sites))
	count := func(ctx context.Context, at int, first *datasets.Layout) error {
		text, err := reading(first)
		if err == nil {
			all[at], err = sites[at].count(ctx, text)
		}
		return err
	}
	if err := count(ctx, 0, nil); err != nil {
		return joined, err
	}
	others, counting := errgroup.WithContext(ctx)
	for at := 1; at < len(sites); at++ {
		others.Go(func() error { return count(counting, at, &all[0].Layout) })
	}
	if err := others.Wait(); err != nil {
		return joined, err
	}
	for _, site := range all {
		for index := range site.Plants {
			joined.Places = append(joined.Places, ask.Place{Site: site.Site, Address: ask.Address{Index: index}})
		}
	}
	joined.Layout = all[0].Layout
	joined.Reading, err = readingOf(all)
	return joined, err
}
