package cli

import (
	"context"
	"os"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/atomicfile"
)

// checkOutput fails early if path cannot be written or is one of the inputs.
func checkOutput(kind atomicfile.Kind, path string, logs *datasets.Files, inputs ...string) error {
	if path == "" {
		return wrongCall("--out is empty")
	}
	if logs != nil {
		files, err := logs.List()
		if err != nil {
			return err
		}
		inputs = append(append(inputs, logs.Manifest), files...)
	}
	if output, err := os.Stat(path); err == nil {
		for _, name := range inputs {
			input, err := os.Stat(name)
			if name == "-" {
				input, err = os.Stdin.Stat()
			}
			if err == nil && os.SameFile(input, output) {
				return wrongCall("writing %s would replace the input %s; choose another file with --out", path, name)
			}
		}
	}
	return kind.Check(path)
}

// save writes a model, unless the work was interrupted.
func save(ctx context.Context, path string, model *fleet.Model) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	wording.HintModel(model)
	return fleet.Save(path, model)
}
