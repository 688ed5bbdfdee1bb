// Package fsm is the replicated state machine: an exact store of counters, rules, generators and tokens in bbolt.
//
// The store is deterministic: the same log gives the same rows and results on every replica and in every later release.
// So time, zone offsets and randomness all arrive in log entries, and no outcome may depend on the order of a map or on
// what has reached the disk. Store.Apply runs each entry in a txn, and appliers.go lists the function for each
// operation.
package fsm

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/internal/storage"
	"github.com/incrd/incrd/fsm/op"
)

// A Store is the state machine. Its methods are safe for concurrent use.
type Store struct {
	*Catalog

	rows      *storage.DB
	published atomic.Pointer[State]
	term      atomic.Uint64
	changed   atomic.Uint64

	limits Limits

	mu        sync.Mutex // protects the fields below, and serializes entries, reads and restores
	state     State
	work      work
	shortlist shortlist
}

// After either of these errors, the store's file must be built anew from a snapshot and the log.
var (
	// ErrDamaged marks a file that cannot be trusted.
	ErrDamaged = storage.ErrDamaged
	// ErrObsolete marks a file of an earlier release, or one that a crash has left in the middle of a flush.
	ErrObsolete = storage.ErrObsolete
)

// Open opens or creates the store of the node owner. Later storage errors go to fail, which must not return.
func Open(path, owner string, fail func(error)) (*Store, error) {
	db, err := storage.Open(storage.Options{Path: path, Owner: owner, OnlyScanned: creationTable + deadlineTable, Fail: fail})
	if err != nil {
		return nil, err
	}
	return newStore(db, FormatLimits)
}

// PeekState reads the state in the store file of a node that has stopped, and writes nothing.
func PeekState(path, owner string) (State, error) {
	data, err := storage.Peek(path, owner, stateRow)
	if err != nil {
		return State{}, err
	}
	return decodeState(data)
}

// InMemory returns an empty store without a file, for tests and simulations.
func InMemory(limits Limits) *Store {
	s, _ := newStore(storage.InMemory(), limits) // an empty table always loads
	return s
}

func newStore(db *storage.DB, limits Limits) (*Store, error) {
	s := &Store{rows: db, Catalog: new(Catalog), limits: limits, shortlist: newShortlist()}
	if err := s.load(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

// load reads what the store keeps in memory.
func (s *Store) load() (err error) {
	s.rows.Do(func(tx *storage.Tx) {
		s.state = State{Format: dataformat.V1}
		if data := tx.Get(stateRow); data != nil {
			if s.state, err = decodeState(data); err != nil {
				return
			}
		}
		s.Catalog.load(tx, s.state.Site)
		t := s.newTxn(tx, s.state.NowMs)
		err = t.loadWork()
		t.countDeadlines()
	})
	s.changed.Store(s.state.Applied)
	s.publish()
	return err
}

func (s *Store) newTxn(tx *storage.Tx, nowMs int64) *txn {
	return &txn{
		rows: tx, state: &s.state, catalog: s.Catalog, work: &s.work, shortlist: &s.shortlist, limits: &s.limits, format: s.state.Format, nowMs: nowMs,
	}
}

func (s *Store) publish() { s.published.Store(new(s.state)) }

// State returns the state after the latest entry, without waiting for the next.
func (s *Store) State() State { return *s.published.Load() }

// Term is the Raft term of the latest entry that has begun to apply, or 0 if a snapshot came after it.
func (s *Store) Term() uint64 { return s.term.Load() }

// LastChange is the index of the latest entry that may have changed a row. Bare lease renewals do not count.
func (s *Store) LastChange() uint64 { return s.changed.Load() }

// Flush writes everything applied so far to the disk.
func (s *Store) Flush() { s.rows.Flush() }

// Close closes the store. A large store may leave its latest entries to be applied again.
func (s *Store) Close() error { return s.rows.Close() }

// An Outcome is what an entry did.
type Outcome struct {
	// WrongTerm means that the entry reached the log in another term than its proposer's, and had no effect.
	WrongTerm bool
	// Results has one list for each request.
	Results [][]op.Result
}

// Apply runs the log entry at an index and term. Entries that the store already reflects are skipped, since Raft
// replays them after a restart. An error means that the entry is unreadable, and the node must stop.
func (s *Store) Apply(index, term uint64, data []byte) (*Outcome, error) {
	return s.apply(index, term, data, nil)
}

func (s *Store) apply(index, term uint64, data []byte, uncertainChanges map[string]record) (*Outcome, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	outcome := new(Outcome)
	if index <= s.state.Applied {
		return outcome, nil
	}
	entry, err := op.DecodeEntry(data)
	if err == nil {
		err = checkEntry(entry, s.state.Format)
	}
	if err != nil {
		return nil, fmt.Errorf("log entry %d: %w", index, err)
	}
	defer s.publish()
	s.state.Applied = index
	s.term.Store(term)
	if entry.Term != term {
		outcome.WrongTerm = true
		return outcome, nil
	}
	if entry.Kind == op.Renew || entry.Kind == op.Release {
		s.state.Lease = entry.Lease
	}
	if entry.Kind != op.Retire && entry.Kind != op.Activate && len(entry.Requests) == 0 {
		return outcome, nil // a bare renewal stays out of the file
	}
	if entry.NowMs >= s.state.NowMs {
		s.state.NowMs, s.state.LeadMs = entry.NowMs, entry.LeadMs
	}
	s.rows.Do(func(tx *storage.Tx) {
		t := s.newTxn(tx, s.state.NowMs)
		t.format, t.zones, t.room, t.uncertainChanges = entry.Format, entry.Zones, entry.Room, uncertainChanges
		switch entry.Kind {
		case op.Retire:
			t.retire(entry.Member)
		case op.Activate:
			t.activate(entry.Format, entry.Seed, entry.Site)
		default:
		}
		for _, req := range entry.Requests {
			t.by, t.quota = req.By, req.Quota
			results := t.runAll(req.Ops)
			t.remember(req, results)
			outcome.Results = append(outcome.Results, results)
		}
		t.ageSessions()
		t.grow(t.lateBytes)
		if t.format >= dataformat.V3 {
			s.state.LoggedBytes += int64(len(data)) + op.EntryOverheadBytes
		}
		tx.Put(stateRow, s.state.encode())
	})
	s.changed.Store(index)
	return outcome, nil
}

// Read answers a read-only operation without the log. ok is false if the operation must be logged after all: when the
// answer depends on a zone's offset, or the key has expired or awaits a refit. An expiry must be committed before
// anyone sees it, or a leader with a slower clock would bring the key back.
func (s *Store) Read(o *op.Op, nowMs int64) (res op.Result, ok bool) {
	if o.Kind.Lists() {
		return s.List(context.Background(), o, nowMs), true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows.Do(func(tx *storage.Tx) {
		t := s.newTxn(tx, max(nowMs, s.state.NowMs))
		t.readOnly = true
		res = t.run(o)
		ok = !t.needsLog
	})
	return res, ok
}

// Epoch is State().Epoch, cheaply.
func (s *Store) Epoch() int64 { return s.published.Load().Epoch }
