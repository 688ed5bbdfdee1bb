package datadir

import (
	"errors"
	"math"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// An alignedLog is the log as raft sees it, joined up with a snapshot that
// came from the leader.
//
// raft checks an append against the entry before it, and consults the snapshot
// only while the log is empty. If the reply to the first append after a snapshot
// is lost, the follower would refuse its repeat, and get the snapshot for ever.
type alignedLog struct {
	raft.LogStore
	// dummy stands in for the snapshot's last entry. It is never sent to anyone,
	// as that would take the entry before it.
	dummy atomic.Pointer[raft.Log]
	// outdated means that raft remembers entries beyond the snapshot that have
	// been dropped. It takes no more until it is started again.
	outdated atomic.Bool
}

func (l *alignedLog) GetLog(index uint64, entry *raft.Log) error {
	err := l.LogStore.GetLog(index, entry)
	if anchor := l.dummy.Load(); errors.Is(err, raft.ErrLogNotFound) && anchor != nil && anchor.Index == index && !l.outdated.Load() {
		*entry = *anchor
		return nil
	}
	return err
}

// LastIndex is never below the snapshot. raft subtracts one from the other, without a sign.
func (l *alignedLog) LastIndex() (uint64, error) {
	last, err := l.LogStore.LastIndex()
	if anchor := l.dummy.Load(); anchor != nil {
		last = max(last, anchor.Index)
	}
	return last, err
}

// divergent reports whether a log holds entries up to a snapshot without
// leading to it. raft keeps the tail of such a log, and as leader could later
// send those entries, which were never committed, to a follower.
func divergent(log raft.LogStore, index, term uint64) (bool, error) {
	first, err := log.FirstIndex()
	if err != nil || first == 0 || first > index {
		return false, err
	}
	var entry raft.Log
	if err := log.GetLog(index, &entry); err != nil && !errors.Is(err, raft.ErrLogNotFound) {
		return false, err
	}
	return entry.Term != term, nil
}

// alignWith makes the log fit a snapshot that is durable.
func (l *alignedLog) alignWith(index, term uint64) error {
	stale, err := divergent(l.LogStore, index, term)
	if err != nil {
		return err
	}
	held := l.LogStore.GetLog(index, new(raft.Log)) == nil
	if (stale || !held) && index > 1 { // the first entry would need none before it
		l.dummy.Store(&raft.Log{Index: index, Term: term, Type: raft.LogNoop})
	}
	if !stale {
		return nil
	}
	if held {
		defer l.outdated.Store(true)
	}
	return l.DeleteRange(0, math.MaxUint64)
}
