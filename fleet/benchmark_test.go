package fleet_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// measured returns a folder of outside data, which is no part of the project and may be absent.
func measured(tb testing.TB, name string) string {
	folder := "../../shared/data/" + name
	if _, err := os.Stat(folder); err != nil {
		tb.Skipf("the measured logs are absent: %v", err)
	}
	return folder
}

var quadrotorSettings = fleet.Settings{States: []string{"p?", "v?", "roll", "pitch", "yaw", "imu_gyro_*"},
	Inputs: []string{"motor_*"},
	Lags:   2}

func BenchmarkFitQuadrotorFlights(b *testing.B) {
	flights := datasets.Files{Paths: []string{measured(b, "nanobench")}}
	for b.Loop() {
		if _, err := fleet.Fit(b.Context(), flights, quadrotorSettings); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkFit has the logs in memory, so it times the learner.
func BenchmarkFit(b *testing.B) {
	for _, size := range []struct {
		name                 string
		plants, states, rows int
	}{{"wide", 100, 200, 300}, {"many", 10_000, 4, 100}, {"paper", 25, 25, 100}} {
		b.Run(size.name, func(b *testing.B) {
			drawn, rng := mattest.Must(control.RandomFleet(control.FleetSpec{Plants: size.plants, States: size.states,
				Rank: min(6, size.states-1), Diversity: 0.1})), mattest.Seeded(1)
			var logs datasets.Trajectories
			for i, plant := range drawn.Plants {
				drives := linalg.Gaussian(rng, size.rows, 2+size.states)
				plant.B = linalg.Beside(linalg.From(plant.B), linalg.Identity(size.states)).Dense()
				logs = append(logs, datasets.Trajectory{Plant: fmt.Sprint(i),
					States: mattest.Must(plant.Simulate(size.rows, nil, drives.Dense())).States,
					Inputs: drives.ColRange(0, 2).Dense()})
			}
			for b.Loop() {
				mattest.Must(fleet.Fit(b.Context(), logs, fleet.Settings{}))
			}
		})
	}
}

// BenchmarkHorizon fits the measured drivetrains for simulation: the fleet, a newcomer, and the fleet ten times over
// with a little noise.
func BenchmarkHorizon(b *testing.B) {
	folder := measured(b, "drivetrains")
	robots := datasets.Files{Paths: []string{folder}, PlantPattern: `(robot\d+)_`}
	settings := fleet.Settings{States: []string{"speed"}, Inputs: []string{"volts"}, Horizon: fleet.FreeRun}
	var model *fleet.Model
	b.Run("fleet", func(b *testing.B) {
		for b.Loop() {
			model = mattest.Must(fleet.Fit(b.Context(), robots, settings))
		}
	})
	b.Run("newcomer", func(b *testing.B) {
		if model == nil {
			model = mattest.Must(fleet.Fit(b.Context(), robots, settings))
		}
		for b.Loop() {
			mattest.Must(fleet.FewShot(b.Context(), model, datasets.Files{Paths: []string{folder + "/robot01_step_fwd.csv"}},
				fleet.FewShotSettings{}))
		}
	})
	b.Run("tenfold", func(b *testing.B) {
		var many datasets.Trajectories
		rng := mattest.Seeded(1)
		for _, path := range mattest.Must(robots.List()) {
			var rows []float64
			for _, record := range mattest.Must(csv.NewReader(bytes.NewReader(mattest.Must(os.ReadFile(path)))).ReadAll())[1:] {
				rows = append(rows, mattest.Must(strconv.ParseFloat(record[1], 64)),
					mattest.Must(strconv.ParseFloat(record[2], 64)))
			}
			for twin := range 10 {
				log := linalg.Gaussian(rng, len(rows)/2, 2).Scale(1e-3).Add(1, linalg.Shaped(len(rows)/2, 2, rows))
				many = append(many, named(fmt.Sprint(strings.Split(filepath.Base(path), "_")[0], "-", twin), log))
			}
		}
		for b.Loop() {
			mattest.Must(fleet.Fit(b.Context(), many, settings))
		}
	})
}

func BenchmarkHorizonOnHeaters(b *testing.B) {
	boards := datasets.Files{Paths: []string{measured(b, "boards")}, PlantPattern: `(board\d+)_`}
	for b.Loop() {
		mattest.Must(fleet.Fit(b.Context(), boards,
			fleet.Settings{States: []string{"temp"}, Inputs: []string{"heater?"}, Horizon: 100}))
	}
}

// BenchmarkHidden searches for order and dead times: in the measured heater boards, a newcomer to them, and the public
// linear benchmarks.
func BenchmarkHidden(b *testing.B) {
	folder := measured(b, "boards")
	boards := sync.OnceValue(func() *fleet.Model {
		return mattest.Must(fleet.Fit(b.Context(), datasets.Files{Paths: []string{folder}, PlantPattern: `(board\d+)_`},
			fleet.Settings{Outputs: []string{"temp"}, Inputs: []string{"heater1"}, Disturbances: []string{"heater2"}}))
	})
	b.Run("boards", func(*testing.B) { boards() })
	b.Run("newcomer", func(b *testing.B) {
		for model := boards(); b.Loop(); {
			mattest.Must(fleet.FewShot(b.Context(), model, datasets.Files{Paths: []string{folder + "/board01_step1.csv"}},
				fleet.FewShotSettings{}))
		}
	})
	for _, name := range []string{"dryer", "tanks", "flexarm", "winding", "glassfurnace"} {
		b.Run(name, func(b *testing.B) {
			settings := fleet.Settings{
				Outputs: []string{"y*"}, Inputs: []string{"u*"}, Horizon: fleet.FreeRun,
				Feedthrough: name != "dryer" && name != "tanks",
			}
			for b.Loop() {
				mattest.Must(fleet.Fit(b.Context(), datasets.Files{
					Paths: []string{measured(b, "benchmarks") + "/" + name + "/train.csv"},
				}, settings))
			}
		})
	}
}

// BenchmarkHiddenGrowth fits simulated heaters.
func BenchmarkHiddenGrowth(b *testing.B) {
	for _, plants := range []int{24, 240, 2400} {
		b.Run(fmt.Sprint(plants), func(b *testing.B) {
			truth := mattest.Must(datasets.Simulate(datasets.Simulation{Heaters: true, Plants: plants}))
			var logs datasets.Trajectories
			for i := range plants {
				logs = append(logs, mattest.Must(truth.Log(i, 0, 500)))
			}
			for b.Loop() {
				mattest.Must(fleet.Fit(b.Context(), logs, fromOutputs))
			}
		})
	}
}

// BenchmarkLQR designs and judges a regulator for 12 states and 3 inputs, with 16 lags.
func BenchmarkLQR(b *testing.B) {
	const n = 12
	rng := mattest.Seeded(1)
	a, drives := mattest.Orthogonal(rng, n).Scale(0.95), linalg.Gaussian(rng, n, 3)
	m := machine{System: control.System{A: a.Dense(), B: drives.Dense(), C: linalg.Identity(n).Dense()}, noise: 0.1}
	model := mattest.Must(fleet.Fit(b.Context(), datasets.Trajectories{m.shaken(rng, "rig", 20_000, 1)},
		fleet.Settings{Lags: 16}))
	for b.Loop() {
		if d := mattest.Must(fleet.LQR(model, fleet.LQRSettings{})); !d.Vouched {
			b.Fatal(d.Doubts)
		}
	}
}

func BenchmarkTerms(b *testing.B) {
	for name, settings := range map[string]fleet.Settings{
		"silverbox": {Terms: []string{"y^2, y^3"}}, "emps": {Terms: []string{"sign(diff(y))"}}, "tanks": {Degree: 2},
	} {
		settings.States, settings.Inputs, settings.Horizon = []string{"y"}, []string{"u*"}, fleet.FreeRun
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				mattest.Must(fleet.Fit(b.Context(), datasets.Files{
					Paths: []string{measured(b, "benchmarks") + "/" + name + "/train.csv"},
				}, settings))
			}
		})
	}
}
