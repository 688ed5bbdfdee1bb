package datadir

import (
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm"
)

// A raftFSM adapts the store to one instance of raft.
type raftFSM struct {
	*Dir
	// delivered is the last index that raft has applied or restored. After a start, the store's file may be further on.
	delivered uint64
}

// Apply returns an *fsm.Outcome. A failure ends the process: an entry must never be skipped, and after a panic raft
// would tell the proposer that the entry had succeeded.
func (m *raftFSM) Apply(entry *raft.Log) any {
	m.delivered = entry.Index
	// A restore must learn that the entry was committed, so this comes before anyone can see a result.
	if err := m.log.highWater.update(func(to *highWaterMark) { to.Committed = entry.Index }); err != nil {
		m.failStorage(err)
	}
	outcome, err := m.store.Apply(entry.Index, entry.Term, entry.Data)
	if err != nil {
		m.cfg.Fail(fmt.Errorf("cannot apply the log: %w", err))
	}
	m.stampFormat()
	return outcome
}

// StoreConfiguration makes raft count a change of members as applied. Without it, raft refuses every snapshot until
// another entry follows.
func (m *raftFSM) StoreConfiguration(uint64, raft.Configuration) {}

// Snapshot fails while raft replays entries that the store already has. raft would label the snapshot with too low an
// index, and after installing the snapshot a member would fail to start, with applied entries missing from the log.
func (m *raftFSM) Snapshot() (raft.FSMSnapshot, error) {
	state := m.store.State()
	if state.Applied > m.delivered {
		return nil, errors.New("the node is replaying its log; try again when it has caught up")
	}
	if err := m.checkRoomForSnapshot(state); err != nil {
		return nil, err
	}
	m.noteSnapshot(state)
	return fsmSnapshot{m.store.Snapshot(), m.store}, nil
}

// Restore runs at every start, as well as when the leader sends a snapshot. With raft's NoSnapshotRestoreOnStart,
// entries would be applied twice or lost.
func (m *raftFSM) Restore(in io.ReadCloser) error {
	state, err := m.store.Restore(in)
	if err != nil {
		m.failStorage(fmt.Errorf("cannot load the snapshot: %w", err))
		return err
	}
	m.delivered = state.Applied
	m.cfg.Leases.Inherited(state)
	m.noteSnapshot(state)
	m.stampFormat()
	m.MeasureDisk() // the former limits were on another store's sums
	return nil
}

func (m *raftFSM) noteSnapshot(state fsm.State) {
	m.snapshotKeys.Store(state.Keys)
	m.snapshotGrownBytes.Store(state.GrownBytes)
}

type fsmSnapshot struct {
	*fsm.Snapshot
	store *fsm.Store
}

func (s fsmSnapshot) Persist(sink raft.SnapshotSink) error {
	err := s.Encode(sink)
	s.Release()
	// Once the store's file is as new as the snapshot, a restart need not load the snapshot.
	s.store.Flush()
	return err
}
