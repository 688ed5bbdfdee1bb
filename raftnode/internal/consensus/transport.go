package consensus

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/raftnode/internal/peer"
	"github.com/incrd/incrd/raftnode/internal/retention"
)

const (
	pooledConns = 2
	retryPause  = 20 * time.Millisecond
)

var errDiskHung = errors.New("this node's disk does not answer")

// A transport is raft's network transport with its traps removed. It embeds
// the concrete type, since raft turns pre-vote off for one that lacks any of
// its methods.
type transport struct {
	*raft.NetworkTransport
	streams  *streams
	raft     atomic.Pointer[raft.Raft]
	diskHung func() bool
	reached  func(id string, p peer.Position)
	storage  Storage
	log      raft.LogStore
	// batchEntries is the most that one append carries.
	batchEntries uint64
	needs        retention.Needs
	heartbeats   heartbeatGate
	// preVotePause is how long a candidate waits before it asks again for a pre-vote.
	preVotePause time.Duration

	readdressing atomic.Pointer[readdressing]
}

func (r *Raft) newTransport(log raft.LogStore, logger hclog.Logger) *transport {
	dial := func(ctx context.Context, id string) (net.Conn, error) {
		return r.cfg.Dial(ctx, r.PeerAddr(id), peer.Hello{Purpose: peer.ForRaft, To: id})
	}
	s := &streams{self: r.cfg.Self.ID, dial: dial, stallTimeout: r.cfg.CallTimeout, inbound: make(chan net.Conn)}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	diskHung := func() bool { return r.cfg.Storage.AppendHung(r.cfg.CommitTimeout) }
	t := &transport{streams: s, diskHung: diskHung, reached: r.cfg.Reached, storage: r.cfg.Storage, log: log}
	t.heartbeats = heartbeatGate{electionTimeout: r.cfg.ElectionTimeout, delays: map[termPeer]delay{}}
	t.preVotePause = r.cfg.ElectionTimeout / 2
	// The repeat of an append must still find the entry before it.
	t.batchEntries = min(MaxAppendEntries, r.cfg.trailingEntries()-1)
	t.NetworkTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: s, ServerAddressProvider: s, Logger: logger, MaxPool: pooledConns,
		Timeout: r.cfg.CallTimeout,
		// Pipelined replication deadlocks after one store error on a follower.
		MaxRPCsInFlight: 1,
	})
	return t
}

// SetHeartbeatHandler declines raft's fast path for heartbeats. It changes the
// term behind the main loop's back, which can stamp a deposed leader's entries
// with the new term and so lose a committed entry.
func (t *transport) SetHeartbeatHandler(func(raft.RPC)) {}

// retryWhileLeading repeats a call while this node leads in a term and the peer is a
// member. After a failure raft would back off for up to ten seconds, and not
// notice when the peer returns.
func (t *transport) retryWhileLeading(term uint64, id raft.ServerID, call func() error) error {
	for {
		err := call()
		if err == nil {
			return nil
		}
		if !t.pause(retryPause) || !t.is(raft.Leader, term) ||
			!slices.ContainsFunc(t.raft.Load().GetConfiguration().Configuration().Servers, func(s raft.Server) bool { return s.ID == id }) {
			return err
		}
	}
}

// pause waits, and reports false if the transport closes first.
func (t *transport) pause(d time.Duration) bool { return sleep.For(t.streams.ctx, d) }

// is reports whether this node has a role in a term.
func (t *transport) is(state raft.RaftState, term uint64) bool {
	r := t.raft.Load()
	return r != nil && r.State() == state && r.CurrentTerm() == term
}

func (t *transport) AppendEntries(id raft.ServerID, to raft.ServerAddress,
	req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse,
) error {
	if !isHeartbeat(req) {
		t.heartbeats.noteAppend(id, req)
	} else if t.heartbeats.await(id, req.Term, t.streams.ctx.Done()) && !t.is(raft.Leader, req.Term) {
		return raft.ErrNotLeader // it would put off the election of a successor
	}
	if r := t.raft.Load(); r != nil && len(req.Entries) == raftBatchEntries {
		extend(req, t.log, min(r.LastIndex(), req.PrevLogEntry+t.batchEntries), r.CurrentTerm)
	}
	trim(req)
	err := t.retryWhileLeading(req.Term, id, func() error { return t.appendOnce(id, to, req, resp) })
	if probe := probeFor(req, resp); err == nil && probe != nil {
		err = t.retryWhileLeading(req.Term, id, func() error { return t.appendOnce(id, to, probe, resp) })
		req.Entries = req.Entries[:probe.PrevLogEntry-req.PrevLogEntry]
	}
	if err == nil && resp.Success {
		t.noteAppended(id, req)
	}
	if t.readdressing.Load().mustFail(id, to, req) {
		return errReaddressing
	}
	return err
}

func (t *transport) appendOnce(id raft.ServerID, to raft.ServerAddress,
	req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse,
) error {
	// raft's heartbeats never touch the disk, so a leader that cannot commit
	// would otherwise keep the others from electing one that can.
	if t.diskHung() {
		return errDiskHung
	}
	err := t.NetworkTransport.AppendEntries(id, to, req, resp)
	switch last := req.PrevLogEntry + uint64(len(req.Entries)); {
	case last == 0: // a heartbeat, which waits in vain while the peer installs a snapshot
	case err != nil:
		t.needs.Failed(string(id))
	case resp.Success:
		t.needs.Progressed(string(id), last, time.Now())
	}
	return err
}

// retryStaleConns repeats a call that may have failed only because the peer has
// restarted since its connections were pooled. That would cost a whole election.
func retryStaleConns(call func() error) (err error) {
	began := time.Now()
	for range pooledConns + 1 {
		err = call()
		if err == nil || time.Since(began) > retryPause {
			break
		}
	}
	return err
}

// RequestVote leaves out the candidate's ID, which raft uses only to refuse one
// that the voter does not list as a voter. Raft itself has no such rule: a voter
// that missed a change of members would refuse the only node that can win.
func (t *transport) RequestVote(id raft.ServerID, to raft.ServerAddress,
	req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse,
) error {
	unnamed := *req // raft shares req among its calls
	unnamed.ID = nil
	return retryStaleConns(func() error { return t.NetworkTransport.RequestVote(id, to, &unnamed, resp) })
}

// RequestPreVote asks twice. A voter refuses until it has missed the leader too, and then stands
// itself. If its log is the shorter, nobody would win before this candidate's next timeout.
func (t *transport) RequestPreVote(id raft.ServerID, to raft.ServerAddress,
	req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse,
) error {
	err := t.requestPreVoteOnce(id, to, req, resp)
	if err != nil || resp.Granted || resp.Term > req.Term || !t.pause(t.preVotePause) || !t.is(raft.Candidate, req.Term-1) {
		return err
	}
	return t.requestPreVoteOnce(id, to, req, resp)
}

// requestPreVoteOnce meets the same refusal as RequestVote, but must name someone. So it
// names each voter in turn, since the peer is sure to list some of them.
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
