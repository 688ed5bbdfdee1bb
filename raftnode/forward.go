package raftnode

import (
	"bufio"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	linkReadBytes   = 64 << 10
	maxForwardBytes = 256 << 20
)

// The first byte of a forwarded reply, after its session.
const (
	replyDone byte = iota
	replyNoLeader
	replyUnknown
)

// forwardLinks holds the link to the current leader.
type forwardLinks struct {
	mu      sync.Mutex // held while a link is replaced
	current atomic.Pointer[link]
}

// A link carries all of a follower's requests to one leader in one term.
// Replies come back in any order.
type link struct {
	leader string
	term   uint64
	out    *outbox
	dead   atomic.Bool // set under mu

	mu        sync.Mutex // guards the fields below
	waiting   map[uint64]waiter
	connected bool
	ticks     int
}

type waiter struct {
	*session
	tick int // when it was sent
}

func (n *Node) link(view *consensus.View) *link {
	usable := func(l *link) bool {
		return l != nil && !l.dead.Load() && (l.term > view.Term || l.term == view.Term && l.leader == view.Leader)
	}
	if l := n.links.current.Load(); usable(l) {
		return l
	}
	n.links.mu.Lock()
	defer n.links.mu.Unlock()
	l := n.links.current.Load()
	if !usable(l) {
		l = &link{leader: view.Leader, term: view.Term, out: newOutbox(), waiting: map[uint64]waiter{}}
		n.links.current.Store(l)
		go n.runLink(l, view)
	}
	return l
}

func (l *link) send(s *session, format fsm.Version) {
	b := codec.AppendUint(codec.AppendUint(peer.BeginFrame(s.frame), s.ID.Session), s.ID.Seq)
	b = codec.AppendText(codec.AppendBool(b, s.Retry), string(s.Token))
	b = fsm.AppendOps(b, s.Ops)
	if s.Retry && format >= fsm.Format2 {
		b = codec.AppendInt(b, s.Generation)
	}
	s.frame = peer.EndFrame(b)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dead.Load() || !l.out.put(s.frame) {
		s.Finish(ErrNoLeader)
		return
	}
	l.waiting[s.ID.Session] = waiter{s, l.ticks}
}

func (n *Node) runLink(l *link, view *consensus.View) {
	defer l.fail()
	current, cancel := n.views.WhileLeads(n.ctx, view.Leader, view.Term)
	defer cancel()
	conn, err := n.endpoint.Dial(current, n.raft.PeerAddr(l.leader), peer.Hello{Purpose: peer.ForForwarding, To: l.leader, Term: l.term})
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	l.mu.Lock()
	l.connected = true
	l.mu.Unlock()
	open, broken := context.WithCancel(n.ctx)
	defer broken()
	go func() { defer broken(); _ = l.out.drain(conn, n.cfg.commitTimeout()) }()
	go func() { defer broken(); l.receive(conn) }()

	const ticksToTimeout = 10
	tick := time.NewTicker(n.cfg.commitTimeout() / ticksToTimeout)
	defer tick.Stop()
	for {
		select {
		case <-open.Done():
			return
		case <-current.Done():
			// A leader that has handed over has answered everything. Giving up
			// on replies that are on their way would skip their numbers.
			sleep(open, n.cfg.ElectionTimeout)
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
	err := ErrNoLeader
	if l.connected {
		err = ErrUnknown
	}
	for _, w := range l.waiting {
		w.Finish(err)
	}
	clear(l.waiting)
}

func (l *link) receive(conn net.Conn) {
	in := bufio.NewReaderSize(conn, linkReadBytes)
	var frame []byte
	for {
		var err error
		if frame, err = peer.ReadFrame(in, frame, maxForwardBytes); err != nil {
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
		w.Finish(readReply(r, &w.Call))
		if cap(frame) > keptBufferBytes {
			frame = nil
		}
	}
}

func readReply(r *codec.Reader, call *Call) error {
	switch r.Byte() {
	case replyNoLeader:
		return ErrNoLeader
	case replyDone:
		call.Hold = time.Duration(r.Int())
		if fsm.ReadResults(r, call.Results); r.Err() == nil {
			return nil
		}
	}
	return ErrUnknown
}
