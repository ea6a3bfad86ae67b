package fleet

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	"github.com/kindred/kindred/internal/atomicfile"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/parallel"
)

const formatName, formatVersion = "kindred-model", 3

// Save writes the model as JSON. It replaces the file all at once, so a failure
// leaves the old one whole. It refuses to replace anything but a model or an empty file.
func Save(path string, model *Model) error {
	if err := model.Check(); err != nil {
		return err
	}
	return atomicfile.Model.Stream(path, fileOf(model).write)
}

// write gives the bytes of MarshalJSON and a line end.
// It takes a few plants at a time, since all together may be very large.
func (f modelFile) write(to io.Writer) error {
	const noPlants, plantsPerCore = `"plants":[]`, 4
	plants := f.Plants
	f.Plants = []plantFile{}
	text, err := json.Marshal(f)
	if err != nil {
		return err
	}
	// Within a string this text would have its quotes escaped, and no field after the plants has it.
	end := bytes.LastIndex(text, []byte(noPlants)) + len(noPlants) - 1
	buffered := bufio.NewWriter(to) // It keeps its first error for Flush.
	_, _ = buffered.Write(text[:end])
	separator := ""
	for batch := range slices.Chunk(plants, plantsPerCore*runtime.GOMAXPROCS(0)) {
		texts, err := parallel.Map(context.Background(), len(batch), func(i int) ([]byte, error) {
			return json.Marshal(batch[i])
		})
		if err != nil {
			return err
		}
		for _, own := range texts {
			_, _ = buffered.WriteString(separator)
			_, _ = buffered.Write(own)
			separator = ","
		}
	}
	_, _ = buffered.Write(append(text[end:], '\n'))
	return buffered.Flush()
}

// Load reads a model that [Save] wrote, in this release or an earlier one.
func Load(path string) (*Model, error) {
	text, err := readSaved(path, ErrModel)
	if err != nil {
		return nil, err
	}
	model := new(Model)
	if err := model.UnmarshalJSON(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return model, nil
}

// largestFile bounds a model, and a summary when it is unpacked.
const largestFile int64 = 4 << 30

// readSaved returns the whole of a file that is within the limit, or else an error of a class.
func readSaved(path string, class error) ([]byte, error) {
	info, err := os.Stat(path)
	if err == nil && (info.Size() > largestFile || info.Mode()&os.ModeDevice != 0) {
		return nil, fault.Of(class, "%s is no ordinary file, or is over the limit of %d GB", path, largestFile>>30)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	return content, nil
}

// checkDensity refuses JSON whose objects are so many and so empty that they would take far more memory than their
// text.
func checkDensity(text []byte) error {
	const free, fewestBytes = 10_000, 32
	if objects := bytes.Count(text, []byte{'{'}); objects > free+len(text)/fewestBytes {
		return fmt.Errorf("it has %d objects, which is over the limit of one in %d bytes", objects, fewestBytes)
	}
	return nil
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
	if err := checkDensity(text); err != nil {
		return fault.Of(ErrModel, "this is not a model: %v", err)
	}
	var file modelFile
	damage, label := json.Unmarshal(text, &file), &file.formatLabel
	// The label may stand after whatever stopped the reading, and says best what is wrong.
	if damage != nil {
		if err := json.Unmarshal(text, label); err != nil {
			return explainJSON(text, err)
		}
	}
	switch {
	case label.Format != formatName || label.Version < 1:
		return fault.Of(ErrModel, "this is not a model: it lacks \"format\": %q with a version", formatName)
	case label.Version > formatVersion:
		return fault.Of(ErrNewerModel,
			"the model has format version %d, and this release reads up to version %d; install a newer release",
			label.Version, formatVersion)
	case damage != nil:
		return fault.Of(ErrModel, "the model is damaged: %v", damage)
	}
	if err := file.upgrade(); err != nil {
		return fault.Of(ErrModel, "the model is damaged: %v", err)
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
