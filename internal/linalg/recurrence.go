package linalg

// recurrenceLanes is the multiple to which a row is padded, so that vectors need no masks.
const recurrenceLanes = 8

// Recurrence runs [x[k+1]; y[k]] = A·[u[k]; x[k]] + bias on several columns at once, over a block of steps.
type Recurrence struct {
	// Frames has a row for each k, and one more.
	// It holds u[k], x[k] and y[k−1], each of whose rows takes up Lanes entries.
	Frames Matrix
	Lanes  int
	// Bias is laid out as x and y are. It has one row for all steps, or else a row for each.
	Bias Matrix

	inputs, states, cols int
}

// NewRecurrence returns one that is all zeros.
func (r *Room) NewRecurrence(inputs, states, outputs, cols, steps int) *Recurrence {
	lanes := (cols + recurrenceLanes - 1) / recurrenceLanes * recurrenceLanes
	return &Recurrence{
		r.New(steps+1, (inputs+states+outputs)*lanes), lanes, r.New(1, (states+outputs)*lanes), inputs, states, cols,
	}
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

// Run takes the steps from one k up to another. A may lack the rows of the last outputs.
func (r *Recurrence) Run(a *Matrix, from, to int) {
	if from == to {
		return
	}
	step, biasStep := r.Frames.Stride, 0
	if r.Bias.Rows > 1 {
		biasStep = r.Bias.Stride
	}
	if a.Cols != r.inputs+r.states || a.Rows*r.Lanes > r.Bias.Cols || to >= r.Frames.Rows ||
		to*biasStep > len(r.Bias.Data) {
		panic("linalg: the shapes of a recurrence do not agree")
	}
	in, out, bias := r.From(from), r.From(from + 1)[r.State(0):], r.Bias.Data[from*biasStep:]
	if recurByVectors(to-from, a, in, out, bias, r.Lanes, step, biasStep) {
		return
	}
	for k := range to - from {
		c, b := Shaped(a.Rows, r.Lanes, out[k*step:]), Shaped(a.Cols, r.Lanes, in[k*step:])
		copy(c.Data, bias[k*biasStep:])
		accumulate(&c, 1, a, &b, 0)
	}
}
