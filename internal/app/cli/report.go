package cli

import (
	"cmp"
	"context"

	"github.com/kindred/kindred/internal/app/report"
	"github.com/kindred/kindred/internal/app/wording"
)

func defineReport(flags *flagSet) action {
	given, logs := flags.model(), flags.logs()
	flags.Lookup("plant").Usage = "show the plant `NAME` in detail; every log given belongs to it (default: the first with a log)"
	path := flags.String("out", "report.html", "the `FILE` to write")

	return func(ctx context.Context, out *console) error {
		settings := report.Settings{Plant: logs.Plant, Progress: out.progress}
		logs = ifGiven(logs)
		if logs != nil {
			settings.Logs = *logs
		}
		if err := checkOutput(*path, logs, given.path); err != nil {
			return err
		}
		model, err := given.load()
		if err != nil {
			return err
		}
		page, err := report.Page(ctx, model, settings)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		return out.deliver(*path, page, wording.Uses(model)[0])
	}
}
