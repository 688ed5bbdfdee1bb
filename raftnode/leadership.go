package raftnode

import (
	"context"
	"sync"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/members"
	"github.com/incrd/incrd/raftnode/internal/peer"
	"github.com/incrd/incrd/raftnode/tenure"
)

// A Leader serves requests for one Tenure.
type Leader interface {
	// Run returns when a commit has failed, or the tenure is resigning and all range leases
	// are given back. By then the Leader has finished every call, and Submit refuses new ones.
	Run()
	// Submit either answers a call at once and returns true, or returns false
	// and calls its Finish, possibly before it returns.
	Submit(*pipeline.Call) bool
}

// leadership turns Raft's elections into tenures, one at a time.
type leadership struct {
	self          string
	alone         bool
	leaseLength   time.Duration // of the leader lease, at the least
	leaderWait    time.Duration
	leases        *tenure.Book
	clock         *members.Clock
	raft          *consensus.Raft
	views         *consensus.Views
	roster        *members.Roster
	activeFormat  func() dataformat.Version
	cluster       func() string
	observeCommit func(time.Duration)

	mu         sync.Mutex // guards all below
	standDowns int        // while above 0, no tenure begins
	current    *Tenure
	ended      chan struct{} // closed when current has been wound up
}

// run leads whenever Raft elects this node, until ctx ends.
func (l *leadership) run(ctx context.Context, newLeader func(*Tenure) Leader) {
	for {
		view, ok := l.views.Await(ctx, func(v *consensus.View) bool { return v.Leader == l.self })
		if !ok {
			return
		}
		err := l.leadOnce(ctx, view.Term, newLeader)
		l.raft.RecoverFromStuckTransfer(err)
		if !sleep.For(ctx, 2*time.Millisecond) {
			return
		}
	}
}

// begin returns a new tenure and the function that ends it, or nil while StandDown is in force.
func (l *leadership) begin(ctx context.Context, term uint64) (t *Tenure, end func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.standDowns > 0 {
		return nil, nil
	}
	t = &Tenure{core: tenure.New(term, l.leaseLength, op.NewSeed()), owner: l}
	t.ctx, t.cancel = l.views.WhileLeads(ctx, l.self, term)
	t.resigning, t.resign = context.WithCancel(t.ctx)
	ended := make(chan struct{})
	l.current, l.ended = t, ended
	return t, func() {
		t.cancel()
		close(ended)
	}
}

// leadOnce carries out the steps of one tenure, and returns the error of its last proposal.
func (l *leadership) leadOnce(ctx context.Context, term uint64, newLeader func(*Tenure) Leader) (err error) {
	t, end := l.begin(ctx, term)
	if t == nil {
		return nil
	}
	defer end()
	for {
		switch step := t.core.Next(l.facts(t)); step.Do {
		case tenure.Propose:
			_, err = t.propose(step.Entry)
		case tenure.Wait:
			sleep.For(t.resigning, step.Wait)
		case tenure.Serve:
			t.leader = newLeader(t)
			l.views.SetService(t)
			t.leader.Run()
			l.views.SetService(nil)
		case tenure.End:
			return err
		}
	}
}

func (l *leadership) facts(t *Tenure) tenure.Facts {
	f := tenure.Facts{Resigning: t.resigning.Err() != nil, TimeKnown: l.clock.HasMajorityTime(), Active: l.activeFormat(), Common: l.roster.CommonFormat()}
	f.Site = peer.FoundingSite(l.cluster())
	if !l.alone { // a lone node's earlier leases were its own
		f.EarlierLeases = l.leases.Remaining()
	}
	if !f.TimeKnown {
		l.roster.Hurry()
	}
	return f
}

// StandDown winds up the current tenure, if any, and keeps the node from beginning another until resume is called.
func (l *leadership) StandDown() (resume func()) {
	l.mu.Lock()
	l.standDowns++
	t, ended := l.current, l.ended
	l.mu.Unlock()
	if t != nil {
		t.resign()
		<-ended
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.standDowns--
	}
}

// Serving returns the tenure in which the node takes requests, if there is one.
func (l *leadership) Serving() (members.Tenure, bool) {
	t, ok := l.views.Current().Service().(members.Tenure)
	return t, ok
}
