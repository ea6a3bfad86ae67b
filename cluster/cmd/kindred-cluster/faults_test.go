package main

import (
	"context"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.temporal.io/api/proxy"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/kindred/kindred/internal/mattest"
)

func expectFailure(t *testing.T, p *process, says string) {
	t.Helper()
	if p.Wait() == nil || !strings.Contains(p.output.String(), says) {
		t.Fatalf("got %q, want a failure that says %q", &p.output, says)
	}
}

func expectResumed(t *testing.T, args []string) {
	t.Helper()
	client := command(t, "cluster", args...)
	if client.Wait() != nil || !strings.Contains(client.output.String(), "going on with a fit") {
		t.Fatal(&client.output)
	}
	expectTheLocalModel(t)
}

func TestALongOutageIsBlamedOnTheServerAndTheFitGoesOnAfterIt(t *testing.T) {
	temporal := newServer(t)
	dealt(t)
	worker := serve(t, "all")
	args := append(fit, "--sites", "all", "--wait", "6s")
	client := command(t, "cluster", args...)
	until(t, "the fit is under way", func() bool { return temporal.asked() > 10 })
	// A question is then left waiting, and its time runs out with the server down.
	if err := worker.Process.Signal(os.Interrupt); err != nil || worker.Wait() != nil {
		t.Fatal(&worker.output)
	}
	time.Sleep(time.Second)
	temporal.kill()
	expectFailure(t, client, "the Temporal server has not answered for 6s")
	temporal.restart(t)
	serve(t, "all")
	expectResumed(t, args)
}

// gateway stands before the server, as one that checks credentials would, and refuses every call while expired is set.
func gateway(t *testing.T, expired *atomic.Bool) {
	behind := mattest.Must(grpc.NewClient(os.Getenv("TEMPORAL_ADDRESS"),
		grpc.WithTransportCredentials(insecure.NewCredentials())))
	server := grpc.NewServer(grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo,
		pass grpc.UnaryHandler) (any, error) {
		if expired.Load() {
			return nil, status.Error(codes.Unauthenticated, "the token has expired")
		}
		return pass(ctx, request)
	}))
	workflowservice.RegisterWorkflowServiceServer(server,
		mattest.Must(proxy.NewWorkflowServiceProxyServer(proxy.WorkflowServiceProxyOptions{
			Client: workflowservice.NewWorkflowServiceClient(behind),
		})))
	listener := mattest.Must(net.Listen("tcp", "127.0.0.1:0"))
	go server.Serve(listener)
	t.Cleanup(func() { server.Stop(); behind.Close() })
	t.Setenv("TEMPORAL_ADDRESS", listener.Addr().String())
}

func TestCredentialsThatExpireAreNamed(t *testing.T) {
	const says = "credentials for the Temporal server are refused"
	temporal, expired := newServer(t), new(atomic.Bool)
	gateway(t, expired)
	dealt(t)
	worker, args := serve(t, "all"), append(fit, "--sites", "all")
	client := command(t, "cluster", args...)
	until(t, "the fit is under way", func() bool { return temporal.asked() > 10 })
	expired.Store(true)
	expectFailure(t, client, says)
	expectFailure(t, worker, says)
	expectFailure(t, command(t, "cluster", args...), says)
	expired.Store(false)
	serve(t, "all")
	expectResumed(t, args)
}
