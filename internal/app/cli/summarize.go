package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/atomicfile"
	"github.com/kindred/kindred/internal/words"
)

func defineSummarize(flags *flagSet) action {
	logs, settings := flags.logs(), flags.regression()
	flags.fixedLags(settings)
	flags.limits(&settings.Limits)
	shard := flags.String("shard", "", "take only part `K/N` of the sorted list of files, from 0")
	excerpts := flags.Bool("excerpts", false, "put rows in the summary, as a fit with --horizon or --setpoints needs")
	noExcerpts := flags.Bool("no-excerpts", false, "put no rows in it, as by default")
	path := flags.String("out", "", "the summary `FILE` to write")
	flags.require("out")

	return func(ctx context.Context, out *console) error {
		if *excerpts && *noExcerpts {
			return wrongCall("give --excerpts or --no-excerpts, not both")
		}
		if flags.Changed("shard") {
			if _, err := fmt.Sscanf(*shard+"\n", "%d/%d\n", &logs.Shard, &logs.Shards); err != nil || logs.Shards < 1 {
				return wrongCall("--shard %q is not K/N, such as 0/8", *shard)
			}
		}
		if err := checkOutput(atomicfile.Summary, *path, logs); err != nil {
			return err
		}
		settings.Progress = out.progress
		summary, err := fleet.Summarize(ctx, *logs, fleet.SummarySettings{Settings: *settings, Excerpts: *excerpts})
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := fleet.SaveSummary(*path, summary); err != nil {
			return err
		}
		out.warnAboutReading(summary.Reading)
		if out.json {
			return printJSON(out, struct {
				Out  string           `json:"out"`
				Read datasets.Reading `json:"read"`
			}{*path, summary.Reading})
		}
		out.say("Wrote %s, of %s from %s. To fit from it and others like it:",
			*path, words.Count(summary.Reading.Pairs, "sample"), words.Count(summary.Reading.Files, "file"))
		out.say("  %s %s --summaries %s ...", out.kind, learnVerb(out.kind), shellWord(*path))
		return nil
	}
}

// expandGlobs expands the words that a shell has not.
func expandGlobs(words []string) (paths []string) {
	for _, word := range words {
		if matches, _ := filepath.Glob(word); strings.ContainsAny(word, "*?[") && matches != nil {
			paths = append(paths, matches...)
		} else {
			paths = append(paths, word)
		}
	}
	return paths
}

// fitFrom takes summaries, logs or both.
func fitFrom(ctx context.Context, paths []string, logs *datasets.Files, settings fleet.Settings) (*fleet.Model, error) {
	if paths == nil {
		return fleet.Fit(ctx, *logs, settings)
	}
	summaries := make([]*fleet.Summary, len(paths))
	for i, path := range paths {
		settings.Progress("reading summaries", float64(i)/float64(len(paths)))
		var err error
		if summaries[i], err = fleet.LoadSummary(path); err != nil || ctx.Err() != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
	}
	if logs == nil {
		return fleet.FitSummaries(ctx, summaries, nil, settings)
	}
	return fleet.FitSummaries(ctx, summaries, *logs, settings)
}
