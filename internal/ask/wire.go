package ask

import (
	"bytes"
	"encoding/gob"
)

// Pack encodes a question or an answer.
func Pack[Value any](value Value) ([]byte, error) {
	var wire bytes.Buffer
	err := gob.NewEncoder(&wire).Encode(&value)
	return wire.Bytes(), err
}

// Unpack undoes Pack.
func Unpack[Value any](wire []byte) (value Value, err error) {
	err = gob.NewDecoder(bytes.NewReader(wire)).Decode(&value)
	return value, err
}

// Meet makes gob number a type now. Gob numbers types as a process first meets them, and only a fixed order keeps a
// question's bytes the same in every process, so that a kept answer is found again.
func Meet[Value any](value Value) {
	_, _ = Pack(value) // A value that cannot be packed fails when it is sent.
}
