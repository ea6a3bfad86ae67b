package terms

import (
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/kindred/kindred/internal/names"
)

// The work on a term doubles with each diff inside another.
const longestText, longestReach = 4000, 4

var functions = []Op{Abs, Sign, Sqrt, Exp, Tanh, Sin, Cos, Min, Max, Diff}

// Parse reads terms on some columns, with commas between them. An error points at its place.
func Parse(text string, columns []string) ([]Expr, error) {
	if len(text) > longestText {
		return nil, fmt.Errorf("the text has %d characters, and the limit is %d", len(text), longestText)
	}
	r := reader{text: []rune(text), columns: columns}
	tree, err := parser.Parse("[" + text + "]")
	if syntax, ok := errors.AsType[*file.Error](err); ok && syntax.From > len(r.text) {
		return nil, r.at(syntax.Location, "the term is not finished")
	} else if ok {
		return nil, r.at(syntax.Location, syntax.Message+`; products need a *, and a name with spaces or brackets needs "double quotes"`)
	} else if err != nil {
		return nil, err
	}
	list, ok := tree.Node.(*ast.ArrayNode)
	if !ok || len(list.Nodes) == 0 {
		return nil, fmt.Errorf("%q is no list of terms", text)
	}
	return r.all(list.Nodes)
}

func parsesAsName(name string) bool {
	tree, err := parser.Parse(name)
	if err != nil {
		return false
	}
	_, ok := tree.Node.(*ast.IdentifierNode)
	return ok
}

type reader struct {
	text    []rune
	columns []string
}

// at takes a place in the text with its opening bracket.
func (r reader) at(place file.Location, problem string) error {
	before := min(max(place.From-1, 0), len(r.text))
	return fmt.Errorf("at character %d of «%s▸%s»: %s", before+1, string(r.text[:before]), string(r.text[before:]), problem)
}

func (r reader) all(nodes []ast.Node) (all []Expr, _ error) {
	for _, node := range nodes {
		e, err := r.read(node)
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
	return all, nil
}

func (r reader) apply(op Op, nodes ...ast.Node) (Expr, error) {
	args, err := r.all(nodes)
	return Expr{Op: op, Args: args}, err
}

func (r reader) read(node ast.Node) (Expr, error) {
	switch n := node.(type) {
	case *ast.IntegerNode:
		return Expr{Op: Number, Value: float64(n.Value)}, nil
	case *ast.FloatNode:
		return Expr{Op: Number, Value: n.Value}, nil
	case *ast.IdentifierNode:
		return r.column(n, n.Value)
	case *ast.StringNode:
		return r.column(n, n.Value)
	case *ast.MemberNode:
		// Loggers name columns q[0] and imu.x.
		return r.column(n.Node, n.String())
	case *ast.UnaryNode:
		if n.Operator == string(Add) {
			return r.read(n.Node)
		} else if n.Operator == string(Subtract) {
			return r.apply(Negate, n.Node)
		}
	case *ast.BinaryNode:
		if n.Operator == "**" {
			return r.apply(Power, n.Left, n.Right)
		} else if slices.Contains([]Op{Add, Subtract, Multiply, Divide, Power}, Op(n.Operator)) {
			return r.apply(Op(n.Operator), n.Left, n.Right)
		}
	case *ast.CallNode:
		return r.call(n.Callee, Op(n.Callee.String()), n.Arguments)
	case *ast.BuiltinNode:
		return r.call(n, Op(n.Name), n.Arguments)
	}
	return Expr{}, r.at(node.Location(), fmt.Sprintf("a term has only columns, numbers, + - * / ^ and the functions %v", functions))
}

func (r reader) column(node ast.Node, name string) (Expr, error) {
	column, err := names.Find(r.columns, name)
	if err != nil {
		return Expr{}, r.at(node.Location(), "among the columns that the model regresses on, "+err.Error())
	}
	return Expr{Op: Column, Column: column}, nil
}

func (r reader) call(node ast.Node, op Op, args []ast.Node) (Expr, error) {
	switch takesTwo := op == Min || op == Max; {
	case !slices.Contains(functions, op):
		return Expr{}, r.at(node.Location(), fmt.Sprintf("there is no function %q; there are %v", op, functions))
	case takesTwo && len(args) != 2:
		return Expr{}, r.at(node.Location(), fmt.Sprintf("%s takes two arguments", op))
	case !takesTwo && len(args) != 1:
		return Expr{}, r.at(node.Location(), fmt.Sprintf("%s takes one argument", op))
	}
	e, err := r.apply(op, args...)
	if e.Reach() > longestReach {
		return Expr{}, r.at(node.Location(), fmt.Sprintf("diff may be nested up to %d deep", longestReach))
	}
	return e, err
}
