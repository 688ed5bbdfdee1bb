package raftnode

import (
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm"
)

// A leaseBook knows when the last leader lease that this node has heard of runs
// out. A new leader's log has every committed renewal, so after that moment no
// earlier leader can still be serving.
//
// One deadline is enough. A leader renews or releases only after it has itself
// waited out the leases before its own, so each such entry replaces the deadline.
type leaseBook struct {
	mu       sync.Mutex // guards deadline
	deadline time.Time
}

// expiry counts a lease from now, which is later than its leader began it. The
// extra tenth allows for clocks that tick at different rates.
func expiry(lease time.Duration) time.Time { return time.Now().Add(lease + lease/10) }

// stored takes note of an entry that has just been stored, or found at a start.
func (b *leaseBook) stored(entry *raft.Log) error {
	if entry.Type != raft.LogCommand {
		return nil
	}
	header, err := fsm.DecodeHeader(entry.Data)
	if err == nil && header.Term == entry.Term && (header.Kind == fsm.Renew || header.Kind == fsm.Release) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.deadline = expiry(header.Lease)
	}
	return err
}

// inherited takes note of a snapshot, which stands for entries that this node
// may never have seen. It never shortens the wait.
func (b *leaseBook) inherited(state fsm.State) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if deadline := expiry(state.Lease); deadline.After(b.deadline) {
		b.deadline = deadline
	}
}

// remaining is how long a new leader must still wait.
func (b *leaseBook) remaining() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Until(b.deadline)
}
