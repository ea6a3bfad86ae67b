package sites

import (
	"context"
	"errors"
	"os"
	"sync"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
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
	if q.Message == nil {
		_, a.Fingerprint, err = s.open(q.Logs)
	} else {
		a.Reply, err = s.hold(q).Answer(ctx, q.Message)
	}
	return a, err
}
