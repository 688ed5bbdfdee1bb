package raftnode

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/members"
	"github.com/incrd/incrd/raftnode/tenure"
)

// A Tenure is this node's right to lead, from the moment that every earlier
// leader has certainly stopped until the first doubt. Any failed commit ends
// it, since the commit's outcome is unknown. The node may then begin another
// Tenure, even within the same Raft term. The data format is the same throughout.
type Tenure struct {
	raft          *consensus.Raft
	clock         *members.Clock
	leases        *leaseBook
	activeFormat  func() dataformat.Version
	observeCommit func(time.Duration)

	term uint64 // the Raft term that it lies in

	ctx    context.Context
	cancel context.CancelFunc
	// resigning ends when the node wants to stand down in good order.
	resigning context.Context
	resign    context.CancelFunc
	lease     tenure.Lease
	// committing is the elapsed time at which the Commit in flight began, or 0.
	committing atomic.Int64
}

// Done is closed when the tenure is over.
func (t *Tenure) Done() <-chan struct{} { return t.ctx.Done() }

// Resigning is closed when the leader should finish its work, give its range
// leases back and return, or when the tenure is over.
func (t *Tenure) Resigning() <-chan struct{} { return t.resigning.Done() }

// Lease reports whether the leader lease held at an elapsed time, and whether
// it is time to renew it. The time must be read after the request was.
//
// Neither raft's State nor its VerifyLeader will do instead: both let a leader
// that was paused or has handed over go on serving.
func (t *Tenure) Lease(elapsed time.Duration) (held, renew bool) { return t.lease.Held(elapsed) }

// Commit runs a batch, which may be empty, and renews the leader lease. Its
// success also proves that no later leader had begun when it was called. Only
// one Commit may be in flight.
func (t *Tenure) Commit(batch op.Batch) ([][]op.Result, error) {
	began := t.clock.Elapsed()
	t.committing.Store(int64(began))
	defer t.committing.Store(0)
	var outcome *fsm.Outcome
	err := leaseKeeper{&t.lease, t}.commit(func() (err error) {
		outcome, err = t.propose(t.renewal(batch))
		return err
	})
	if err != nil {
		return nil, err
	}
	t.observeCommit(t.clock.Elapsed() - began)
	return outcome.Results, nil
}

// commitAge is how long the Commit in flight has taken, or 0.
func (t *Tenure) commitAge() time.Duration {
	if began := time.Duration(t.committing.Load()); began != 0 {
		return t.clock.Elapsed() - began
	}
	return 0
}

func (t *Tenure) renewal(batch op.Batch) *op.Entry {
	return &op.Entry{Header: op.Header{Kind: op.Renew, Lease: t.lease.Length}, Batch: batch}
}

func (t *Tenure) renew() { _, _ = t.propose(t.renewal(op.Batch{})) } // a failure ends the tenure

func (t *Tenure) elapsed() time.Duration { return t.clock.Elapsed() }

func (t *Tenure) latestRenewal() uint64 { return t.leases.latestRenewal.Load() }

// committed reads the term last, since a later leader may commit another entry at the index.
func (t *Tenure) committed(index uint64) bool {
	return t.raft.CommitIndex() >= index && t.raft.Term() == t.term && t.ctx.Err() == nil
}

func (t *Tenure) propose(entry *op.Entry) (outcome *fsm.Outcome, err error) {
	defer func() {
		if err != nil {
			t.cancel()
		}
	}()
	if err := t.ctx.Err(); err != nil {
		return nil, err
	}
	entry.Term, entry.Format = t.term, max(entry.Format, t.activeFormat())
	outcome, err = t.raft.Apply(t.ctx, entry.Encode())
	if err != nil {
		return nil, err
	}
	if outcome == nil || outcome.WrongTerm || len(outcome.Results) != len(entry.Requests) {
		return nil, errors.New("the entry did not apply in its own term")
	}
	return outcome, nil
}
