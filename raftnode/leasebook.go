package raftnode

import (
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/raftnode/tenure"
)

// A leaseBook keeps a tenure.Book by the node's monotonic clock.
type leaseBook struct {
	book    tenure.Book
	elapsed func() time.Duration
	// latestRenewal is the log index of the last one that was stored.
	latestRenewal atomic.Uint64
}

func (b *leaseBook) Stored(header op.Header, term, index uint64) {
	b.book.Stored(header, term, b.elapsed())
	if header.Kind == op.Renew && header.Term == term {
		b.latestRenewal.Store(index)
	}
}

func (b *leaseBook) Inherited(state fsm.State) { b.book.Inherited(state, b.elapsed()) }

// remaining is how long a new leader must still wait for earlier leader leases.
func (b *leaseBook) remaining() time.Duration { return b.book.Remaining(b.elapsed()) }
