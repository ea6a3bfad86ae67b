//go:build !amd64 || purego

package linalg

func copyByVectors(int, int, []float64, int, []float64, int) bool      { return false }
func transposeByVectors(int, int, []float64, int, []float64, int) bool { return false }
func dotByVectors(_, _ []float64) (float64, bool)                      { return 0, false }
func stepsByVectors(_ *Matrix, _, _ []float64) bool                    { return false }
func shiftByVectors(_ *Matrix, _, _ []float64) int                     { return 0 }

func recurByVectors(*Recurrence, *Step, *Matrix, int, int) bool { return false }
