package fleet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/kindred/kindred/internal/atomicfile"
	"github.com/kindred/kindred/internal/fault"
)

const (
	formatName = "kindred-model"
	// A model that version 1 can hold is still written as that.
	oneStepVersion, formatVersion = 1, 2
)

// Save writes the model as JSON. It replaces the file all at once, so a failure
// leaves the old one whole; on Windows the write is a plain one.
func Save(path string, model *Model) error {
	text, err := model.MarshalJSON()
	if err != nil {
		return err
	}
	return atomicfile.Write(path, append(text, '\n'))
}

// Load reads a model that [Save] wrote, in this release or an earlier one.
func Load(path string) (*Model, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	model := new(Model)
	if err := model.UnmarshalJSON(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return model, nil
}

// MarshalJSON returns the content of a model file.
func (m *Model) MarshalJSON() ([]byte, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	return json.Marshal(fileOf(m))
}

// UnmarshalJSON reads the content of a model file, and checks that its parts agree.
func (m *Model) UnmarshalJSON(text []byte) error {
	var label formatLabel
	if err := json.Unmarshal(text, &label); err != nil {
		return explainJSON(text, err)
	}
	switch {
	case label.Format != formatName || label.Version < 1:
		return fault.Of(ErrModel, "this is not a model: it lacks \"format\": %q with a version", formatName)
	case label.Version > formatVersion:
		return fault.Of(ErrNewerModel, "the model has format version %d, and this release reads up to version %d; install a newer release",
			label.Version, formatVersion)
	}
	var file modelFile
	if err := json.Unmarshal(text, &file); err != nil {
		return fault.Of(ErrModel, "the model is damaged: %v", err)
	}
	if file.Horizon != 0 && label.Version == oneStepVersion {
		return fault.Of(ErrModel, "the model is damaged: version %d has no horizon", label.Version)
	}
	model := file.model()
	if err := model.Check(); err != nil {
		return err
	}
	if file.Rank != model.Rank() || !slices.Equal(file.Regressors, model.Regressors()) {
		return fault.Of(ErrModel, "the model is damaged: its rank or regressors do not match its phi, columns and lags")
	}
	*m = *model
	return nil
}

func explainJSON(text []byte, err error) error {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return fault.Of(ErrModel, "this is not a model: %v", err)
	}
	before := text[:min(int(syntax.Offset), len(text))]
	line, column := bytes.Count(before, []byte{'\n'})+1, len(before)-bytes.LastIndexByte(before, '\n')-1
	if len(before) == len(text) {
		return fault.Of(ErrModel, "line %d, column %d: the model is cut short; copy it or fit it again", line, column)
	}
	return fault.Of(ErrModel, "line %d, column %d: this is not a model, or a damaged one: %v", line, column, err)
}
