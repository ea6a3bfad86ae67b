package fleet

import (
	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/repr"
)

// Mixing says how far apart a plant's samples are as good as independent, by two bounds.
type Mixing struct {
	Pinsker control.MixingTime `json:"pinsker"`
	// Geometric is the DFW paper's bound. It is nil where noise does not reach every entry of the state, as with lags.
	Geometric *control.MixingTime `json:"geometric"`
}

// Mixing returns the mixing times of the fitted plant in open loop, under its own noise and
// white inputs as large as those in its logs. An unstable plant has none, and gives [control.ErrUnstable].
func (p *Plant) Mixing() (Mixing, error) {
	if p.TermWeights != nil {
		return Mixing{}, fault.Of(control.ErrUndefined, "the mixing times are those of a linear plant, and this is nonlinear")
	}
	open := control.System{A: p.A, B: p.drives().Dense()}
	noise := control.Noise{Input: p.InputCovariance, Process: p.stackedNoise().Sym()}
	pinsker, err := open.PinskerMixing(noise)
	if err != nil {
		return Mixing{}, err
	}
	mixing := Mixing{Pinsker: pinsker.Time(p.Samples)}
	if geometric, err := open.GeometricMixing(noise); err == nil {
		mixing.Geometric = new(geometric.Time(p.Samples))
	}
	return mixing, nil
}

// stackedNoise returns the noise's covariance over the whole stacked state.
func (p *Plant) stackedNoise() linalg.Matrix {
	noise := linalg.From(p.Noise)
	if gain := linalg.From(p.L); gain.Cols == noise.Rows && gain.Rows > 0 {
		return linalg.Congruence(gain.T(), noise)
	}
	past := max(len(p.Offset)-noise.Rows, 0)
	return linalg.BlockDiagonal(noise, linalg.New(past, past))
}

// mixingAlone returns the mixing times of a plant's own least squares, or nil if that is not stable.
func mixingAlone(layout regressor.Layout, summary *repr.Summary) *Mixing {
	const ridge = 1e-12
	d, n := layout.Width(), len(layout.States)
	if summary.Count() < d+2 || layout.HasTerms() {
		return nil
	}
	covariance := (*moments.Kept)(summary).Record().Total().Scatter().Scale(1 / float64(summary.Count()))
	weights := linalg.Regress(covariance, n, ridge)
	p := matricesOf(arx.Plant{Fit: arx.Fit{Layout: layout, M: weights.T()}})
	p.Samples = summary.Count()
	p.Noise = covariance.Block(d, d, n, n).AddTMul(-1, weights, covariance.Block(0, d, d, n)).Sym()
	p.InputCovariance = covariance.Block(layout.StateSize(), layout.StateSize(), layout.Drives(), layout.Drives()).Sym()
	mixing, err := p.Mixing()
	if err != nil {
		return nil
	}
	return &mixing
}
