package design

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/argument"
	"github.com/kindred/kindred/internal/linalg"
)

// Regulator is u = −K z + Offset on the stacked state, and what it does to the fitted plant.
type Regulator struct {
	K      linalg.Matrix
	Offset []float64
	Q, R   linalg.Matrix
	// Point is the equilibrium that it holds, with a value per column.
	Point   []float64
	Poles   []control.Pole
	Margins []control.Margin
	Verdict
}

// LQR weighs the measured states by q and the inputs by r, or by one over their variances where those are absent.
// The setpoint holds columns by name or glob.
func (p Plant) LQR(q, r mat.Matrix, setpoint map[string]float64) (*Regulator, error) {
	n, inputs := len(p.Layout.States), len(p.Layout.Inputs)
	var read argument.Reader
	g := &Regulator{Q: weight(&read, "Q", q, p.Spreads[:n]), R: weight(&read, "R", r, p.Spreads[n:n+inputs])}
	if read.Err != nil {
		return nil, read.Err
	}
	system, past := p.System(p.Dt), p.Layout.StateSize()-n
	cost := control.Cost{Q: linalg.BlockDiagonal(g.Q, linalg.New(past, past)).Sym(), R: g.R.Sym()}
	optimal, err := control.LQR(control.System{A: system.A, B: system.B, Dt: p.Dt}, cost)
	if err != nil {
		return nil, fmt.Errorf("plant %q: %w", p.Name, err)
	}
	if g.Point, err = p.equilibrium(setpoint); err != nil {
		return nil, err
	}
	g.K, g.Poles = linalg.From(optimal.K), optimal.Poles
	g.Offset = g.K.MulVec(p.Layout.Steady().MulVec(g.Point)[:g.K.Cols])
	floats.Add(g.Offset, g.Point[n:n+inputs])
	controller := Controller(p.Layout, g.K, p.Dt)
	if g.Margins, err = control.Margins(system, controller); err != nil {
		return nil, fmt.Errorf("plant %q: %w", p.Name, err)
	}
	g.Verdict = p.Judge(controller)
	g.Doubts = append(g.Doubts, p.extrapolation(g.Point)...)
	return g, nil
}

func weight(read *argument.Reader, name string, given mat.Matrix, spreads []float64) linalg.Matrix {
	if linalg.Absent(given) {
		return linalg.Gram(linalg.Diagonal(linalg.Reciprocals(spreads)))
	}
	return read.Semidefinite(name, given, len(spreads))
}

// SettlesWithin returns how far from its equilibrium a regulator leaves each state, in 95% of the
// posterior. It has no integral action, so the fit's error stays.
func (p Plant) SettlesWithin(g *Regulator) (within []float64) {
	const draws = 400
	misses := make([][]float64, len(p.Layout.States))
	disturbances := g.Point[len(misses)+len(p.Layout.Inputs):]
	for drawn := range p.Draws(draws) {
		// (I − A + BK) z = B·(the gain's offset) + Bd·d + offset
		s := drawn.StateSpace()
		drive := floats.AddTo(make([]float64, s.A.Rows), s.B.MulVec(g.Offset), s.Offset)
		if len(disturbances) > 0 {
			floats.Add(drive, s.Bd.MulVec(disturbances))
		}
		loop := linalg.Identity(s.A.Rows).Add(-1, s.A).AddMul(1, s.B, g.K)
		if settled, ok := linalg.Solve(loop, linalg.Shaped(len(drive), 1, drive)); ok {
			for i := range misses {
				misses[i] = append(misses[i], math.Abs(settled.At(i, 0)-g.Point[i]))
			}
		}
	}
	for _, miss := range misses {
		if len(miss) > 0 {
			within = append(within, lagged.MostWithin(miss))
		}
	}
	return within
}
