//go:build browsers

package report_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"

	"github.com/kindred/kindred/internal/mattest"
)

// inFirefox opens a page and returns the text that a script gives, through WebDriver BiDi.
func inFirefox(t *testing.T, address, script string) string {
	mattest.Need(t, "firefox-esr", "--version")
	ctx, stop := context.WithTimeout(t.Context(), patience)
	profile := t.TempDir()
	browser := exec.CommandContext(ctx, "firefox-esr", "--headless", "--no-remote", "--profile", profile,
		"--remote-debugging-port", "0")
	browser.Env = append(os.Environ(), "HOME="+profile)
	messages := bufio.NewScanner(mattest.Must(browser.StderrPipe()))
	if err := browser.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { stop(); _ = browser.Wait() }() // It ends by being killed.
	server := ""
	for server == "" && messages.Scan() {
		server = regexp.MustCompile(`ws://\S+`).FindString(messages.Text())
	}
	socket, _, _, err := ws.Dial(ctx, server+"/session")
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	type answer struct {
		Type, Message string
		Result        struct {
			Context          string
			Result           struct{ Value string }
			ExceptionDetails struct{ Text string }
		}
	}
	call := func(method, parameters string) (a answer) {
		err := wsutil.WriteClientText(socket, fmt.Appendf(nil, `{"id": 1, "method": %q, "params": %s}`, method, parameters))
		if err == nil {
			err = json.Unmarshal(mattest.Must(wsutil.ReadServerText(socket)), &a)
		}
		if err != nil || a.Type != "success" {
			t.Fatalf("%s: %v %s", method, err, a.Message)
		}
		return a
	}
	call("session.new", `{"capabilities": {}}`)
	tab := call("browsingContext.create", `{"type": "tab"}`).Result.Context
	call("browsingContext.navigate", fmt.Sprintf(`{"context": %q, "url": %q, "wait": "complete"}`, tab, address))
	ended := call("script.evaluate", fmt.Sprintf(`{"target": {"context": %q}, "awaitPromise": true, "expression": %s}`,
		tab, mattest.Must(json.Marshal(script))))
	call("browser.close", "{}")
	_ = browser.Wait() // Its profile can be removed only once it has gone.
	return ended.Result.Result.Value + ended.Result.ExceptionDetails.Text
}
