package structure

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/cmplxs"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/traits"
	"github.com/kindred/kindred/internal/linalg"
)

// Shown returns, for each of a plant's poles, whether it shows in the response. A black box also has poles that only
// fit the noise, which a zero all but cancels. A pole shows if striking it out, with its nearest zero, changes some
// channel's response at the pole's frequency by a fair part and by [LeastEffect] standard errors. An unstable pole
// always shows, as does every pole of a plant with no inputs.
func Shown(p Plant, poles []traits.Root) ([]bool, error) {
	const fairPart, slowest = 0.2, 1e-6
	s := p.StateSpace()
	shown, angles := make([]bool, len(poles)), make([]float64, len(poles))
	for i, pole := range poles {
		shown[i], angles[i] = s.B.Cols == 0 || cmplx.Abs(pole.Z) >= 1, min(max(pole.Rate.Value, slowest), math.Pi)
	}
	for input := range s.B.Cols {
		responses, err := p.Response(angles, FromInput(input, s.B.Cols, s.C.Rows, len(angles)))
		if err != nil {
			return nil, err
		}
		for output, response := range responses {
			zeros, err := control.System{
				A: s.A.Dense(), B: s.B.ColRange(input, input+1).Dense(), C: s.C.RowRange(output, output+1).Dense(),
				D: s.D.Block(output, input, 1, 1).Dense(),
			}.Zeros()
			if err != nil && !errors.Is(err, control.ErrIllConditioned) {
				return nil, err
			}
			for i, g := range response {
				part, pole := 1.0, poles[i].Z
				if len(zeros) > 0 {
					zero := zeros[cmplxs.NearestIdx(zeros, pole)]
					sureGap := cmplx.Abs(pole-zero) - linalg.Confidence*poles[i].Deviation
					part = min(sureGap/cmplx.Abs(cmplx.Rect(1, angles[i])-zero), 1)
				}
				shown[i] = shown[i] || part > fairPart && part*cmplx.Abs(g.Value) > LeastEffect*math.Sqrt(g.Variance)
			}
		}
	}
	return shown, nil
}

// IsShown reports whether a zero is sure, and is no partner of a pole that does not show.
func IsShown(zero traits.Root, poles []traits.Root, shown []bool) bool {
	upper := slices.DeleteFunc(linalg.Indices(len(poles)), func(i int) bool { return imag(poles[i].Z) < 0 })
	if len(upper) == 0 {
		return true
	}
	distance := func(i int) float64 { return cmplx.Abs(poles[i].Z - zero.Z) }
	nearest := slices.MinFunc(upper, func(a, b int) int { return int(math.Copysign(1, distance(a)-distance(b))) })
	return shown[nearest] && LeastEffect*zero.Deviation < distance(nearest)
}
