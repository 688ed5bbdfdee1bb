package raftnode

import (
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/leaderlease"
)

// A leaseBook keeps a leaderlease.Book by a node's monotonic clock.
type leaseBook struct {
	book    leaderlease.Book
	elapsed func() time.Duration
}

// stored takes note of an entry that has just been stored, or found at a start.
func (b *leaseBook) stored(entry *raft.Log) error {
	if entry.Type != raft.LogCommand {
		return nil
	}
	header, err := fsm.DecodeHeader(entry.Data)
	if err == nil {
		b.book.Stored(header, entry.Term, b.elapsed())
	}
	return err
}

func (b *leaseBook) inherited(state fsm.State) { b.book.Inherited(state, b.elapsed()) }

func (b *leaseBook) remaining() time.Duration { return b.book.Remaining(b.elapsed()) }
