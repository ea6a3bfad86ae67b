// Package notation reads the text of terms. It stands apart so that the learner needs no parser.
package notation

import (
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/kindred/kindred/internal/names"
	"github.com/kindred/kindred/internal/terms"
)

// The work on a term doubles with each diff inside another.
const longestText, longestReach = 4000, 4

var functions = []terms.Op{
	terms.Abs, terms.Sign, terms.Sqrt, terms.Exp, terms.Tanh, terms.Sin, terms.Cos, terms.Min, terms.Max, terms.Diff,
}

// Parse reads terms on some columns from texts that have commas between them. An error points at its place.
func Parse(columns []string, texts ...string) (all []terms.Expr, _ error) {
	for _, text := range texts {
		parsed, err := parseList(text, columns, "the columns that the model regresses on")
		if err != nil {
			return nil, err
		}
		all = append(all, parsed...)
	}
	return all, nil
}

// One reads a single expression on some names. An error says what those are.
func One(text string, names []string, what string) (terms.Expr, error) {
	all, err := parseList(text, names, what)
	if err != nil {
		return terms.Expr{}, err
	} else if len(all) > 1 {
		return terms.Expr{}, errors.New("a comma stands outside any function; the decimal mark is a point")
	}
	return all[0], nil
}

func parseList(text string, columns []string, what string) ([]terms.Expr, error) {
	if len(text) > longestText {
		return nil, fmt.Errorf("the text has %d characters, and the limit is %d", len(text), longestText)
	}
	r := reader{text: []rune(text), columns: columns, what: what}
	tree, err := parser.Parse("[" + text + "]")
	if fault, ok := errors.AsType[*file.Error](err); ok && fault.From > len(r.text) {
		return nil, r.at(fault.Location, "the term is not finished")
	} else if ok {
		return nil, r.at(fault.Location,
			fault.Message+`; products need a *, and a name with spaces or brackets needs "double quotes"`)
	} else if err != nil {
		return nil, err
	}
	list, ok := tree.Node.(*ast.ArrayNode)
	if !ok || len(list.Nodes) == 0 {
		return nil, fmt.Errorf("%q is no list of terms", text)
	}
	return r.all(list.Nodes)
}

type reader struct {
	text    []rune
	columns []string
	what    string
}

// at takes a place in the text with its opening bracket.
func (r reader) at(place file.Location, problem string) error {
	before := min(max(place.From-1, 0), len(r.text))
	return fmt.Errorf("at character %d of «%s▸%s»: %s", before+1, string(r.text[:before]),
		string(r.text[before:]), problem)
}

func (r reader) all(nodes []ast.Node) (all []terms.Expr, _ error) {
	for _, node := range nodes {
		e, err := r.read(node)
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
	return all, nil
}

func (r reader) apply(op terms.Op, nodes ...ast.Node) (terms.Expr, error) {
	args, err := r.all(nodes)
	return terms.Expr{Op: op, Args: args}, err
}

func (r reader) read(node ast.Node) (terms.Expr, error) {
	switch n := node.(type) {
	case *ast.IntegerNode:
		return terms.Expr{Op: terms.Number, Value: float64(n.Value)}, nil
	case *ast.FloatNode:
		return terms.Expr{Op: terms.Number, Value: n.Value}, nil
	case *ast.IdentifierNode:
		return r.column(n, n.Value)
	case *ast.StringNode:
		return r.column(n, n.Value)
	case *ast.MemberNode:
		// Loggers name columns q[0] and imu.x.
		return r.column(n.Node, n.String())
	case *ast.UnaryNode:
		if n.Operator == string(terms.Add) {
			return r.read(n.Node)
		} else if n.Operator == string(terms.Subtract) {
			return r.apply(terms.Negate, n.Node)
		}
	case *ast.BinaryNode:
		if n.Operator == "**" {
			return r.apply(terms.Power, n.Left, n.Right)
		} else if slices.Contains([]terms.Op{terms.Add, terms.Subtract, terms.Multiply, terms.Divide, terms.Power},
			terms.Op(n.Operator)) {
			return r.apply(terms.Op(n.Operator), n.Left, n.Right)
		}
	case *ast.CallNode:
		return r.call(n.Callee, terms.Op(n.Callee.String()), n.Arguments)
	case *ast.BuiltinNode:
		return r.call(n, terms.Op(n.Name), n.Arguments)
	}
	return terms.Expr{}, r.at(node.Location(),
		fmt.Sprintf("a term has only columns, numbers, + - * / ^ and the functions %v", functions))
}

func (r reader) column(node ast.Node, name string) (terms.Expr, error) {
	column, err := names.Find(r.columns, name)
	if err != nil {
		return terms.Expr{}, r.at(node.Location(), "among "+r.what+", "+err.Error())
	}
	return terms.Expr{Op: terms.Column, Column: column}, nil
}

func (r reader) call(node ast.Node, op terms.Op, args []ast.Node) (terms.Expr, error) {
	switch takesTwo := op == terms.Min || op == terms.Max; {
	case !slices.Contains(functions, op):
		return terms.Expr{}, r.at(node.Location(), fmt.Sprintf("there is no function %q; there are %v", op, functions))
	case takesTwo && len(args) != 2:
		return terms.Expr{}, r.at(node.Location(), fmt.Sprintf("%s takes two arguments", op))
	case !takesTwo && len(args) != 1:
		return terms.Expr{}, r.at(node.Location(), fmt.Sprintf("%s takes one argument", op))
	}
	e, err := r.apply(op, args...)
	if e.Reach() > longestReach {
		return terms.Expr{}, r.at(node.Location(), fmt.Sprintf("diff may be nested up to %d deep", longestReach))
	}
	return e, err
}
