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

// A link carries all of a follower's requests to one leader in one Raft term.
// Replies come back in any order.
type link struct {
	leader string
	term   uint64
	out    *outbox
	dead   atomic.Bool // set under mu

	mu        sync.Mutex        // guards the fields below
	waiting   map[uint64]waiter // by session
	connected bool
	ticks     int
}

type waiter struct {
	call *Call
	tick int // when it was sent
}

// send queues a call that has been encoded.
func (l *link) send(call *Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dead.Load() || !l.out.put(call.frame) {
		call.Finish(pipeline.ErrNoLeader)
		return
	}
	l.waiting[call.ID.Session] = waiter{call, l.ticks}
}

// run connects the link and keeps it going. When it fails, so do the calls that still wait.
func (l *link) run(ctx context.Context, cfg *ClientConfig) {
	defer l.fail()
	current, cancel := cfg.WhileLeads(ctx, l.leader, l.term)
	defer cancel()
	conn, err := cfg.Dial(current, l.leader, l.term)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	l.mu.Lock()
	l.connected = true
	l.mu.Unlock()
	open, broken := context.WithCancel(ctx)
	defer broken()
	go func() { defer broken(); _ = l.out.drain(conn, cfg.CallTimeout) }()
	go func() { defer broken(); l.receive(conn) }()

	const ticksToTimeout = 10
	tick := time.NewTicker(cfg.CallTimeout / ticksToTimeout)
	defer tick.Stop()
	for {
		select {
		case <-open.Done():
			return
		case <-current.Done():
			// A leader that has handed over has answered everything. Giving up
			// on replies that are on their way would skip their numbers.
			select {
			case <-time.After(cfg.Linger):
			case <-open.Done():
			}
			return
		case <-tick.C:
			if l.oldestTicks() > ticksToTimeout {
				return
			}
		}
	}
}

// oldestTicks counts one tick, and returns the age of the oldest request.
func (l *link) oldestTicks() (age int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ticks++
	for _, w := range l.waiting {
		age = max(age, l.ticks-w.tick)
	}
	return age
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
		w.call.Finish(err)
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
		l.mu.Unlock()
		if !ok {
			return
		}
		w.call.Finish(decodeReply(r, &w.call.Call))
		if cap(frame) > keptBufferBytes {
			frame = nil
		}
	}
}
