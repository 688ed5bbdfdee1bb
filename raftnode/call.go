package raftnode

import (
	"context"
	"errors"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode/internal/consensus"
)

// retryPause is the longest pause between two attempts, or two looks at a condition.
const retryPause = 20 * time.Millisecond

// The ways in which a request can fail.
var (
	// ErrNoLeader means that no leader took the request.
	ErrNoLeader = pipeline.ErrNoLeader
	// ErrUnknown means that the request may or may not have taken effect.
	ErrUnknown = pipeline.ErrUnknown
)

// A Call is one pipeline of operations on its way to the leader. The leader
// fills in its Results and its Hold, and calls its Finish once.
type Call pipeline.Call

// Do runs operations on the leader, wherever that is, and fills in their
// results. It waits through an election and tries again; whatever reaches the
// log takes effect once. It returns how long the replies must be held back.
func (n *Node) Do(token fsm.TokenHash, ops []fsm.Op, results []fsm.Result) (time.Duration, error) {
	s := n.sessions.get()
	s.ID.Seq++
	s.Retry, s.Token, s.Ops, s.Results = false, token, ops, results
	s.Generation = n.Store().Generation()
	var began time.Time
	for pause := time.Millisecond; ; pause = min(2*pause, retryPause) {
		view := n.views.Current()
		err := n.attempt(view, s)
		if err == nil {
			hold := s.Hold // a defer inside a loop would allocate
			n.sessions.put(s)
			return hold, nil
		}
		s.Retry = s.Retry || errors.Is(err, ErrUnknown)
		if began.IsZero() {
			began = time.Now()
		}
		wait := n.cfg.leaderWait() - time.Since(began)
		if view.Leader != "" && view.Leader != n.self.ID {
			wait = min(wait, pause)
		}
		select {
		case <-view.Changed():
		case <-time.After(wait):
		case <-n.ctx.Done():
		}
		if time.Since(began) < n.cfg.leaderWait() && n.ctx.Err() == nil {
			continue
		}
		if s.Retry {
			return 0, ErrUnknown // the session is not reused, as its request may yet apply
		}
		n.sessions.put(s)
		return 0, ErrNoLeader
	}
}

// catchUp waits until this node has applied everything committed before the
// call. It returns ErrNoLeader or the error of ctx.
func (n *Node) catchUp(ctx context.Context) error {
	results := make([]fsm.Result, 1)
	if _, err := n.Do("", []fsm.Op{{Kind: fsm.OpSize}}, results); err != nil {
		return ErrNoLeader
	}
	for n.Store().State().Applied < results[0].Size().Applied {
		if !sleep(ctx, retryPause) {
			return ctx.Err()
		}
	}
	return nil
}

func (n *Node) attempt(view *consensus.View, s *session) error {
	s.Hold = 0
	service := view.Service()
	switch {
	case service != nil:
		if service.Submit(&s.Call.Call) {
			return nil
		}
	case view.Leader == "" || view.Leader == n.self.ID:
		return ErrNoLeader
	default:
		n.forwarder.Send(view.Leader, view.Term, &s.Call, n.dir.ActiveFormat())
	}
	return <-s.done
}

// sleep waits for d, and reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
