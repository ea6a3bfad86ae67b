//go:build !purego

package table

import "testing"

func TestWholeLinesWithoutWideVectors(t *testing.T) {
	if !hasVectors {
		t.Skip("this processor has no AVX2")
	}
	defer func(had bool) { hasWideVectors = had }(hasWideVectors)
	hasWideVectors = false
	if share := checkWholeLines(t); share < 0.5 {
		t.Errorf("the kernels took only %.0f%% of the cells", 100*share)
	}
}
