package formats

import (
	"context"
	"io"
	"math"

	"github.com/kindred/kindred/internal/linalg"
)

// Signal is what a log holds of one column.
type Signal struct {
	Numbers, Missing, Words int
	Min, Max                float64
	// Interval is the mean seconds between its readings, if it has times of its own.
	Interval float64
}

func (s *Signal) count(v float64, isNumber bool) {
	switch {
	case !isNumber:
		s.Words++
	case math.IsNaN(v):
		s.Missing++
	case s.Numbers == 0:
		s.Numbers, s.Min, s.Max = 1, v, v
	default:
		s.Numbers, s.Min, s.Max = s.Numbers+1, min(s.Min, v), max(s.Max, v)
	}
}

// Survey reads every column of a table, whole.
func Survey(ctx context.Context, t Table) ([]Signal, error) {
	signals := make([]Signal, len(t.Header().Names))
	if messages, are := t.(*messageTable); are {
		return signals, messages.survey(ctx, signals)
	}
	t.Select(nil, linalg.Indices(len(signals)), 1)
	for ctx.Err() == nil {
		if _, err := t.Next(); err == io.EOF {
			return signals, nil
		} else if err != nil {
			return nil, err
		}
		for i := range signals {
			signals[i].count(t.Number(i))
		}
	}
	return nil, ctx.Err()
}

// survey reads the file in one pass, where rows would take a pass for each topic.
func (t *messageTable) survey(ctx context.Context, signals []Signal) error {
	began, columns := make([]float64, len(signals)), map[int][]int{}
	for i, f := range t.fields {
		columns[f.topic] = append(columns[f.topic], i+1)
	}
	_, err := t.pass(ctx, new(scan), func(m message) {
		signals[0].count(m.time, true)
		for _, column := range columns[m.topic] {
			if value, isThere := t.fields[column-1].in(m.payload); isThere {
				s := &signals[column]
				if before := s.Numbers + s.Missing + s.Words; before == 0 {
					began[column] = m.time
				} else {
					s.Interval = (m.time - began[column]) / float64(before)
				}
				s.count(value, !math.IsInf(value, 0))
			}
		}
	})
	return err
}
