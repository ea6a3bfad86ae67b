package control

import (
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/argument"
	"github.com/kindred/kindred/internal/linalg"
)

// Cost is xᵀQx + 2xᵀSu + uᵀRu at each step. It must never be negative.
type Cost struct {
	Q, R mat.Matrix
	// S has the shape of B, or is nil for zero.
	S mat.Matrix
}

// joined returns [Q S; Sᵀ R].
func (c Cost) joined(states, inputs int) (linalg.Matrix, error) {
	var read argument.Reader
	q, r := read.Semidefinite("Q", c.Q, states), read.Semidefinite("R", c.R, inputs)
	return joinSemidefinite(&read, "[Q S; Sᵀ R]", q, read.Optional("S", c.S, states, inputs), r), read.Err
}

func joinSemidefinite(read *argument.Reader, name string, first, cross, second linalg.Matrix) linalg.Matrix {
	if read.Err != nil {
		return linalg.Matrix{}
	}
	joined := linalg.Stacked(linalg.Beside(first, cross), linalg.Beside(cross.T(), second))
	return read.Semidefinite(name, joined.Dense(), joined.Rows)
}

// Noise holds the covariances, per sample, of the white noises v, w and e in
// x[k+1] = A x + B (u + v) + w and y = C x + D (u + v) + e. Nil stands for zero.
type Noise struct {
	// Input is the covariance of v, Process of w, and Sensor of e.
	Input, Process, Sensor mat.Matrix
	// Cross is the mean of w·eᵀ.
	Cross mat.Matrix
}

// joined returns the covariance of v, w and e together.
func (n Noise) joined(s system) (linalg.Matrix, error) {
	var read argument.Reader
	covariance := func(name string, m mat.Matrix, size int) linalg.Matrix {
		if linalg.Absent(m) {
			return linalg.New(size, size)
		}
		return read.Semidefinite(name, m, size)
	}
	input, process, sensor := covariance("Input", n.Input, s.inputs()), covariance("Process", n.Process, s.states()),
		covariance("Sensor", n.Sensor, s.outputs())
	others := joinSemidefinite(&read, "[Process Cross; Crossᵀ Sensor]", process,
		read.Optional("Cross", n.Cross, s.states(), s.outputs()),
		sensor)
	return linalg.BlockDiagonal(input, others), read.Err
}

// effect returns the covariance of what the noises add to x[k+1] and y[k] together.
func (s system) effect(joined linalg.Matrix) linalg.Matrix {
	paths := linalg.Beside(linalg.Stacked(s.b, s.d), linalg.Identity(s.states()+s.outputs()))
	return linalg.Congruence(paths.T(), joined)
}

// drivenBy returns A and the covariance of what the noises add to x[k+1].
func (s System) drivenBy(noise Noise) (a, drive linalg.Matrix, err error) {
	checked, err := dynamic(s)
	if err != nil {
		return a, drive, err
	}
	joined, err := noise.joined(checked)
	if err != nil {
		return a, drive, err
	}
	return checked.a, checked.effect(joined).Block(0, 0, checked.states(), checked.states()), nil
}
