package innovations

import (
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// loggedDrives counts the inputs and disturbances, of which the system may have a copy for each output.
func (f *Form) loggedDrives() int {
	if f.ByChannel {
		return f.Drives / f.Outputs
	}
	return f.Drives
}

// sources returns the logged column of each output, and then of each of the system's drives.
func (f *Form) sources() []int {
	columns := linalg.Indices(f.Outputs + f.Drives)
	for j := range f.Drives {
		columns[f.Outputs+j] = f.Outputs + j%f.loggedDrives()
	}
	return columns
}

// Copied takes an entry for each logged column, and returns one for each of the system's columns.
func (f *Form) Copied(entries []float64) []float64 { return linalg.Picked(entries, f.sources()) }

// logs returns [structure.Rows.Logs] with the system's columns.
func (f *Form) logs(rows *structure.Rows, feedthrough bool) []linalg.Matrix {
	return structure.PickColumns(rows.Logs(feedthrough), f.sources())
}

// merged takes a column for each of the system's drives, and adds up the copies of each logged drive.
func (f *Form) merged(m linalg.Matrix) linalg.Matrix {
	logged := f.loggedDrives()
	sum := m.ColRange(0, logged).Clone()
	for first := logged; first < f.Drives; first += logged {
		sum.Add(1, m.ColRange(first, first+logged))
	}
	return sum
}
