package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/cli"
	"github.com/kindred/kindred/internal/mattest"
)

// TestMain lets the test's own binary stand in for the commands.
func TestMain(m *testing.M) {
	switch os.Getenv("KINDRED_ROLE") {
	case "cluster":
		main()
	case "sysid":
		os.Exit(cli.Sysid().Main())
	case "imitate":
		os.Exit(cli.Imitate().Main())
	}
	os.Exit(m.Run())
}

// process is ended with the test.
type process struct {
	*exec.Cmd
	output bytes.Buffer
}

func start(t *testing.T, role, program string, args ...string) *process {
	p := &process{Cmd: exec.Command(program, args...)}
	p.Env, p.Stdout, p.Stderr = append(os.Environ(), "KINDRED_ROLE="+role), &p.output, &p.output
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.kill)
	return p
}

func (p *process) kill() { _, _ = p.Process.Kill(), p.Wait() }

func command(t *testing.T, role string, args ...string) *process {
	return start(t, role, mattest.Must(os.Executable()), args...)
}

// dealt generates a fleet, and deals its logs in turn to the folders a, b and c.
func dealt(t *testing.T) {
	t.Chdir(t.TempDir())
	if generate := command(t, "sysid", "generate", "--out", "all", "--plants", "15"); generate.Wait() != nil {
		t.Fatal(&generate.output)
	}
	for i, path := range mattest.Must(filepath.Glob("all/*.csv")) {
		site := string(rune('a' + i%3))
		if err := os.MkdirAll(site, 0o777); err != nil || os.Link(path, filepath.Join(site, filepath.Base(path))) != nil {
			t.Fatal("cannot deal out", path)
		}
	}
}

func serve(t *testing.T, site string) *process {
	return command(t, "cluster", "worker", "--site", site, "--folder", site)
}

var fit = []string{
	"fit", "--states", "current_A,*_rad*", "--inputs", "voltage_V,brake_Nm", "--lags", "1", "--data", "*.csv",
}

func TestTheModelIsTheLocalOneWhateverDies(t *testing.T) {
	temporal := newServer(t)
	dealt(t)
	workers := []*process{serve(t, "a"), serve(t, "b"), serve(t, "c")}
	gate, args := newGateway(t), append(fit, "--sites", "a,b,c")
	client := command(t, "cluster", args...)
	gate.advance(t, 7)
	workers[1].kill()
	serve(t, "b")
	gate.advance(t, 7)
	temporal.kill()
	temporal.restart(t)
	gate.advance(t, 7)
	if err := client.Process.Signal(os.Interrupt); err != nil || client.Wait() == nil {
		t.Fatalf("the client had ended before it was interrupted: %s", &client.output)
	}
	expectResumed(t, gate, args)
	t.Log(temporal.workflows(), "workflows, and", gate.answered.Load(), "queries")
}

func TestSitesNameWildCellsAndEachOthersCopies(t *testing.T) {
	newServer(t)
	dealt(t)
	lines := strings.Split(string(mattest.Must(os.ReadFile("all/servo-01.csv"))), "\n")
	cells := strings.Split(lines[100], ",")
	cells[2] = "99999"
	lines[100] = strings.Join(cells, ",")
	if err := errors.Join(os.WriteFile("a/servo-01.csv", []byte(strings.Join(lines, "\n")), 0o666),
		os.Link("b/servo-02.csv", "a/twin.csv")); err != nil {
		t.Fatal(err)
	}
	serve(t, "a")
	serve(t, "b")
	client := command(t, "cluster", append(fit, "--sites", "a,b")...)
	if client.Wait() != nil {
		t.Fatal(&client.output)
	}
	for _, want := range []string{`servo-01.csv: line 101, column "motor_rad_s": 99999`, "only servo-02 counts"} {
		if !strings.Contains(client.output.String(), want) {
			t.Errorf("%q is not in %s", want, &client.output)
		}
	}
}

func TestLogsThatAreMendedAfterAnInterruptAreReadAgain(t *testing.T) {
	newServer(t)
	gate := newGateway(t)
	dealt(t)
	if err := errors.Join(os.Rename("all", "logs[1]"), os.Symlink("logs[1]", "all")); err != nil {
		t.Fatal(err)
	}
	command(t, "cluster", "worker", "--site", "only", "--folder", "logs[1]")
	args := append(fit, "--sites", "only", "--plant-pattern", `^(servo-\d+)`)
	client := command(t, "cluster", args...)
	gate.advance(t, 5)
	client.kill()
	if err := os.WriteFile("all/servo-01.csv", mattest.Must(os.ReadFile("all/later/newcomer.csv")), 0o666); err != nil {
		t.Fatal(err)
	}
	expectResumed(t, gate, args)
}

func expectTheLocalModel(t *testing.T) {
	got := mattest.Must(fleet.Load("model.json"))
	want := mattest.Must(fleet.Fit(t.Context(), datasets.Files{Paths: []string{"all"}},
		fleet.Settings{States: got.States, Inputs: got.Inputs, Lags: 1}))
	mattest.Near(t, "phi", got.Phi, want.Phi, 1e-8)
	mattest.Within(t, "the residuals' correlation", got.Whiteness.Correlation, want.Whiteness.Correlation, 1e-8)
	for i := range want.Plants {
		mattest.Near(t, "[A B] of "+want.Plants[i].Name, got.Coefficients(&got.Plants[i]),
			want.Coefficients(&want.Plants[i]), 1e-8)
		mattest.Near(t, "its error bars", got.Plants[i].Std(), want.Plants[i].Std(), 1e-8)
	}
}

func TestFaultsAreNamed(t *testing.T) {
	newServer(t)
	dealt(t)
	if os.WriteFile("b/servo-99.csv",
		[]byte("current_A,motor_rad_s,twist_rad,load_rad_s,voltage_V,brake_Nm\n1,2,3,4,5,6\n1,2,3,4,high,6\n"),
		0o666) != nil ||
		os.Symlink("../all/servo-01.csv", "c/linked.csv") != nil {
		t.Fatal("cannot spoil the logs")
	}
	serve(t, "a")
	serve(t, "b")
	serve(t, "c")
	command(t, "cluster", "worker", "--site", "twin", "--folder", "a")
	for says, args := range map[string][]string{
		"site absent: it has had no worker":                        {"--sites", "absent", "--wait", "2s"},
		`site b: servo-99.csv: line 3, column "voltage_V": "high"`: {"--sites", "a,b"},
		"site c: a log or the manifest is missing or lies outside": {"--sites", "c"},
		"site a: a log or the manifest is missing or lies outside": {"--sites", "a", "--data", "../all"},
		`"servo-01" is at both a and twin`:                         {"--sites", "a,twin"},
		"impossible rank":                                          {"--sites", "a", "--rank", "9"},
	} {
		expectFailure(t, command(t, "cluster", append(fit, args...)...), says)
	}
}
