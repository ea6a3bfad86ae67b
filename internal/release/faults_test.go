//go:build unix

package release

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/mattest"
)

// writers are calls that write a file, with its name last.
var writers = []string{
	fitExample + "--out out/old.json",
	"sysid few-shot --model model.json --data examples/runs/new --out out/old.json",
	"sysid track --model model.json --data examples/runs/servo-01.csv --out out/old.json",
	"sysid lqr --model model.json --plant servo-01 --out out/old.json",
	"sysid predict --model model.json --data examples/runs --out out/old.csv",
	"sysid report --model model.json --out out/old.html",
	"sysid export --model model.json --plant servo-01 --out out/old.mat",
	"sysid summarize --data examples/runs --lags 1" + servo + "--out out/old.summary",
}

// expectOldOutputs runs every writer under a fault.
func expectOldOutputs(t *testing.T, says string, underFault func(call string) *exec.Cmd) {
	withExamples(t)
	shell(t, fitExample)
	for _, call := range writers {
		path := call[strings.LastIndex(call, " ")+1:]
		shell(t, "mkdir out; "+call+"; printf old >> "+path+"; chmod -R a+rX ..")
		old := read(path)
		command := underFault(call)
		output, _ := command.CombinedOutput()
		if command.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), "cannot write "+path+": "+says) {
			t.Errorf("%s: %v, and the message %q", call, command.ProcessState, output)
		}
		if left := mattest.Must(os.ReadDir("out")); len(left) != 1 || read(path) != old {
			t.Errorf("%s: left %v, with %.20q in the old file", call, left, read(path))
		}
		shell(t, "chmod u+w out; rm -rf out")
	}
}

// A limit on the size of files fails a write partway, as a full disk does.
func TestAFullDiskLeavesTheOldOutput(t *testing.T) {
	expectOldOutputs(t, "file too large", func(call string) *exec.Cmd {
		return exec.Command("sh", "-c", "ulimit -f 1; exec "+call)
	})
}

func TestAReadOnlyFolderLeavesTheOldOutput(t *testing.T) {
	expectOldOutputs(t, "permission denied", func(call string) *exec.Cmd {
		shell(t, "chmod 555 out")
		command := exec.Command("sh", "-c", "exec "+call)
		// Permissions do not bind root, so the command drops its privileges.
		if nobody := uint32(65534); os.Geteuid() == 0 {
			command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		return command
	})
}

func TestAReadOnlyFileIsKept(t *testing.T) {
	expectOldOutputs(t, "it is read-only", func(call string) *exec.Cmd {
		return exec.Command("sh", "-c", "chmod a-w out/*; exec "+call)
	})
}

func TestAnOutputReplacesOnlyItsOwnKindOrAnEmptyFile(t *testing.T) {
	withExamples(t)
	shell(t, fitExample+"; mkdir out; sysid lqr --model model.json --plant servo-01 --out gain.json")
	const export = "sysid export --model gain.json --plant servo-01 --out out/"
	calls := append(slices.Clone(writers), export+"gain.h", export+"gain.npz", export+"gain.csv",
		"sysid predict --model model.json --data examples/runs --json --out out/lines.json")
	others := map[string]string{
		"a log": read("examples/runs/servo-01.csv"), "a header": "/* Mine. */\n", "a truth": read("examples/runs/truth.json"),
	}
	for _, call := range calls {
		path := call[strings.LastIndex(call, " ")+1:]
		shell(t, ": > "+path+"; "+call+"; "+call)
		others[path] = read(path)
	}
	for _, call := range calls {
		path := call[strings.LastIndex(call, " ")+1:]
		for name, content := range others {
			// Predictions are one kind, as CSV or as JSON.
			if name == path || strings.Contains(call, "predict") &&
				strings.Contains(content[:min(len(content), 200)], "predicted") {
				continue
			}
			write(t, path, content)
			output, _ := exec.Command("sh", "-c", call).CombinedOutput()
			if !strings.Contains(string(output), "something other than") || read(path) != content {
				t.Errorf("%s, over %s: %q", call, name, output)
			}
		}
	}
	write(t, "log.csv", others["a log"])
	if exec.Command("sh", "-c", "sysid fit --data -"+servo+"--out log.csv < log.csv").Run() == nil ||
		read("log.csv") != others["a log"] {
		t.Error("a fit replaced its standard input")
	}
}

func TestAClosedPipeLosesNoModel(t *testing.T) {
	withExamples(t)
	for _, call := range []string{fitExample + "--out model.json",
		"sysid track --model model.json --data examples/runs/servo-01.csv --every 1 --out track.json"} {
		reader, writer, err := os.Pipe()
		if err := errors.Join(err, reader.Close()); err != nil {
			t.Fatal(err)
		}
		command := exec.Command("sh", "-c", "exec "+call)
		command.Stdout = writer
		if err := command.Run(); err == nil {
			t.Errorf("%s: the lost output went unreported", call)
		}
		writer.Close()
		mattest.Must(fleet.Load(call[strings.LastIndex(call, " ")+1:]))
	}
}

// A tracker that saves after every row is nearly always in the middle of a write.
func TestASignalDuringAWriteLeavesAWholeModel(t *testing.T) {
	withExamples(t)
	shell(t, fitExample+"; sysid generate --out long --plants 1 --rows 20000")
	for try := range 12 {
		path := fmt.Sprintf("track%d.json", try)
		command := exec.Command("sysid", "track", "--model", "model.json", "--data", "long/servo-01.csv",
			"--follow", "--save-every", "1",
			"--out", path)
		command.Env = append(os.Environ(), "TMPDIR="+t.TempDir())
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			if _, err := os.Stat(path); err == nil {
				break
			}
		}
		time.Sleep(time.Duration(try) * 700 * time.Microsecond)
		signal := []os.Signal{os.Kill, os.Kill, os.Interrupt}[try%3]
		if err := errors.Join(command.Process.Signal(signal), command.Wait()); (err == nil) != (signal == os.Interrupt) {
			t.Errorf("after the signal to %v, got %v", signal, err)
		}
		mattest.Must(fleet.Load(path))
	}
}
