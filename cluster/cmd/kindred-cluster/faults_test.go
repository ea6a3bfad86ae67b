package main

import (
	"os"
	"strings"
	"testing"
)

func expectFailure(t *testing.T, p *process, says string) {
	t.Helper()
	if p.Wait() == nil || !strings.Contains(p.output.String(), says) {
		t.Fatalf("got %q, want a failure that says %q", &p.output, says)
	}
}

func expectResumed(t *testing.T, gate *gateway, args []string) {
	t.Helper()
	gate.open()
	client := command(t, "cluster", args...)
	if client.Wait() != nil || !strings.Contains(client.output.String(), "going on with a fit") {
		t.Fatal(&client.output)
	}
	expectTheLocalModel(t)
}

func TestALongOutageIsBlamedOnTheServerAndTheFitGoesOnAfterIt(t *testing.T) {
	temporal := newServer(t)
	dealt(t)
	worker, gate := serve(t, "all"), newGateway(t)
	args := append(fit, "--sites", "all", "--wait", "6s")
	client := command(t, "cluster", args...)
	gate.advance(t, 5)
	// A question is then left waiting, and its time runs out with the server down.
	before := temporal.workflows()
	if err := worker.Process.Signal(os.Interrupt); err != nil || worker.Wait() != nil {
		t.Fatal(&worker.output)
	}

	until(t, "a question is a workflow", func() bool { return temporal.workflows() > before })
	temporal.kill()
	expectFailure(t, client, "the Temporal server has not answered for 6s")
	temporal.restart(t)
	serve(t, "all")
	expectResumed(t, gate, args)
}

func TestCredentialsThatExpireAreNamed(t *testing.T) {
	const says = "credentials for the Temporal server are refused"
	newServer(t)
	gate := newGateway(t)
	dealt(t)
	worker, args := serve(t, "all"), append(fit, "--sites", "all")
	client := command(t, "cluster", args...)
	gate.advance(t, 5)
	gate.expired.Store(true)
	expectFailure(t, client, says)
	expectFailure(t, worker, says)
	expectFailure(t, command(t, "cluster", args...), says)
	gate.expired.Store(false)
	serve(t, "all")
	expectResumed(t, gate, args)
}
