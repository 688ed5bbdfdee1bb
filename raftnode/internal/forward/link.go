package forward

import (
	"bufio"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// tick is how often a link checks its calls, which therefore need no timers. The link's timeouts count ticks, so a
// pause of this process is not blamed on the leader.
const tick = 50 * time.Millisecond

// A link carries all of a follower's calls to one leader in one Raft term. Replies come back in any order.
type link struct {
	leader string
	term   uint64
	out    *outbox
	dead   atomic.Bool // set under mu

	mu      sync.Mutex        // guards the fields below
	waiting map[uint64]waiter // by session
	// Until connected, nothing is put in out, so a failed call has certainly not run.
	connected bool
	// age is the link's age in ticks, and heard its age at the latest reply.
	age, heard time.Duration
}

type waiter struct {
	call *Call // nil after the deadline; the reply is then dropped
	sent time.Duration
}

// send queues an encoded call.
func (l *link) send(call *Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dead.Load() || l.connected && !l.out.put(call.frame) {
		call.Finish(pipeline.ErrNoLeader)
		return
	}
	l.waiting[call.ID.Session] = waiter{call, l.age}
}

// run dials and watches the link. When the link fails, so do the waiting calls.
func (l *link) run(ctx context.Context, cfg *ClientConfig) {
	defer l.fail()
	current, cancel := cfg.WhileLeads(ctx, l.leader, l.term)
	defer cancel()
	open, broken := context.WithCancel(ctx)
	defer broken()
	go func() {
		defer broken()
		conn, err := cfg.Dial(current, l.leader, l.term)
		if err != nil {
			return
		}
		context.AfterFunc(open, func() { _ = conn.Close() })
		if l.connect() {
			go func() { defer broken(); _ = l.out.drain(conn, cfg.CallTimeout) }()
			l.receive(conn)
		}
	}()

	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for deposed := current.Done(); ; {
		select {
		case <-open.Done():
			return
		case <-deposed:
			// A leader that has handed over has answered every call. Dropping the replies under way would skip their
			// numbers.
			deposed = nil
			time.AfterFunc(cfg.Linger, broken)
		case <-ticker.C:
			if !l.review(cfg) {
				return
			}
		}
	}
}

// connect sends the calls that have waited for the dial, unless the link has failed meanwhile.
func (l *link) connect() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.connected, l.heard = true, l.age
	for id, w := range l.waiting {
		if !l.out.put(w.call.frame) {
			delete(l.waiting, id)
			w.call.Finish(pipeline.ErrNoLeader)
		}
	}
	return !l.dead.Load()
}

// review counts a tick, fails the calls that are past their deadline, and reports whether the link is worth keeping.
func (l *link) review(cfg *ClientConfig) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.age += tick
	now, oldest := time.Now(), l.age
	for id, w := range l.waiting {
		oldest = min(oldest, w.sent)
		switch {
		case w.call == nil || now.Before(w.call.Deadline):
		case l.connected:
			l.waiting[id] = waiter{sent: w.sent}
			w.call.Finish(pipeline.ErrUnknown)
		default:
			delete(l.waiting, id)
			w.call.Finish(pipeline.ErrNoLeader)
		}
	}
	silent := l.connected && l.age-max(oldest, l.heard) > cfg.Silence
	return !silent && l.age-oldest <= cfg.CallTimeout
}

func (l *link) fail() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dead.Store(true)
	l.out.close()
	err := pipeline.ErrNoLeader
	if l.connected {
		err = pipeline.ErrUnknown
	}
	for _, w := range l.waiting {
		if w.call != nil {
			w.call.Finish(err)
		}
	}
	clear(l.waiting)
}

func (l *link) receive(conn net.Conn) {
	in := bufio.NewReaderSize(conn, readBufferBytes)
	var frame []byte
	for {
		var err error
		frame, err = peer.ReadFrame(in, frame, maxFrameBytes)
		if err != nil {
			return
		}
		r := codec.NewReader(frame)
		id := r.Uint()
		l.mu.Lock()
		w, ok := l.waiting[id]
		delete(l.waiting, id)
		l.heard = l.age
		l.mu.Unlock()
		if !ok {
			return
		}
		if w.call != nil {
			w.call.Finish(decodeReply(r, &w.call.Call))
		}
		if cap(frame) > keptBufferBytes {
			frame = nil
		}
	}
}
