package fleet

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/fleet/internal/sites"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/fault"
)

// Site is a place that keeps its own logs. Ask carries a message to a [SiteServer] there, and returns its answer.
// It is called from several goroutines, and gives [ErrTooLarge] for a message or an answer that it cannot carry.
type Site struct {
	Name string
	Ask  func(ctx context.Context, message []byte) ([]byte, error)
}

// ErrTooLarge makes [FitSites] ask in smaller parts, where it can.
var ErrTooLarge = ask.ErrTooLarge

// siteReading says how a site reads its logs.
type siteReading struct {
	Settings Settings
	Plan     sites.Plan
}

// FitSites is [Fit] on logs that stay at their sites, and gives the same model. No message holds rows, and an answer
// depends on its message alone, so one may be sent again. Each plant's logs must be at one site, and every site must
// run the same release.
func FitSites(ctx context.Context, all []Site, settings Settings) (*Model, error) {
	var places []sites.Site
	for _, site := range all {
		places = append(places, sites.Site(site))
	}
	if len(all) == 0 || slices.ContainsFunc(all, func(site Site) bool { return site.Ask == nil }) {
		return nil, fault.Of(datasets.ErrSetting, "there are no sites, or one cannot be asked")
	}
	read := func(ctx context.Context, plan sites.Plan) (sites.Fleet, error) {
		return sites.Join(ctx, places, func(first *datasets.Layout) (string, error) {
			text, err := json.Marshal(siteReading{settings.named(first), plan})
			return string(text), err
		})
	}
	first, err := read(ctx, sites.Plan{})
	if err != nil {
		return nil, err
	}
	model, job, err := settings.start(first.Layout, estimate.Sites{Read: read, First: first})
	if err != nil {
		return nil, err
	}
	return model.fitted(ctx, job)
}

// named puts a layout's columns in the place of any globs, unless it is nil.
func (s Settings) named(layout *datasets.Layout) Settings {
	if layout == nil {
		return s
	}
	if s.Inputs, s.Disturbances = layout.Inputs, layout.Disturbances; len(s.Outputs) > 0 {
		s.Outputs = layout.States
	} else {
		s.States = layout.States
	}
	return s
}

// SiteServer answers [FitSites] at one site. It holds the summaries of the latest fits, and is safe for concurrent use.
type SiteServer struct{ server sites.Server }

// NewSiteServer returns a server that calls source each time that it reads the site's logs.
func NewSiteServer(source func() (datasets.Source, error)) *SiteServer {
	s := new(SiteServer)
	s.server.Read = func(ctx context.Context, text string) (held sites.Held, _ error) {
		var reading siteReading
		if err := json.Unmarshal([]byte(text), &reading); err != nil {
			return held, err
		}
		own, err := source()
		if err != nil {
			return held, err
		}
		logs, err := datasets.Open(own)
		if err != nil {
			return held, err
		}
		defer logs.Close()
		layout, err := reading.Settings.Layout(logs)
		if err != nil {
			return held, err
		}
		model, job, err := reading.Settings.start(layout, estimate.Logs{Logs: logs})
		if err != nil {
			return held, err
		}
		return estimate.Serve(ctx, model.completed(job), reading.Plan)
	}
	return s
}

// Answer returns the answer to one of a fit's messages.
func (s *SiteServer) Answer(ctx context.Context, message []byte) ([]byte, error) {
	return s.server.Answer(ctx, message)
}
