package sites

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/cli"
)

// learner is the fit workflow's activity. The model is far over Temporal's limit for a result, so it stays here.
type learner struct {
	connection client.Client
	job        cli.Job
	queue      string
	warn       func(string)
	server     watchdog

	// mutex keeps an attempt that has timed out from overlapping the next.
	mutex   sync.Mutex
	model   *fleet.Model
	traffic string
}

// Fit starts a job's workflow, or attaches to it if the same job is still running.
func (Temporal) Fit(ctx context.Context, job cli.Job, warn func(string)) (*fleet.Model, string, error) {
	// A fit may be resumed with more patience.
	same := job
	same.Wait = 0
	identity, err := json.Marshal(same)
	if err != nil {
		return nil, "", err
	}
	connection, err := dial(ctx)
	if err != nil {
		return nil, "", err
	}
	defer connection.Close()
	l := &learner{
		connection: connection, job: job, warn: warn,
		queue: fmt.Sprintf("kindred-fit-%d-%.8x", protocol, sha256.Sum256(identity)),
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	w := worker.New(connection, l.queue, workerOptions(fail))
	w.RegisterWorkflow(fitWorkflow)
	w.RegisterWorkflow(askWorkflow)
	w.RegisterActivityWithOptions(l.learn, activity.RegisterOptions{Name: learnActivity})
	if err := w.Start(); err != nil {
		return nil, "", err
	}
	defer w.Stop()
	go l.server.watch(ctx, connection, job.Wait, fail)
	run, err := connection.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: l.queue, TaskQueue: l.queue, WorkflowExecutionTimeout: longestFit,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}, fitWorkflow, job.Sites)
	if err == nil {
		err = await(ctx, run, nil)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, "", context.Cause(ctx)
	case refusesCredentials(err) && !hasEnded(err):
		return nil, "", credentialsError(err)
	case err != nil:
		return nil, "", plain(err)
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.model == nil {
		return nil, "", errors.New("another client ran the same fit to its end, and has the model; run this one again")
	}
	return l.model, l.traffic, nil
}

func (l *learner) learn(ctx context.Context) error {
	defer beat(ctx)()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	info := activity.GetInfo(ctx)
	if info.Attempt > 1 {
		l.warn("going on with a fit that was interrupted, from the answers that the server kept on the same logs")
	}
	c := &caller{
		connection: l.connection, queue: l.queue, run: info.WorkflowExecution.RunID, attempt: int(info.Attempt),
		wait: l.job.Wait, server: &l.server,
	}
	var err error
	l.model, err = c.fit(ctx, l.job)
	l.traffic = c.traffic()
	if err != nil && ctx.Err() == nil && !errors.Is(err, errUnreachable) {
		return refusal(err)
	}
	return err
}
