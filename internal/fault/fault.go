// Package fault makes errors that errors.Is can classify, without the name of the
// class in front of a message that is already complete.
package fault

import "fmt"

type classified struct{ class, cause error }

func (c classified) Error() string   { return c.cause.Error() }
func (c classified) Unwrap() []error { return []error{c.class, c.cause} }

// Of returns an error of the class, with a message as fmt.Errorf makes it.
func Of(class error, format string, args ...any) error {
	return classified{class, fmt.Errorf(format, args...)}
}

// Wrap returns err as one of the class, after the name of what it is about. It is nil if err is.
func Wrap(class error, about string, err error) error {
	if err == nil {
		return nil
	}
	return Of(class, "%s: %w", about, err)
}

// RowError is a fault in one row of a log, after which the others can still be read.
type RowError string

func (e RowError) Error() string { return string(e) }

// InRow returns a RowError whose message follows the number of its line.
func InRow(line int, format string, args ...any) error {
	return RowError(fmt.Sprintf("line %d", line) + fmt.Sprintf(format, args...))
}
