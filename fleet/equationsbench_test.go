package fleet_test

import (
	"strings"
	"testing"
	"time"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/mattest"
)

// BenchmarkEquations gives the seconds of each fit apart from its black boxes, and of a newcomer.
func BenchmarkEquations(b *testing.B) {
	read := func(b *testing.B, name string) *fleet.Equations {
		return mattest.Must(fleet.ReadEquations(measured(b, "physics") + "/" + name + ".toml"))
	}
	for _, name := range []string{"emps", "tanks"} {
		b.Run(name, func(b *testing.B) {
			timeEquations(b, datasets.Files{Paths: []string{measured(b, "benchmarks") + "/" + name + "/train.csv"}}, read(b, name), "y", "u")
		})
	}
	b.Run("drivetrains", func(b *testing.B) {
		logs := datasets.Files{Paths: []string{measured(b, "drivetrains") + "/*fwd*.csv"}, PlantPattern: `(robot\d+)_`}
		timeEquations(b, logs, read(b, "drivetrain"), "speed", "volts")
	})
	b.Run("arms", func(b *testing.B) {
		rng := mattest.Seeded(1)
		_, logs := swingArms(rng, 18, 600)
		model := timeEquations(b, logs, armEquations, "x1", "u1")
		_, newcomer := swingArms(rng, 1, 60)
		start := time.Now()
		mattest.Must(fleet.FewShot(b.Context(), model, newcomer, fleet.FewShotSettings{}))
		b.ReportMetric(time.Since(start).Seconds(), "s/newcomer")
	})
}

func timeEquations(b *testing.B, logs datasets.Source, equations *fleet.Equations, output, input string) (model *fleet.Model) {
	var comparing time.Duration
	var since time.Time
	settings := fleet.Settings{Outputs: []string{output}, Inputs: []string{input}, Equations: equations}
	settings.Progress = func(stage string, _ float64) {
		if !since.IsZero() {
			comparing += time.Since(since)
		}
		if since = (time.Time{}); strings.Contains(stage, "black boxes") {
			since = time.Now()
		}
	}
	for b.Loop() {
		model = mattest.Must(fleet.Fit(b.Context(), logs, settings))
	}
	b.ReportMetric((b.Elapsed()-comparing).Seconds()/float64(b.N), "s/equations")
	return model
}
