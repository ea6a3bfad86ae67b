package mattest

import (
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"
)

// ReportPeakMemory watches what the runtime holds of the system's memory, until the function that it returns reports
// the most.
func ReportPeakMemory(b *testing.B) (report func()) {
	debug.FreeOSMemory()
	stop, peak := make(chan struct{}), make(chan uint64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for most := uint64(0); ; {
			metrics.Read(samples)
			most = max(most, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case <-stop:
				peak <- most
				return
			case <-time.After(2 * time.Millisecond):
			}
		}
	}()
	return func() {
		close(stop)
		b.ReportMetric(float64(<-peak)/1e6, "peak-MB")
	}
}
