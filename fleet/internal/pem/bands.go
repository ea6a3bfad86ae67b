package pem

import (
	"math"
	"math/bits"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
)

// bandEdges are a third of an octave apart, in radians a sample. A log should have ten samples in a period of the
// fastest mode that matters, so all that is faster is one band.
var bandEdges = append(floats.LogSpan(make([]float64, 40), math.Pi/5/(1<<13), math.Pi/5), math.Pi)

// bandMiddles has an angle for each band.
var bandMiddles = floats.ScaleTo(make([]float64, len(bandEdges)-1), math.Sqrt(bandEdges[1]/bandEdges[0]),
	bandEdges[:len(bandEdges)-1])

// bandsOf returns the energy of an input between each two bandEdges, given its changes in each stretch.
func bandsOf(stretches [][]float64) []float64 {
	// The answer to a stretch's last changes is not logged, and an abrupt end would leak into every band.
	const fading = 8
	energies := make([]float64, len(bandEdges)-1)
	for _, changes := range stretches {
		padded := make([]float64, 1<<bits.Len(uint(len(changes))))
		for k, change := range changes {
			left := min(fading*float64(len(changes)-k)/float64(len(changes)), 1)
			padded[k] = change * (1 - math.Cos(math.Pi*left)) / 2
		}
		for k, c := range fourier.NewFFT(len(padded)).Coefficients(nil, padded) {
			angle := 2 * math.Pi * float64(k) / float64(len(padded))
			if above, _ := slices.BinarySearch(bandEdges[:len(energies)], angle); above > 0 {
				energies[above-1] += real(c*cmplx.Conj(c)) / (1 - math.Cos(angle)) / float64(len(padded))
			}
		}
	}
	return energies
}

// isAsRichAsAStep compares a band's energy with that of one step of about a tenth of the input's range.
func isAsRichAsAStep(energies []float64, band int) bool {
	const step = 0.2
	return energies[band] >= step*step/(2*math.Pi)*(1/math.Tan(bandEdges[band]/2)-1/math.Tan(bandEdges[band+1]/2))
}

// turnsIn counts a band's slowest swings in so many rows.
func turnsIn(rows, band int) float64 { return bandEdges[band] * float64(rows) / (2 * math.Pi) }

// Unsampled asks a plant whether its inputs have frequencies that a sample of so many rows lacks. A sweep's do, and so
// does an input that moves only late in the log.
type Unsampled struct {
	Units structure.Units
	Rows  int
}

// Answer makes it an [ask.Question].
func (q Unsampled) Answer(p *Plant) bool {
	// Under fewestTurns in a stretch, a band holds so few lines that it may be empty by chance.
	const fewestTurns, faint = 30, 0.01
	whole := p.Rows(q.Units)
	sample := whole.Within(q.Rows)
	share := float64(structure.Pairs(sample.Stretches)) / float64(structure.Pairs(whole.Stretches))
	for input := 0; input < len(p.layout.Inputs) && share < 1; input++ {
		all := bandsOf(stepsOf(whole, input))
		for band, energy := range bandsOf(stepsOf(sample, input)) {
			isResolved := turnsIn(sample.Longest(), band) > fewestTurns
			if isResolved && isAsRichAsAStep(all, band) && energy < faint*share*all[band] {
				return true
			}
		}
	}
	return false
}

// stepsOf returns an input's change at each pair of each stretch. The first is 0.
func stepsOf(rows *structure.Rows, input int) (all [][]float64) {
	for _, stretch := range rows.Stretches {
		all = append(all, differenced(stretch.Col(rows.Layout.StateSize()+input)))
	}
	return all
}

func differenced(values []float64) []float64 {
	for k := len(values) - 1; k >= 0; k-- {
		values[k] -= values[max(k-1, 0)]
	}
	return values
}

// isSweep reports whether two quarters of an input each hold nearly all of some band, and a good part of their own
// motion lies there. It overwrites the values.
func isSweep(values []float64) bool {
	const quarters, fewestTurns, nearlyAll, goodPart = 4, 8, 0.9, 0.05
	length, total := len(values)/quarters, make([]float64, len(bandEdges)-1)
	var parts [][]float64
	for changes := differenced(values); len(parts) < quarters; changes = changes[length:] {
		parts = append(parts, bandsOf([][]float64{changes[:length]}))
		floats.Add(total, parts[len(parts)-1])
	}
	owners := 0
	for _, part := range parts {
		own := 0.0
		for band, energy := range part {
			if turnsIn(length, band) > fewestTurns && energy > nearlyAll*total[band] {
				own += energy
			}
		}
		if own > goodPart*floats.Sum(part) {
			owners++
		}
	}
	return owners > 1
}
