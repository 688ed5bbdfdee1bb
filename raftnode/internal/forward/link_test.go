package forward

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	callTimeout = 5 * time.Second
	silence     = 2 * time.Second
	linger      = 150 * time.Millisecond
	servedTerm  = 3
)

type serviceFunc func(*pipeline.Call) bool

func (f serviceFunc) Submit(call *pipeline.Call) bool { return f(call) }

// A pair is a follower and a leader that serves in servedTerm, joined by pipes.
type pair struct {
	*Client
	server *Server
	// depose tells the follower that the leader has been replaced.
	depose func()
	call   Call
	done   chan error
}

func newPair(t *testing.T, service serviceFunc) *pair {
	p := &pair{done: make(chan error, 1), server: &Server{
		WriteTimeout: time.Second, Linger: linger,
		AwaitService: func(_ context.Context, term uint64) Service {
			if term != servedTerm {
				return nil
			}
			return service
		},
	}}
	leads, depose := context.WithCancel(context.Background())
	p.depose = depose
	p.Client = NewClient(t.Context(), ClientConfig{
		CallTimeout: callTimeout, Silence: silence, Linger: linger, Dial: p.dial,
		WhileLeads: func(context.Context, string, uint64) (context.Context, context.CancelFunc) {
			return context.WithCancel(leads)
		},
	})
	p.call.Ops, p.call.Results = []op.Op{op.Incr([]byte("k"), 1)}, make([]op.Result, 1)
	p.call.ID.Seq, p.call.Deadline = 1, time.Now().Add(time.Hour)
	p.call.Finish = func(err error) { p.done <- err }
	return p
}

func (p *pair) dial(_ context.Context, leader string, term uint64) (net.Conn, error) {
	if leader != "leader" {
		return nil, net.ErrClosed
	}
	near, far := net.Pipe()
	welcomed := make(chan struct{})
	go func() {
		defer func() { _ = far.Close() }()
		p.server.ServePeer(p.ctx, far, peer.Hello{From: peer.Member{ID: "follower"}, Term: term}, func() bool {
			close(welcomed)
			return true
		})
	}()
	<-welcomed
	return near, nil
}

func (p *pair) do(leader string, term uint64) error {
	p.Send(leader, term, &p.call)
	return <-p.done
}

func answer(call *pipeline.Call) bool {
	call.Results[0], call.Delay = op.ChangedResult(true), time.Second
	return true
}

func TestACallRunsOnlyOnTheLeaderOfItsTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t, answer)
		if err := p.do("absent", 1); !errors.Is(err, pipeline.ErrNoLeader) {
			t.Errorf("without a connection: %v", err)
		}
		if err := p.do("leader", servedTerm-1); !errors.Is(err, pipeline.ErrNoLeader) {
			t.Errorf("in an earlier term: %v", err)
		}
		if err := p.do("leader", servedTerm); err != nil || p.call.Results[0].Value() != 1 || p.call.Delay != time.Second {
			t.Errorf("got %+v (error: %v)", p.call.Call, err)
		}
	})
}

func TestALinkWaitsOnlySoLongForAReply(t *testing.T) {
	for name, c := range map[string]struct {
		deposed bool
		delay   time.Duration
		want    error
	}{
		"a slow leader":              {false, silence - time.Millisecond, nil},
		"a silent leader":            {false, silence + 3*tick, pipeline.ErrUnknown},
		"one that has handed over":   {true, linger / 2, nil},
		"one that has been replaced": {true, 2 * linger, pipeline.ErrUnknown},
	} {
		synctest.Test(t, func(t *testing.T) {
			var p *pair
			replied := make(chan struct{})
			p = newPair(t, func(call *pipeline.Call) bool {
				if c.deposed {
					p.depose()
				}
				time.AfterFunc(c.delay, func() {
					call.Finish(nil)
					close(replied)
				})
				return false
			})
			if err := p.do("leader", servedTerm); !errors.Is(err, c.want) {
				t.Errorf("%s: got %v, want %v", name, err, c.want)
			}
			<-replied
		})
	}
}

func TestANewerLinkCutsOffTheOlder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var served atomic.Int32
		p := newPair(t, func(call *pipeline.Call) bool {
			served.Add(1)
			return answer(call)
		})
		older, _ := p.dial(t.Context(), "leader", servedTerm)
		go func() { _, _ = io.Copy(io.Discard, older) }()
		err := p.do("leader", servedTerm)
		_, _ = older.Write(encodeRequest(nil, &p.call.Call))
		synctest.Wait()
		if err != nil || served.Load() != 1 {
			t.Fatalf("it ran %d times (error: %v)", served.Load(), err)
		}
	})
}

// expectAt requires a call to finish with an error within a tick after its deadline.
func (p *pair) expectAt(t *testing.T, wait time.Duration, want error) {
	t.Helper()
	p.call.Deadline = time.Now().Add(wait)
	err := p.do("leader", servedTerm)
	if late := time.Since(p.call.Deadline); !errors.Is(err, want) || late < 0 || late > tick {
		t.Fatalf("got %v, %v after the deadline; want %v", err, late, want)
	}
}

func TestALateReplyLeavesAGivenUpCallAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var held *pipeline.Call
		p := newPair(t, func(call *pipeline.Call) bool {
			held = call
			return false
		})
		p.expectAt(t, silence/2, pipeline.ErrUnknown)
		link := p.current.Load()
		synctest.Wait()
		answer(held)
		held.Finish(nil)
		time.Sleep(2 * callTimeout)
		if p.call.Results[0].Value() != 0 || len(p.done) > 0 || link.dead.Load() {
			t.Fatalf("the call is %+v and has %d more outcomes; the link is dead: %v", p.call.Call, len(p.done), link.dead.Load())
		}
	})
}

func TestACallGivenUpDuringTheDialNeverRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t, func(*pipeline.Call) bool {
			t.Error("it ran")
			return true
		})
		p.cfg.Dial = func(ctx context.Context, leader string, term uint64) (net.Conn, error) {
			time.Sleep(time.Second)
			return p.dial(ctx, leader, term)
		}
		p.expectAt(t, time.Second/2, pipeline.ErrNoLeader)
		if err := p.Ping("leader", servedTerm, time.Now().Add(time.Second)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestALinkThatAnswersOthersWaitsOnlySoLongForOneCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var held *pipeline.Call
		p := newPair(t, func(call *pipeline.Call) bool {
			held = call
			return false
		})
		began := time.Now()
		p.Send("leader", servedTerm, &p.call)
		for len(p.done) == 0 {
			_ = p.Ping("leader", servedTerm, time.Now().Add(time.Second))
			time.Sleep(tick)
		}
		if took := time.Since(began); !errors.Is(<-p.done, pipeline.ErrUnknown) || took < callTimeout || took > callTimeout+3*tick {
			t.Errorf("it was given up after %v", took)
		}
		held.Finish(nil)
	})
}
