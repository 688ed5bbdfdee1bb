package datadir

import (
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm"
)

// A machine presents the store to raft.
type machine struct {
	store  *fsm.Store
	leases Leases
	// changed is called after each entry and each snapshot that the store takes.
	changed func()
	fail    func(error)
}

// Apply answers with an *fsm.Outcome. An entry is never skipped, and a panic
// would answer the proposer with a false success, so a failure ends the process.
func (m *machine) Apply(entry *raft.Log) any {
	outcome, err := m.store.Apply(entry.Index, entry.Term, entry.Data)
	if err != nil {
		m.fail(fmt.Errorf("cannot apply the log: %w", err))
	}
	m.changed()
	return outcome
}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	return machineSnapshot{m.store.Snapshot(), m.store}, nil
}

// Restore runs at every start as well as when the leader sends a snapshot.
// raft's option to skip the first would apply entries twice or lose them.
func (m *machine) Restore(in io.ReadCloser) error {
	state, err := m.store.Restore(in)
	if err != nil {
		m.fail(storageError(fmt.Errorf("cannot load the snapshot: %w", err)))
		return err
	}
	m.leases.Inherited(state)
	m.changed()
	return nil
}

type machineSnapshot struct {
	*fsm.Snapshot
	store *fsm.Store
}

func (s machineSnapshot) Persist(sink raft.SnapshotSink) error {
	err := s.Encode(sink)
	s.Release()
	// With the counter file as new as the snapshot, a restart has nothing to load.
	s.store.Flush()
	return err
}
