package datadir

import (
	"errors"
	"math"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// An alignedLog makes the log agree with a snapshot that came from the leader.
//
// raft checks an append against the entry before it, and falls back on the snapshot only while the log is empty. If the
// reply to the first append after a snapshot is lost, the log is no longer empty when the append is repeated. The
// follower would refuse the repeat, and be sent the snapshot again for ever.
type alignedLog struct {
	raft.LogStore
	// dummy stands in for the snapshot's last entry. raft never sends the dummy, for lack of the preceding entry.
	dummy atomic.Pointer[raft.Log]
	// outdated means that raft still remembers dropped entries beyond the snapshot, and accepts no appends until
	// restarted.
	outdated atomic.Bool
}

func (l *alignedLog) GetLog(index uint64, entry *raft.Log) error {
	err := l.LogStore.GetLog(index, entry)
	if dummy := l.dummy.Load(); errors.Is(err, raft.ErrLogNotFound) && dummy != nil && dummy.Index == index && !l.outdated.Load() {
		*entry = *dummy
		return nil
	}
	return err
}

// LastIndex is never below the snapshot's index, because raft subtracts the two as unsigned numbers.
func (l *alignedLog) LastIndex() (uint64, error) {
	last, err := l.LogStore.LastIndex()
	if dummy := l.dummy.Load(); dummy != nil {
		last = max(last, dummy.Index)
	}
	return last, err
}

// divergent reports whether the log begins at or before a snapshot's last entry, yet lacks that entry. The log may then
// have entries that were never committed. raft keeps its trailing entries, and as leader could send them to a follower.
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

// alignWith drops a log that diverges from a durable snapshot, and sets the dummy if the log lacks the snapshot's
// entry.
func (l *alignedLog) alignWith(index, term uint64) error {
	stale, err := divergent(l.LogStore, index, term)
	if err != nil {
		return err
	}
	present := l.LogStore.GetLog(index, new(raft.Log)) == nil
	if (stale || !present) && index > 1 { // raft could send a dummy at index 1
		l.dummy.Store(&raft.Log{Index: index, Term: term, Type: raft.LogNoop})
	}
	if !stale {
		return nil
	}
	if present {
		defer l.outdated.Store(true)
	}
	return l.DeleteRange(0, math.MaxUint64)
}
