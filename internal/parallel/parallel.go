// Package parallel spreads numbered jobs over the cores, so that nothing depends on which ends first.
package parallel

import (
	"cmp"
	"context"
	"iter"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Each does every job.
func Each(count int, job func(i int)) {
	if count == 1 {
		job(0)
		return
	}
	Over(func(yield func(int) bool) {
		for i := 0; i < count && yield(i); i++ {
		}
	}, job)
}

// Over does a job on each value, and takes the next only once a core is free.
func Over[Value any](values iter.Seq[Value], job func(Value)) {
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for value := range values {
		workers.Go(func() error { job(value); return nil })
	}
	_ = workers.Wait() // No job fails.
}

// Map returns the jobs' results in order, or the error of the first that fails.
func Map[Result any](ctx context.Context, count int, job func(i int) (Result, error)) ([]Result, error) {
	results, errs := make([]Result, count), make([]error, count)
	Each(count, func(i int) {
		if ctx.Err() == nil {
			results[i], errs[i] = job(i)
		}
	})
	return results, cmp.Or(ctx.Err(), cmp.Or(errs...))
}
