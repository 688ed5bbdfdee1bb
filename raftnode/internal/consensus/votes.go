package consensus

import (
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/internal/sleep"
)

// RequestVote leaves out the candidate's ID. raft uses the ID only to refuse a candidate that the voter's configuration
// does not list as a voter. Raft has no such rule, for good reason: a voter unaware of a change of members could refuse
// the only node able to win.
func (t *transport) RequestVote(id raft.ServerID, to raft.ServerAddress,
	req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse,
) error {
	unnamed := *req // raft shares req among its calls
	unnamed.ID = nil
	return retryStaleConns(func() error { return t.NetworkTransport.RequestVote(id, to, &unnamed, resp) })
}

// RequestPreVote asks again after a refusal, for as long as the candidacy lasts. A voter refuses until it has missed
// the leader too, and then becomes a candidate itself. If the voter's log is the shorter, nobody would win before this
// candidate's next timeout.
func (t *transport) RequestPreVote(id raft.ServerID, to raft.ServerAddress,
	req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse,
) error {
	if t.owner.abstains() {
		return errSilent
	}
	fitted := t.owner.timeouts.Load()
	pause := fitted.silence / 2
	for lastTry := time.Now().Add(fitted.election - pause); ; {
		asked := time.Now()
		err := t.requestPreVoteOnce(id, to, req, resp)
		if err == nil && resp.Granted && t.inbox.rival.Load().isAhead(termPeer{req.Term, raft.ServerID(t.cfg.Self.ID)}, asked, fitted.election) {
			sleep.For(t.streams.ctx, fitted.election/2) // the rival's request for a vote ends this candidacy
		}
		if err == nil && (resp.Granted || resp.Term > req.Term) || !time.Now().Before(lastTry) ||
			!sleep.For(t.streams.ctx, pause) || !t.is(raft.Candidate, req.Term-1) {
			return err
		}
	}
}

// requestPreVoteOnce works around the same refusal as RequestVote, but a pre-vote must carry an ID. So it tries the ID
// of each voter in turn, since the peer is sure to list at least one of them.
func (t *transport) requestPreVoteOnce(id raft.ServerID, to raft.ServerAddress,
	req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse,
) error {
	names := []string{string(req.ID)}
	if r := t.raft.Load(); r != nil {
		for _, m := range configurationOf(r).Voters() {
			if m.ID != names[0] {
				names = append(names, m.ID)
			}
		}
	}
	named := *req
	for _, name := range names {
		named.ID = []byte(name)
		err := retryStaleConns(func() error { return t.NetworkTransport.RequestPreVote(id, to, &named, resp) })
		if err != nil || resp.Granted {
			return err
		}
	}
	return nil
}

// A rival is the last candidate that this node has granted a pre-vote. raft would go on with its own candidacy, and the
// two would split the vote. The longer a round trip or a sync takes, the more often that happens, and each time costs
// an election timeout.
type rival struct {
	termPeer
	grantedAt time.Time
}

// isAhead reports whether a candidate that has asked for a pre-vote should let the rival go first. If their requests
// have crossed, their IDs decide.
func (r *rival) isAhead(candidate termPeer, asked time.Time, election time.Duration) bool {
	return r != nil && r.term == candidate.term && time.Since(r.grantedAt) < election && (r.grantedAt.Before(asked) || r.id < candidate.id)
}

// watchPreVote returns a call that is answered like the given one, and that makes the caller the rival if granted.
func (in *inbox) watchPreVote(call raft.RPC, req *raft.RequestPreVoteRequest) raft.RPC {
	answer := make(chan raft.RPCResponse, 1)
	go func() {
		select {
		case a := <-answer:
			if resp, ok := a.Response.(*raft.RequestPreVoteResponse); ok && resp.Granted {
				in.rival.Store(&rival{termPeer{req.Term, raft.ServerID(req.Addr)}, time.Now()})
			}
			call.RespChan <- a
		case <-in.done:
		}
	}()
	return raft.RPC{Command: req, RespChan: answer}
}
