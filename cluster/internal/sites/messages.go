package sites

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"

	"github.com/klauspost/compress/zstd"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/errand"
	"github.com/kindred/kindred/internal/rounds"
	"github.com/kindred/kindred/internal/screen"
)

// protocol changes whenever a question or an answer does, since gob would pass over the difference.
const protocol = 4

// gob numbers types as a process first meets them. Meeting them in a fixed order
// makes a question's bytes, and so its hash, the same in every process.
func init() {
	for _, q := range rounds.Questions {
		_, _ = encode(question{Round: &rounds.Request{Question: q}}) // Only the meeting matters.
	}
}

// question has at most one of Round, Check and Errands. With none it asks for the site's census.
type question struct {
	Protocol int
	// Reading is a reading as JSON, which unlike gob writes maps in one order. Fingerprint is from the census.
	Reading, Fingerprint string
	// Attempt makes a census a new question each time that the learner starts, since the logs may have changed.
	Attempt int
	// First is the first plant and run of a census.
	First   int
	Round   *rounds.Request
	Check   *rounds.ResidualCheck
	Errands []errand.Errand
}

type answer struct {
	Census   census
	Round    rounds.Answer
	Findings rounds.Findings
	Replies  [][]byte
}

// census is what a site holds. Names is one page of its plants, and Runs one of their runs.
type census struct {
	Layout          datasets.Layout
	Reading         datasets.Reading
	Fingerprint     string
	Size            rounds.Size
	Plants, AllRuns int
	Names           []string
	Runs            []screen.Run
}

const (
	// largestPayload leaves room under Temporal's 2 MB for what it adds.
	largestPayload = 1900 << 10
	entriesPerPage = 1000
)

var errTooLarge = errors.New("the plants have too many regressors for Temporal's limit of 2 MB a message; use fewer columns or lags, " +
	"or summarize")

// The priors of a question repeat their matrices, which zstd's long window finds. The options are valid.
var (
	packer, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderConcurrency(1))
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
