package raftnode

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/fsm"
)

// A Term is this node's right to lead, from the moment that every earlier
// leader has certainly stopped until the first doubt. Any failed commit ends
// it, since the commit's outcome is unknown. The node may then begin another
// Term, even within the same Raft term.
type Term struct {
	node   *Node
	number uint64
	ctx    context.Context
	cancel context.CancelFunc
	// resigning ends when the node wants to stand down in good order.
	resigning context.Context
	resign    context.CancelFunc
	// leaseEnd is the elapsed time up to which no other node can be serving.
	leaseEnd atomic.Int64
}

// Done is closed when the term is over.
func (t *Term) Done() <-chan struct{} { return t.ctx.Done() }

// Resigning is closed when the leader should finish its work, give its ranges
// back and return, or when the term is over.
func (t *Term) Resigning() <-chan struct{} { return t.resigning.Done() }

// Lease reports whether the leader lease held at an elapsed time, and whether
// it is time to renew it. The time must be read after the request was.
//
// Neither raft's State nor its VerifyLeader will do instead: both let a leader
// that was paused or has handed over go on serving.
func (t *Term) Lease(elapsed time.Duration) (held, renew bool) {
	left := time.Duration(t.leaseEnd.Load()) - elapsed
	return left > 0, left < t.node.cfg.leaseLength()*2/3
}

// Commit runs a batch, which may be empty, and renews the leader lease. Its
// success also proves that no later leader had begun when it was called. Only
// one Commit may be in flight.
func (t *Term) Commit(batch fsm.Batch) ([][]fsm.Result, error) {
	began, lease := t.node.clock.elapsed(), t.node.cfg.leaseLength()
	outcome, err := t.propose(&fsm.Entry{Header: fsm.Header{Kind: fsm.Renew, Lease: lease}, Batch: batch})
	if err != nil {
		return nil, err
	}
	t.leaseEnd.Store(int64(began + lease))
	t.node.cfg.ObserveCommit(t.node.clock.elapsed() - began)
	return outcome.Results, nil
}

func (t *Term) propose(entry *fsm.Entry) (outcome *fsm.Outcome, err error) {
	defer func() {
		if err != nil {
			t.cancel()
		}
	}()
	if err := t.ctx.Err(); err != nil {
		return nil, err
	}
	entry.Term = t.number
	future := t.node.raft().Apply(entry.Encode(), t.node.cfg.commitTimeout())
	if err := t.node.await(t.ctx, future); err != nil {
		return nil, err
	}
	outcome, ok := future.Response().(*fsm.Outcome)
	if !ok || outcome.Fenced || len(outcome.Results) != len(entry.Requests) {
		return nil, errors.New("the entry did not apply in its own term")
	}
	return outcome, nil
}
