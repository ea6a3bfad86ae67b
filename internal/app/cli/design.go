package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/verdict"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/atomicfile"
	"github.com/kindred/kindred/internal/linalg"
)

// designer is what lqr and pid share.
type designer struct {
	flags *flagSet
	given *modelFlag
	path  string
}

func (f *flagSet) designer(plant *string) *designer {
	d := &designer{flags: f, given: f.model()}
	f.hasMore = true
	f.StringVar(plant, "plant", "", "the plant's `NAME`, if the model has several")
	return d
}

// shared declares the flags that follow a method's own.
func (d *designer) shared(setpoint *map[string]float64, requireStable, force *bool) {
	d.flags.Var(assignments[float64]{values: setpoint, parse: parseNumber}, "setpoint",
		"the operating point, as `NAME=VALUE,...` (default: the equilibrium nearest the logs' mean)")
	d.flags.BoolVar(requireStable, "require-stable", false, "fail, and give no gain, unless it can be vouched for")
	d.flags.BoolVar(force, "force", false, "give a gain even for a plant that the logs cannot identify")
	d.flags.StringVar(&d.path, "out", "", "write the model, with the plant's gain, to `FILE`")
}

// limitsToGive returns the flag that a controller with an integral needs, unless its fit had it.
func limitsToGive(d *fleet.Design) string {
	var ranges []string
	for _, name := range d.Model.Inputs {
		_, isKnown := d.Model.Limits[name]
		if !isKnown && d.Law.Integrals > 0 && (d.Tuning == nil || d.Tuning.Input == name) {
			ranges = append(ranges, name+"=LOW:HIGH")
		}
	}
	if ranges == nil {
		return ""
	}
	return " --limits " + shellWord(strings.Join(ranges, ","))
}

type designResult struct {
	Plant       string               `json:"plant"`
	PID         *tuningResult        `json:"pid,omitempty"`
	K           linalg.Matrix        `json:"K"`
	Offset      []float64            `json:"offset"`
	State       []datasets.Regressor `json:"state"`
	Inputs      []string             `json:"inputs"`
	Dt          float64              `json:"dt,omitzero"`
	Setpoint    map[string]float64   `json:"setpoint"`
	Controlled  []string             `json:"controlled"`
	Controller  controllerResult     `json:"controller"`
	Q           linalg.Matrix        `json:"q,omitzero"`
	R           linalg.Matrix        `json:"r,omitzero"`
	Verdict     verdict.Verdict      `json:"verdict"`
	Vouched     bool                 `json:"vouched"`
	Doubts      []string             `json:"doubts"`
	Stability   *float64             `json:"stability_probability"`
	Within      []float64            `json:"settles_within"`
	Poles       []poleResult         `json:"poles"`
	Margins     []marginResult       `json:"margins"`
	Steps       []stepResult         `json:"steps"`
	Feedforward []float64            `json:"feedforward,omitempty"`
	Ignored     []string             `json:"ignored,omitempty"`
	Gentler     float64              `json:"gentler"`
	Dearer      float64              `json:"dearer"`
	Test        *fleet.Test          `json:"next_test"`
	Linearized  bool                 `json:"linearized,omitzero"`
	Load        *fleet.LoadStep      `json:"load_step,omitempty"`
	Tuned       *designResult        `json:"tuned,omitempty"`
}

// controllerResult is the map from the measured columns to the inputs, with its sign.
type controllerResult struct{ A, B, C, D linalg.Matrix }

type stepResult struct {
	Output     string    `json:"output"`
	Overshoot  float64   `json:"overshoot_percent"`
	Undershoot float64   `json:"undershoot_percent"`
	Rise       float64   `json:"rise_time"`
	Settling   float64   `json:"settling_time"`
	Bandwidth  *float64  `json:"bandwidth"`
	PeakInputs []float64 `json:"peak_inputs"`
}

func designResultOf(d *fleet.Design) designResult {
	plant, _ := d.Model.Plant(d.Plant) // The design has found it.
	k := d.Model.Controller(plant)
	result := designResult{
		Plant: d.Plant, K: linalg.From(d.K), Offset: d.Offset, State: d.Law.History, Inputs: d.Model.Inputs, Dt: d.Model.Dt,
		Setpoint: d.Setpoint, Controlled: append([]string{}, d.Controlled...), Q: linalg.From(d.Q), R: linalg.From(d.R),
		Controller: controllerResult{
			linalg.From(k.A), linalg.From(k.B), linalg.From(k.C).Scale(-1), linalg.From(k.D).Scale(-1),
		},
		Verdict: verdict.OnGains(d.Model, d.Plant),
		Vouched: d.Vouched, Doubts: append([]string{}, d.Doubts...), Stability: d.Stability, Within: d.SettlesWithin,
		Poles: poleResults(d.Poles), Margins: marginResults(d.Model.Inputs, d.Margins), Steps: []stepResult{},
		Linearized: d.Model.Nonlinear(),
		Gentler:    d.Gentler, Dearer: d.Dearer, Test: d.Test, Load: d.Load, Feedforward: d.Feedforward, Ignored: d.Ignored,
	}
	if d.Tuned != nil {
		wording.Hint(d.Tuned.Doubts)
		result.Tuned = new(designResultOf(d.Tuned))
	}
	for i := range d.PeakSensitivities {
		result.Margins[i].Sensitivity = d.PeakSensitivities[i]
	}
	for i, s := range d.Steps {
		result.Steps = append(result.Steps,
			stepResult{
				d.Controlled[i], s.Overshoot, s.Undershoot, s.Rise, s.Settling, linalg.FiniteOrNil(s.Bandwidth), s.PeakInputs,
			})
	}
	if d.Tuning != nil {
		result.PID = new(tuningResultOf(*d.Tuning))
	}
	return result
}

func (c *console) describeDesign(d *fleet.Design, next string) {
	c.sayAll(verdict.OnGains(d.Model, d.Plant).Sentences())
	if d.Test != nil {
		c.say("%s", wording.NextTest(d))
	}
	if d.Model.Nonlinear() {
		c.say("%s", wording.LinearizedAt(d.Model, d.Setpoint))
	}
	c.say("%s", next)
	c.say("")
	if d.Tuning != nil {
		c.describePID(d)
	} else {
		c.describeRegulator(d)
	}
	if c.verbose || d.Tuning == nil {
		c.say("")
		c.describePoles(d.Poles, d.Model.Dt)
	}
	if d.Margins != nil {
		c.say("")
		c.table(wording.Margins(d.Model.Inputs, d.Margins, d.PeakSensitivities, d.Model.Dt))
	}
	if len(d.Steps) > 0 {
		c.say("")
		c.table(wording.Steps(d))
	}
}

func (c *console) describeAim(d *fleet.Design) {
	c.say("  It aims at %s.", wording.Point(d.Model, d.Setpoint))
}

// load takes the other files that the method reads, so as not to write over one.
func (d *designer) load(read ...string) (*fleet.Model, error) {
	if d.flags.Changed("out") {
		if err := checkOutput(atomicfile.Model, d.path, nil, append(read, d.given.path)...); err != nil {
			return nil, err
		}
	}
	return d.given.load()
}

// keep saves a design's model if that was asked for, and says what comes next.
func (d *designer) keep(ctx context.Context, design *fleet.Design) (next string, _ error) {
	if !d.flags.Changed("out") {
		return "To keep the gain for export, add --out FILE.", nil
	}
	if next = fmt.Sprintf("Wrote %s.", d.path); design.Vouched {
		next += fmt.Sprintf(" For C: sysid export --model %s --plant %s%s --out gain.h", shellWord(d.path),
			shellWord(design.Plant), limitsToGive(design))
	}
	return next, save(ctx, d.path, design.Model)
}

func (d *designer) deliver(ctx context.Context, out *console, design *fleet.Design) error {
	wording.Hint(design.Doubts)
	next, err := d.keep(ctx, design)
	if err != nil {
		return err
	}
	for _, doubt := range design.Doubts {
		out.warn("%s", doubt)
	}
	if out.json {
		return printJSON(out, designResultOf(design))
	}
	out.describeDesign(design, next)
	return nil
}
