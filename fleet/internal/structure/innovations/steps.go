package innovations

import (
	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// columns is what a recurrence carries side by side: its derivatives in θ, if those are wanted, then its derivatives in
// the origin, and last its own values.
type columns struct {
	*System
	room *linalg.Room
	// derivatives is the Jacobian of the system's entries, with a column for each of θ. It may have no columns.
	derivatives linalg.Matrix
}

func (c columns) thetas() int { return c.derivatives.Cols }
func (c columns) own() int    { return c.thetas() + c.originSize() }

// wanted counts the signals, up to the last that moves any column.
func (c columns) wanted() int {
	count := c.signalAt(0, delayField)
	for field := delayField; field < c.fields() && c.thetas() > 0; field++ {
		for j := range c.Drives {
			if floats.Norm(c.derivatives.Row(c.placeOf(j, field)), 1) != 0 {
				count = c.signalAt(j, field) + 1
			}
		}
	}
	return count
}

// newRecurrence returns a recurrence with the state [x; d], and with the system's outputs.
func (c columns) newRecurrence(inputs, rows int) *linalg.Recurrence {
	return c.room.NewRecurrence(inputs, c.Order+c.Outputs, c.Outputs, c.own()+1, rows)
}

// draft is a step in the making. It maps the terms [1; signals; inputs; x; d] to [the next x; the next d; outputs].
type draft struct {
	*linalg.Recurrence
	columns
	// weights has a column for each term, and gains a row.
	weights, gains linalg.Matrix
	signals        int
}

// newDraft takes M's [x; ũ; 1; v] and e, as rows of weights on the terms. Its outputs are M's.
func (c columns) newDraft(r *linalg.Recurrence, signals int, ofM, e linalg.Matrix) draft {
	n, outputs, terms, width := c.Order, c.Outputs, ofM.Cols, c.Width()
	d := draft{Recurrence: r, columns: c, weights: c.room.New(n+2*outputs, terms), signals: signals}
	d.weights.RowRange(0, n).AddMul(1, c.M.RowRange(0, n), ofM)
	d.weights.RowRange(n+outputs, n+2*outputs).AddMul(1, c.M.RowRange(n, n+outputs), ofM)
	for i, tracking := range c.Tracking {
		floats.AddScaled(d.weights.Row(n+i), tracking, e.Row(i))
		d.weights.Row(n + i)[terms-outputs+i] += c.Persistence[i]
	}
	if c.thetas() == 0 {
		d.gains = c.room.New(1+signals, d.weights.Rows*r.Lanes)
		return d
	}
	d.gains = c.room.New(terms, d.weights.Rows*r.Lanes)
	for i := range n {
		d.inTheta(i).AddTMul(1, ofM, c.derivatives.RowRange(i*width, (i+1)*width))
	}
	for i, tracking := range c.Tracking {
		d.inTheta(n+outputs+i).AddTMul(1, ofM, c.derivatives.RowRange((n+i)*width, (n+i+1)*width))
		drift := d.inTheta(n+i).AddOuter(tracking, e.Row(i), c.derivatives.Row(c.FirstTracking()+i))
		floats.AddScaled(drift.Row(terms-outputs+i), c.Persistence[i]-1, c.derivatives.Row(c.FirstFading()+i))
	}
	return d
}

// inTheta returns the derivatives of a row's weights, with a row for each term.
func (d *draft) inTheta(row int) linalg.Matrix {
	return d.gains.ColRange(row*d.Lanes, row*d.Lanes+d.thetas())
}

// step returns the finished step.
func (d *draft) step() *linalg.Step {
	for row := range d.weights.Rows {
		for term, weight := range d.weights.Row(row)[:1+d.signals] {
			d.gains.Set(term, row*d.Lanes+d.own(), weight)
		}
	}
	floats.AddConst(structure.Faint, d.gains.Row(0))
	return d.NewStep(d.weights.ColRange(1+d.signals, d.weights.Cols), d.gains)
}

// filterStep returns the step whose outputs are e. At a row that only repeats a reading, e is zero.
func (c columns) filterStep(r *linalg.Recurrence, isStale bool) *linalg.Step {
	n, outputs, firstState := c.Order, c.Outputs, 1+c.wanted()
	ofM, e := c.room.New(c.Width(), firstState+n+outputs), c.room.New(outputs, firstState+n+outputs)
	ofM.Block(0, firstState, n, n).AddDiagonal(1)
	for j := range c.Drives {
		ofM.Set(n+j, 1+c.signalAt(j, valueField), 1)
	}
	ofM.Set(c.Constant(), 0, 1)
	known, v := ofM.RowRange(0, c.Constant()+1), ofM.RowRange(c.Constant()+1, c.Width())
	v.AddMul(-1, c.M.Block(n, 0, outputs, known.Rows), known).ColRange(1, 1+outputs).AddDiagonal(1)
	share := 0.0
	if !isStale {
		share = 1
		e.Copy(v).ColRange(firstState+n, e.Cols).AddDiagonal(-1)
	}
	d := c.newDraft(r, firstState-1, ofM, e)
	d.weights.RowRange(n+outputs, n+2*outputs).Copy(e)
	// What adds to a prediction comes off v, which the state and the drift then answer.
	for i := 0; i < outputs && c.thetas() > 0; i++ {
		predicted := d.inTheta(n + outputs + i)
		for state := range n {
			d.inTheta(state).Add(-c.L().At(state, i), predicted)
		}
		d.inTheta(n+i).Add(c.Tracking[i], predicted.Scale(-share))
	}
	d.addSignals()
	return d.step()
}

// addSignals adds what the origin and θ do to y and the drives themselves.
func (d *draft) addSignals() {
	for row := range d.weights.Rows {
		weights, origin := d.weights.Row(row)[1:], row*d.Lanes+d.thetas()
		for i := range d.Outputs {
			d.gains.Set(0, origin+d.firstOffset()+i, -weights[i])
		}
		for j := range d.Drives {
			weight := weights[d.signalAt(j, valueField)]
			d.gains.Set(1+d.signalAt(j, earlyField), origin+d.firstEarly()+j, weight)
			for field := delayField; d.signalAt(j, field) < d.signals; field++ {
				floats.ScaleTo(d.gains.Row(1 + d.signalAt(j, field))[row*d.Lanes:origin], weight,
					d.derivatives.Row(d.placeOf(j, field)))
			}
		}
	}
}

// branchStep returns the step that takes e as its input, and gives the error of a simulation. Its state is the
// simulation's gap from the filter.
func (c columns) branchStep(r *linalg.Recurrence) *linalg.Step {
	n, outputs := c.Order, c.Outputs
	ofM, e := c.room.New(c.Width(), 1+n+2*outputs), c.room.New(outputs, 1+n+2*outputs)
	ofM.Block(0, 1+outputs, n, n).AddDiagonal(1)
	e.ColRange(1, 1+outputs).AddDiagonal(1)
	ofM.RowRange(c.Constant()+1, c.Width()).Copy(e).ColRange(1+outputs+n, e.Cols).AddDiagonal(1)
	d := c.newDraft(r, 0, ofM, e)
	return d.step()
}
