// Package parallel spreads numbered jobs over the cores, so that nothing depends on which ends first.
package parallel

import (
	"cmp"
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Each does every job.
func Each(count int, job func(i int)) {
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		workers.Go(func() error { job(i); return nil })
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
