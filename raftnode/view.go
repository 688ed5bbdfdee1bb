package raftnode

import (
	"context"
	"time"

	"github.com/hashicorp/raft"
)

// A View is who leads, as far as this node knows. It never changes; a newer one replaces it.
type View struct {
	Term uint64
	// Leader is a node ID, or empty.
	Leader string
	// serving is set while this node leads and is ready for requests.
	serving *service
	changed chan struct{}
}

// Changed is closed when a newer view exists.
func (v *View) Changed() <-chan struct{} { return v.changed }

// View returns the current view.
func (n *Node) View() *View { return n.view.Load() }

func (n *Node) updateView(change func(*View)) {
	n.viewMu.Lock()
	defer n.viewMu.Unlock()
	old := n.view.Load()
	next := *old
	if change(&next); next == *old {
		return
	}
	next.changed = make(chan struct{})
	n.view.Store(&next)
	close(old.changed)
}

// watchView keeps the view in step with raft until stop is called. raft drops
// notifications, so they only prompt a fresh look, as does a timer.
func (n *Node) watchView(r *raft.Raft) (stop func()) {
	events := make(chan raft.Observation, 1)
	r.RegisterObserver(raft.NewObserver(events, false, nil))
	ctx, cancel := context.WithCancel(n.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer n.updateView(func(v *View) { v.Leader = "" })
		tick := time.NewTicker(n.cfg.ElectionTimeout / 2)
		defer tick.Stop()
		var lastTerm uint64
		for {
			term := r.CurrentTerm()
			_, leader := r.LeaderWithID()
			if r.CurrentTerm() != term {
				continue
			}
			n.updateView(func(v *View) { v.Term, v.Leader = term, string(leader) })
			if leader != "" && term != lastTerm {
				lastTerm = term
				n.leaderChanges.Add(1)
				n.log.Info("new leader", "leader", n.nameOf(r, string(leader)), "term", term)
			}
			select {
			case <-events:
			case <-tick.C:
			case <-ctx.Done():
				return
			}
		}
	}()
	return func() { cancel(); <-done }
}

// awaitView waits until the view satisfies done, and reports false if ctx ends first.
func (n *Node) awaitView(ctx context.Context, done func(*View) bool) (*View, bool) {
	for {
		v := n.View()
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

// whileView returns a context that ends when v's term or leader is replaced.
func (n *Node) whileView(v *View) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(n.ctx)
	go func() {
		n.awaitView(ctx, func(now *View) bool { return now.Term != v.Term || now.Leader != v.Leader })
		cancel()
	}()
	return ctx, cancel
}
