package atomicfile_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/kindred/kindred/internal/atomicfile"
	"github.com/kindred/kindred/internal/mattest"
)

const old = `{"format":"kindred-model"}`

func TestAFileIsStagedBesideItsTargetAndAFailureLeavesTheOldOne(t *testing.T) {
	folder, failure := t.TempDir(), errors.New("interrupted")
	path := filepath.Join(folder, "model.json")
	if err := atomicfile.Model.Write(path, []byte(old)); err != nil {
		t.Fatal(err)
	}
	err := atomicfile.Model.Stream(path, func(file io.Writer) error {
		mattest.Must(io.WriteString(file, "new"))
		if len(mattest.Must(os.ReadDir(folder))) != 2 {
			t.Error("the new file is not beside the old")
		}
		return failure
	})
	if err != failure || string(mattest.Must(os.ReadFile(path))) != old || len(mattest.Must(os.ReadDir(folder))) != 1 {
		t.Errorf("got %v, and the old file is changed or not alone", err)
	}
}
