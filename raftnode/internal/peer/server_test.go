package peer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// serveControl answers control requests on a loopback port until the test ends.
func serveControl(t *testing.T, handle func(context.Context, Hello, Request) (*Report, error)) (addr string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{
		Endpoint: newEndpoint("server"), Removed: isGone, Called: func(Hello) {}, Log: slog.New(slog.DiscardHandler),
		Handlers: map[Purpose]Handler{ForControl: ControlHandler(credulous{}, handle)},
	}
	var serving sync.WaitGroup
	serving.Go(func() { s.Serve(t.Context(), listener) })
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	return listener.Addr().String()
}

func TestSilentStrangersDoNotKeepAMemberOut(t *testing.T) {
	addr := serveControl(t, nil)
	for range 2 * defaultHandshakes {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
	}
	member := newEndpoint("member")
	member.Timeout /= 2 // so that it cannot simply outlast the strangers
	conn, err := member.Dial(t.Context(), addr, Hello{Purpose: ForControl})
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.Close()
}

func TestARefusalIsStillOneAtTheOtherEnd(t *testing.T) {
	answers := map[string]error{"done": nil, "failed": errors.New("try again"), "refused": Refuse("never")}
	addr := serveControl(t, func(_ context.Context, _ Hello, req Request) (*Report, error) { return nil, answers[req.Name] })
	client := NewControlClient(newEndpoint("client"))
	for name, want := range answers {
		got := client.Ask(t.Context(), addr, Request{Verb: VerbRemove, Name: name})
		if fmt.Sprint(got) != fmt.Sprint(want) || IsRefusal(got) != IsRefusal(want) {
			t.Errorf("%s: got %#v", name, got)
		}
	}
}

func TestAProbeKeepsItsConnectionAndReplacesABrokenOne(t *testing.T) {
	addr := serveControl(t, func(_ context.Context, h Hello, _ Request) (*Report, error) { return &Report{Member: h.From}, nil })
	client := NewControlClient(newEndpoint("client"))
	defer client.Close()
	probe := func() net.Conn {
		t.Helper()
		if report, _, err := client.Probe(t.Context(), addr); err != nil || report.ID != "client" {
			t.Fatalf("got %+v, %v", report, err)
		}
		return client.contact(addr).idle
	}
	first := probe()
	if probe() != first {
		t.Error("it dialled again")
	}
	_ = first.Close()
	if probe() == first {
		t.Error("it kept the broken connection")
	}
}

func TestACrowdOfProbesSharesAFewConnections(t *testing.T) {
	var reports atomic.Uint64
	addr := serveControl(t, func(context.Context, Hello, Request) (*Report, error) { return &Report{Applied: reports.Add(1)}, nil })
	endpoint := newEndpoint("client")
	endpoint.Timeout = time.Minute
	var open atomic.Int32
	connect := endpoint.Connect
	endpoint.Connect = func(ctx context.Context, addr string) (net.Conn, error) {
		if n := open.Add(1); n > maxProbes+1 {
			t.Errorf("%d connections are open", n)
		}
		conn, err := connect(ctx, addr)
		return closeHook{conn, sync.OnceFunc(func() { open.Add(-1) })}, err
	}
	client := NewControlClient(endpoint)
	defer client.Close()
	var crowd sync.WaitGroup
	for range 300 {
		crowd.Go(func() {
			before := reports.Load()
			if report, _, err := client.Probe(t.Context(), addr); err != nil || report.Applied <= before {
				t.Errorf("got report %d after %d had been made (error: %v)", report.Applied, before, err)
			}
		})
	}
	crowd.Wait()
}

type closeHook struct {
	net.Conn
	closed func()
}

func (c closeHook) Close() error {
	c.closed()
	return c.Conn.Close()
}
