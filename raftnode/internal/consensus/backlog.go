package consensus

import (
	"context"
	"time"

	"github.com/hashicorp/raft"
)

// maxBacklogBytes bounds the entries that wait in memory for the store. raft only counts them.
const maxBacklogBytes = 32 << 20

// A pacedLog takes no entries while the store is far behind, as it may be on a
// member that catches up.
type pacedLog struct {
	raft.LogStore
	backlogBytes func() int64
	// patience bounds one wait, since raft answers nobody meanwhile.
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
	return t.storage.EntrySizes().Bytes(t.storage.Progress().Applied+1, r.AppliedIndex())
}
