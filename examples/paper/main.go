// Command paper reruns the experiments of the DFW paper and of the notes on averaged SGD.
// It writes an SVG and a CSV for each figure, and prints where each curve ends.
//
//	go run ./examples/paper --out DIR [--quick]
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"

	"github.com/spf13/pflag"
)

// effort scales the experiments. The sizes and steps are the paper's at any effort.
type effort struct {
	trials, rounds int
	// slowTrials is for Kindred's own learner and the network, which takes networkRounds.
	slowTrials, networkRounds int
	// thorough adds the larger sizes.
	thorough bool
}

var (
	full  = effort{trials: 10, rounds: 300, slowTrials: 3, networkRounds: 3000, thorough: true}
	quick = effort{trials: 2, rounds: 20, slowTrials: 1, networkRounds: 20}
)

func main() {
	folder := pflag.String("out", "", "the folder to write")
	brief := pflag.Bool("quick", false, "run a few rounds and trials, only to see that it works")
	pflag.Parse()
	if *folder == "" || pflag.NArg() > 0 {
		pflag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	e := full
	if *brief {
		e = quick
	}
	if err := run(ctx, e, *folder, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, e effort, folder string, progress io.Writer) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for _, f := range e.figures() {
		if err := f.measure(ctx); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		if err := f.write(folder, progress); err != nil {
			return err
		}
	}
	return nil
}
