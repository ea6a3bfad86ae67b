package cli

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/report"
	"github.com/kindred/kindred/internal/app/verdict"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/atomicfile"
	"github.com/kindred/kindred/internal/words"
)

func defineReport(flags *flagSet) action {
	given, logs := flags.model(), flags.logs()
	flags.Lookup("plant").Usage = "show the plant `NAME` first; the logs are all its own, " +
		"unless they are named or grouped as several plants'"
	path := flags.String("out", "report.html", "the `FILE` to write")
	var settings report.Settings
	flags.Var(nameList{&settings.Columns}, "columns",
		"draw only the columns `NAMES`, as where there are too many for one page")
	judge := flags.judge()

	return func(ctx context.Context, out *console) error {
		settings.Plant, settings.Progress = logs.Plant, out.progress
		if logs = ifGiven(logs); logs == nil {
			if err := flags.checkNoLogFlags("plant"); err != nil {
				return err
			}
		}
		if err := checkOutput(atomicfile.Report, *path, logs, given.path, judge.path); err != nil {
			return err
		}
		model, err := given.load()
		if err != nil {
			return err
		}
		if model, err = model.Reviewed(); err != nil {
			return err
		}
		wording.HintModel(model)
		if logs != nil {
			if settings.Logs, err = groupedFor(model, *logs); err != nil {
				return err
			}
		} else if _, err := model.Plant(settings.Plant); err != nil && settings.Plant != "" {
			return err
		}
		if settings.Dynamics, err = judge.load(); err != nil {
			return err
		}
		if settings.Loops, err = judge.close(model, verdict.Evidence{}, out); err != nil {
			return err
		}
		page, v, err := report.Page(ctx, model, settings)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		return out.deliver(atomicfile.Report, *path, page, v)
	}
}

// groupedFor keeps a plant that is only to be shown from taking the logs of the others.
func groupedFor(model *fleet.Model, logs datasets.Files) (datasets.Files, error) {
	if logs.PlantPattern != "" || logs.PlantColumn != "" || logs.Manifest != "" {
		logs.Plant = ""
	}
	paths, err := logs.List()
	if logs.Plant == "" || err != nil {
		return logs, err
	}
	known, owners, exact := map[string]bool{}, map[string]bool{}, true
	for _, p := range model.Plants {
		known[p.Name] = true
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".gz")
		name = strings.TrimSuffix(name, filepath.Ext(name))
		exact = exact && known[name]
		for ; name != "" && !known[name]; name = name[:max(strings.LastIndexAny(name, "_-. "), 0)] {
		}
		if name != "" {
			owners[name] = true
		}
	}
	switch {
	case len(owners) > 1 && exact:
		logs.Plant = ""
	case len(owners) > 1:
		return logs,
			wrongCall("the logs seem to be of several plants: %s; group them as in the fit, as with --plant-pattern, or give "+
				"only those of %s",
				words.List(slices.Sorted(maps.Keys(owners)), 3), logs.Plant)
	}
	return logs, nil
}
