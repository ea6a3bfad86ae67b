package linalg

// recurrenceLanes is the multiple to which a row is padded, so that vectors need no masks.
const recurrenceLanes = 8

// Recurrence runs [x[k+1]; y[k]] = A·[u[k]; x[k]] + Σⱼ sⱼ[k]·Gⱼ on several columns at once, over a block of steps.
//
// The numbers s are 1, then some signals, and then perhaps the last column of [u[k]; x[k]]. With those, the other
// columns can be that one's derivatives in whatever A depends on.
type Recurrence struct {
	// Frames has a row for each k, and one more.
	// It holds u[k], x[k] and y[k−1], each of whose rows takes up Lanes entries.
	Frames Matrix
	Lanes  int

	inputs, states, cols int
}

// Step is the matrices of a [Recurrence].
type Step struct {
	a, gains Matrix
	// busy is nil, or has for each eight columns a bit for each tile of rows in which a G after the first is not zero.
	// The top bit stands for all further tiles.
	busy []int64
}

// NewStep takes A, and a row for each G that is laid out as x and y are in a frame. It keeps both.
func (r *Recurrence) NewStep(a, gains Matrix) *Step {
	s := &Step{a: a, gains: gains}
	if a.Rows <= tileRows {
		return s
	}
	// In a large system, a column's derivative is mostly in one row.
	s.busy = make([]int64, r.Lanes/recurrenceLanes)
	for j := 1; j < gains.Rows; j++ {
		for row := range a.Rows {
			for lane, gain := range gains.row(j)[row*r.Lanes:][:r.Lanes] {
				if gain != 0 {
					s.busy[lane/recurrenceLanes] |= 1 << min(row/tileRows, 63)
				}
			}
		}
	}
	return s
}

// busyIn returns the tiles that some columns need.
func (s *Step) busyIn(from, to int) (tiles int64) {
	if s.busy == nil {
		return -1
	}
	for _, own := range s.busy[from/recurrenceLanes : to/recurrenceLanes] {
		tiles |= own
	}
	return tiles
}

// NewRecurrence returns a recurrence whose inputs and first state are zero.
func (r *Room) NewRecurrence(inputs, states, outputs, cols, steps int) *Recurrence {
	lanes := (cols + recurrenceLanes - 1) / recurrenceLanes * recurrenceLanes
	frames := r.Unset(steps+1, (inputs+states+outputs)*lanes)
	clear(frames.Row(0))
	frames.ColRange(0, inputs*lanes).Zero()
	return &Recurrence{frames, lanes, inputs, states, cols}
}

// Input, State and Output return where a row of u[k], x[k] or y[k] starts, counted from the start of frame k.
func (r *Recurrence) Input(i int) int  { return i * r.Lanes }
func (r *Recurrence) State(i int) int  { return (r.inputs + i) * r.Lanes }
func (r *Recurrence) Output(i int) int { return r.Frames.Stride + (r.inputs+r.states+i)*r.Lanes }

// From returns the entries from the start of frame k on.
func (r *Recurrence) From(k int) []float64 { return r.Frames.Data[k*r.Frames.Stride:] }

// States returns a view of x[k].
func (r *Recurrence) States(k int) Matrix {
	return Matrix{r.states, r.cols, r.Lanes, r.From(k)[r.State(0):]}
}

// Series returns a view of the row that starts at some place, with a row for each of the first steps.
func (r *Recurrence) Series(at, steps int) Matrix {
	return Matrix{steps, r.cols, r.Frames.Stride, r.Frames.Data[at:]}
}

// Carry starts the next block from x[k].
func (r *Recurrence) Carry(k int) {
	copy(r.Frames.Data[r.State(0):r.State(r.states)], r.From(k)[r.State(0):])
}

// Clear sets x[k] to zero.
func (r *Recurrence) Clear(k int) { clear(r.From(k)[r.State(0):r.State(r.states)]) }

// Run takes the steps from one k up to another. The signals have a row for each k, unless there are none.
func (r *Recurrence) Run(s *Step, signals *Matrix, from, to int) {
	if from == to {
		return
	}
	own := s.gains.Rows - 1 - signals.Cols
	if s.a.Cols != r.inputs+r.states || r.Input(r.inputs+s.a.Rows) != r.Frames.Cols ||
		s.gains.Cols != s.a.Rows*r.Lanes || own != 0 && own != s.a.Cols || to >= r.Frames.Rows ||
		signals.Cols > 0 && to > signals.Rows {
		panic("linalg: the shapes of a recurrence do not agree")
	}
	if recurByVectors(r, s, signals, from, to) {
		return
	}
	numbers := New(1, s.gains.Rows)
	numbers.Data[0] = 1
	for k := from; k < to; k++ {
		next, now := Shaped(s.a.Rows, r.Lanes, r.From(k + 1)[r.State(0):]), Shaped(s.a.Cols, r.Lanes, r.From(k))
		if signals.Cols > 0 {
			copy(numbers.Data[1:], signals.row(k))
		}
		for i := range own {
			numbers.Data[1+signals.Cols+i] = now.At(i, r.cols-1)
		}
		Shaped(1, s.gains.Cols, next.Data).Zero().AddMul(1, numbers, s.gains)
		next.AddMul(1, s.a, now)
	}
}
