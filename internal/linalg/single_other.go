//go:build !amd64 || purego

package linalg

func hasSingle() bool { return false }

func narrow(int, int, []float64, int, []float32, int)                                          {}
func singlePanel(_, _, _ int, _ float64, _ *float32, _, _ int, _ *float32, _ []float64, _ int) {}
