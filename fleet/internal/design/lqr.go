package design

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/loop"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/argument"
	"github.com/kindred/kindred/internal/law"
	"github.com/kindred/kindred/internal/linalg"
)

// usableSensitivity is the peak up to which a loop needs neither another observer nor slower integrals.
const usableSensitivity = 1.6

// LQR weighs the measured columns by q and the inputs by r, or by one over their variances where those are absent. The
// setpoint holds columns by name or glob, and the columns in integral get integral action. Where no r is given, R is
// raised if that lets the loop be vouched for.
func (p Plant) LQR(q, r mat.Matrix, setpoint map[string]float64, integral []int) (*Regulator, error) {
	const dearer, tries = 3, 6
	first, err := p.regulator(q, r, setpoint, integral)
	if err != nil {
		return nil, err
	}
	if err := p.assess(first); err != nil || first.Doubts == nil || p.Doubts != nil || !linalg.Absent(r) {
		return first, err
	}
	for try, factor := 0, 1.0; try < tries; try++ {
		factor *= dearer
		g, err := p.regulator(q, first.R.Clone().Scale(factor).Dense(), setpoint, integral)
		if err == nil && p.vouch(g).Doubts == nil {
			g.RFactor = factor
			return g, p.assess(g)
		}
	}
	return first, nil
}

// regulator returns the LQR, with no figures or verdict yet.
func (p Plant) regulator(q, r mat.Matrix, setpoint map[string]float64, integral []int) (*Regulator, error) {
	n, inputs := len(p.Layout.States), len(p.Layout.Inputs)
	var read argument.Reader
	g := &Regulator{Q: weight(&read, "Q", q, p.Spreads[:n]), R: weight(&read, "R", r, p.Spreads[n:n+inputs])}
	if read.Err != nil {
		return nil, read.Err
	}
	if err := p.checkHoldable(integral, linalg.Indices(inputs)); err != nil {
		return nil, err
	}
	d := regulation{Plant: p, StateSpace: p.Fit.StateSpace(), q: g.Q.Clone(), r: g.R, controlled: integral,
		loads: []float64{0, 0.03, 0.3, 3}}
	if integral != nil {
		// Integral action is for loads, which the fit's own observer may hardly notice.
		d.loads = []float64{0.3, 1, 3}
	}
	for _, column := range integral {
		// An integral is weighed in proportion to its column, which must then count for something.
		if d.q.At(column, column) == 0 {
			d.q.Set(column, column, 1/(p.Spreads[column]*p.Spreads[column]))
		}
	}
	optimal, err := d.optimal(nil)
	if err != nil {
		return nil, err
	}
	var held []int
	if d.point, held, err = p.equilibrium(setpoint); err != nil {
		return nil, err
	}
	if integral == nil {
		d.controlled = p.holdable(held)
	}
	d.ignored = p.unseen(d.controlled, linalg.Indices(inputs))
	switch g.Q, g.Ignored = d.q, d.ignored; {
	case integral != nil && linalg.Absent(r):
		g.Law, err = d.withIntegrals(d.stiffened(optimal))
	case integral != nil:
		g.Law, err = d.withIntegrals(optimal)
	case d.Hidden > 0:
		g.Law, _ = d.bestObserved(optimal)
	default:
		g.Law, g.Poles = d.Plain(linalg.From(optimal.K), nil, d.point, d.controlled), optimal.Poles
	}
	return g, err
}

func weight(read *argument.Reader, name string, given mat.Matrix, spreads []float64) linalg.Matrix {
	if linalg.Absent(given) {
		return linalg.Gram(linalg.Diagonal(linalg.Reciprocals(spreads)))
	}
	return read.Semidefinite(name, given, len(spreads))
}

// regulation is a design in the making.
type regulation struct {
	Plant
	structure.StateSpace
	q, r       linalg.Matrix
	point      []float64
	controlled []int
	// loads are the sizes of load for which observers are tried, in turn.
	loads []float64
}

// optimum is a regulator on the plant's state and then the integrals.
type optimum struct {
	control.Regulator
	// b is the B of the state and the integrals together.
	b linalg.Matrix
}

// optimal solves the LQR. It weighs each controlled column's integral as the column itself, times the square of a rate.
// With no rates there are no integrals.
func (d regulation) optimal(rates []float64) (optimum, error) {
	size, held := d.A.Rows, d.controlled[:len(rates)]
	a := linalg.BlockDiagonal(d.A, linalg.Identity(len(held)))
	b := linalg.Stacked(d.B, d.D.Pick(held, linalg.Indices(d.B.Cols)))
	a.Block(size, 0, len(held), size).Copy(d.C.Pick(held, linalg.Indices(size)))
	q, s := linalg.BlockDiagonal(linalg.Congruence(d.C, d.q), linalg.New(len(held), len(held))), linalg.New(a.Rows, b.Cols)
	s.RowRange(0, size).AddTMul(1, d.C, linalg.Mul(d.q, d.D))
	for i, column := range held {
		q.Set(size+i, size+i, rates[i]*rates[i]*d.q.At(column, column))
	}
	cost := control.Cost{Q: q.Sym(), R: linalg.Congruence(d.D, d.q).Add(1, d.r).Sym(), S: s.Dense()}
	regulator, err := control.LQR(control.System{A: a.Dense(), B: b.Dense(), Dt: d.Dt}, cost)
	if err != nil {
		return optimum{}, fmt.Errorf("plant %q: %w", d.Name, err)
	}
	return optimum{regulator, b}, nil
}

// lawOf returns the regulator with an observer of some gain.
func (d regulation) lawOf(o optimum, observer linalg.Matrix) *law.Law {
	l, integrals := d.blankLaw(d.point, d.controlled, d.Known), o.b.Rows-d.A.Rows
	for i := range d.Hidden {
		l.Own = append(l.Own, fmt.Sprint("estimate of x", i+1))
	}
	for _, column := range d.controlled[:integrals] {
		l.Own = append(l.Own, "integral of "+d.Layout.States[column])
	}
	// These are maps from the law's signals. The state is followed by the integrals.
	signals := linalg.Identity(l.Signals())
	y, u, disturbances := signals.RowRange(0, l.States), signals.RowRange(l.FirstInput(), l.FirstDisturbance()),
		signals.RowRange(l.FirstDisturbance(), l.FirstSetpoint())
	sums := signals.RowRange(l.FirstOwn()+d.Hidden, l.FirstInput())
	state := linalg.Stacked(signals.RowRange(l.FirstOwn(), l.FirstOwn()+d.Hidden),
		signals.RowRange(l.FirstOwn()-len(d.Known), l.FirstOwn()))
	innovation := y.Clone().AddMul(-1, d.C, state).AddMul(-1, d.D, u).AddMul(-1, d.Dd, disturbances)
	estimate := linalg.Mul(d.A.RowRange(0, d.Hidden), state).AddMul(1, d.B.RowRange(0, d.Hidden), u).
		AddMul(1, d.Bd.RowRange(0, d.Hidden), disturbances).AddMul(1, observer, innovation)
	integrated := linalg.Identity(l.States).Pick(d.controlled[:integrals], linalg.Indices(l.States))
	errors := linalg.Mul(integrated, y).Add(-1, signals.RowRange(l.FirstSetpoint(), l.FirstSetpoint()+integrals))
	l.Next = linalg.Stacked(estimate, errors.Add(1, sums))
	gain := linalg.Mul(linalg.From(o.K), linalg.Stacked(state, sums))
	// The latest innovation is worth acting on at once, unless it depends on that very action.
	if d.Hidden > 0 && d.D.MaxAbs() == 0 {
		x, revealed := linalg.From(o.X), linalg.Stacked(observer, linalg.New(len(d.Known), l.States), integrated)
		if direct, ok := linalg.Solve(linalg.Congruence(o.b, x).Add(1, d.r), linalg.TMul(o.b, linalg.Mul(x, revealed))); ok {
			gain.AddMul(1, direct, innovation)
		}
	}
	l.K = gain.ColRange(0, l.FirstInput()).Clone()
	d.complete(l, integrals, linalg.Indices(l.Inputs))
	return l
}

// bestObserved returns the law with the first observer whose peak sensitivity is usable, or else about the lowest, and
// that peak.
func (d regulation) bestObserved(o optimum) (best *law.Law, least float64) {
	const worthMoreNoise = 0.9
	n := len(d.Layout.States)
	for _, observer := range d.Fit.Observers(d.Spreads[n:n+d.B.Cols], d.loads) {
		l, peak := d.lawOf(o, observer), math.Inf(1)
		if _, peaks, err := d.sensitivities(Controller(l, 0)); err == nil {
			peak = slices.Max(peaks)
		}
		if best == nil || peak < worthMoreNoise*least {
			best, least = l, peak
		}
		if least <= usableSensitivity {
			break
		}
	}
	return best, least
}

// sharesOfLoad returns, for each setpoint, the share of a steady load on its inputs that a stable loop rejects.
func (d regulation) sharesOfLoad(l *law.Law) []float64 {
	shares := slices.Repeat([]float64{1}, len(l.Controlled))
	s, _ := loop.InputSensitivity(d.System(0), Controller(l, 0))
	left, err := s.DCGain()
	for i := 0; i < len(shares) && err == nil; i++ {
		perSpread := linalg.Reciprocals(d.Spreads[l.States:][:l.Inputs])
		load := l.Follows.Block(l.States, i, l.Inputs, 1).Clone()
		remains := linalg.Mul(linalg.From(left), load).ScaleRows(perSpread)
		// An integrating plant needs no input to stay at a setpoint.
		if size := load.ScaleRows(perSpread).Norm(); size*d.Spreads[l.Controlled[i]] > feeble {
			shares[i] = math.Abs(1 - linalg.Dot(load, remains)/(size*size))
		}
	}
	return shares
}

// stiffened lowers R until the loop rejects most of a load with no integrals, as far as its margins allow. The default
// weights leave a stable plant nearly at its own pace, and integrals can be no faster than the loop around them.
func (d regulation) stiffened(o optimum) optimum {
	const mostOfLoad, cheaper, tries = 2.0 / 3, 0.5, 6
	l, _ := d.bestObserved(o)
	for try := 0; try < tries && slices.Min(d.sharesOfLoad(l)) < mostOfLoad; try++ {
		bolder, peak := d, math.Inf(1)
		bolder.r = d.r.Clone().Scale(cheaper)
		next, err := bolder.optimal(nil)
		if err == nil {
			l, peak = bolder.bestObserved(next)
		}
		if peak > usableSensitivity {
			break
		}
		o = next
		d.r.Copy(bolder.r)
	}
	return o
}

// withIntegrals adds integrals that are about as fast as the loop follows a setpoint without them, or slower where that
// would cost its margins.
func (d regulation) withIntegrals(without optimum) (*law.Law, error) {
	const rateOverSettling, slower, tries, allowedRise = 3, 0.5, 5, 1.15
	plain, peak := d.bestObserved(without)
	closed, err := d.Tracking(plain)
	if err != nil {
		return nil, err
	}
	closed.Dt = 0
	infos, err := closed.StepInfo()
	if err != nil {
		return nil, fmt.Errorf("plant %q: %w", d.Name, err)
	}
	var rates []float64
	for i := range d.controlled {
		rates = append(rates, rateOverSettling/(infos[i][i].Settling+rateOverSettling))
	}
	for try := 1; ; try++ {
		optimal, err := d.optimal(rates)
		if err != nil {
			return nil, err
		}
		if l, own := d.bestObserved(optimal); own <= max(usableSensitivity, allowedRise*peak) || try == tries {
			fixed := linalg.New(l.Inputs, len(rates))
			d.weigh(l, fixed, d.setpointWeight(l, fixed))
			return l, nil
		}
		linalg.Shaped(1, len(rates), rates).Scale(slower)
	}
}
