package fleet_test

import (
	"runtime/debug"
	"testing"
)

// TestMain spares the collector, which would otherwise take a fifth of the time on so small a heap.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}
