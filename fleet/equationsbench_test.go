package fleet_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocarina/gocsv"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// BenchmarkEquations gives the seconds of each fit apart from its black boxes, and of a newcomer.
func BenchmarkEquations(b *testing.B) {
	read := func(b *testing.B, name string) *fleet.Equations {
		return mattest.Must(fleet.ReadEquations(measured(b, "physics") + "/" + name + ".toml"))
	}
	for _, name := range []string{"emps", "tanks"} {
		b.Run(name, func(b *testing.B) {
			timeEquations(b, datasets.Files{Paths: []string{measured(b, "benchmarks") + "/" + name + "/train.csv"}},
				read(b, name), "y", "u")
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

func timeEquations(b *testing.B, logs datasets.Source, equations *fleet.Equations,
	output, input string) (model *fleet.Model) {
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

// BenchmarkMeasuredArms holds out each of the arms' four runs in turn, and simulates its angle from two rows.
// It gives the geometric means of the RMS errors in radians, beside that of the regression that robot teams use.
func BenchmarkMeasuredArms(b *testing.B) {
	const warmUp, pattern = 2, `(arm\d+)_`
	paths := mattest.Must(filepath.Glob(measured(b, "arms") + "/*.csv"))
	for name, equations := range map[string]*fleet.Equations{
		"shipped":              shipped("arm"),
		"with an offset angle": mattest.Must(fleet.ReadEquations(measured(b, "physics") + "/arm.toml")),
	} {
		b.Run(name, func(b *testing.B) {
			var own, regressed []float64
			for _, run := range []string{"ramp_back", "ramp_fwd", "step_back", "step_fwd"} {
				given := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return strings.Contains(path, run) })
				model := mattest.Must(fleet.Fit(b.Context(), datasets.Files{Paths: given, PlantPattern: pattern},
					fleet.Settings{Outputs: []string{"angle"}, Inputs: []string{"volts"}, Equations: equations}))
				for i, p := range model.Plants {
					heldOut := measured(b, "arms") + "/" + p.Name + "_" + run + ".csv"
					var errors []float64
					mattest.Must(fleet.Predict(b.Context(), model, datasets.Files{Paths: []string{heldOut}, PlantPattern: pattern},
						fleet.PredictSettings{Horizon: fleet.FreeRun, WarmUp: warmUp}, func(p fleet.Prediction) error {
							errors = append(errors, p.Predicted[0]-p.Measured[0])
							return nil
						}))
					own = append(own, rootMeanSquare(errors))
					regressed = append(regressed, rootMeanSquare(teamsErrors(given[3*i:][:3], heldOut, warmUp)))
				}
			}
			b.ReportMetric(stat.GeometricMean(own, nil), "rad")
			b.ReportMetric(stat.GeometricMean(regressed, nil), "rad/regression")
			b.ReportMetric(float64(floats.Count(func(gap float64) bool { return gap < 0 }, floats.SubTo(own, own, regressed))),
				"runs-won")
		})
	}
}

func rootMeanSquare(v []float64) float64 { return floats.Norm(v, 2) / math.Sqrt(float64(len(v))) }

// teamsErrors regresses the next speed on the speed, the volts, the direction and gravity, where an arm moves, and
// simulates another run.
func teamsErrors(given []string, heldOut string, warmUp int) (errors []float64) {
	type row struct {
		Angle float64 `csv:"angle"`
		Speed float64 `csv:"speed"`
		Volts float64 `csv:"volts"`
	}
	read := func(path string) (rows []row) {
		mattest.Must(0, gocsv.UnmarshalBytes(mattest.Must(os.ReadFile(path)), &rows))
		return rows
	}
	var pairs [][]float64
	fastest := 0.0
	for _, path := range given {
		rows := read(path)
		for k, r := range rows[:len(rows)-1] {
			pairs = append(pairs, []float64{
				r.Speed, r.Volts, math.Cos(r.Angle), math.Sin(r.Angle), math.Copysign(1, r.Speed), rows[k+1].Speed,
			})
			fastest = max(fastest, math.Abs(r.Speed))
		}
	}
	pairs = slices.DeleteFunc(pairs, func(pair []float64) bool { return math.Abs(pair[0]) <= 0.02*fastest })
	all := linalg.Shaped(len(pairs), 6, slices.Concat(pairs...))
	weights, _ := linalg.LeastNorm(all.ColRange(0, 5).Clone(), all.ColRange(5, 6).Clone(), 1e-12)
	rows := read(heldOut)
	angle, speed := rows[warmUp-1].Angle, rows[warmUp-1].Speed
	for k := warmUp; k < len(rows); k++ {
		free := floats.Dot(weights.Data[:4], []float64{speed, rows[k-1].Volts, math.Cos(angle), math.Sin(angle)})
		next := math.Copysign(max(math.Abs(free)+weights.Data[4], 0), free)
		angle, speed = angle+armDt*(speed+next)/2, next
		errors = append(errors, angle-rows[k].Angle)
	}
	return errors
}
