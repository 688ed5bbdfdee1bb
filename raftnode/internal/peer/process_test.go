package peer

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"testing"
	"time"
)

// A scripted fencer is at one stage, and accepts everyone until it is told to refuse.
type scripted struct {
	stage    Stage
	admitted context.Context
	refuse   context.CancelFunc
}

func (w *scripted) Self() Process { return Process{Stage: w.stage} }

func (w *scripted) JudgeCaller(Process) (context.Context, error) {
	return w.admitted, w.admitted.Err()
}

func (w *scripted) ExpectAnswer() func(Process) (context.Context, error) { return w.JudgeCaller }

// A pair is a dialler and a server, whose Raft connections stay open for as long as they can.
type pair struct {
	dialler, server *scripted
	endpoint        *Endpoint
	addr            string
}

func newPair(t *testing.T, dialler, server Stage) *pair {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &pair{&scripted{stage: dialler}, &scripted{stage: server}, newEndpoint("dialler"), listener.Addr().String()}
	for _, w := range []*scripted{p.dialler, p.server} {
		w.admitted, w.refuse = context.WithCancel(t.Context())
	}
	s := &Server{
		Endpoint: newEndpoint("server"), Removed: isGone, Called: func(Hello) {}, Log: slog.New(slog.DiscardHandler),
		Handlers: map[Purpose]Handler{
			ForControl: ControlHandler(p.server, func(context.Context, Hello, Request) (*Report, error) { return new(Report), nil }),
			ForRaft: func(_ context.Context, conn net.Conn, _ Hello, welcome func() bool) {
				if welcome() {
					_, _ = io.Copy(io.Discard, conn)
				}
			},
		},
	}
	p.endpoint.Fencer, s.Endpoint.Fencer = p.dialler, p.server
	var serving sync.WaitGroup
	serving.Go(func() { s.Serve(t.Context(), listener) })
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	return p
}

func (p *pair) dialRaft(t *testing.T) (net.Conn, error) {
	conn, err := p.endpoint.Dial(t.Context(), p.addr, Hello{Purpose: ForRaft, To: "server"})
	if err == nil {
		t.Cleanup(func() { _ = conn.Close() })
	}
	return conn, err
}

func TestRaftNeedsARunningProcessAtBothEnds(t *testing.T) {
	stages := []Stage{Checking, Registering, Running, Fenced}
	for _, dialler := range stages {
		for _, server := range stages {
			_, err := newPair(t, dialler, server).dialRaft(t)
			if (err == nil) != (dialler == Running && server == Running) {
				t.Errorf("from %s to %s: %v", dialler, server, err)
			}
		}
	}
}

func TestARefusalAtEitherEndCutsRaftOffAndEndsProbes(t *testing.T) {
	for _, byServer := range []bool{true, false} {
		p := newPair(t, Running, Running)
		client := NewControlClient(p.endpoint)
		t.Cleanup(client.Close)
		_, _, probeErr := client.Probe(t.Context(), p.addr)
		conn, err := p.dialRaft(t)
		if err != nil || probeErr != nil {
			t.Fatal(err, probeErr)
		}
		map[bool]*scripted{true: p.server, false: p.dialler}[byServer].refuse()

		_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
		if _, err := conn.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatal("the connection stays open")
		}
		_, dialErr := p.dialRaft(t)
		_, _, probeErr = client.Probe(t.Context(), p.addr)
		for _, err := range []error{dialErr, probeErr} {
			// To mistake its own verdict for one about itself would end an honest node.
			if err == nil || errors.As(err, new(FencedError)) != byServer {
				t.Errorf("refused by the server: %t, but got %#v", byServer, err)
			}
		}
	}
}
