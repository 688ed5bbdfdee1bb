package consensus

import (
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// idleAfter is how long after its last entry a leader counts as idle.
const idleAfter = time.Second

// appendInterval is the least time between two of raft's empty appends. raft adds up to as much again at random.
func (c *Config) appendInterval() time.Duration { return min(c.ElectionTimeout/4, 50*time.Millisecond) }

// A heartbeatGate delays an idle leader's heartbeats for half an election timeout after each empty append, which also
// shows the member that the leader is alive. raft sends both kinds, and waking up for them is most of an idle cluster's
// work.
//
// A leader with traffic delays no heartbeats. On a loaded machine each wake-up can take tens of milliseconds, and a
// leader that hears nothing for one timeout steps down.
type heartbeatGate struct {
	electionTimeout time.Duration

	mu        sync.Mutex // guards all below
	delays    map[termPeer]delay
	lastEntry time.Time // when an entry was last sent to any member
}

type termPeer struct {
	term uint64
	id   raft.ServerID
}

type delay struct {
	timer *time.Timer // closes over
	over  chan struct{}
}

func isHeartbeat(req *raft.AppendEntriesRequest) bool {
	return req.PrevLogEntry == 0 && len(req.Entries) == 0
}

// noteAppend begins, prolongs or ends a member's delay, just before an append is sent.
func (g *heartbeatGate) noteAppend(id raft.ServerID, req *raft.AppendEntriesRequest) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(req.Entries) > 0 {
		g.lastEntry = time.Now()
	}
	idle, length, key := time.Since(g.lastEntry) > idleAfter, g.electionTimeout/2, termPeer{req.Term, id}
	switch d, delayed := g.delays[key]; {
	case idle && delayed:
		d.endIn(length)
	case idle:
		g.begin(key, length)
	case delayed:
		d.endIn(0)
	}
}

// endIn moves the end of a delay that is not yet over.
func (d delay) endIn(wait time.Duration) {
	if d.timer.Stop() {
		d.timer.Reset(wait)
	}
}

// begin starts a delay. The caller holds mu.
func (g *heartbeatGate) begin(key termPeer, length time.Duration) {
	over := make(chan struct{})
	g.delays[key] = delay{over: over, timer: time.AfterFunc(length, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.delays, key)
		close(over)
	})}
}

// await returns once a heartbeat is needed, or stopped is closed. The result is whether there was a delay.
func (g *heartbeatGate) await(id raft.ServerID, term uint64, stopped <-chan struct{}) bool {
	g.mu.Lock()
	d, delayed := g.delays[termPeer{term, id}]
	g.mu.Unlock()
	if delayed {
		select {
		case <-d.over:
		case <-stopped:
		}
	}
	return delayed
}
