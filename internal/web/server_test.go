package web

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/credentials"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// ask calls the handler of a server whose node is still loading, without a socket.
func ask(cfg Config, from, path string) *httptest.ResponseRecorder {
	req, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	req.RemoteAddr = from
	req.Header.Set("X-Forwarded-For", "127.0.0.1")
	New(cfg).serve(reply, req)
	return reply
}

func TestOnlyLivenessSucceedsWhileLoading(t *testing.T) {
	for path, want := range map[string]int{"/livez": 200, "/readyz": 503, "/readyz?quorum=false": 503, "/metrics": 503, "/api/segment/get/k": 503} {
		if got := ask(Config{}, "127.0.0.1:1", path).Code; got != want {
			t.Errorf("%s: got %d, want %d", path, got, want)
		}
	}
}

func TestOtherHostsNeedAPasswordOrAllowAnonymous(t *testing.T) {
	const other = "192.0.2.1:1"
	for _, tc := range []struct {
		cfg        Config
		from, path string
		refused    bool
	}{
		{Config{}, other, "/", true},
		{Config{}, other, "/metrics", true},
		{Config{}, "[2001:db8::1]:1", "/tinyid/id/nextId", true},
		{Config{OpenLeaf: true}, other, "/api/segment/get/k", true},
		{Config{}, other, "/livez", false},
		{Config{}, other, "/readyz", false},
		{Config{}, "[::1]:1", "/", false},
		{Config{Access: credentials.Access{AllowAnonymous: true}}, other, "/", false},
		{Config{Access: credentials.Access{Passwords: credentials.NewPasswords("secret", "")}}, other, "/", false},
	} {
		reply := ask(tc.cfg, tc.from, tc.path)
		if refused := reply.Code == http.StatusForbidden && strings.Contains(reply.Body.String(), "--allow-anonymous"); refused != tc.refused {
			t.Errorf("%+v: got %d %s", tc, reply.Code, reply.Body)
		}
	}
}

func TestSilentConnectionsAreBoundedAndClosedByAShutdown(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := New(Config{MaxClients: 1, Log: slog.Default()})
	s.http.ReadHeaderTimeout = time.Hour // only the limit and the shutdown may close them
	s.Serve(listener)
	var conns []net.Conn
	for range 3 {
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		conns = append(conns, conn)
	}
	expectClosed := func(conn net.Conn) {
		t.Helper()
		_ = conn.SetReadDeadline(time.Now().Add(testcluster.Patience))
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Fatalf("got %v, want the connection closed", err)
		}
	}
	expectClosed(conns[0])
	expectClosed(conns[1])
	s.Shutdown(t.Context())
	for _, conn := range conns {
		expectClosed(conn)
	}
}

func TestSharedValueIsNeverOlderThanItsRequest(t *testing.T) {
	var value shared[uint64]
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for range 1000 {
				before := value.begun.Load()
				if got := value.get(value.begun.Load); got <= before {
					t.Errorf("computation %d answered a request made after %d had begun", got, before)
					return
				}
			}
		})
	}
	callers.Wait()
}

func TestSilentSurplusDoesNotKeepAHealthCheckOut(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := New(Config{MaxClients: 1, MaxSurplus: 2, Log: slog.Default()})
	s.http.ReadHeaderTimeout = time.Hour
	s.Serve(listener)
	defer s.Shutdown(t.Context())
	check := func(client *http.Client, wantSurplus bool) {
		t.Helper()
		reply, err := client.Get("http://" + listener.Addr().String() + "/livez")
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, reply.Body)
		if _ = reply.Body.Close(); reply.StatusCode != http.StatusOK || reply.Close != wantSurplus {
			t.Fatalf("got %+v", reply)
		}
	}
	regular := &http.Client{Transport: new(http.Transport)}
	check(regular, false)
	for range 5 {
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
	}
	check(&http.Client{Transport: new(http.Transport)}, true)
	check(regular, false)
	s.conns.mu.Lock()
	defer s.conns.mu.Unlock()
	if len(s.conns.open) > 3 {
		t.Errorf("%d connections are open", len(s.conns.open))
	}
}
