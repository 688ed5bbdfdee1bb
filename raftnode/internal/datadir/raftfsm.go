package datadir

import (
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm"
)

// A raftFSM presents the store to raft.
type raftFSM struct {
	*Dir
	// delivered is how far raft has brought the store. After a start, the store may be ahead of that.
	delivered uint64
}

// Apply answers with an *fsm.Outcome. An entry is never skipped, and a panic
// would answer the proposer with a false success, so a failure ends the process.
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
		m.failStorage(fmt.Errorf("cannot load the snapshot: %w", err))
		return err
	}
	m.delivered = state.Applied
	m.cfg.Leases.Inherited(state)
	m.snapshotKeys.Store(state.Keys)
	m.stampFormat()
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
