package raftnode

import (
	"context"
	"errors"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/sleep"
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

// errGivenUp means that the leader still has a call.
var errGivenUp = errors.New("the call was given up")

// Do runs operations on the leader, wherever that is, and fills in their
// results. It waits through an election and tries again; whatever reaches the
// log takes effect once. It returns how long the replies must be held back.
// Nothing touches ops or results after it has returned.
func (n *Node) Do(token op.TokenHash, ops []op.Op, results []op.Result) (time.Duration, error) {
	s := n.sessions.get()
	s.ID.Seq++
	s.Retry, s.Token, s.Ops, s.Results = false, token, ops, results
	s.Generation = n.Store().Generation()
	s.Deadline = time.Time{}
	for pause := time.Millisecond; ; pause = min(2*pause, retryPause) {
		view := n.views.Current()
		err := n.attempt(view, s)
		if err == nil {
			delay := s.Delay // a defer inside a loop would allocate
			n.sessions.put(s)
			return delay, nil
		} else if errors.Is(err, errGivenUp) {
			return 0, ErrUnknown // the session is the leader's now
		}
		s.Retry = s.Retry || errors.Is(err, ErrUnknown)
		wait := time.Until(n.deadline(s))
		if view.Leader != "" && view.Leader != n.self.ID {
			wait = min(wait, pause)
		}
		select {
		case <-view.Changed():
		case <-time.After(wait):
		case <-n.ctx.Done():
		}
		if time.Now().Before(s.Deadline) && n.ctx.Err() == nil {
			continue
		}
		if s.Retry {
			return 0, ErrUnknown // the session is not reused, as its request may yet apply
		}
		n.sessions.put(s)
		return 0, ErrNoLeader
	}
}

// deadline is when a call is given up. It is set at the first wait, so a call that
// the leader's cache answers reads no clock here.
func (n *Node) deadline(s *session) time.Time {
	if s.Deadline.IsZero() {
		s.Deadline = time.Now().Add(n.cfg.leaderWait())
	}
	return s.Deadline
}

// catchUp waits until this node has applied everything committed before the
// call. It returns ErrNoLeader or the error of ctx.
func (n *Node) catchUp(ctx context.Context) error {
	results := make([]op.Result, 1)
	if _, err := n.Do("", []op.Op{{Kind: op.KindSize}}, results); err != nil {
		return ErrNoLeader
	}
	for n.Store().State().Applied < results[0].Size().Applied {
		if !sleep.For(ctx, retryPause) {
			return ctx.Err()
		}
	}
	return nil
}

func (n *Node) attempt(view *consensus.View, s *session) error {
	s.Delay = 0
	own, leads := view.Service().(*service)
	switch {
	case leads:
		ops, results := s.Ops, s.Results
		if own.Submit(&s.Call.Call) {
			return nil
		} else if s.detached {
			return n.awaitDetached(own.tenure, s, ops, results)
		}
	case view.Leader == "" || view.Leader == n.self.ID:
		return ErrNoLeader
	default:
		n.deadline(s)
		n.forwarder.Send(view.Leader, view.Term, &s.Call)
	}
	return <-s.done
}

// awaitDetached waits for this node's own leader. Past the deadline it goes on only
// while commits do: to give calls up that are merely queued would let the queue grow without bound.
func (n *Node) awaitDetached(t *Tenure, s *session, ops []op.Op, results []op.Result) error {
	for wait := time.Until(n.deadline(s)); ; wait = retryPause {
		select {
		case err := <-s.done:
			s.reattach(ops, results)
			return err
		case <-s.after(wait):
			if t.commitAge() > n.cfg.leaderWait()/3 {
				return errGivenUp
			}
		}
	}
}
