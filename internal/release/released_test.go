package release

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/kindred/kindred/internal/mattest"
)

// unpackReleased adds to the present folder what the last release showed its users.
func unpackReleased(t *testing.T) {
	archive := mattest.Must(txtar.ParseFile(filepath.Join(root, "internal/release/testdata/released.txtar")))
	if err := os.CopyFS(".", mattest.Must(txtar.FS(archive))); err != nil {
		t.Fatal(err)
	}
}

// inAnotherModule moves to a new one, which requires this checkout.
func inAnotherModule(t *testing.T) {
	t.Chdir(t.TempDir())
	path := strings.TrimSuffix(module, "/")
	own := strings.Replace(read(root+"/go.mod"), path, "example.com/rig", 1)
	write(t, "go.mod", own+fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", path, root))
	write(t, "go.sum", read(root+"/go.sum"))
}

func TestTheReleasedTutorialRuns(t *testing.T) {
	withExamples(t)
	unpackReleased(t)
	printed := shell(t, read("readme.sh")+read("tutorial.sh"))
	for _, header := range []string{"loop.h", "expert.h"} {
		if !strings.Contains(read(header), "_step(") || strings.Contains(read(header), "not vouched for") {
			t.Errorf("%s is no controller that is vouched for:\n%s", header, printed)
		}
	}
}

func TestTheReleasedExamplesCompile(t *testing.T) {
	inAnotherModule(t)
	unpackReleased(t)
	shell(t, "go vet ./...")
}
