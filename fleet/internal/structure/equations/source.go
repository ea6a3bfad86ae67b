package equations

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/names"
	"github.com/kindred/kindred/internal/terms"
	"github.com/kindred/kindred/internal/terms/notation"
)

// LongestText bounds a source, in bytes.
const LongestText = 64 << 10

// The work grows with the square of the first two, and doubles with each sign.
const mostStates, mostParameters, mostSigns = 24, 60, 6

// Source is equations as the user wrote them, in TOML. Name stands for them in messages.
type Source struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

const parametersTable, constantsTable, derivativesTable = "parameters", "constants", "derivatives"
const outputsTable = "outputs"

// reading is a source on its way to a program.
type reading struct {
	Source
	meta   toml.MetaData
	tables map[string]map[string]toml.Primitive
	// names are the states, the drives, the parameters and then the constants, which have values.
	names  []string
	values []float64
	isUsed []bool
}

// Check returns an error unless the equations are sound, and are for some columns.
func (s Source) Check(outputs, drives []string) error {
	_, err := s.compile(outputs, drives)
	return err
}

func (s Source) compile(outputs, drives []string) (*program, error) {
	r := &reading{Source: s}
	if err := r.decode(); err != nil {
		return nil, err
	}
	p := &program{states: r.keys(derivativesTable), drives: len(drives)}
	if err := r.declare(p, drives); err != nil {
		return nil, err
	}
	var rates, readings []terms.Expr
	for _, state := range p.states {
		rate, err := r.expression(derivativesTable, state)
		if err != nil {
			return nil, err
		}
		rates = append(rates, rate)
	}
	for _, column := range outputs {
		own, err := r.output(column, p.states)
		if err != nil {
			return nil, err
		}
		readings = append(readings, own)
	}
	if err := r.checkUse(p, outputs); err != nil {
		return nil, err
	}
	if p.build(rates, readings); p.signs() > mostSigns {
		return nil, r.at(derivativesTable, "", "it has %d different signs, and the limit is %d", p.signs(), mostSigns)
	}
	return p, nil
}

func (r *reading) decode() (err error) {
	if len(r.Text) > LongestText {
		return fault.Of(datasets.ErrSetting, "%s is over the limit of %d kB", r.Name, LongestText>>10)
	}
	r.meta, err = toml.Decode(r.Text, &r.tables)
	if syntax, isSyntax := errors.AsType[toml.ParseError](err); isSyntax {
		return fault.Of(datasets.ErrSetting, `%s, line %d: %s; a line is name = NUMBER or name = "EXPRESSION"`,
			r.Name, syntax.Position.Line, syntax.Message)
	}
	known := []string{parametersTable, constantsTable, derivativesTable, outputsTable}
	for _, key := range r.meta.Keys() {
		if !slices.Contains(known, key[0]) || r.meta.Type(key[0]) != "Hash" {
			return r.at(key[0], "", "it is none of the tables %v", known)
		}
	}
	return fault.Wrap(datasets.ErrSetting, r.Name, err)
}

// keys returns a table's keys, in the order of the text.
func (r *reading) keys(table string) (keys []string) {
	for _, key := range r.meta.Keys() {
		if len(key) > 1 && key[0] == table && !slices.Contains(keys, key[1]) {
			keys = append(keys, key[1])
		}
	}
	return keys
}

// at returns an error that names a key's line, or with no key the table's line.
func (s Source) at(table, key, format string, args ...any) error {
	place, from := s.Name, 0
	for _, name := range []string{table, key} {
		start := regexp.MustCompile(`(?m)^[ \t\x{feff}]*(\[[ \t]*(\w+\.)?)?["']?` +
			regexp.QuoteMeta(name) + `["']?[ \t]*[]=.]`)
		if found := start.FindStringIndex(s.Text[from:]); name != "" && found != nil {
			from += found[0]
			place = fmt.Sprintf("%s, line %d", s.Name, strings.Count(s.Text[:from], "\n")+1)
		}
	}
	return fault.Of(datasets.ErrSetting, "%s, %q: %s", place, cmp.Or(key, table), fmt.Sprintf(format, args...))
}

// declare reads all but the expressions.
func (r *reading) declare(p *program, drives []string) error {
	parameters := r.keys(parametersTable)
	if len(p.states) == 0 || len(p.states) > mostStates {
		return r.at(derivativesTable, "", "it has %d states, and must have from 1 to %d", len(p.states), mostStates)
	} else if len(parameters) == 0 || len(parameters) > mostParameters {
		return r.at(parametersTable, "", "it has %d, and must have from 1 to %d", len(parameters), mostParameters)
	}
	r.names = slices.Clone(drives)
	for _, table := range []string{derivativesTable, parametersTable, constantsTable} {
		for _, key := range r.keys(table) {
			if slices.Contains(r.names, key) || key == "" {
				return r.at(table, key, "that name is an input's, or is in another table too")
			}
			r.names = append(r.names, key)
		}
	}
	r.names = slices.Concat(p.states, drives, parameters, r.keys(constantsTable))
	for _, name := range parameters {
		own, err := r.parameter(name)
		if err != nil {
			return r.at(parametersTable, name, "%v", err)
		}
		p.parameters = append(p.parameters, own)
	}
	for _, name := range r.keys(constantsTable) {
		var value float64
		if r.meta.PrimitiveDecode(r.tables[constantsTable][name], &value) != nil || !isFinite(value) {
			return r.at(constantsTable, name, "a constant is a number")
		}
		r.values = append(r.values, value)
	}
	if !slices.Contains(r.names, "pi") {
		r.names, r.values = append(r.names, "pi"), append(r.values, math.Pi)
	}
	r.isUsed = make([]bool, len(r.names))
	return nil
}

func isFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

func (r *reading) parameter(name string) (parameter, error) {
	p := parameter{Name: name, Guess: math.NaN(), Min: math.Inf(-1), Max: math.Inf(1)}
	value := r.tables[parametersTable][name]
	isRead := r.meta.PrimitiveDecode(value, &p.Guess) == nil || r.meta.PrimitiveDecode(value, &p) == nil
	isStray := func(key toml.Key) bool { return len(key) > 2 && key[0] == parametersTable && key[1] == name }
	switch {
	case !isRead || !isFinite(p.Guess) || slices.ContainsFunc(r.meta.Undecoded(), isStray):
		return p, errors.New(
			`a parameter is a number, or { guess = NUMBER, min = NUMBER, max = NUMBER, unit = "TEXT" } with at least the guess`)
	case !(p.Min < p.Max && p.Min <= p.Guess && p.Guess <= p.Max):
		return p, fmt.Errorf("its guess of %g is outside its bounds, %g to %g", p.Guess, p.Min, p.Max)
	}
	return p, nil
}

// expression returns a key's expression, with its constants put in.
func (r *reading) expression(table, key string) (terms.Expr, error) {
	var text string
	if r.meta.PrimitiveDecode(r.tables[table][key], &text) != nil {
		return terms.Expr{}, r.at(table, key, `an expression stands in "double quotes"`)
	}
	e, err := notation.One(strings.Join(strings.Fields(text), " "), r.names,
		"the inputs, parameters, constants, and states that have a derivative")
	if err != nil {
		return e, r.at(table, key, "%v", err)
	} else if e.Reach() > 0 {
		return e, r.at(table, key, "there is no diff in continuous time; make the rate a state of its own")
	}
	firstConstant := len(r.names) - len(r.values)
	return replaced(e, func(e terms.Expr) terms.Expr {
		if e.Op != terms.Column {
			return e
		} else if r.isUsed[e.Column] = true; e.Column < firstConstant {
			return e
		}
		return terms.Expr{Op: terms.Number, Value: r.values[e.Column-firstConstant]}
	}), nil
}

// replaced rewrites an expression from the leaves up.
func replaced(e terms.Expr, by func(terms.Expr) terms.Expr) terms.Expr {
	e.Args = slices.Clone(e.Args)
	for i, arg := range e.Args {
		e.Args[i] = replaced(arg, by)
	}
	return by(e)
}

func (r *reading) output(column string, states []string) (terms.Expr, error) {
	stands := func(name string) bool { return names.Named([]string{column}, name) != nil }
	own, state := slices.IndexFunc(r.keys(outputsTable), stands), slices.Index(states, column)
	if state < 0 {
		state = slices.IndexFunc(states, stands)
	}
	switch {
	case own >= 0 && slices.Contains(states, r.keys(outputsTable)[own]):
		return terms.Expr{}, r.at(outputsTable, r.keys(outputsTable)[own], "it is a state too; give the state another name")
	case own >= 0:
		return r.expression(outputsTable, r.keys(outputsTable)[own])
	case state < 0:
		_, nearest := names.Find(slices.Concat(states, r.keys(outputsTable)), column)
		return terms.Expr{}, r.at(derivativesTable, "",
			"the measured column %q has no derivative, nor an entry in [outputs]: %v", column, nearest)
	}
	r.isUsed[state] = true
	return terms.Expr{Op: terms.Column, Column: state}, nil
}

func (r *reading) checkUse(p *program, outputs []string) error {
	for _, key := range r.keys(outputsTable) {
		if _, err := names.Find(outputs, key); err != nil {
			return r.at(outputsTable, key, "among [Settings.Outputs], %v", err)
		}
	}
	for i, name := range r.names[:p.firstSign()] {
		switch {
		case r.isUsed[i]:
		case i < len(p.states):
			return r.at(derivativesTable, name, "the state is never used, and is not among [Settings.Outputs]")
		case i < p.firstParameter():
			return r.at(derivativesTable, "",
				"the column %q is never used; leave it out of [Settings.Inputs] and [Settings.Disturbances]", name)
		default:
			return r.at(parametersTable, name, "the parameter is never used")
		}
	}
	return nil
}
