package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/repr"
)

// flagSet adds required flags, and flags that take several words, to pflag.
type flagSet struct {
	*pflag.FlagSet
	kind                            datasets.Kind
	required, severalWords, forLogs []string
	// args are the words of the call, after the verb.
	args []string
	seed uint64
	// hasMore says that the verb takes --verbose.
	hasMore bool
}

func newFlagSet(kind datasets.Kind) *flagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	return &flagSet{FlagSet: flags, kind: kind}
}

func (f *flagSet) require(name string) { f.required = append(f.required, name) }

// files declares a flag that owns the words after it, as a shell's glob leaves them.
func (f *flagSet) files(paths *[]string, name, usage string) {
	f.StringArrayVar(paths, name, nil, usage)
	f.severalWords = append(f.severalWords, "--"+name)
}

func (f *flagSet) parse(args []string) error {
	f.args = args
	var spelled []string
	owner := ""
	for i, arg := range args {
		if strings.HasPrefix(arg, "-") && arg != "-" {
			owner, _, _ = strings.Cut(arg, "=")
			if !slices.Contains(f.severalWords, owner) {
				owner = ""
			}
		} else if owner != "" && args[i-1] != owner {
			spelled = append(spelled, owner)
		}
		spelled = append(spelled, arg)
	}
	if err := f.Parse(spelled); err != nil {
		return err
	}
	if f.NArg() > 0 {
		return fmt.Errorf("%q belongs to no flag; logs go after --data, and lists and globs of columns go in quotes",
			f.Arg(0))
	}
	for _, name := range f.required {
		if !f.Changed(name) {
			return fmt.Errorf("--%s is required", name)
		}
	}
	return nil
}

// logs declares the flags that say where the logs are and how to read them.
func (f *flagSet) logs() *datasets.Files {
	files, own := new(datasets.Files), newFlagSet(f.kind)
	own.declareLogs(files)
	own.VisitAll(func(flag *pflag.Flag) { f.forLogs = append(f.forLogs, flag.Name) })
	f.AddFlagSet(own.FlagSet)
	f.severalWords = append(f.severalWords, own.severalWords...)
	return files
}

// checkNoLogFlags is for a call with no logs. Some of their flags may have another use.
func (f *flagSet) checkNoLogFlags(but ...string) error {
	for _, name := range f.forLogs {
		if f.Changed(name) && !slices.Contains(but, name) {
			return wrongCall("--%s says how logs are read, and there is no --data", name)
		}
	}
	return nil
}

func (f *flagSet) declareLogs(files *datasets.Files) {
	f.files(&files.Paths, "data", "logs: `FILE...`, folders or globs; - is standard input")
	f.StringVar(&files.Plant, "plant", "", "every log is a run of the plant `NAME` (default: a plant per file)")
	f.StringVar(&files.PlantPattern, "plant-pattern", "",
		"the first group of `REGEX`, matched in a file's path, names its plant")
	f.StringVar(&files.PlantColumn, "plant-column", "", "the column `NAME` tells plants apart")
	f.StringVar(&files.RunColumn, "run-column", "", "the column `NAME` tells a plant's runs apart")
	f.StringVar(&files.Manifest, "manifest", "", "a table `FILE` with the columns file and plant groups the logs")
	f.StringVar(&files.Time, "time", "",
		"the clock is the column `NAME` (default: one called time, timestamp, t or the like)")
	f.StringVar(&files.TimeUnit, "time-unit", "", "the clock's `UNIT`: ns, us, ms, s, min, h or d")
	f.Float64Var(&files.Dt, "dt", 0, "the sample time in `SECONDS`, where the logs do not give it")
	f.Float64Var(&files.Resample, "resample", 0, "filter the logs and put them on a grid of `SECONDS`")
	f.StringVar(&files.From, "from", "", "read from `TIME`: seconds on the clock, +seconds after a run's start, or a date")
	f.StringVar(&files.To, "to", "", "read up to `TIME`")
	f.StringArrayVar(&files.Missing, "missing", nil, "a `VALUE` that stands for none, such as -200; may be repeated")
	f.StringVar(&files.SignalColumn, "signal-column", "",
		"each row is one reading, of the signal that the column `NAME` names")
	f.StringVar(&files.ValueColumn, "value-column", "", "with --signal-column: the column `NAME` holds the readings")
	f.StringVar(&files.Sheet, "sheet", "", "read a workbook's sheet `NAME` (default: the one that has the columns)")
	f.StringVar(&files.Encoding, "encoding", "",
		"the text's encoding: a `NAME` such as latin1 (default: UTF-8, or a byte-order mark's)")
	f.StringVar(&files.Separator, "separator", "",
		"the `CHARACTER` between cells, or tab or space (default: each file's own)")
	f.StringVar(&files.Decimal, "decimal", "", "the decimal `MARK`: point or comma (default: each file's own)")
	f.IntVar(&files.SkipRows, "skip-rows", 0, "`N` lines stand above the header (default: as many as each file has)")
}

// ifGiven returns nil unless the flags name some logs.
func ifGiven(logs *datasets.Files) *datasets.Files {
	if len(logs.Paths) == 0 && logs.Manifest == "" {
		return nil
	}
	return logs
}

// modelFlag is a model that a verb reads.
type modelFlag struct {
	path string
	kind datasets.Kind
}

func (f *flagSet) model() *modelFlag {
	model := &modelFlag{kind: f.kind}
	f.StringVar(&model.path, "model", "", "the model `FILE` to read")
	f.require("model")
	return model
}

func (m *modelFlag) load() (*fleet.Model, error) {
	model, err := fleet.Load(m.path)
	if err != nil {
		return nil, err
	}
	if err := model.Expect(m.kind); err != nil {
		return nil, fmt.Errorf("%s: %w", m.path, err)
	}
	wording.HintModel(model)
	return model, nil
}

// regression declares the flags that say what is regressed on what.
func (f *flagSet) regression() *fleet.Settings {
	settings := &fleet.Settings{Kind: f.kind}
	f.Var(nameList{&settings.States}, "states",
		"the measured columns, where they are the whole state: `NAMES` or globs, with commas (default: x1, x2, ...)")
	if f.kind == datasets.Imitation {
		settings.Lags = 1
		f.Var(nameList{&settings.Inputs}, "inputs", "the columns of the expert's actions: `NAMES` (default: u1, u2, ...)")
		f.Var(count{value: &settings.Lags}, "lags", "regress on the last `L` states")
		f.IntVar(&settings.InputLags, "input-lags", 0, "also regress on the expert's last `L` actions, as a PI loop needs")
	} else {
		f.Var(nameList{&settings.Inputs}, "inputs",
			"input columns: `NAMES` (default: u1, u2, ..., or none if --states is given)")
		f.Var(nameList{&settings.Disturbances}, "disturbances", "`NAMES` of measured inputs that no controller sets")
		f.Var(count{&settings.Lags, true}, "lags",
			"with --states: use the last `L` rows (an ARX model); auto is 1 unless the logs clearly need more")
	}
	f.StringArrayVar(&settings.Terms, "terms", nil,
		"nonlinear regressors: `'EXPR, ...'`, such as y^2, v*abs(v), sin(angle) or sign(diff(y))")
	f.IntVar(&settings.Degree, "degree", 0, "also regress on every product of up to `N` of the lagged columns")
	f.Var(assignments[float64]{&settings.Angles, parseNumber, "0"}, "angles",
		"unwrap the angles `NAMES`; NAME=360 gives a full turn that is not 2 pi")
	return settings
}

// outputs declares the flag that takes the place of --states.
func (f *flagSet) outputs(settings *fleet.Settings) {
	if f.kind == datasets.Identification {
		f.Var(nameList{&settings.Outputs}, "outputs",
			"the measured columns `NAMES`, where they are not the whole state, as with most loops; in the place of --states")
	}
}

// hiddenStates declares the flags that go with that.
func (f *flagSet) hiddenStates(settings *fleet.Settings) {
	f.outputs(settings)
	f.Var(count{&settings.Order, true}, "order", "with --outputs: the number `N` of states, apart from dead times")
	f.Var(delays{&settings.Delays}, "delay",
		"with --outputs: every input's dead time, of `N` samples, or some inputs' as NAME=N,...")
	f.BoolVar(&settings.Feedthrough, "feedthrough", false,
		"with --outputs: an input may act on the outputs in its own row")
}

// fixedLags is for verbs that cannot search for the lags. Identification must be given them.
func (f *flagSet) fixedLags(settings *fleet.Settings) {
	if flag := f.Lookup("lags"); f.kind == datasets.Identification {
		flag.Value, flag.DefValue = count{value: &settings.Lags}, "0"
		flag.Usage = "regress on the last `L` states and inputs; required, and a fit on a few of the logs will suggest it"
	}
}

// sharing declares the flags that say what a fleet shares.
func (f *flagSet) sharing(settings *fleet.Settings) {
	f.Var(count{&settings.Rank, true}, "rank", "the number `R` of directions that the fleet's models share")
	f.Var(choice{(*string)(&settings.Structure), []string{"auto", string(repr.LowRank), string(repr.Nominal)}},
		"structure",
		"lowrank: each model mixes those directions; nominal: each is the fleet's typical one, plus such a mix")
}

func (f *flagSet) sensorNoise(deviations *map[string]float64) {
	if f.kind == datasets.Identification {
		f.Var(assignments[float64]{values: deviations, parse: parseNumber}, "sensor-noise",
			"remove the bias of sensor noise with these standard deviations: `NAME=STD,...`")
	}
}

func (f *flagSet) limits(limits *map[string]fleet.Limit) {
	f.Var(assignments[fleet.Limit]{values: limits, parse: parseLimit}, "limits",
		"the ranges of actuators that saturate, and of readings that can be true, as `NAME=LOW:HIGH,...`; "+
			"a side may be empty or inf")
}

// linearizeAt declares the flag that says where a model with terms is linearised.
func (f *flagSet) linearizeAt(setpoint *map[string]float64) {
	if f.kind == datasets.Identification {
		f.Var(assignments[float64]{values: setpoint, parse: parseNumber}, "setpoint",
			"linearise a nonlinear model at `NAME=VALUE,...` (default: its gain's setpoint, "+
				"or the equilibrium nearest the logs' mean)")
	}
}

func (f *flagSet) warmUp(rows *int) {
	f.Var(count{rows, true}, "warm-up", "in a free run, the first `N` rows of each run set the state; "+
		"auto is the model's lags, or for hidden states the dead time and up to 20")
}
