// Command newexpert shows the library at work on an imitation model: it fits a new expert from rows
// in memory, checks the gain in closed loop, and goes on learning as more rows come.
//
//	imitate generate --out demos
//	imitate train --data demos --states 'current_A,*_rad*' --inputs voltage_V
//	go run ./examples/newexpert model.json
package main

import (
	"context"
	"fmt"
	"log"
	"math/cmplx"
	"os"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: newexpert MODEL")
	}
	ctx := context.Background()
	experts := must(fleet.Load(os.Args[1]))

	// A simulated servo stands in for the hardware and its expert.
	truth := must(datasets.Simulate(datasets.Simulation{Kind: datasets.Imitation, Seed: 1}))
	last := len(truth.Plants) - 1
	servo := truth.Plants[last].System

	firstRows := datasets.Trajectories{must(truth.Log(last, 0, 10))}
	newcomer := must(fleet.FewShot(ctx, experts, firstRows, fleet.FewShotSettings{}))
	checkLoop(servo, newcomer)

	tracker := must(fleet.NewTracker(newcomer, fleet.TrackSettings{Memory: 5000}))
	laterRows := datasets.Trajectories{must(truth.Log(last, 1, 1000))}
	must(tracker.Follow(ctx, laterRows, func(pair datasets.Pair) error {
		if tracker.Status().Drifting {
			return fmt.Errorf("the expert changed at row %d", pair.Line)
		}
		return nil
	}))
	checkLoop(servo, must(tracker.Model()))
}

func checkLoop(plant control.System, model *fleet.Model) {
	expert := &model.Plants[0]
	controller := model.Controller(expert)
	poles := must(must(control.Feedback(plant, controller)).Poles())
	margins := must(control.Margins(plant, controller))
	fmt.Printf("%d rows: spectral radius %.3f, phase margin %.0f°\n", expert.Samples,
		cmplx.Abs(poles[0].Z), margins[0].Phase)
}

func must[T any](result T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return result
}
