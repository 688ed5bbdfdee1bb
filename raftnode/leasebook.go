package raftnode

import (
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/leaderlease"
)

// A leaseBook keeps a leaderlease.Book by the node's monotonic clock.
type leaseBook struct {
	book    leaderlease.Book
	elapsed func() time.Duration
}

func (b *leaseBook) Stored(header fsm.Header, term uint64) { b.book.Stored(header, term, b.elapsed()) }

func (b *leaseBook) Inherited(state fsm.State) { b.book.Inherited(state, b.elapsed()) }

// remaining is how long a new leader must still wait for earlier leader leases.
func (b *leaseBook) remaining() time.Duration { return b.book.Remaining(b.elapsed()) }
