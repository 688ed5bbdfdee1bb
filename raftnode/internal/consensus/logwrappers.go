package consensus

import (
	"context"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// maxBacklogBytes bounds the entries that wait in memory for the store. raft bounds only their number.
const maxBacklogBytes = 32 << 20

// A pacedLog delays appends while the store is far behind raft, as happens while a member catches up.
type pacedLog struct {
	raft.LogStore
	backlogBytes func() int64
	// patience bounds one wait, since raft takes no call meanwhile.
	patience time.Duration
	ctx      context.Context // ends when the instance stops
}

func (l pacedLog) StoreLogs(entries []*raft.Log) error {
	for waited := time.Duration(0); l.backlogBytes() > maxBacklogBytes && waited < l.patience && l.ctx.Err() == nil; waited += time.Millisecond {
		time.Sleep(time.Millisecond)
	}
	return l.LogStore.StoreLogs(entries)
}

// backlogBytes is the size of the entries that raft has passed on and the store has not applied.
func (t *transport) backlogBytes() int64 {
	r := t.raft.Load()
	if r == nil {
		return 0
	}
	return t.cfg.Storage.EntrySizes().Bytes(t.cfg.Storage.Progress().Applied+1, r.AppliedIndex())
}

// A watchedLog reports the leader's position to Config.Reached whenever entries arrive. The position is certain,
// because a leader stores each entry before sending, and drops none within the term.
type watchedLog struct {
	raft.LogStore
	transport *transport
}

// StoreLogs runs on raft's main goroutine, so raft's leader and term are still those of the request with the entries.
func (l watchedLog) StoreLogs(entries []*raft.Log) error {
	if r := l.transport.raft.Load(); r != nil {
		_, leader := r.LeaderWithID()
		l.transport.cfg.Reached(string(leader), peer.Position{Term: r.CurrentTerm(), Index: entries[len(entries)-1].Index})
	}
	return l.LogStore.StoreLogs(entries)
}
