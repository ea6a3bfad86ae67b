package sites

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/cli"
	"github.com/kindred/kindred/internal/words"
)

// errUnreachable is the one fault after which the learner starts again.
var errUnreachable = errors.New("the server did not answer")

// caller puts one fit's questions to sites.
type caller struct {
	connection            client.Client
	queue, run            string
	attempt               int
	wait                  time.Duration
	server                *watchdog
	calls, sent, received atomic.Int64
}

func (c *caller) ask(ctx context.Context, site string, q question) (answer, error) {
	q.Protocol = protocol
	wire, err := encode(q)
	if err != nil {
		return answer{}, err
	}
	reply := c.query(ctx, site, wire)
	for again := reply == nil; again; {
		asked := time.Now()
		reply, err = c.exchange(ctx, site, wire)
		// A site is not to blame for a wait that began before this client did, or that ran out while the server was down.
		again = errors.Is(err, errNoWorker) && time.Since(c.server.upSince(asked)) < c.wait*9/10
	}
	if err != nil {
		return answer{}, err
	}
	c.calls.Add(1)
	c.sent.Add(int64(len(wire)))
	c.received.Add(int64(len(reply)))
	return decode[answer](reply)
}

// query returns nil unless the site answers at once. Whatever went wrong, a workflow then outlasts it or reports it.
func (c *caller) query(ctx context.Context, site string, wire []byte) (reply []byte) {
	ctx, cancel := context.WithTimeout(ctx, 3*quickAnswer)
	defer cancel()
	value, err := c.connection.QueryWorkflow(ctx, childOf(c.run, site), "", answerQuery, wire)
	if err != nil || value.Get(&reply) != nil || len(reply) == 0 {
		return nil
	}
	return reply
}

func (c *caller) exchange(ctx context.Context, site string, wire []byte) (reply []byte, _ error) {
	// A question that was asked before names a workflow that exists, and gets its result unless that was a failure.
	// An eager start hands its first task straight to this client, which spares the server a sixth of its work.
	run, err := c.connection.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: fmt.Sprintf("kindred-ask-%s-%.16x", site, sha256.Sum256(append([]byte(c.run), wire...))), TaskQueue: c.queue,
		WorkflowExecutionTimeout: longestFit, EnableEagerStart: true,
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY,
	}, askWorkflow, site, c.wait, wire)
	if err == nil {
		err = await(ctx, run, &reply)
	} else if !lasting(err) {
		err = fmt.Errorf("%w: %w", errUnreachable, err)
	}
	switch {
	case refusesCredentials(err) && !hasEnded(err):
		return nil, fmt.Errorf("%w: %w", errUnreachable, err)
	case err == nil || errors.Is(err, errUnreachable):
		return reply, err
	}
	return nil, fmt.Errorf("site %s: %w", site, plain(err))
}

func hasEnded(err error) bool {
	_, ended := errors.AsType[*temporal.WorkflowExecutionError](err)
	return ended
}

// lasting reports whether the server gave a refusal that waiting would not mend.
func lasting(err error) bool {
	return slices.Contains([]codes.Code{
		codes.InvalidArgument, codes.NotFound, codes.PermissionDenied, codes.Unauthenticated,
	},
		serviceerror.ToStatus(err).Code())
}

// await waits for a workflow's end, through any restart of the server. The result may be nil.
func await(ctx context.Context, run client.WorkflowRun, result *[]byte) error {
	for {
		var err error
		if result == nil {
			err = run.Get(ctx, nil)
		} else {
			err = run.Get(ctx, result)
		}
		if err == nil || hasEnded(err) || lasting(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Second):
		}
	}
}

func (c *caller) traffic() string {
	calls := max(c.calls.Load(), 1)
	return fmt.Sprintf("The sites answered %s, with on average %s out and %s back.",
		words.Count(int(calls), "question"), words.Count(int(c.sent.Load()/calls), "byte"),
		words.Count(int(c.received.Load()/calls), "byte"))
}

// fit runs a job on the logs that its sites have now.
func (c *caller) fit(ctx context.Context, job cli.Job) (*fleet.Model, error) {
	logs, err := json.Marshal(job.Logs)
	if err != nil {
		return nil, err
	}
	sites := make([]fleet.Site, len(job.Sites))
	asking, first := errgroup.WithContext(ctx)
	for i, name := range job.Sites {
		asking.Go(func() error {
			found, err := c.ask(first, name, question{Logs: string(logs), Attempt: c.attempt})
			sites[i] = fleet.Site{Name: name, Ask: func(ctx context.Context, message []byte) ([]byte, error) {
				a, err := c.ask(ctx, name, question{Logs: string(logs), Fingerprint: found.Fingerprint, Message: message})
				return a.Reply, err
			}}
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	return fleet.FitSites(ctx, sites, job.Settings)
}
