//go:build !purego

package table

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

// decimals reads cells of a padded line, from a place on, into their slots among the values. It stops at a
// slot of −1, and at any cell that is not plainly a decimal. It returns how many it read, and where the next starts.
func decimals(text []byte, at, end int, separator byte, slots []int, values []float64) (count, next int) {
	if !hasVectors {
		return 0, at
	}
	// The kernel checks no bounds, so touch the far ends here.
	_, _ = text[at-margin], text[end+margin-1]
	if count, at = decimalsInFours(text, at, end, separator, slots, values); at > end {
		return count, at
	}
	more, next := decimalsAVX2(text, at, end, separator, slots[count:], values)
	return count + more, next
}

//go:noescape
func decimalsAVX2(text []byte, at, end int, separator byte, slots []int, values []float64) (count, next int)

//go:noescape
func decimalsInFours(text []byte, at, end int, separator byte, slots []int, values []float64) (count, next int)
