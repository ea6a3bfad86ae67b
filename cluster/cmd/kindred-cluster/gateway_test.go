package main

import (
	"context"
	"math"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"go.temporal.io/api/proxy"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/kindred/kindred/internal/mattest"
)

// gateway stands before the server, for the commands that start after it. It refuses every call while expired is set,
// as one that checks credentials would. It answers only so many queries, so that a fit cannot end before a test is done
// with it.
type gateway struct {
	expired           atomic.Bool
	allowed, answered atomic.Int64
}

func newGateway(t *testing.T) *gateway {
	g, soon := new(gateway), backoff.DefaultConfig
	soon.MaxDelay = time.Second
	behind := mattest.Must(grpc.NewClient(os.Getenv("TEMPORAL_ADDRESS"),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: soon, MinConnectTimeout: time.Minute})))
	server := grpc.NewServer(grpc.UnaryInterceptor(g.intercept))
	workflowservice.RegisterWorkflowServiceServer(server,
		mattest.Must(proxy.NewWorkflowServiceProxyServer(proxy.WorkflowServiceProxyOptions{
			Client: workflowservice.NewWorkflowServiceClient(behind),
		})))
	listener := mattest.Must(net.Listen("tcp", "127.0.0.1:0"))
	go server.Serve(listener)
	t.Cleanup(func() { server.Stop(); behind.Close() })
	t.Setenv("TEMPORAL_ADDRESS", listener.Addr().String())
	return g
}

func (g *gateway) intercept(ctx context.Context, request any, _ *grpc.UnaryServerInfo,
	pass grpc.UnaryHandler) (any, error) {
	if g.expired.Load() {
		return nil, status.Error(codes.Unauthenticated, "the token has expired")
	}
	_, isQuery := request.(*workflowservice.QueryWorkflowRequest)
	for isQuery && g.answered.Load() >= g.allowed.Load() && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	reply, err := pass(ctx, request)
	if isQuery && err == nil {
		g.answered.Add(1)
	}
	return reply, err
}

// advance waits until a fit has had so many more queries answered.
func (g *gateway) advance(t *testing.T, queries int64) {
	t.Helper()
	g.allowed.Store(g.answered.Load() + queries)
	until(t, "the fit goes on", func() bool { return g.answered.Load() >= g.allowed.Load() })
}

// open lets a fit run to its end.
func (g *gateway) open() { g.allowed.Store(math.MaxInt64) }
