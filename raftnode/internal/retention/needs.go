package retention

import (
	"math"
	"sync"
	"time"
)

const (
	// The log is kept for a member that lags by up to maxLagBytes plus maxLagSnapshots times the snapshot's size. A
	// larger snapshot takes longer to install, and the log grows meanwhile.
	maxLagBytes     = 64 << 20
	maxLagSnapshots = 8
	// The log is kept for a stalled member for one second per patienceBytesPerSecond of the snapshot's cost, and for
	// answerTime more unless a call to the member has failed.
	patienceBytesPerSecond = 1 << 20
	answerTime             = 30 * time.Second
)

// Needs tracks which entries a leader's followers still need. If compaction ignored them, a follower that takes longer
// to install a snapshot than the leader takes to make the next would never catch up. The zero value is ready, and safe
// for concurrent use.
type Needs struct {
	mu      sync.Mutex // guards members
	members map[string]need
}

type need struct {
	index  uint64
	at     time.Time
	failed bool
}

// Progressed records that a member has the log up to an index, or is receiving a snapshot that ends there.
func (n *Needs) Progressed(id string, index uint64, now time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.members == nil {
		n.members = map[string]need{}
	}
	n.members[id] = need{index: index, at: now}
}

// Failed records that an append or a snapshot did not reach a member.
func (n *Needs) Failed(id string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if m, ok := n.members[id]; ok {
		m.failed = true
		n.members[id] = m
	}
}

// Oldest returns the first index worth keeping for the members that this node leads, or math.MaxUint64. Members that
// are better served by a snapshot are forgotten.
func (n *Needs) Oldest(log *EntrySizes, snapshot Snapshot, leads func(id string) bool, now time.Time) uint64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	first, _ := log.Bounds()
	oldest := uint64(math.MaxUint64)
	for id, m := range n.members {
		patience := time.Duration(snapshot.costBytes()/patienceBytesPerSecond) * time.Second
		if !m.failed {
			patience += answerTime
		}
		tooFar := m.index+1 < first || log.Bytes(m.index+1, math.MaxUint64) > maxLagBytes+maxLagSnapshots*snapshot.Bytes
		if tooFar || !m.at.Add(patience).After(now) || !leads(id) {
			delete(n.members, id)
		} else {
			oldest = min(oldest, m.index) // an append names the entry before it
		}
	}
	return oldest
}
