// Package terms evaluates nonlinear regressors, with their derivatives.
//
// A term is data. Its text is parsed into an [Expr], which reaches nothing but columns, and all that is shown or
// compiled is generated from that.
package terms

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Op is an operation, by its symbol or name.
type Op string

// These are all the operations.
const (
	Column   Op = "column"
	Number   Op = "number"
	Add      Op = "+"
	Subtract Op = "-"
	Multiply Op = "*"
	Divide   Op = "/"
	Power    Op = "^"
	Negate   Op = "negate"
	Abs      Op = "abs"
	Sign     Op = "sign"
	Sqrt     Op = "sqrt"
	Exp      Op = "exp"
	Tanh     Op = "tanh"
	Sin      Op = "sin"
	Cos      Op = "cos"
	Min      Op = "min"
	Max      Op = "max"
	Diff     Op = "diff"
)

// Expr is an operation on its arguments. Column and Value are for the leaves.
type Expr struct {
	Op     Op
	Args   []Expr
	Column int
	Value  float64
}

// Reach returns how many steps before its own the term looks.
func (e Expr) Reach() (steps int) {
	for _, arg := range e.Args {
		steps = max(steps, arg.Reach())
	}
	if e.Op == Diff {
		steps++
	}
	return steps
}

// Degree returns the degree of a polynomial in the lagged columns, or +Inf for anything else.
func (e Expr) Degree() float64 {
	var degrees []float64
	for _, arg := range e.Args {
		degrees = append(degrees, arg.Degree())
	}
	switch {
	case e.Op == Column:
		return 1
	case e.Op == Number || slices.Max(degrees) == 0:
		return 0
	case e.Op == Multiply:
		return degrees[0] + degrees[1]
	case e.Op == Power && e.Args[1].isWhole():
		return degrees[0] * e.Args[1].Value
	case e.Op == Add, e.Op == Subtract, e.Op == Negate, e.Op == Diff, e.Op == Divide && degrees[1] == 0:
		return slices.Max(degrees)
	}
	return math.Inf(1)
}

func (e Expr) isWhole() bool { return e.Op == Number && e.Value >= 1 && e.Value == math.Trunc(e.Value) }

func (e Expr) precedence() int {
	switch e.Op {
	case Add, Subtract:
		return 1
	case Multiply, Divide:
		return 2
	case Negate:
		return 3
	case Power:
		return 4
	}
	return 5
}

// Text writes the term some steps back. With none, package notation reads it.
func (e Expr) Text(columns []string, lag int) string {
	var args []string
	for i, arg := range e.Args {
		text, excess := arg.Text(columns, lag), arg.precedence()-e.precedence()
		// Powers group from the right, and all else from the left.
		if e.precedence() < (Expr{}).precedence() &&
			(excess < 0 || excess == 0 && (i == 1) != (e.Op == Power || e.Op == Negate)) {
			text = "(" + text + ")"
		}
		args = append(args, text)
	}
	switch e.Op {
	case Column:
		return Label(columns[e.Column], lag)
	case Number:
		return strconv.FormatFloat(e.Value, 'g', -1, 64)
	case Negate:
		return "-" + args[0]
	case Add, Subtract, Multiply, Divide, Power:
		return args[0] + string(e.Op) + args[1]
	}
	return string(e.Op) + "(" + strings.Join(args, ", ") + ")"
}

var plainName = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)

// keywords are no names to the parser.
var keywords = strings.Fields("true false nil not in or and matches contains startsWith endsWith let if else")

// Label writes a column some steps back, in quotes where its name needs them.
func Label(name string, lag int) string {
	if !plainName.MatchString(name) || slices.Contains(keywords, name) {
		name = strconv.Quote(name)
	}
	if lag > 0 {
		name += "[k-" + strconv.Itoa(lag) + "]"
	}
	return name
}
