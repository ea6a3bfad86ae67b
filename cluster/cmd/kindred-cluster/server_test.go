package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kindred/kindred/internal/mattest"
)

// server is Temporal on a free loopback port, with its state in a file so that it can restart.
type server struct {
	*process
	port, database string
}

// starts is how often the development server is tried. It can fail to come up on a busy machine.
const starts = 3

func newServer(t *testing.T) *server {
	mattest.Need(t, "temporal", "--version")
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "TEMPORAL_") {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	t.Setenv("TEMPORAL_CONFIG_FILE", filepath.Join(t.TempDir(), "none.toml"))
	t.Setenv("TEMPORAL_VERSION_CHECK_DISABLED", "1")
	for range starts {
		// A start that fails may leave half a database.
		s := &server{port: freePort(t), database: filepath.Join(t.TempDir(), "temporal.db")}
		t.Setenv("TEMPORAL_ADDRESS", "127.0.0.1:"+s.port)
		if s.comesUp(t) {
			return s
		}
	}
	t.Fatal("the server does not start")
	return nil
}

// freePort is below the range that the system hands out, from which the server takes its other ports.
func freePort(t *testing.T) string {
	for port := 20000 + os.Getpid()%10000; port < 32768; port++ {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			listener.Close()
			return fmt.Sprint(port)
		}
	}
	t.Fatal("no port is free")
	return ""
}

func (s *server) restart(t *testing.T) {
	for range starts {
		if s.comesUp(t) {
			return
		}
	}
	t.Fatal("the server does not start again")
}

func (s *server) comesUp(t *testing.T) bool {
	// Only the process is ever killed, so its writes need not wait for a disk that a compiler keeps busy.
	s.process = start(t, "", "temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", s.port,
		"--db-filename", s.database, "--sqlite-pragma", "synchronous=OFF",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false")
	if within(time.Minute, func() bool { return s.workflows() >= 0 }) {
		return true
	}
	s.kill()
	t.Logf("the server did not come up (%v): %s", s.ProcessState, &s.output)
	return false
}

// workflows counts those so far, or is −1 while the server cannot be reached.
func (s *server) workflows() (count int) {
	output, _ := exec.Command("temporal", "workflow", "count").Output()
	if _, err := fmt.Sscanf(string(output), "Total: %d", &count); err != nil {
		return -1
	}
	return count
}

func within(patience time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if !within(3*time.Minute, holds) {
		t.Fatalf("gave up waiting until %s", what)
	}
}
