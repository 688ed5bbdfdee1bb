package datadir

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm"
)

// A raftFSM presents the store to raft.
type raftFSM struct {
	store  *fsm.Store
	leases Leases
	// snapshotKeys gets the number of keys in each snapshot that is taken or loaded.
	snapshotKeys *atomic.Int64
	// committed is called before each entry.
	committed func(index uint64)
	// changed is called after each entry and each snapshot that the store takes.
	changed func()
	fail    func(error)

	// delivered is how far raft has brought the store. After a start, the store may be ahead of that.
	delivered uint64
}

// Apply answers with an *fsm.Outcome. An entry is never skipped, and a panic
// would answer the proposer with a false success, so a failure ends the process.
func (m *raftFSM) Apply(entry *raft.Log) any {
	m.delivered = entry.Index
	m.committed(entry.Index)
	outcome, err := m.store.Apply(entry.Index, entry.Term, entry.Data)
	if err != nil {
		m.fail(fmt.Errorf("cannot apply the log: %w", err))
	}
	m.changed()
	return outcome
}

// StoreConfiguration makes raft count a change of members as applied. It would
// otherwise refuse every snapshot until another entry follows.
func (m *raftFSM) StoreConfiguration(uint64, raft.Configuration) {}

// Snapshot refuses during a replay. raft would give the snapshot too early an index,
// and a member that installed it would find at its next start that its log lacks entries.
func (m *raftFSM) Snapshot() (raft.FSMSnapshot, error) {
	state := m.store.State()
	if state.Applied > m.delivered {
		return nil, errors.New("the node is replaying its log; try again when it has caught up")
	}
	m.snapshotKeys.Store(state.Keys)
	return fsmSnapshot{m.store.Snapshot(), m.store}, nil
}

// Restore runs at every start as well as when the leader sends a snapshot.
// raft's option to skip the first would apply entries twice or lose them.
func (m *raftFSM) Restore(in io.ReadCloser) error {
	state, err := m.store.Restore(in)
	if err != nil {
		m.fail(storageError(fmt.Errorf("cannot load the snapshot: %w", err)))
		return err
	}
	m.delivered = state.Applied
	m.leases.Inherited(state)
	m.snapshotKeys.Store(state.Keys)
	m.changed()
	return nil
}

type fsmSnapshot struct {
	*fsm.Snapshot
	store *fsm.Store
}

func (s fsmSnapshot) Persist(sink raft.SnapshotSink) error {
	err := s.Encode(sink)
	s.Release()
	// With the counter file as new as the snapshot, a restart has nothing to load.
	s.store.Flush()
	return err
}
