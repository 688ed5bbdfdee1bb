package raftnode

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/raftnode/internal/members"
	"github.com/incrd/incrd/raftnode/tenure"
)

const (
	// leaseCommits is how many commits the leader lease lasts for on slow links and disks. A renewal begins after a
	// third of the lease, and may have to wait for the commit before it.
	leaseCommits = 3
	// maxFittedLease bounds that, since a successor must wait the lease out.
	maxFittedLease = 2 * time.Second
)

// A Tenure drives a tenure.Tenure through this node's Raft. A Leader commits through it.
type Tenure struct {
	core   *tenure.Tenure
	owner  *leadership
	leader Leader // set before the tenure serves

	ctx    context.Context // ends with the tenure
	cancel context.CancelFunc
	// resigning ends when the node wants to stand down in good order.
	resigning context.Context
	resign    context.CancelFunc
	// committing is the elapsed time at which the Commit in flight began, or 0.
	committing atomic.Int64
	// overdueRun counts the latest Commits, as far as all were overdue. endedAt is the elapsed time after the last.
	overdueRun, endedAt atomic.Int64
}

var _ members.Tenure = (*Tenure)(nil)

// Term is the Raft term in which the tenure began.
func (t *Tenure) Term() uint64 { return t.core.Term }

// Context ends with the tenure.
func (t *Tenure) Context() context.Context { return t.ctx }

// Submit passes a call to the tenure's Leader.
func (t *Tenure) Submit(call *pipeline.Call) bool { return t.leader.Submit(call) }

// Bar commits that a node may never be listed again.
func (t *Tenure) Bar(id string) error {
	_, err := t.propose(op.Entry{Header: op.Header{Kind: op.Retire}, Member: id})
	return err
}

// Resigning is closed when the leader should finish its work, give its range
// leases back and return, or when the tenure is over.
func (t *Tenure) Resigning() <-chan struct{} { return t.resigning.Done() }

// Lease reports whether the leader lease held at an elapsed time, and whether
// it is time to renew it. The time must be read after the request was.
//
// Neither raft's State nor its VerifyLeader will do instead: both let a leader
// that was paused or has handed over go on serving.
func (t *Tenure) Lease(elapsed time.Duration) (held, renew bool) { return t.core.Lease.Held(elapsed) }

// Commit runs a batch, which may be empty, and renews the leader lease. Its success also proves that no later leader
// had begun when it was called. Only one Commit may be in flight.
func (t *Tenure) Commit(batch op.Batch) (results [][]op.Result, err error) {
	began := t.elapsed()
	t.committing.Store(int64(began))
	defer t.committing.Store(0)
	t.core.Lease.Fit(began, min(leaseCommits*t.owner.roster.Pace().Commit(), maxFittedLease))
	err = commitAndRenew(&t.core.Lease, t, func() error {
		results, err = t.propose(t.core.Renewal(batch))
		return err
	})
	ended := t.elapsed()
	if err == nil {
		t.owner.observeCommit(ended - began)
	}
	t.endedAt.Store(int64(ended))
	if t.overdue() {
		t.overdueRun.Add(1)
	} else {
		t.overdueRun.Store(0)
	}
	return results, err
}

// overdue reports whether the Commit in flight makes requests fail: with the lease lapsed, a request waits for that
// commit and then for its own.
func (t *Tenure) overdue() bool {
	held, _ := t.Lease(t.elapsed())
	return !held && t.commitAge() > t.owner.leaderWait/2
}

// Stalled reports whether the commit in flight is overdue, or the last two were. That is soon forgotten, because load
// balancers send no request to a node that is not ready, and only a request would show that it has recovered.
func (t *Tenure) Stalled() bool {
	return t.overdue() || t.overdueRun.Load() > 1 && t.elapsed()-time.Duration(t.endedAt.Load()) < t.owner.leaderWait
}

// commitAge is how long the Commit in flight has taken, or 0.
func (t *Tenure) commitAge() time.Duration {
	if began := time.Duration(t.committing.Load()); began != 0 {
		return t.elapsed() - began
	}
	return 0
}

func (t *Tenure) renew() { _, _ = t.propose(t.core.Renewal(op.Batch{})) } // a failure ends the tenure

func (t *Tenure) elapsed() time.Duration { return t.owner.clock.Elapsed() }

func (t *Tenure) latestRenewal() uint64 { return t.owner.leases.LatestRenewal() }

// committed reads the term last, since a later leader may commit another entry at the index.
func (t *Tenure) committed(index uint64) bool {
	return t.owner.raft.CommitIndex() >= index && t.owner.raft.Term() == t.core.Term && t.ctx.Err() == nil
}

func (t *Tenure) propose(entry op.Entry) ([][]op.Result, error) {
	var outcome *fsm.Outcome
	err := t.ctx.Err()
	if err == nil {
		outcome, err = t.owner.raft.Apply(t.ctx, t.core.Encode(&entry, t.owner.activeFormat()))
	}
	results, err := t.core.Applied(&entry, outcome, err)
	if err != nil {
		t.cancel()
	}
	return results, err
}

// renewerPause is how often a slow commit looks whether its renewal has been committed.
const renewerPause = 5 * time.Millisecond

// A renewalLog is what commitAndRenew needs of its tenure.
type renewalLog interface {
	elapsed() time.Duration
	// latestRenewal is the index of the last renewal that this node has stored.
	latestRenewal() uint64
	// committed reports whether an index has been committed within the tenure's Raft term.
	committed(index uint64) bool
	// renew proposes a bare renewal, and returns when it has applied or failed.
	renew()
}

// commitAndRenew calls a function that commits one entry, and drives a tenure.Renewer meanwhile.
func commitAndRenew(lease *tenure.Lease, log renewalLog, commit func() error) error {
	renewer := tenure.NewRenewer(lease, log.elapsed(), log.latestRenewal())
	ctx, stop := context.WithCancel(context.Background())
	stepped := make(chan struct{})
	slow := time.AfterFunc(lease.Least/8, func() {
		defer close(stepped)
		var renewals sync.WaitGroup
		defer renewals.Wait()
		for sleep.For(ctx, renewerPause) {
			if index := log.latestRenewal(); renewer.Step(log.elapsed(), index, log.committed(index)) {
				renewals.Go(log.renew)
			}
		}
	})
	err := commit()
	stop()
	if !slow.Stop() {
		<-stepped
	}
	if err == nil {
		renewer.Done()
	}
	return err
}
