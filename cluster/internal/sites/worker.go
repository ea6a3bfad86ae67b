package sites

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"golang.org/x/sync/singleflight"
)

type site struct {
	folder string
	mutex  sync.Mutex
	// held keeps the summaries of the fits that are under way.
	held []*holding
	// working lets a question's workflow take over the work that its query began. That ends only with serving.
	working singleflight.Group
	serving context.Context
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
	s, w := &site{folder: folder, serving: serving}, worker.New(connection, queueOf(name), workerOptions(fail))
	w.RegisterWorkflowWithOptions(s.takeQueries, workflow.RegisterOptions{Name: siteWorkflow})
	w.RegisterActivityWithOptions(s.answer, activity.RegisterOptions{Name: answerActivity})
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

// takeQueries lasts until its fit ends. A query gets nothing if its answer is slow, or is an error.
func (s *site) takeQueries(ctx workflow.Context) error {
	if err := workflow.SetQueryHandler(ctx, answerQuery, func(wire []byte) ([]byte, error) {
		waiting, cancel := context.WithTimeout(s.serving, quickAnswer)
		defer cancel()
		reply, _ := s.await(waiting, wire)
		return reply, nil
	}); err != nil {
		return err
	}
	return workflow.Await(ctx, func() bool { return false })
}

func (s *site) answer(ctx context.Context, wire []byte) ([]byte, error) {
	defer beat(ctx)()
	reply, err := s.await(ctx, wire)
	if err != nil && ctx.Err() == nil && s.serving.Err() == nil {
		return nil, refusal(err)
	}
	return reply, err
}

// await starts the work on a question unless that is under way, and waits for it as long as the context allows.
func (s *site) await(ctx context.Context, wire []byte) ([]byte, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case done := <-s.working.DoChan(string(wire), func() (any, error) { return s.reply(wire) }):
		return done.Val.([]byte), done.Err
	}
}

func (s *site) reply(wire []byte) (_ []byte, err error) {
	// Other fits may need this worker.
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("its worker failed on a question: %v", fault)
		}
	}()
	q, err := decode[question](wire)
	if err != nil || q.Protocol != protocol {
		return nil, errors.New("its worker is from another release than the client; install the same one")
	}
	var a answer
	if q.Message == nil {
		_, a.Fingerprint, err = s.open(q.Logs)
	} else {
		a.Reply, err = s.hold(q).Answer(s.serving, q.Message)
	}
	if err != nil {
		return nil, err
	}
	return encode(a)
}
