package consensus

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/internal/pipeline"
)

// A View says who leads, as far as this node knows. A View is immutable, and replaced at each change.
type View struct {
	Term uint64
	// Leader is a node ID, or empty.
	Leader string

	service Service
	changed chan struct{}
}

// A Service takes requests on the leader. The service is part of the view, so one atomic load routes a request, and one
// channel wakes all waiting requests.
type Service interface {
	// Term is the Raft term in which the service began.
	Term() uint64
	// Submit either answers a call at once and returns true, or returns false and calls Finish, possibly before
	// returning.
	Submit(*pipeline.Call) bool
	// Stalled reports whether commits are too slow for requests to succeed.
	Stalled() bool
}

// Service is nil unless this node leads and is ready for requests.
func (v *View) Service() Service { return v.service }

// Changed is closed when a newer view exists.
func (v *View) Changed() <-chan struct{} { return v.changed }

// Views holds the current view.
type Views struct {
	current atomic.Pointer[View]
	mu      sync.Mutex // orders updates of current
}

// NewViews begins with a view that has no leader.
func NewViews() *Views {
	vs := new(Views)
	vs.current.Store(&View{changed: make(chan struct{})})
	return vs
}

// Current returns the current view.
func (vs *Views) Current() *View { return vs.current.Load() }

// SetLeader records who leads in a Raft term. A Raft keeps its Config.Views up to date this way.
func (vs *Views) SetLeader(leader string, term uint64) {
	vs.update(func(v *View) { v.Leader, v.Term = leader, term })
}

// SetService records that this node serves, or with nil the end of the service.
func (vs *Views) SetService(s Service) { vs.update(func(v *View) { v.service = s }) }

func (vs *Views) update(change func(*View)) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	old := vs.Current()
	next := *old
	change(&next)
	if next == *old {
		return
	}
	next.changed = make(chan struct{})
	vs.current.Store(&next)
	close(old.changed)
}

// Await waits until the view satisfies done, and reports false if ctx ends first.
func (vs *Views) Await(ctx context.Context, done func(*View) bool) (*View, bool) {
	for {
		v := vs.Current()
		if done(v) {
			return v, true
		}
		select {
		case <-v.changed:
		case <-ctx.Done():
			return v, false
		}
	}
}

// AwaitService waits while self leads in a Raft term without serving yet, and then returns the term's service, or nil.
func (vs *Views) AwaitService(ctx context.Context, self string, term uint64) Service {
	v, _ := vs.Await(ctx, func(v *View) bool { return v.service != nil || v.Leader != self || v.Term != term })
	if v.service == nil || v.service.Term() != term {
		return nil
	}
	return v.service
}

// WhileLeads returns a context that also ends when the view has another leader or Raft term.
func (vs *Views) WhileLeads(ctx context.Context, leader string, term uint64) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		vs.Await(ctx, func(v *View) bool { return v.Term != term || v.Leader != leader })
		cancel()
	}()
	return ctx, cancel
}

// watchView keeps the view in step with raft, and raft's timeouts with its role, until stop is called. raft may drop
// notifications, so a notification only prompts a fresh look at raft's state, and so does a timer.
func (r *Raft) watchView(running *raft.Raft, in *inbox) (stop func()) {
	running.RegisterObserver(raft.NewObserver(r.viewEvents, false, nil))
	ctx, cancel := context.WithCancel(r.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer r.cfg.Views.update(func(v *View) { v.Leader = "" })
		var lastTerm uint64
		for {
			r.retime(running, false)
			leader, term := r.whoLeads(running, in)
			r.cfg.Views.SetLeader(leader, term)
			if leader != "" && term != lastTerm {
				lastTerm = term
				r.leaderChanges.Add(1)
				r.cfg.Log.Info("new leader", "leader", r.nameIn(running, leader), "term", term)
			}
			patience := r.cfg.ElectionTimeout / 2
			if leader != "" {
				patience = r.cfg.ProbeTimeout // raft reports the loss of a leader before anything else changes
			}
			select {
			case <-r.viewEvents:
			case <-time.After(patience):
			case <-ctx.Done():
				return
			}
		}
	}()
	return func() { cancel(); <-done }
}

func (r *Raft) wakeView() {
	select {
	case r.viewEvents <- raft.Observation{}:
	default:
	}
}

// whoLeads returns the leader's ID, or "", and the term. raft's own answer stands still while its main loop waits for
// the disk, however long ago that leader was replaced. The heartbeats that raft has missed are then the better source.
func (r *Raft) whoLeads(running *raft.Raft, in *inbox) (leader string, term uint64) {
	for stable := false; !stable; {
		term = running.CurrentTerm()
		_, id := running.LeaderWithID()
		leader, stable = string(id), running.CurrentTerm() == term
	}
	forgetAfter := 3 * r.timeouts.Load().silence // raft itself takes at most as long
	switch missed, leads := in.missed.Load(), leader == r.cfg.Self.ID; {
	case missed.term > term || !leads && in.untakenFor() > forgetAfter:
		if missed.term >= term && time.Since(missed.at) <= forgetAfter {
			return string(missed.id), missed.term
		}
		return "", max(term, missed.term)
	case leads && r.silentIn(term):
		return "", term
	default:
		return leader, term
	}
}
