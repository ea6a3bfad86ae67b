package equations

import (
	"reflect"
	"slices"

	"github.com/kindred/kindred/internal/terms"
)

// program is equations, compiled. Each tape reads the states, the drives, the parameters and then the signs.
type program struct {
	states     []string
	drives     int
	parameters []parameter
	// In rates each sign is an input, since it switches within a step. gates gives the signs' arguments.
	rates, gates, readings *terms.Tape
	// hasFeedthrough says that an output reads a drive.
	hasFeedthrough bool
}

func (p *program) firstParameter() int { return len(p.states) + p.drives }
func (p *program) firstSign() int      { return p.firstParameter() + len(p.parameters) }
func (p *program) signs() int          { return p.gates.Outputs }

func (p *program) build(rates, readings []terms.Expr) {
	var gates []terms.Expr
	for i, rate := range rates {
		rates[i] = replaced(rate, func(e terms.Expr) terms.Expr {
			if e.Op != terms.Sign {
				return e
			}
			at := slices.IndexFunc(gates, func(gate terms.Expr) bool { return reflect.DeepEqual(gate, e.Args[0]) })
			if at < 0 {
				at, gates = len(gates), append(gates, e.Args[0])
			}
			return terms.Expr{Op: terms.Column, Column: p.firstSign() + at}
		})
	}
	for _, reading := range readings {
		replaced(reading, func(e terms.Expr) terms.Expr {
			p.hasFeedthrough = p.hasFeedthrough ||
				e.Op == terms.Column && e.Column >= len(p.states) && e.Column < p.firstParameter()
			return e
		})
	}
	tapeOf := func(all []terms.Expr) *terms.Tape {
		tape := terms.NewTape(p.firstSign()+len(gates), len(all))
		for i, e := range all {
			tape.Output(i, tape.Term(e, 0, func(column, _ int) int { return column }))
		}
		return tape
	}
	p.rates, p.gates, p.readings = tapeOf(rates), tapeOf(gates), tapeOf(readings)
}
