package consensus

import (
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// idleAfter is how long after its last entry a leader counts as idle.
const idleAfter = time.Second

// appendInterval is the least time between two of raft's appends when it has no entries
// to send. It adds up to as much again at random.
func (c *Config) appendInterval() time.Duration { return min(c.ElectionTimeout/4, 50*time.Millisecond) }

// A heartbeatGate holds an idle leader's heartbeats back for half an election timeout after each
// empty append, which tells a member as much. raft sends both, and waking up for them is most of
// an idle cluster's work.
//
// A leader with traffic holds none back. On a loaded machine each wake-up can take tens of
// milliseconds, and a leader that hears nothing for one timeout steps down.
type heartbeatGate struct {
	electionTimeout time.Duration

	mu        sync.Mutex // guards all below
	delays    map[termPeer]delay
	lastEntry time.Time // when one was last sent to anyone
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

// noteAppend begins, prolongs or ends a hold, as an append is about to be sent.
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

// endIn moves a hold's end, unless that has come.
func (d delay) endIn(wait time.Duration) {
	if d.timer.Stop() {
		d.timer.Reset(wait)
	}
}

// begin needs mu.
func (g *heartbeatGate) begin(key termPeer, length time.Duration) {
	over := make(chan struct{})
	g.delays[key] = delay{over: over, timer: time.AfterFunc(length, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.delays, key)
		close(over)
	})}
}

// await returns once a heartbeat is needed, or stopped is closed. It reports whether it has waited.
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
