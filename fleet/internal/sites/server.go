package sites

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/repr"
)

// Held is a site's logs, as one reading has them.
type Held struct {
	Census
	Find ask.Find
}

// Server answers a fit's messages. It is safe for concurrent use.
type Server struct {
	// Read reads the logs in the way that a message names.
	Read func(ctx context.Context, reading string) (Held, error)

	mutex sync.Mutex
	// held has the latest readings last.
	held []heldAs
}

type heldAs struct {
	reading string
	Held
}

// Answer returns the reply to a message.
func (s *Server) Answer(ctx context.Context, wire []byte) ([]byte, error) {
	m, err := ask.Unpack[message](wire)
	if err != nil || m.Protocol != protocol {
		return nil, errors.New("its worker is from another release than the client; install the same one")
	}
	// A census begins a fit's use of a reading, and the logs may have grown since another fit's.
	held, err := s.hold(ctx, m.Reading, m.Batch == nil)
	switch {
	case m.Batch == nil && errors.Is(err, repr.ErrTooFewSamples):
		return ask.Pack(Census{TooShort: err.Error()})
	case err != nil:
		return nil, err
	case m.Batch != nil:
		return m.Batch.Answer(ctx, held.Find)
	}
	return ask.Pack(held.Census)
}

func (s *Server) hold(ctx context.Context, reading string, afresh bool) (Held, error) {
	// A fit reads its logs by a few plans, and goes back only to the last two.
	const mostHeld = 3
	s.mutex.Lock()
	defer s.mutex.Unlock()
	own, at := heldAs{reading: reading}, slices.IndexFunc(s.held, func(h heldAs) bool { return h.reading == reading })
	if at >= 0 {
		own = s.held[at]
		s.held = slices.Delete(s.held, at, at+1)
	}
	if at < 0 || afresh {
		s.held = slices.Delete(s.held, 0, max(len(s.held)+1-mostHeld, 0))
		var err error
		if own.Held, err = s.Read(ctx, reading); err != nil {
			return Held{}, err
		}
	}
	s.held = append(s.held, own)
	return own.Held, nil
}
