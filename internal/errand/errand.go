// Package errand carries a question to a plant at another site, and its answer back. Both are plain values.
package errand

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"reflect"
)

// Errand is one question to one plant.
type Errand struct {
	Plant int
	// Kind is the name of the question's type.
	Kind     string
	Question []byte
}

// Courier returns the answers to errands, in their order.
type Courier func(ctx context.Context, errands []Errand) ([][]byte, error)

func pack[Value any](value Value) ([]byte, error) {
	var wire bytes.Buffer
	err := gob.NewEncoder(&wire).Encode(value)
	return wire.Bytes(), err
}

func unpack[Value any](wire []byte) (value Value, err error) {
	err = gob.NewDecoder(bytes.NewReader(wire)).Decode(&value)
	return value, err
}

// Send puts a question of its own to each of some plants. It gives pose the place of a plant among them.
func Send[Answer, Question any](ctx context.Context, courier Courier, plants []int, pose func(place int) Question) ([]Answer, error) {
	errands, answers := make([]Errand, len(plants)), make([]Answer, len(plants))
	for i, plant := range plants {
		question := pose(i)
		wire, err := pack(question)
		if err != nil {
			return answers, err
		}
		errands[i] = Errand{plant, reflect.TypeOf(question).String(), wire}
	}
	replies, err := courier(ctx, errands)
	for i := 0; i < len(replies) && err == nil; i++ {
		answers[i], err = unpack[Answer](replies[i])
	}
	return answers, err
}

// Desk knows how a site answers each kind of question on one of its plants.
type Desk[Plant any] map[string]func(context.Context, Plant, []byte) ([]byte, error)

// Take adds a kind of question to a desk.
func Take[Plant, Question, Answer any](desk Desk[Plant], answer func(Question, context.Context, Plant) (Answer, error)) {
	// gob numbers types as a process first meets them. A fixed order keeps a question's bytes the same, so that its answer is found again.
	var blank Question
	_, _ = pack(blank)
	desk[reflect.TypeFor[Question]().String()] = func(ctx context.Context, plant Plant, wire []byte) ([]byte, error) {
		question, err := unpack[Question](wire)
		if err != nil {
			return nil, err
		}
		own, err := answer(question, ctx, plant)
		if err != nil {
			return nil, err
		}
		return pack(own)
	}
}

// Answer does one errand.
func (d Desk[Plant]) Answer(ctx context.Context, plant Plant, e Errand) ([]byte, error) {
	if d[e.Kind] == nil {
		return nil, fmt.Errorf("there is no question %q", e.Kind)
	}
	return d[e.Kind](ctx, plant, e.Question)
}
