package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/export"
	"github.com/kindred/kindred/internal/app/verdict"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/atomicfile"
)

func defineExport(flags *flagSet) action {
	var settings export.Settings
	given := flags.model()
	flags.StringVar(&settings.Plant, "plant", "", "the plant's `NAME`, if the model has several")
	path := flags.String("out", "", "the `FILE` to write: .mat, .npz, .csv, or for a controller .h (C) or .py (Python)")
	flags.require("out")
	flags.limits(&settings.Limits)
	flags.Var(assignments[float64]{values: &settings.Safe, parse: parseNumber}, "safe",
		"where inputs go when a sensor is lost: `NAME=VALUE,...` (default: nearest zero within their limits)")
	flags.linearizeAt(&settings.Setpoint)
	flags.BoolVar(&settings.Force, "force", false,
		"write a gain that is not vouched for, marked so, or narrow its limits past the logged commands")
	return func(ctx context.Context, out *console) error {
		format, err := export.For(*path)
		if err == nil {
			err = checkOutput(format.Kind, *path, nil, given.path)
		}
		if err != nil {
			return err
		}
		isHeader := slices.Contains([]string{".h", ".py"}, strings.ToLower(filepath.Ext(*path)))
		if isHeader && settings.Setpoint != nil {
			return wrongCall("a controller holds the setpoint that it was designed for; give --setpoint to lqr or pid")
		}
		model, err := given.load()
		if err != nil {
			return err
		}
		plant, err := model.Plant(settings.Plant)
		if err != nil {
			return err
		}
		content, err := format.Content(model, settings)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		// Only a forced gain can have another verdict than the one that was saved.
		if settings.Force {
			model.Plants = []fleet.Plant{*plant}
			if model, err = model.Reviewed(); err != nil {
				return err
			}
			plant = &model.Plants[0]
		}
		for _, caution := range plant.Cautions() {
			out.warn("%s", wording.Hinted(caution))
		}
		v := verdict.On(wording.Alone(model, plant), verdict.Evidence{})
		if plant.Gain != nil {
			v = verdict.OnGains(model, plant.Name)
		}
		var notes []string
		if isHeader && plant.Gain != nil && model.Nonlinear() {
			notes = append(notes, wording.LinearizedAt(model, plant.Gain.Setpoint))
		} else if linear, err := model.Linearize(plant, settings.Setpoint); err == nil &&
			plant.A != nil && model.Nonlinear() {
			notes = append(notes, wording.Linearized(model, linear))
		}
		return out.deliver(format.Kind, *path, content, v, notes...)
	}
}

// deliver writes a file that is all of a verb's result, and says first what that can be used for.
func (c *console) deliver(kind atomicfile.Kind, path string, content []byte, v verdict.Verdict, notes ...string) error {
	if err := kind.Write(path, content); err != nil {
		return err
	}
	if c.json {
		return printJSON(c, struct {
			Out     string          `json:"out"`
			Verdict verdict.Verdict `json:"verdict"`
		}{path, v})
	}
	c.sayAll(append(v.Sentences(), notes...))
	c.say("Wrote %s.", path)
	return nil
}
