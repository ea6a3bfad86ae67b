package sites

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc/codes"
)

// watchdog asks the server a question of its own, since the SDK's pollers retry every fault in silence.
type watchdog struct {
	// lastOutage is when the server last failed to answer, in Unix nanoseconds.
	lastOutage atomic.Int64
}

// watch calls fail if the credentials are refused, or if the server is silent for as long as patience, unless that is
// 0.
func (w *watchdog) watch(ctx context.Context, connection client.Client, patience time.Duration, fail func(error)) {
	const pause, longestAnswer = 500 * time.Millisecond, 2 * time.Second
	for answered := time.Now(); ctx.Err() == nil; time.Sleep(pause) {
		asking, cancel := context.WithTimeout(ctx, longestAnswer)
		_, err := connection.DescribeTaskQueue(asking, "kindred-watch", enums.TASK_QUEUE_TYPE_ACTIVITY)
		cancel()
		switch {
		case refusesCredentials(err):
			fail(credentialsError(err))
		case err == nil:
			answered = time.Now()
		case patience > 0 && time.Since(answered) > max(patience, 2*longestAnswer):
			fail(fmt.Errorf("the Temporal server has not answered for %v (%w); once it is back, "+
				"the same command goes on with the fit",
				patience, err))
		default:
			w.lastOutage.Store(time.Now().UnixNano())
		}
	}
}

// upSince returns a time, or the end of the last outage if that is later.
func (w *watchdog) upSince(start time.Time) time.Time {
	if outage := time.Unix(0, w.lastOutage.Load()); outage.After(start) {
		return outage
	}
	return start
}

// refusesCredentials covers certificates too, whose refusal comes as a connection that failed.
func refusesCredentials(err error) bool {
	code := serviceerror.ToStatus(err).Code()
	if cause, ok := errors.AsType[serviceerror.ServiceError](err); ok {
		code = cause.Status().Code()
	}
	return code == codes.Unauthenticated || code == codes.PermissionDenied ||
		err != nil && strings.Contains(err.Error(), "certificate")
}

func credentialsError(cause error) error {
	return fmt.Errorf("the credentials for the Temporal server are refused, and may have expired (%w); "+
		"renew the API key or "+
		"the certificate, and run the same command again", cause)
}
