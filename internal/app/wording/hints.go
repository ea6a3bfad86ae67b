package wording

import (
	"strings"
	"sync"

	"github.com/kindred/kindred/fleet"
)

// hints gives the flag or verb for each setting or function that a library's sentence names in brackets.
var hints = map[string]string{
	"[FewShot]":                    "few-shot",
	"[Files.Decimal]":              "--decimal",
	"[Files.Dt]":                   "--dt",
	"[Files.Encoding]":             "--encoding",
	"[Files.From]":                 "--from",
	"[Files.Manifest]":             "--manifest",
	"[Files.Missing]":              "--missing",
	"[Files.Paths]":                "--data",
	"[Files.Plant]":                "--plant",
	"[Files.PlantColumn]":          "--plant-column",
	"[Files.PlantPattern]":         "--plant-pattern",
	"[Files.Resample]":             "--resample",
	"[Files.RunColumn]":            "--run-column",
	"[Files.Separator]":            "--separator",
	"[Files.Shard]":                "--shard",
	"[Files.Sheet]":                "--sheet",
	"[Files.SignalColumn]":         "--signal-column",
	"[Files.ValueColumn]":          "--value-column",
	"[Files.SkipRows]":             "--skip-rows",
	"[Files.Time]":                 "--time",
	"[Files.TimeUnit]":             "--time-unit",
	"[Files.To]":                   "--to",
	"[LQR]":                        "sysid lqr --out",
	"[PID]":                        "sysid pid --out",
	"[LQRSettings.Force]":          "--force",
	"[LQRSettings.Setpoint]":       "--setpoint",
	"[LQRSettings.Integral]":       "lqr --integral",
	"[PIDSettings.Derivative]":     "--form pid",
	"[PIDSettings.Input]":          "--input",
	"[PIDSettings.Output]":         "--output",
	"[PIDSettings.MaxSensitivity]": "--max-sensitivity",
	"[Settings.Setpoints]":         "--setpoints",
	"[LoopSettings.Plant]":         "--dynamics-plant",
	"[PolicySettings.Safe]":        "--safe",
	"[PolicySettings.Force]":       "--force",
	"[Plant.Name]":                 "--plant",
	"[Settings.Angles]":            "--angles",
	"[Settings.Disturbances]":      "--disturbances",
	"[Settings.InputLags]":         "--input-lags",
	"[Settings.Horizon]":           "--horizon",
	"[PredictSettings.WarmUp]":     "--warm-up",
	"[Settings.Inputs]":            "--inputs",
	"[Settings.Instruments]":       "--instruments",
	"[Settings.Lags]":              "--lags",
	"[Settings.Limits]":            "--limits",
	"[Settings.SensorNoise]":       "--sensor-noise",
	"[Settings.Outputs]":           "--outputs",
	"[Settings.Dynamics]":          "--dynamics",
	"[Settings.Equations]":         "--equations",
	"[Settings.Terms]":             "--terms",
	"[Settings.Degree]":            "--degree",
	"[Settings.Order]":             "--order",
	"[Settings.Delays]":            "--delay",
	"[Settings.Feedthrough]":       "--feedthrough",
	"[Settings.States]":            "--states",
	"[Update]":                     "update",
	"[PIDSettings.Gains]":          "--gains",
	"[Stream]":                     "track",
	"[Summarize]":                  "summarize",
	"[SummarySettings.Excerpts]":   "--excerpts",
}

var hinter = sync.OnceValue(func() *strings.Replacer {
	var pairs []string
	for setting, flag := range hints {
		pairs = append(pairs, setting, flag)
	}
	return strings.NewReplacer(pairs...)
})

// Hinted returns a library's sentence as a user of the commands needs it.
func Hinted(sentence string) string { return hinter().Replace(sentence) }

// Hint does that to sentences, in place.
func Hint(sentences []string) {
	for i, sentence := range sentences {
		sentences[i] = Hinted(sentence)
	}
}

// HintModel does that to every sentence in a model, in place.
func HintModel(model *fleet.Model) {
	Hint(model.Reading.Warnings)
	for _, plant := range model.Plants {
		for code, sentence := range plant.Details {
			plant.Details[code] = Hinted(sentence)
		}
		if plant.Gain != nil {
			Hint(plant.Gain.Doubts)
		}
	}
}
