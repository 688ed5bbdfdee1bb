package retention

import (
	"math"
	"sync"
	"time"
)

const (
	// The log is kept for a member that lacks up to heldBytes, plus heldSnapshots
	// times the snapshot's size: the larger that is, the longer it takes to install.
	maxLagBytes     = 64 << 20
	maxLagSnapshots = 8
	// A member may go without progress for a second for each of these that a new
	// snapshot would cost, and for answerTime more unless a call to it has failed.
	patienceBytesPerSecond = 1 << 20
	answerTime             = 30 * time.Second
)

// Needs is what a leader knows of the log that its members need. Without it, a
// member whose installation of a snapshot outlasts the next one would never catch
// up. The zero value knows of none. Its methods are safe for concurrent use.
type Needs struct {
	mu      sync.Mutex // guards members
	members map[string]need
}

type need struct {
	index  uint64
	at     time.Time
	failed bool
}

// Progressed records that a member has the log up to an index, or is taking a snapshot that ends there.
func (n *Needs) Progressed(id string, index uint64, now time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.members == nil {
		n.members = map[string]need{}
	}
	n.members[id] = need{index: index, at: now}
}

// Failed records that a member did not take what it was sent.
func (n *Needs) Failed(id string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if m, ok := n.members[id]; ok {
		m.failed = true
		n.members[id] = m
	}
}

// Oldest returns the first index that is worth keeping for the members that this
// node leads, or math.MaxUint64. It forgets those that are better served by a snapshot.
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
