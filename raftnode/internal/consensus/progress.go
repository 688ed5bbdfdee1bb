package consensus

import (
	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A watchedLog tells Config.Reached of the leader's progress. A leader stores an
// entry before it sends it, and drops none within its term.
type watchedLog struct {
	raft.LogStore
	transport *transport
}

// StoreLogs runs on raft's main goroutine, so the leader and the term are still
// those of the request that brought the entries.
func (l watchedLog) StoreLogs(entries []*raft.Log) error {
	if r := l.transport.raft.Load(); r != nil {
		_, leader := r.LeaderWithID()
		l.transport.reached(string(leader), peer.Position{Term: r.CurrentTerm(), Index: entries[len(entries)-1].Index})
	}
	return l.LogStore.StoreLogs(entries)
}

// noteAppended tells Config.Reached of a follower's progress. Only the leader of a
// later term can take from it what it has acknowledged.
func (t *transport) noteAppended(id raft.ServerID, req *raft.AppendEntriesRequest) {
	t.reached(string(id), peer.Position{Term: req.Term, Index: req.PrevLogEntry + uint64(len(req.Entries))})
}
