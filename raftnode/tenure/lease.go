package tenure

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
)

// A Lease is a leader's right to answer without a commit. It starts out lapsed, and is safe for concurrent use.
//
// Raft alone lets a paused or deposed leader believe that it still leads. So a leader may serve only for the lease's
// length from just before it proposed a renewal that was committed. Every other node counts a tenth more from when it
// stored that renewal, which is later, and waits that long before it serves. The tenth allows for clocks that tick at
// different rates. Every time here is a reading of one node's monotonic clock.
type Lease struct {
	// Least is the usual length, and stretched what Fit has made of it.
	Least          time.Duration
	stretched, end atomic.Int64
}

func (l *Lease) length() time.Duration { return max(l.Least, time.Duration(l.stretched.Load())) }

// Fit sets the length of the renewals from now on. None may be in flight. The other nodes go by the latest renewal
// alone, so a shorter one must still cover what is left of the lease.
func (l *Lease) Fit(now, wanted time.Duration) {
	l.stretched.Store(int64(max(wanted, time.Duration(l.end.Load())-now)))
}

// Renewed takes note of a committed renewal that was proposed after began. Its calls take turns.
func (l *Lease) Renewed(began time.Duration) { l.end.Store(max(l.end.Load(), int64(began+l.length()))) }

// Held reports whether the lease held at a time, and whether it is time to
// renew it. The time must be read after the request that is to be served.
func (l *Lease) Held(now time.Duration) (held, renew bool) {
	left := time.Duration(l.end.Load()) - now
	return left > 0, left < l.length()*2/3
}

// A Book knows when the last lease that a node has heard of runs out. A new leader's log has every committed renewal,
// so after that moment no earlier leader can still be serving. It is safe for concurrent use.
//
// One deadline is enough. A leader renews or releases only after it has itself
// waited out the leases before its own, and each renewal covers its earlier ones. So each such entry replaces the deadline.
type Book struct {
	// Elapsed reads the node's monotonic clock.
	Elapsed func() time.Duration

	mu            sync.Mutex // guards the fields below
	deadline      time.Duration
	latestRenewal uint64
}

func withMargin(length time.Duration) time.Duration { return length + length/10 }

// Stored takes note of an entry that the log holds under a term and an index,
// just after the entry was stored or found at a start.
func (b *Book) Stored(entry op.Header, term, index uint64) {
	if entry.Term != term || entry.Kind != op.Renew && entry.Kind != op.Release {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.deadline = b.Elapsed() + withMargin(entry.Lease)
	if entry.Kind == op.Renew {
		b.latestRenewal = index
	}
}

// Inherited takes note of a snapshot, which stands for entries that the node
// may never have seen. It never shortens the wait.
func (b *Book) Inherited(state fsm.State) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.deadline = max(b.deadline, b.Elapsed()+withMargin(state.Lease))
}

// Remaining is how long a new leader must still wait.
func (b *Book) Remaining() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.deadline - b.Elapsed()
}

// LatestRenewal is the index of the last renewal that was stored.
func (b *Book) LatestRenewal() uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.latestRenewal
}
