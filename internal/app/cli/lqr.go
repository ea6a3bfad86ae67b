package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/linalg"
)

func defineLQR(flags *flagSet) action {
	var settings fleet.LQRSettings
	given := flags.model()
	flags.StringVar(&settings.Plant, "plant", "", "the plant's `NAME`, if the model has several")
	q := flags.String("q", "", "`WEIGHTS` of the states: one number, one for each, "+
		"or a file with a matrix (default: 1/variance in the fleet's logs)")
	r := flags.String("r", "", "`WEIGHTS` of the inputs, likewise")
	flags.Var(assignments[float64]{values: &settings.Setpoint, parse: parseNumber}, "setpoint",
		"the operating point, as `NAME=VALUE,...` (default: the equilibrium nearest the logs' mean)")
	flags.BoolVar(&settings.RequireStable, "require-stable", false, "fail, and give no gain, unless it can be vouched for")
	flags.BoolVar(&settings.Force, "force", false, "give a gain even for a plant that the logs cannot identify")
	path := flags.String("out", "", "write the model, with the plant's gain, to `FILE`")

	return func(ctx context.Context, out *console) error {
		if flags.Changed("out") {
			if err := checkOutput(*path, nil, given.path, *q, *r); err != nil {
				return err
			}
		}
		model, err := given.load()
		if err != nil {
			return err
		}
		var qErr, rErr error
		settings.Q, qErr = readWeights("--q", *q, model.States)
		settings.R, rErr = readWeights("--r", *r, model.Inputs)
		if err := cmp.Or(qErr, rErr); err != nil {
			return err
		}
		design, err := fleet.LQR(model, settings)
		if err != nil {
			return err
		}
		wording.Hint(design.Doubts)
		if flags.Changed("out") {
			if err := save(ctx, *path, design.Model); err != nil {
				return err
			}
		}
		for _, doubt := range design.Doubts {
			out.warn("%s", doubt)
		}
		if design.Vouched && design.SettlesWithin == nil {
			out.warn("a fit with lags is unsure of the steady state away from the logs' mean, " +
				"so the plant may settle far from --setpoint; log at the setpoint, fit with more --lags, or add integral action")
		}
		if out.json {
			return printJSON(out, designResultOf(design))
		}
		next := "To keep the gain for export, add --out FILE."
		if flags.Changed("out") {
			next = fmt.Sprintf("Wrote %s. For C: sysid export --model %s --plant %s --out gain.h",
				*path, shellWord(*path), shellWord(design.Plant))
		}
		out.describeDesign(design, next)
		return nil
	}
}

type designResult struct {
	Plant     string               `json:"plant"`
	K         linalg.Matrix        `json:"K"`
	Offset    []float64            `json:"offset"`
	State     []datasets.Regressor `json:"state"`
	Inputs    []string             `json:"inputs"`
	Dt        float64              `json:"dt,omitzero"`
	Setpoint  map[string]float64   `json:"setpoint"`
	Q         linalg.Matrix        `json:"q"`
	R         linalg.Matrix        `json:"r"`
	Vouched   bool                 `json:"vouched"`
	Doubts    []string             `json:"doubts"`
	Stability *float64             `json:"stability_probability"`
	Within    []float64            `json:"settles_within"`
	Poles     []poleResult         `json:"poles"`
	Margins   []marginResult       `json:"margins"`
}

func designResultOf(d *fleet.Design) designResult {
	k := linalg.From(d.K)
	return designResult{
		d.Plant, k, d.Offset, d.Model.Regressors()[:k.Cols], d.Model.Inputs, d.Model.Dt, d.Setpoint, linalg.From(d.Q), linalg.From(d.R),
		d.Vouched, append([]string{}, d.Doubts...), d.Stability, d.SettlesWithin, poleResults(d.Poles),
		marginResults(d.Model.Inputs, d.Margins),
	}
}

func (c *console) describeDesign(d *fleet.Design, next string) {
	model := d.Model
	if d.Vouched {
		c.say("Vouched for: the plant is identifiable, its residuals pass their tests, "+
			"and the loop is stable on %s of the plants that its logs allow.", wording.Chance(d.Stability))
	} else {
		c.say("NOT vouched for: see the warnings. The poles and margins are those of the fit, and the real plant may differ.")
	}
	c.say("%s", next)
	c.say("")
	c.say("LQR for %s: u = -K x + offset.", d.Plant)
	c.say("  Q has the diagonal %s, and R %s.",
		strings.Join(numbers(linalg.From(d.Q).Diag()), ", "), strings.Join(numbers(linalg.From(d.R).Diag()), ", "))
	var point []string
	for _, name := range model.All() {
		point = append(point, fmt.Sprintf("%s=%.5g", name, d.Setpoint[name]))
	}
	c.say("  It aims at %s.", strings.Join(point, ", "))
	var misses []string
	for i, within := range d.SettlesWithin {
		misses = append(misses, fmt.Sprintf("%s ±%.2g", model.States[i], within))
	}
	if misses != nil {
		c.say("  With no integral action it may settle off that, by %s (95%%).", strings.Join(misses, ", "))
	}
	c.say("")
	c.describeGain(model.Inputs, model.Regressors(), linalg.From(d.K), d.Offset)
	c.say("")
	c.describePoles(d.Poles, model.Dt)
	c.say("")
	c.describeMargins(model.Inputs, d.Margins, model.Dt)
	c.say("")
	if model.Lags > 1 {
		c.say("The controller must keep the history in K's rows: its measurements, and the inputs that it applied.")
	}
}
