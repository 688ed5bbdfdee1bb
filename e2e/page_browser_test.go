package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// A browser is one tab of headless Chromium, driven over the DevTools pipe.
// Events are handled while a call waits for its answer.
type browser struct {
	t        *testing.T
	commands *os.File
	answers  *os.File
	reader   *bufio.Reader
	tab      string
	lastID   int

	// password is typed when the browser asks for one, which prompts counts.
	password string
	prompts  int
	// requested has every URL, and complaints every exception and refusal by the page's policy.
	requested, complaints []string
}

type devtoolsParams map[string]any

type devtoolsMessage struct {
	ID     int
	Method string
	Error  json.RawMessage
	Params json.RawMessage
	Result struct {
		TargetID, SessionID string
		WindowID            int
		Data                []byte
		ExceptionDetails    json.RawMessage
		Result              struct{ Value string }
	}
}

func openBrowser(t *testing.T, password string) *browser {
	testcluster.FullOnly(t, "drives a browser")
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(), "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--hide-scrollbars",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium refuses to start as root otherwise
	}
	cmd := exec.Command(testcluster.Tool(t, "chromium"), args...)
	theirInput, commands, err1 := os.Pipe()
	answers, theirOutput, err2 := os.Pipe()
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	cmd.ExtraFiles = []*os.File{theirInput, theirOutput}
	process := testcluster.Spawn(t, cmd, new(testcluster.Log))
	_, _ = theirInput.Close(), theirOutput.Close()
	b := &browser{t: t, commands: commands, answers: answers, reader: bufio.NewReader(answers), password: password}
	t.Cleanup(func() {
		// It quits when its pipe closes. Killed, it would leave children writing to the profile.
		_, _ = commands.Close(), answers.Close()
		process.Wait()
	})
	target := b.call("Target.createTarget", devtoolsParams{"url": "about:blank"}).Result.TargetID
	b.tab = b.call("Target.attachToTarget", devtoolsParams{"targetId": target, "flatten": true}).Result.SessionID
	b.call("Runtime.enable", nil)
	b.call("Log.enable", nil)
	b.call("Fetch.enable", devtoolsParams{"handleAuthRequests": true})
	b.resize(1280, 900)
	t.Cleanup(func() {
		if len(b.complaints) > 0 {
			t.Errorf("the browser complained: %v", b.complaints)
		}
	})
	return b
}

func (b *browser) resize(width, height int) {
	b.t.Helper()
	b.call("Emulation.setDeviceMetricsOverride", devtoolsParams{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < height})
}

func (b *browser) visits(node *testcluster.Node) {
	b.t.Helper()
	b.call("Page.navigate", devtoolsParams{"url": "http://" + node.HTTPAddr + "/"})
}

// reloads waits for the new document.
func (b *browser) reloads() {
	b.t.Helper()
	b.eval("window.outdated = true")
	b.call("Page.reload", nil)
	b.awaits("!window.outdated")
}

// setHidden minimizes the window, or brings it back.
func (b *browser) setHidden(hidden bool) {
	b.t.Helper()
	state := map[bool]string{true: "minimized", false: "normal"}[hidden]
	window := b.call("Browser.getWindowForTarget", nil).Result.WindowID
	b.call("Browser.setWindowBounds", devtoolsParams{"windowId": window, "bounds": devtoolsParams{"windowState": state}})
	b.awaits(fmt.Sprintf("document.hidden === %t", hidden))
}

func (b *browser) send(method string, params devtoolsParams) int {
	b.t.Helper()
	b.lastID++
	text, err := json.Marshal(struct {
		ID      int            `json:"id"`
		Session string         `json:"sessionId,omitempty"`
		Method  string         `json:"method"`
		Params  devtoolsParams `json:"params,omitempty"`
	}{b.lastID, b.tab, method, params})
	if err == nil {
		_, err = b.commands.Write(append(text, 0))
	}
	if err != nil {
		b.t.Fatalf("%s: %v", method, err)
	}
	return b.lastID
}

func (b *browser) call(method string, params devtoolsParams) devtoolsMessage {
	b.t.Helper()
	_ = b.answers.SetReadDeadline(time.Now().Add(testcluster.Patience)) // pipes have deadlines
	for id := b.send(method, params); ; {
		var message devtoolsMessage
		text, err := b.reader.ReadBytes(0)
		if err == nil {
			err = json.Unmarshal(text[:len(text)-1], &message)
		}
		switch {
		case err != nil || message.ID == id && (message.Error != nil || message.Result.ExceptionDetails != nil):
			b.t.Fatalf("%s %v: %v %s", method, params, err, text)
		case message.ID == id:
			return message
		case message.Method != "":
			b.handle(message)
		}
	}
}

func (b *browser) handle(event devtoolsMessage) {
	var params struct {
		RequestID string
		Request   struct{ URL string }
		Entry     struct{ Source string }
	}
	if err := json.Unmarshal(event.Params, &params); err != nil {
		b.t.Fatalf("%s: %v", event.Method, err)
	}
	switch {
	case event.Method == "Fetch.requestPaused":
		b.requested = append(b.requested, params.Request.URL)
		b.send("Fetch.continueRequest", devtoolsParams{"requestId": params.RequestID})
	case event.Method == "Fetch.authRequired":
		b.prompts++
		answer := devtoolsParams{"response": "ProvideCredentials", "username": "operator", "password": b.password}
		b.send("Fetch.continueWithAuth", devtoolsParams{"requestId": params.RequestID, "authChallengeResponse": answer})
	case event.Method == "Runtime.exceptionThrown", event.Method == "Log.entryAdded" && params.Entry.Source == "security":
		b.complaints = append(b.complaints, string(event.Params))
	}
}

func (b *browser) eval(script string) string {
	b.t.Helper()
	return b.call("Runtime.evaluate", devtoolsParams{"expression": "String(" + script + ")"}).Result.Result.Value
}

// awaits waits until an expression is true.
func (b *browser) awaits(script string) {
	b.t.Helper()
	testcluster.Eventually(b.t, script, func() error {
		if got := b.eval(script); got != "true" {
			return fmt.Errorf("it is %s; complaints: %v", got, b.complaints)
		}
		return nil
	})
}

// is requires the value of an expression, at once.
func (b *browser) is(script, want string) {
	b.t.Helper()
	if got := b.eval(script); got != want {
		b.t.Fatalf("%s is %q, want %q", script, got, want)
	}
}

// requestsFor counts the requests so far for a route under /status/.
func (b *browser) requestsFor(route string) (n int) {
	b.t.Helper()
	b.eval("0") // takes in the events
	for _, url := range b.requested {
		if strings.Contains(url, "/status/"+route+"?") {
			n++
		}
	}
	return n
}

// polls waits until the page has asked for some more overviews.
func (b *browser) polls(more int) {
	b.t.Helper()
	want := b.requestsFor("overview") + more
	testcluster.Eventually(b.t, "the page's polls", func() error {
		if got := b.requestsFor("overview"); got < want {
			return fmt.Errorf("it has made %d of %d", got, want)
		}
		return nil
	})
}

// clicks waits for an element, and gives it the focus too.
func (b *browser) clicks(selector string) {
	b.t.Helper()
	b.awaits(fmt.Sprintf("(e => { e?.focus(); e?.click(); return !!e })(document.querySelector(%q))", selector))
}

// presses sends Enter or Escape to the element that has the focus.
func (b *browser) presses(key string) {
	b.t.Helper()
	code := map[string]int{"Enter": '\r', "Escape": 27}[key]
	b.call("Input.dispatchKeyEvent", devtoolsParams{"type": "keyDown", "key": key, "windowsVirtualKeyCode": code, "text": string(rune(code))})
	b.call("Input.dispatchKeyEvent", devtoolsParams{"type": "keyUp", "key": key, "windowsVirtualKeyCode": code})
}

// sees waits until an element shows all the parts.
func (b *browser) sees(selector string, parts ...string) {
	b.t.Helper()
	b.seesDuring(func() {}, selector, parts...)
}

// seesDuring is sees, and repeats some traffic meanwhile.
func (b *browser) seesDuring(traffic func(), selector string, parts ...string) {
	b.t.Helper()
	testcluster.Eventually(b.t, selector, func() error {
		traffic()
		text := b.eval(fmt.Sprintf("document.querySelector(%q)?.innerText", selector))
		for _, part := range parts {
			if !strings.Contains(text, part) {
				return fmt.Errorf("%q is missing from %q; complaints: %v", part, text, b.complaints)
			}
		}
		return nil
	})
}

// enters replaces the text of a field.
func (b *browser) enters(selector, text string) {
	b.t.Helper()
	b.eval(fmt.Sprintf("(field => { field.focus(); field.select() })(document.querySelector(%q))", selector))
	b.call("Input.insertText", devtoolsParams{"text": text})
}
