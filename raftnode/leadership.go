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
)

// A Leader serves requests for one Tenure.
type Leader interface {
	// Run returns when the tenure is done, or resigning and wound up. By then it
	// has finished every call, and Submit refuses new ones.
	Run()
	// Submit either answers a call at once and returns true, or returns false
	// and calls its Finish, possibly before it returns.
	Submit(*pipeline.Call) bool
}

// leadership turns Raft's elections into tenures, one at a time. A tenure serves
// only once, in this order,
//
//  1. its claim has applied, and with it every earlier entry,
//  2. every earlier leader lease has run out,
//  3. the majority's time is known, and
//  4. the newest format that all members allow is active.
type leadership struct {
	self          string
	alone         bool
	leaseLength   time.Duration // of the leader lease
	leases        *leaseBook
	clock         *members.Clock
	raft          *consensus.Raft
	views         *consensus.Views
	roster        *members.Roster
	activeFormat  func() dataformat.Version
	observeCommit func(time.Duration)

	mu      sync.Mutex // guards all below
	holds   int        // while above 0, no tenure begins
	current *Tenure
	ended   chan struct{} // closed when current has been wound up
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

// begin returns a new tenure and the function that ends it, or nil while the node stands down.
func (l *leadership) begin(ctx context.Context, term uint64) (t *Tenure, end func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holds > 0 {
		return nil, nil
	}
	t = &Tenure{raft: l.raft, clock: l.clock, leases: l.leases, activeFormat: l.activeFormat, observeCommit: l.observeCommit, term: term}
	t.lease.Length = l.leaseLength
	t.ctx, t.cancel = l.views.WhileLeads(ctx, l.self, term)
	t.resigning, t.resign = context.WithCancel(t.ctx)
	ended := make(chan struct{})
	l.current, l.ended = t, ended
	return t, func() {
		t.cancel()
		close(ended)
	}
}

func (l *leadership) leadOnce(ctx context.Context, term uint64, newLeader func(*Tenure) Leader) error {
	t, end := l.begin(ctx, term)
	if t == nil {
		return nil
	}
	defer end()

	// Once this has applied, so has every entry of earlier leaders and tenures.
	if _, err := t.propose(&op.Entry{Header: op.Header{Kind: op.Claim}}); err != nil {
		return err
	}
	if !l.alone && !sleep.For(t.resigning, l.leases.remaining()) {
		return nil
	}
	for !l.clock.HasMajorityTime() {
		l.roster.Hurry()
		if !sleep.For(t.resigning, 5*time.Millisecond) {
			return nil
		}
	}
	if err := l.activateFormat(t); err != nil {
		return err
	}
	leader := newLeader(t)
	l.views.SetService(&service{t, leader})
	leader.Run()
	l.views.SetService(nil)
	// This spares the next leader its wait. It does nothing if the tenure has failed.
	_, err := t.propose(&op.Entry{Header: op.Header{Kind: op.Release}})
	return err
}

// StandDown winds up the current tenure, if any, and keeps the node from
// beginning another until resume is called.
func (l *leadership) StandDown() (resume func()) {
	l.mu.Lock()
	l.holds++
	t, ended := l.current, l.ended
	l.mu.Unlock()
	if t != nil {
		t.resign()
		<-ended
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.holds--
	}
}

// Serving returns the tenure in which the node takes requests, if there is one.
func (l *leadership) Serving() (members.Tenure, bool) {
	t, ok := l.views.Current().Service().(members.Tenure)
	return t, ok
}

// A service is a Tenure with the Leader that serves it, as the parts see the two.
type service struct {
	tenure *Tenure
	leader Leader
}

var _ members.Tenure = (*service)(nil)

func (s *service) Term() uint64 { return s.tenure.term }

func (s *service) Submit(call *pipeline.Call) bool { return s.leader.Submit(call) }

func (s *service) Context() context.Context { return s.tenure.ctx }

func (s *service) Bar(id string) error {
	_, err := s.tenure.propose(&op.Entry{Header: op.Header{Kind: op.Retire}, Member: id})
	return err
}
