// Package tenure keeps two leaders from serving at once. It is arithmetic
// alone: every time is a reading of one node's monotonic clock, passed in.
//
// A leader may serve for the lease's length from just before it proposed a
// renewal. Every other node counts a tenth more from when it stored that
// renewal, which is later, and waits that long before it serves. The tenth allows
// for clocks that tick at different rates.
package tenure

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
)

// A Lease is the leader's side. It starts out lapsed, and is safe for concurrent use.
type Lease struct {
	Length time.Duration
	end    atomic.Int64
}

// Renewed takes note of a committed renewal that was proposed after began. Its calls take turns.
func (l *Lease) Renewed(began time.Duration) { l.end.Store(max(l.end.Load(), int64(began+l.Length))) }

// Held reports whether the lease held at a time, and whether it is time to
// renew it. The time must be read after the request that is to be served.
func (l *Lease) Held(now time.Duration) (held, renew bool) {
	left := time.Duration(l.end.Load()) - now
	return left > 0, left < l.Length*2/3
}

// A Book knows when the last lease that a node has heard of runs out. A new
// leader's log has every committed renewal, so after that moment no earlier
// leader can still be serving. It is safe for concurrent use.
//
// One deadline is enough. A leader renews or releases only after it has itself
// waited out the leases before its own, so each such entry replaces the deadline.
type Book struct {
	mu       sync.Mutex // guards deadline
	deadline time.Duration
}

func withMargin(length time.Duration) time.Duration { return length + length/10 }

// Stored takes note of an entry that the log holds under a term, just after it
// was stored or found at a start.
func (b *Book) Stored(entry op.Header, term uint64, now time.Duration) {
	if entry.Term == term && (entry.Kind == op.Renew || entry.Kind == op.Release) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.deadline = now + withMargin(entry.Lease)
	}
}

// Inherited takes note of a snapshot, which stands for entries that the node
// may never have seen. It never shortens the wait.
func (b *Book) Inherited(state fsm.State, now time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.deadline = max(b.deadline, now+withMargin(state.Lease))
}

// Remaining is how long a new leader must still wait.
func (b *Book) Remaining(now time.Duration) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.deadline - now
}
