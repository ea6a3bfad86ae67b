package fleet_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
)

// Learn from a folder of logs, keep the model, fit a newcomer from twenty rows, and score it on later ones.
func Example() {
	ctx := context.Background()
	logs := func(folder string) datasets.Files { return datasets.Files{Paths: []string{"../examples/" + folder}} }
	model, err := fleet.Fit(ctx, logs("runs"),
		fleet.Settings{States: []string{"current_A", "*_rad*"}, Inputs: []string{"voltage_V", "brake_Nm"}})
	if err != nil {
		log.Fatal(err)
	}
	folder, err := os.MkdirTemp("", "fleet")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	if err := fleet.Save(filepath.Join(folder, "model.json"), model); err != nil {
		log.Fatal(err)
	}
	if model, err = fleet.Load(filepath.Join(folder, "model.json")); err != nil {
		log.Fatal(err)
	}
	newcomer, err := fleet.FewShot(ctx, model, logs("runs/new"), fleet.FewShotSettings{})
	if err != nil {
		log.Fatal(err)
	}
	evaluation, err := fleet.Evaluate(ctx, newcomer, logs("runs/later"), fleet.EvaluateSettings{})
	if err != nil {
		log.Fatal(err)
	}
	for _, score := range evaluation.Plants[0].Scores {
		if score.Horizon == 1 {
			fmt.Printf("%s %.0f%%\n", score.Method, 100**score.Relative)
		}
	}
	// Output:
	// model 10%
	// own_data 19%
	// pooled 23%
	// persistence 41%
}

// Trajectories in memory serve wherever files do.
func ExampleFit_trajectories() {
	truth, err := datasets.Simulate(datasets.Simulation{Paper: true, Diversity: 1})
	if err != nil {
		log.Fatal(err)
	}
	var runs datasets.Trajectories
	for plant := range truth.Plants {
		run, err := truth.Log(plant, 0, 101)
		if err != nil {
			log.Fatal(err)
		}
		runs = append(runs, run)
	}
	model, err := fleet.Fit(context.Background(), runs, fleet.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(model.Regressors()), "regressors, of rank", model.Rank())
	// Output: 27 regressors, of rank 6
}

// Imitate a new expert from ten rows, and try its gain on the true plant.
func ExampleCloseLoops() {
	ctx := context.Background()
	experts, err := fleet.Fit(ctx, datasets.Files{Paths: []string{"../examples/demos"}}, fleet.Settings{
		Kind: datasets.Imitation, States: []string{"current_A", "*_rad*"}, Inputs: []string{"voltage_V"},
	})
	if err != nil {
		log.Fatal(err)
	}
	newcomer, err := fleet.FewShot(ctx, experts, datasets.Files{Paths: []string{"../examples/demos/new"}},
		fleet.FewShotSettings{})
	if err != nil {
		log.Fatal(err)
	}
	dynamics, err := fleet.LoadDynamics("../examples/demos/truth.json")
	if err != nil {
		log.Fatal(err)
	}
	loops, err := fleet.CloseLoops(newcomer, dynamics, fleet.LoopSettings{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("stable: %v, at %.1f times the expert's cost\n", loops[0].Stable, loops[0].CostRatio)
	// Output: stable: true, at 1.0 times the expert's cost
}

// Fit a fleet for simulation, and run a newcomer free on rows that it has not seen.
func ExampleFit_horizon() {
	ctx := context.Background()
	logs := func(folder string) datasets.Files { return datasets.Files{Paths: []string{"../examples/" + folder}} }
	model, err := fleet.Fit(ctx, logs("runs"), fleet.Settings{
		States: []string{"current_A", "*_rad*"}, Inputs: []string{"voltage_V", "brake_Nm"}, Lags: 1, Horizon: fleet.FreeRun,
	})
	if err != nil {
		log.Fatal(err)
	}
	newcomer, err := fleet.FewShot(ctx, model, logs("runs/later"), fleet.FewShotSettings{})
	if err != nil {
		log.Fatal(err)
	}
	first := 0
	_, err = fleet.Predict(ctx, newcomer, logs("runs/new"), fleet.PredictSettings{Horizon: fleet.FreeRun, WarmUp: 5},
		func(p fleet.Prediction) error {
			first = cmp.Or(first, p.Line)
			return nil
		})
	if err != nil {
		log.Fatal(err)
	}
	for _, trial := range model.HorizonTrials() {
		fmt.Printf("from %d rows: %.0f%%, against %.0f%% pooled\n", trial.Rows, 100*trial.Error, 100*trial.Pooled)
	}
	fmt.Println("the free run starts at line", first)
	// Output:
	// from 30 rows: 20%, against 41% pooled
	// from 199 rows: 14%, against 38% pooled
	// the free run starts at line 7
}

func ExampleFit_readers() {
	text, err := os.ReadFile("../examples/heaters/heater-01.csv")
	if err != nil {
		log.Fatal(err)
	}
	logs := datasets.Readers{Logs: map[string]io.Reader{"kiln.csv": bytes.NewReader(text)}}
	model, err := fleet.Fit(context.Background(), logs,
		fleet.Settings{States: []string{"temp_C"}, Inputs: []string{"power_pct"}, Lags: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Plants[0].Name, "is sampled every", model.Dt, "s")
	// Output: kiln is sampled every 2 s
}

func ExampleModel_Simulate() {
	ctx := context.Background()
	model, err := fleet.Fit(ctx, datasets.Files{Paths: []string{"../examples/heaters/heater-01.csv"}},
		fleet.Settings{Outputs: []string{"temp_C"}, Inputs: []string{"power_pct"}, Order: 2})
	if err != nil {
		log.Fatal(err)
	}
	// The heater stands at 30% of its power, which then steps to 50%.
	power := append([]float64{30}, slices.Repeat([]float64{50}, 499)...)
	temperatures, err := model.Simulate(ctx, fleet.SimulateSettings{Inputs: mat.NewVecDense(len(power), power)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("from %.0f to %.0f °C\n", temperatures.At(0, 0), temperatures.At(499, 0))
	// Output: from 30 to 51 °C
}
