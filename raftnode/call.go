package raftnode

import (
	"context"
	"errors"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/retry"
)

// pollPause is the pause between two looks at a condition.
const pollPause = 20 * time.Millisecond

// errGivenUp means that this node's own leader still has the call, and with it the session.
var errGivenUp = errors.New("the call was given up")

// Do runs operations on the leader, wherever that is, and fills in their results. It waits
// through an election and tries again; whatever reaches the log takes effect once. It returns how
// long the replies must be delayed. Nothing touches ops or results after Do has returned.
func (n *Node) Do(token op.TokenHash, ops []op.Op, results []op.Result) (delay time.Duration, err error) {
	s := n.sessions.get()
	s.Token, s.Ops, s.Results = token, ops, results
	s.attempts = retry.Begin(&s.Call.Call, n.Store().Generation(), n.cfg.leaderWait())
	if err = n.attemptUntilVerdict(s); err == nil {
		delay = s.Delay
	}
	if retry.KeepsSession(err) {
		n.sessions.put(s)
	}
	return delay, err
}

func (n *Node) attemptUntilVerdict(s *session) error {
	for {
		view := n.views.Current()
		err := n.attempt(view, s)
		if err == nil {
			return nil
		} else if errors.Is(err, errGivenUp) {
			return pipeline.ErrUnknown
		}
		select {
		case <-time.After(s.attempts.Failed(err, time.Now(), view.Leader != "" && view.Leader != n.self.ID)):
		case <-view.Changed():
		case <-n.ctx.Done():
		}
		if err := s.attempts.Verdict(time.Now(), n.ctx.Err() != nil); err != nil {
			return err
		}
	}
}

// catchUp waits until this node has applied everything committed before the
// call. It returns pipeline.ErrNoLeader or the error of ctx.
func (n *Node) catchUp(ctx context.Context) error {
	results := make([]op.Result, 1)
	if _, err := n.Do("", []op.Op{{Kind: op.KindSize}}, results); err != nil {
		return pipeline.ErrNoLeader
	}
	for n.Store().State().Applied < results[0].Size().Applied {
		if !sleep.For(ctx, pollPause) {
			return ctx.Err()
		}
	}
	return nil
}

func (n *Node) attempt(view *consensus.View, s *session) error {
	own, leads := view.Service().(*Tenure)
	switch {
	case leads:
		ops, results := s.Ops, s.Results
		if own.Submit(&s.Call.Call) {
			return nil
		} else if s.detached {
			return n.awaitDetached(own, s, ops, results)
		}
	case view.Leader == "" || view.Leader == n.self.ID:
		return pipeline.ErrNoLeader
	default:
		s.Deadline = s.attempts.Deadline(time.Now())
		n.forwarder.Send(view.Leader, view.Term, &s.Call)
	}
	return <-s.done
}

// awaitDetached waits for a call that this node, as the leader, has parked. Past the deadline it gives
// up only if a commit hangs: giving up calls that are merely queued would let the queue grow without bound.
func (n *Node) awaitDetached(t *Tenure, s *session, ops []op.Op, results []op.Result) error {
	for wait := time.Until(s.attempts.Deadline(time.Now())); ; wait = pollPause {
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
