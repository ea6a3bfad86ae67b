// Package sites runs the learner over Temporal, with each site's logs read only by its own workers.
//
// The fit workflow has one activity, the learner, which runs in the client, and a child at each site. The learner puts
// each question to that child as a query, which the server stores nowhere. One that is not answered at once, for any
// reason, becomes a workflow of its own, named by a hash of the question. So no history grows with the fit, and a
// learner that starts again finds in the server the answers that took long.
//
// Invariants:
//   - Workflow code does no arithmetic, and activities are idempotent and send heartbeats.
//   - No payload is over Temporal's limit, and none holds rows of a log.
//   - Bad input fails at once with its own message, and is not retried.
package sites

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/fault"
)

// Temporal is the backend of the cluster command.
type Temporal struct{}

const (
	learnActivity, answerActivity = "KindredLearn", "KindredAnswer"
	siteWorkflow, answerQuery     = "KindredSite", "answer"
	// An answer that takes under quickAnswer costs about as little to work out again as to store.
	quickAnswer = time.Second
	// A process that has been silent for heartbeatTimeout is taken for dead, and its work goes to another.
	heartbeatTimeout = 10 * time.Second
	// longestFit ends every workflow, so that none of a fit that was abandoned waits for ever.
	longestFit = 7 * 24 * time.Hour
	// These are the types of refusals.
	badInput, noWorker, tooLarge = "BadInput", "NoWorker", "TooLarge"
)

func queueOf(site string) string { return "kindred-site-" + site }

// secure turns on TLS for any server but one on this machine, unless the settings speak of it.
// It reports whether it did.
func secure(options *client.Options) bool {
	connection := &options.ConnectionOptions
	host, _, _ := net.SplitHostPort(cmp.Or(options.HostPort, client.DefaultHostPort))
	if connection.TLS != nil || connection.TLSDisabled || strings.EqualFold(host, "localhost") ||
		net.ParseIP(host).IsLoopback() {
		return false
	}
	connection.TLS = new(tls.Config)
	return true
}

func dial(ctx context.Context) (client.Client, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("in Temporal's settings: %w", err)
	}
	isUnasked := secure(&options)
	// The SDK logs every failure that it then retries or returns, so only its debugging is kept.
	options.Logger = log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	if os.Getenv("KINDRED_DEBUG") != "" {
		options.Logger = log.NewStructuredLogger(slog.Default())
	}
	connection, err := client.DialContext(ctx, options)
	if refusesCredentials(err) {
		return nil, credentialsError(err)
	} else if err != nil && isUnasked {
		return nil,
			fmt.Errorf("cannot reach Temporal at %s over TLS; for a server that has none, on a network that you trust, "+
				"set TEMPORAL_TLS=false: %w", options.HostPort, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot reach Temporal; check TEMPORAL_ADDRESS, whose default is localhost:7233: %w", err)
	}
	return connection, nil
}

func workerOptions(fail func(error)) worker.Options {
	// The SDK would otherwise hold heartbeats back for most of their timeout.
	return worker.Options{MaxHeartbeatThrottleInterval: heartbeatTimeout / 5, OnFatalError: fail}
}

func activityOptions(queue string, wait time.Duration) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		TaskQueue: queue, ScheduleToStartTimeout: wait, StartToCloseTimeout: longestFit, HeartbeatTimeout: heartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: 5 * time.Second,
			NonRetryableErrorTypes: []string{"PanicError"}},
	}
}

// childOf names the workflow that takes a site's queries, in one run of a fit.
func childOf(run, site string) string { return "kindred-site-" + site + "-" + run }

func fitWorkflow(ctx workflow.Context, sites []string) error {
	for _, site := range slices.Compact(slices.Sorted(slices.Values(sites))) {
		child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
			WorkflowID: childOf(workflow.GetInfo(ctx).WorkflowExecution.RunID, site), TaskQueue: queueOf(site),
			WorkflowExecutionTimeout: longestFit,
		}), siteWorkflow)
		if err := child.GetChildWorkflowExecution().Get(ctx, nil); err != nil {
			return err
		}
	}
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, activityOptions("", 0)), learnActivity).Get(ctx, nil)
}

func askWorkflow(ctx workflow.Context, site string, wait time.Duration, question []byte) (answer []byte, err error) {
	// A site that crashes on a question every time must end the fit, not hold it for good.
	options := activityOptions(queueOf(site), wait)
	options.RetryPolicy.MaximumAttempts = 10
	err = workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), answerActivity, question).Get(ctx, &answer)
	timeout, ok := errors.AsType[*temporal.TimeoutError](err)
	if ok && timeout.TimeoutType() == enums.TIMEOUT_TYPE_SCHEDULE_TO_START {
		return nil, refusal(fmt.Errorf("%w for %v; start one there with kindred-cluster worker --site %s",
			errNoWorker, wait, site))
	}
	return answer, err
}

var errNoWorker = errors.New("it has had no worker")

// causes are the faults that a client tells apart, by the type of their refusal.
var causes = map[string]error{noWorker: errNoWorker, tooLarge: fleet.ErrTooLarge, badInput: errors.New("bad input")}

// refusal is an error that trying again would not mend.
func refusal(err error) error {
	kind := badInput
	if errors.Is(err, errNoWorker) {
		kind = noWorker
	} else if errors.Is(err, errTooLarge) {
		kind = tooLarge
	}
	return temporal.NewNonRetryableApplicationError(err.Error(), kind, nil)
}

// plain strips what Temporal wraps around a refusal.
func plain(err error) error {
	if cause, ok := errors.AsType[*temporal.ApplicationError](err); ok && causes[cause.Type()] != nil {
		return fault.Of(causes[cause.Type()], "%s", cause.Message())
	}
	return err
}

// beat sends heartbeats until it is stopped.
func beat(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	go func() {
		for ticks := time.Tick(heartbeatTimeout / 10); ; activity.RecordHeartbeat(ctx) {
			select {
			case <-done:
				return
			case <-ticks:
			}
		}
	}()
	return func() { close(done) }
}
