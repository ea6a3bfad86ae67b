package terms

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// cForms take the two arguments and the value.
var cForms = map[code]string{
	number: "%[3]s", add: "%[1]s + %[2]s", subtract: "%[1]s - %[2]s", multiply: "%[1]s * %[2]s", divide: "%[1]s / %[2]s",
	abs: "%[1]s < 0 ? -%[1]s : %[1]s", sign: "%[1]s > 0 ? 1 : %[1]s < 0 ? -1 : %[1]s", scaled: "%[1]s * %[3]s",
	shifted: "%[1]s + %[3]s",
	// A NaN in either argument comes through these two, as it does not through fmin and fmax.
	least: "%[1]s < %[2]s || %[1]s != %[1]s ? %[1]s : %[2]s", greatest: "%[1]s > %[2]s || %[1]s != %[1]s ? %[1]s : %[2]s",
}

var cFunctions = map[code]string{power: "pow", sqrt: "sqrt", exp: "exp", tanh: "tanh", sin: "sin", cos: "cos"}

// C returns the statements of [Tape.Run], on the inputs and outputs in an array z of the type real.
// They call some functions of math.h, by their names after a prefix, so that each precision can have its own.
func (t *Tape) C(real, prefix string) (statements, functions []string) {
	name := t.name
	for _, s := range t.steps {
		if s.to < t.Inputs+t.Outputs {
			statements = append(statements, fmt.Sprintf("%s = %s;", name(s.to), name(s.a)))
			continue
		}
		form := cForms[s.code]
		if function, isCall := cFunctions[s.code]; isCall {
			if form = prefix + function + "(%[1]s)"; s.code == power {
				form = prefix + function + "(%[1]s, %[2]s)"
			}
			functions = append(functions, function)
		}
		value := fmt.Sprintf(form, name(s.a), name(s.b), "("+real+")"+strconv.FormatFloat(s.value, 'e', -1, 64))
		statements = append(statements, fmt.Sprintf("const %s %s = %s;", real, name(s.to), value))
	}
	slices.Sort(functions)
	return statements, slices.Compact(functions)
}

// pythonForms differ from those of C where Python raises an exception for what is not finite.
var pythonForms = map[code]string{
	divide: "_divide(%[1]s, %[2]s)", power: "_call(math.pow, %[1]s, %[2]s)", abs: "abs(%[1]s)",
	sign:     "1.0 if %[1]s > 0 else -1.0 if %[1]s < 0 else %[1]s",
	least:    "%[1]s if %[1]s < %[2]s or %[1]s != %[1]s else %[2]s",
	greatest: "%[1]s if %[1]s > %[2]s or %[1]s != %[1]s else %[2]s",
}

// Python returns the statements of [Tape.Run], on a list z. They need _divide, and _call for a function of math.
func (t *Tape) Python() (statements []string) {
	for _, s := range t.steps {
		form := cmp.Or(pythonForms[s.code], cForms[s.code], "_call(math."+cFunctions[s.code]+", %[1]s)")
		value := fmt.Sprintf(form, t.name(s.a), t.name(s.b), strconv.FormatFloat(s.value, 'e', -1, 64))
		statements = append(statements, t.name(s.to)+" = "+value)
	}
	return statements
}

func (t *Tape) name(slot int) string {
	if slot < t.Inputs+t.Outputs {
		return fmt.Sprintf("z[%d]", slot)
	}
	return fmt.Sprint("t", slot-t.Inputs-t.Outputs)
}
