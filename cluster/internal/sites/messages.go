package sites

import (
	"bytes"
	"encoding/gob"
	"fmt"

	"github.com/klauspost/compress/zstd"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/fault"
)

// protocol changes whenever a question or an answer does, since gob would pass over the difference.
const protocol = 6

// question carries one of a fit's messages. With none it asks for the fingerprint of the site's logs.
type question struct {
	Protocol int
	// Logs is a datasets.Files as JSON, which unlike gob writes maps in one order.
	Logs, Fingerprint string
	// Attempt makes the fingerprint a new question each time that the learner starts, since the logs may have changed.
	Attempt int
	Message []byte
}

type answer struct {
	Fingerprint string
	Reply       []byte
}

// largestPayload leaves room under Temporal's 2 MB for what it adds.
const largestPayload = 1900 << 10

var errTooLarge = fault.Of(fleet.ErrTooLarge,
	"the plants have too many regressors for Temporal's limit of 2 MB a message; "+
		"use fewer columns or lags, or summarize")

// The priors of a question repeat their matrices, which zstd's long window finds. The options are valid.
var (
	packer, _   = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	unpacker, _ = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(1<<30))
)

func encode[M question | answer](message M) ([]byte, error) {
	var wire bytes.Buffer
	if err := gob.NewEncoder(&wire).Encode(&message); err != nil {
		return nil, err
	}
	packed := packer.EncodeAll(wire.Bytes(), nil)
	if len(packed) > largestPayload {
		return nil, fmt.Errorf("%w (one needs %.1f MB)", errTooLarge, float64(len(packed))/(1<<20))
	}
	return packed, nil
}

func decode[M question | answer](wire []byte) (message M, err error) {
	if wire, err = unpacker.DecodeAll(wire, nil); err == nil {
		err = gob.NewDecoder(bytes.NewReader(wire)).Decode(&message)
	}
	return message, err
}
