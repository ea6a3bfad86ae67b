package sites

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/kindred/kindred/internal/errand"
)

type site struct {
	folder string
	mutex  sync.Mutex
	// held keeps the summaries of the fits that are under way.
	held []*holding
}

// Serve answers for a site until the context is done.
func (Temporal) Serve(ctx context.Context, name, folder string, ready func()) error {
	folder, err := resolved(folder)
	if info, statErr := os.Stat(folder); err != nil || statErr != nil || !info.IsDir() {
		return errors.Join(errors.New("--folder is no folder"), err)
	}
	connection, err := dial(ctx)
	if err != nil {
		return err
	}
	defer connection.Close()
	// Paths then mean what they would to a fit that was run there, in patterns and in messages.
	if err := os.Chdir(folder); err != nil {
		return err
	}
	serving, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	options := workerOptions(fail)
	options.DisableWorkflowWorker = true
	w := worker.New(connection, queueOf(name), options)
	w.RegisterActivityWithOptions((&site{folder: folder}).answer, activity.RegisterOptions{Name: answerActivity})
	if err := w.Start(); err != nil {
		return err
	}
	defer w.Stop()
	ready()
	// A worker outlasts any outage, but is of no use once it is refused.
	go new(watchdog).watch(serving, connection, 0, fail)
	<-serving.Done()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(serving)
}

func (s *site) answer(ctx context.Context, wire []byte) ([]byte, error) {
	defer beat(ctx)()
	q, err := decode[question](wire)
	if err != nil || q.Protocol != protocol {
		return nil, refusal(errors.New("its worker is from another release than the client; install the same one"))
	}
	a, err := s.reply(ctx, q)
	if err == nil {
		wire, err = encode(a)
	}
	if err != nil && ctx.Err() == nil {
		return nil, refusal(err)
	}
	return wire, err
}

func (s *site) reply(ctx context.Context, q question) (a answer, err error) {
	held, err := s.hold(ctx, q)
	if err != nil {
		return a, err
	}
	count := held.census.Plants
	unknown := func(among []int) bool {
		return slices.ContainsFunc(among, func(i int) bool { return i < 0 || i >= count })
	}
	switch {
	case q.Fingerprint != "" && q.Fingerprint != held.census.Fingerprint:
		return a, errors.New("its logs changed during the fit, or its workers do not see the same ones")
	case q.First < 0, slices.ContainsFunc(q.Errands, func(e errand.Errand) bool { return unknown([]int{e.Plant}) }),
		q.Round != nil && unknown(q.Round.Among),
		q.Check != nil && (unknown(q.Check.Among) || len(q.Check.Fits) != len(q.Check.Among)):
		return a, errors.New("it was asked of a plant that it does not have")
	case q.Round != nil:
		a.Round, err = held.plants.Ask(ctx, *q.Round)
	case q.Check != nil:
		a.Findings, err = held.plants.Check(ctx, *q.Check)
	case q.Errands != nil:
		a.Replies, err = held.courier(ctx, q.Errands)
	default:
		a.Census = held.census
		a.Census.Names, a.Census.Runs = page(a.Census.Names, q.First), page(a.Census.Runs, q.First)
	}
	return a, err
}

func page[Entry any](all []Entry, first int) []Entry {
	return all[min(first, len(all)):min(first+entriesPerPage, len(all))]
}
