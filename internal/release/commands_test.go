package release

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kindred/kindred/internal/mattest"
)

var root = mattest.Must(filepath.Abs("../.."))

// TestMain installs the commands and puts them first on the PATH.
func TestMain(m *testing.M) {
	bin := mattest.Must(os.MkdirTemp("", "kindred-bin-"))
	defer os.RemoveAll(bin)
	install := exec.Command("go", "install", "-C", root, "-buildvcs=false", "./cmd/...")
	install.Env = append(os.Environ(), "GOBIN="+bin)
	if output, err := install.CombinedOutput(); err != nil {
		log.Panicf("%v: %s", err, output)
	}
	// Some tests run the commands as another user.
	if err := os.Chmod(bin, 0o755); err != nil {
		log.Panic(err)
	}
	os.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	m.Run()
}

// withExamples moves to a new folder that holds a copy of the examples.
func withExamples(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.CopyFS("examples", os.DirFS(filepath.Join(root, "examples"))); err != nil {
		t.Fatal(err)
	}
}

// shell runs lines that must all succeed, and returns their standard output.
func shell(t *testing.T, script string) string {
	t.Helper()
	mattest.Need(t, "sh", "-c", "true")
	output, err := exec.Command("sh", "-ec", script).Output()
	if failure, exited := err.(*exec.ExitError); exited {
		t.Fatalf("%s\n%v: %s", script, err, failure.Stderr)
	} else if err != nil {
		t.Fatal(err)
	}
	return string(output)
}

func read(path string) string { return string(mattest.Must(os.ReadFile(path))) }

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

const (
	servo      = " --states 'current_A,*_rad*' --inputs voltage_V,brake_Nm "
	expert     = " --states 'current_A,*_rad*' --inputs voltage_V "
	fitExample = "sysid fit --data examples/runs" + servo
)

func TestCoresAndTheOrderOfFilesChangeNoByte(t *testing.T) {
	withExamples(t)
	shell(t, "sysid generate --out noisy --plants 6 --rows 400 --feedback --sensor-noise '*_rad_s=0.8'")
	for folder, command := range map[string]string{
		"noisy":          "sysid fit" + servo,
		"examples/runs":  "sysid summarize --lags 2" + servo,
		"examples/demos": "imitate train" + expert,
	} {
		first := shell(t, "rm -f one; GOMAXPROCS=1 "+command+"--out one --data "+folder+"/*.csv; mv one first")
		second := shell(t, "GOMAXPROCS=2 "+command+"--out one --data $(ls -r "+folder+"/*.csv)")
		if first != second || read("first") != read("one") {
			t.Errorf("%s: the outputs differ", command)
		}
	}
}
