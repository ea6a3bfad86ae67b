package statespace

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/internal/linalg"
)

// A fleet's resonances differ by many times their widths. In a general basis the way from one plant to another is then
// a narrow, curved valley, which neither a search nor a normal prior can follow. So each resonance gets two states of
// its own, like a position and a speed. Their block of A is [1 w; p q], whose polynomial is linear in p and q.

// ringing returns the places of the upper poles that make half a turn within their time constant, and a radian
// within a subspace's past. The slowest comes first.
func ringing(poles []complex128) (places []int) {
	for i, pole := range poles {
		if s := cmplx.Log(pole); imag(pole) > 0 && imag(s) > max(math.Pi*math.Abs(real(s)), 1.0/longestPast) {
			places = append(places, i)
		}
	}
	slices.SortFunc(places, func(a, b int) int { return cmp.Compare(cmplx.Phase(poles[a]), cmplx.Phase(poles[b])) })
	return places
}

// separateModes changes the basis of a system whose states have unit variance, so that its resonances come first, each
// in a block of its own. It returns their number.
func separateModes(s innovations.System) int {
	var eigen mat.Eigen
	if !s.M.Finite() || !eigen.Factorize(s.A().Dense(), mat.EigenBoth) {
		return 0
	}
	n, modes := s.Order, ringing(eigen.Values(nil))
	if modes == nil {
		return 0
	}
	var left, right mat.CDense
	eigen.LeftVectorsTo(&left)
	eigen.VectorsTo(&right)
	change, shapes := linalg.New(n, n), linalg.New(2*len(modes), n)
	for i, mode := range modes {
		position, speed := change.Row(2*i), change.Row(2*i+1)
		for j := range n {
			position[j] = real(left.At(j, mode))
			shapes.Row(2 * i)[j], shapes.Row(2*i + 1)[j] = real(right.At(j, mode)), imag(right.At(j, mode))
		}
		floats.Scale(1/floats.Norm(position, 2), position)
		floats.SubTo(speed, s.A().TMulVec(position), position)
		floats.Scale(1/floats.Norm(speed, 2), speed)
	}
	// The other states are those that no resonance moves.
	_, axes := linalg.EigenSym(linalg.Gram(shapes))
	change.RowRange(shapes.Rows, n).Copy(axes.RowRange(shapes.Rows, n))
	inverse, isFinite := linalg.Solve(change, linalg.Identity(n))
	if !isFinite {
		return 0
	}
	s.M.RowRange(0, n).Copy(linalg.Mul(change, s.M.RowRange(0, n)))
	s.M.ColRange(0, n).Copy(linalg.Mul(s.M.ColRange(0, n), inverse))
	return len(modes)
}

// modalPins returns the entries that keep so many resonances in their blocks: those that would join a block to other
// states, its first row, and its share of the output that shows it best.
func modalPins(s innovations.System, modes int) (places []int) {
	for row := range s.Order {
		for col := range s.Order {
			if min(row, col) < 2*modes && (row/2 != col/2 || row%2 == 0) {
				places = append(places, s.At(row, col))
			}
		}
	}
	for first := 0; first < 2*modes; first += 2 {
		output := floats.MaxIdx(linalg.Outer(s.C().ColRange(first, first+2)).Diag())
		places = append(places, s.At(s.Order+output, first), s.At(s.Order+output, first+1))
	}
	return places
}
