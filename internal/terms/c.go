package terms

import (
	"fmt"
	"strconv"
)

// cForms take the two arguments and the value. The functions are those of math.h.
var cForms = map[code]string{
	number: "%[3]s", add: "%[1]s + %[2]s", subtract: "%[1]s - %[2]s", multiply: "%[1]s * %[2]s", divide: "%[1]s / %[2]s",
	power: "pow(%[1]s, %[2]s)", abs: "fabs(%[1]s)", sign: "%[1]s > 0 ? 1 : %[1]s < 0 ? -1 : %[1]s", sqrt: "sqrt(%[1]s)", exp: "exp(%[1]s)",
	tanh: "tanh(%[1]s)", sin: "sin(%[1]s)", cos: "cos(%[1]s)", scaled: "%[1]s * %[3]s", shifted: "%[1]s + %[3]s",
	// A NaN in either argument comes through these two, as it does not through fmin and fmax.
	least: "%[1]s < %[2]s || isnan(%[1]s) ? %[1]s : %[2]s", greatest: "%[1]s > %[2]s || isnan(%[1]s) ? %[1]s : %[2]s",
}

// C returns the statements of [Tape.Run], on the inputs and outputs in an array z of the type real. It reports whether they need math.h.
func (t *Tape) C(real string) (statements []string, needsMath bool) {
	name := func(slot int) string {
		if slot < t.Inputs+t.Outputs {
			return fmt.Sprintf("z[%d]", slot)
		}
		return fmt.Sprint("t", slot-t.Inputs-t.Outputs)
	}
	for _, s := range t.steps {
		if s.to < t.Inputs+t.Outputs {
			statements = append(statements, fmt.Sprintf("%s = %s;", name(s.to), name(s.a)))
			continue
		}
		value := fmt.Sprintf(cForms[s.code], name(s.a), name(s.b), "("+real+")"+strconv.FormatFloat(s.value, 'e', -1, 64))
		statements = append(statements, fmt.Sprintf("const %s %s = (%[1]s)(%[3]s);", real, name(s.to), value))
		needsMath = needsMath || s.code >= power && s.code <= greatest && s.code != sign
	}
	return statements, needsMath
}
