package faulty

import (
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/raftnode"
)

// An append to the WAL takes one sync, and a write to bbolt two.
const walSyncs, boltSyncs = 1, 2

type logStore struct {
	raftnode.LogStore
	world *World
}

func (w *World) wrapLog(log raftnode.LogStore) raftnode.LogStore {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log = log
	return logStore{log, w}
}

func (w *World) write(syncs int, do func() error) error {
	w.hold(nil, StalledWrite, func(s *Settings) bool { return s.Disk == Stalled })
	s := w.state.Load()
	if s.DiskDelay > 0 {
		w.counts[SlowWrite].Add(1)
		time.Sleep(time.Duration(syncs) * s.DiskDelay)
	}
	if s.Disk == Full {
		return syscall.ENOSPC
	}
	if err := do(); err != nil || s.Disk != FailingLog {
		return err
	}
	return syscall.EIO
}

func (l logStore) StoreLogs(entries []*raft.Log) error {
	return l.world.write(walSyncs, func() error { return l.LogStore.StoreLogs(entries) })
}

func (l logStore) DeleteRange(first, last uint64) error {
	return l.world.write(boltSyncs, func() error { return l.LogStore.DeleteRange(first, last) })
}

func (l logStore) Set(key, value []byte) error {
	return l.world.write(boltSyncs, func() error { return l.LogStore.Set(key, value) })
}

type snapshotStore struct {
	raft.SnapshotStore
	world *World
}

func (w *World) wrapSnapshots(store raft.SnapshotStore) raft.SnapshotStore {
	return snapshotStore{store, w}
}

func (s snapshotStore) Create(version raft.SnapshotVersion, index, term uint64,
	members raft.Configuration, membersIndex uint64, trans raft.Transport,
) (raft.SnapshotSink, error) {
	s.world.hold(nil, StalledWrite, func(s *Settings) bool { return s.Disk == StalledSnapshots })
	s.world.mu.Lock()
	last, err := s.world.log.LastIndex()
	s.world.mu.Unlock()
	if err != nil {
		return nil, err
	}
	effect := SnapshotTaken
	if index > last { // only a leader can supply what the log has never held
		effect = SnapshotInstalled
	}
	inner, err := s.SnapshotStore.Create(version, index, term, members, membersIndex, trans)
	return &snapshotSink{SnapshotSink: inner, world: s.world, effect: effect}, err
}

type snapshotSink struct {
	raft.SnapshotSink
	world  *World
	effect Effect
	begun  bool
}

func (s *snapshotSink) Write(p []byte) (int, error) {
	if s.begun && s.world.state.Load().Disk == FailingSnapshots {
		return 0, syscall.EIO
	}
	s.begun = true
	return s.SnapshotSink.Write(p)
}

func (s *snapshotSink) Close() error {
	err := s.SnapshotSink.Close()
	if err == nil {
		s.world.counts[s.effect].Add(1)
	}
	return err
}
