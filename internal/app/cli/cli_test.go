package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

var commands = map[string]Command{"sysid": Sysid(), "imitate": Imitate()}

func TestMain(m *testing.M) {
	mains := map[string]func(){}
	for name, command := range commands {
		mains[name] = func() { os.Exit(command.Main()) }
	}
	testscript.Main(m, mains)
}

func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("SERVO", "--states=current_A,motor_rad_s,twist_rad,load_rad_s")
			return os.CopyFS(env.WorkDir, os.DirFS(examples))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": expectStatus, "await": awaitFile},
	})
}

// expectStatus is "status N COMMAND…", which runs a command that must exit with N.
func expectStatus(script *testscript.TestScript, _ bool, args []string) {
	var exit interface{ ExitCode() int }
	if err := script.Exec(args[1], args[2:]...); !errors.As(err, &exit) || strconv.Itoa(exit.ExitCode()) != args[0] {
		script.Fatalf("got %v, want the exit status %s", err, args[0])
	}
}

// awaitFile is "await FILE", which waits until a command in the background has written it.
func awaitFile(script *testscript.TestScript, _ bool, args []string) {
	for range 600 {
		if _, err := os.Stat(script.MkAbs(args[0])); err == nil {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	script.Fatalf("%s was never written", args[0])
}

var fitExample = []string{"fit", "--data", "../../../examples/runs", "--states", "current_A,*_rad*",
	"--inputs", "voltage_V,brake_Nm",
	"--out"}

func TestAnInterruptLeavesTheOldModel(t *testing.T) {
	const old = `{"format":"kindred-model"}`
	folder := t.TempDir()
	path := filepath.Join(folder, "model.json")
	if err := os.WriteFile(path, []byte(old), 0o666); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var stderr bytes.Buffer
	status := Sysid().run(ctx, append(fitExample, path), io.Discard, &stderr)
	text, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(folder); status != 1 || string(text) != old || len(entries) != 1 ||
		!strings.Contains(stderr.String(), "interrupted") {
		t.Errorf("status %d, %d files, and the message %q", status, len(entries), &stderr)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestAResultThatCannotBeWrittenIsAFailure(t *testing.T) {
	var stderr bytes.Buffer
	status := Sysid().run(t.Context(), append(fitExample, filepath.Join(t.TempDir(), "model.json")), fullDisk{}, &stderr)
	if status != 1 || !strings.Contains(stderr.String(), "no space left") {
		t.Errorf("status %d, and the message %q", status, &stderr)
	}
}

func TestEveryVerbHasHelpWithExamples(t *testing.T) {
	for name, command := range commands {
		for _, v := range command.verbs {
			var stdout bytes.Buffer
			if status := command.run(t.Context(), []string{v.name, "--help"}, &stdout, io.Discard); status != 0 ||
				!strings.Contains(stdout.String(), "Examples:\n  "+name+" "+v.name) {
				t.Errorf("%s %s: status %d, and the help %q", name, v.name, status, &stdout)
			}
		}
	}
}
