package cli

import (
	"context"
	"time"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/atomicfile"
)

// Job is a fit over sites.
type Job struct {
	Sites []string
	// Logs has paths from each site's folder.
	Logs     datasets.Files
	Settings fleet.Settings
	// Wait is how long a site may go without a worker, and the server without answering.
	Wait time.Duration
}

// Backend is the part of the cluster command that needs Temporal, which this module does not import.
type Backend interface {
	Serve(ctx context.Context, site, folder string, ready func()) error
	// Fit returns the model and a line on the traffic. It tells warn of what does not stop it.
	Fit(ctx context.Context, job Job, warn func(string)) (*fleet.Model, string, error)
}

// Cluster returns the command that fits fleets whose logs stay at their sites.
func Cluster(backend Backend) Command {
	const work, fit = "kindred-cluster worker --site north --folder /srv/logs",
		"kindred-cluster fit --sites north,south --data '*.csv'"
	return Command{
		name: "kindred-cluster",
		about: "kindred-cluster fits a fleet whose logs stay at their sites, " +
			"through a Temporal server.\nThe server's address and credentials come from Temporal's usual settings, " +
			"such as TEMPORAL_ADDRESS.",
		examples: work + "\n" + fit,
		verbs: []verb{
			{"worker", "Answer for one site's logs until interrupted", work, defineWorker(backend)},
			{"fit", "Do what sysid fit does, over sites; run it again to go on after an interrupt", fit,
				defineRemoteFit(backend, datasets.Identification)},
			{"train", "Do what imitate train does, over sites", "kindred-cluster train --sites north,south --data demos",
				defineRemoteFit(backend, datasets.Imitation)},
		},
	}
}

func defineWorker(backend Backend) func(*flagSet) action {
	return func(flags *flagSet) action {
		site, folder := flags.String("site", "",
			"the site's `NAME`; several workers may serve it, if they see the same logs"),
			flags.String("folder", "", "the only `FOLDER` under which logs are read")
		flags.require("site")
		flags.require("folder")
		return func(ctx context.Context, out *console) error {
			return backend.Serve(ctx, *site, *folder, func() { out.say("Serving %s from %s.", *site, *folder) })
		}
	}
}

func defineRemoteFit(backend Backend, kind datasets.Kind) func(*flagSet) action {
	return func(flags *flagSet) action {
		var job Job
		flags.kind = kind
		flags.Var(nameList{&job.Sites}, "sites", "the sites' `NAMES`, with commas")
		flags.require("sites")
		logs, settings := flags.logs(), flags.fitSettings()
		flags.Lookup("data").Usage = "logs: `FILE...`, folders or quoted globs, under each site's folder"
		flags.DurationVar(&job.Wait, "wait", time.Minute,
			"give up on a site that has had no worker, or a server that has not answered, for this `DURATION`")
		path := flags.String("out", "model.json", "the model `FILE` to write")

		return func(ctx context.Context, out *console) error {
			flags.leaveLags(settings, false)
			if job.Wait <= 0 {
				return wrongCall("--wait must be positive")
			}
			if err := checkOutput(atomicfile.Model, *path, nil); err != nil {
				return err
			}
			out.kind, settings.Progress = kind, out.progress
			job.Logs, job.Settings = *logs, *settings
			model, traffic, err := backend.Fit(ctx, job, func(warning string) { out.warn("%s", warning) })
			if err != nil {
				return err
			}
			if err := save(ctx, *path, model); err != nil {
				return err
			}
			if !out.json {
				out.say("%s", traffic)
			}
			return out.describeFit(model, *path)
		}
	}
}
