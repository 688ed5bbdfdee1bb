package consensus

import (
	"context"
	"errors"
	"io"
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

// A transport wraps raft's network transport in workarounds. The concrete type is embedded, since raft turns pre-vote
// off for a transport without RequestPreVote, which the Transport interface lacks.
type transport struct {
	*raft.NetworkTransport
	cfg     *Config
	streams *streams
	log     raft.LogStore
	raft    atomic.Pointer[raft.Raft] // nil until raft.NewRaft has returned

	needs        retention.Needs
	heartbeats   heartbeatGate
	readdressing atomic.Pointer[readdressing]
}

func (r *Raft) newTransport(log raft.LogStore, logger hclog.Logger) *transport {
	dial := func(ctx context.Context, id string) (net.Conn, error) {
		return r.cfg.Dial(ctx, r.PeerAddr(id), peer.Hello{Purpose: peer.ForRaft, To: id})
	}
	s := &streams{self: r.cfg.Self.ID, dial: dial, stallTimeout: r.cfg.CallTimeout, inbound: make(chan net.Conn)}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	t := &transport{cfg: &r.cfg, streams: s, log: log}
	t.heartbeats = heartbeatGate{electionTimeout: r.cfg.ElectionTimeout, delays: map[termPeer]delay{}}
	t.NetworkTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: s, ServerAddressProvider: s, Logger: logger, MaxPool: pooledConns,
		Timeout: r.cfg.CallTimeout,
		// Pipelined replication deadlocks after one store error on a follower.
		MaxRPCsInFlight: 1,
	})
	return t
}

// SetHeartbeatHandler declines raft's fast path for heartbeats. The fast path changes the term behind the main loop's
// back. A deposed leader can then stamp its own entries with the new term, and a committed entry can be lost.
func (t *transport) SetHeartbeatHandler(func(raft.RPC)) {}

// retryWhileLeading repeats a call for as long as this node leads in a term and the peer is a member. If raft saw the
// failure, it would back off for up to ten seconds, and not notice the peer's return.
func (t *transport) retryWhileLeading(term uint64, id raft.ServerID, call func() error) error {
	for {
		err := call()
		if err == nil {
			return nil
		}
		if !sleep.For(t.streams.ctx, retryPause) || !t.is(raft.Leader, term) ||
			!slices.ContainsFunc(t.raft.Load().GetConfiguration().Configuration().Servers, func(s raft.Server) bool { return s.ID == id }) {
			return err
		}
	}
}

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
		return raft.ErrNotLeader // the heartbeat would put off the election of a successor
	}
	if r := t.raft.Load(); r != nil && len(req.Entries) == raftBatchEntries {
		// If the reply is lost, the follower must still have the entry before the batch when the batch comes again.
		batchEntries := min(MaxAppendEntries, t.cfg.trailingEntries()-1)
		extend(req, t.log, min(r.LastIndex(), req.PrevLogEntry+batchEntries), r.CurrentTerm)
	}
	trim(req)
	err := t.retryWhileLeading(req.Term, id, func() error { return t.appendOnce(id, to, req, resp) })
	if probe := probeFor(req, resp); err == nil && probe != nil {
		err = t.retryWhileLeading(req.Term, id, func() error { return t.appendOnce(id, to, probe, resp) })
		req.Entries = req.Entries[:probe.PrevLogEntry-req.PrevLogEntry]
	}
	if err == nil && resp.Success {
		// Only the leader of a later term can take from a follower what the follower has acknowledged.
		t.cfg.Reached(string(id), peer.Position{Term: req.Term, Index: lastIndex(req)})
	}
	if t.readdressing.Load().mustFail(id, to, req) {
		return errReaddressing
	}
	return err
}

func (t *transport) appendOnce(id raft.ServerID, to raft.ServerAddress,
	req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse,
) error {
	// raft's heartbeats never touch the disk. A leader with a hung disk must fall silent, or no successor is elected.
	if t.cfg.Storage.AppendHung(t.cfg.CommitTimeout) {
		return errDiskHung
	}
	err := t.NetworkTransport.AppendEntries(id, to, req, resp)
	switch last := lastIndex(req); {
	case last == 0: // a heartbeat says nothing: it times out while the peer installs a snapshot
	case err != nil:
		t.needs.Failed(string(id))
	case resp.Success:
		t.needs.Progressed(string(id), last, time.Now())
	}
	return err
}

// retryStaleConns repeats a call that fails at once, as calls on pooled connections do after the peer has restarted.
// Such a failure would otherwise cost a whole election.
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

// RequestPreVote asks a second time after a refusal. A voter refuses until it has missed the leader too, and then
// becomes a candidate itself. If the voter's log is the shorter, nobody would win before this candidate's next timeout.
func (t *transport) RequestPreVote(id raft.ServerID, to raft.ServerAddress,
	req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse,
) error {
	err := t.requestPreVoteOnce(id, to, req, resp)
	if err != nil || resp.Granted || resp.Term > req.Term || !sleep.For(t.streams.ctx, t.cfg.ElectionTimeout/2) || !t.is(raft.Candidate, req.Term-1) {
		return err
	}
	return t.requestPreVoteOnce(id, to, req, resp)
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

var errSnapshotOutdated = errors.New("there may be a later snapshot by now")

// InstallSnapshot first sends a heartbeat to see whether the peer is up, because the call itself consumes data and
// cannot be repeated. The log after the snapshot is kept for the peer meanwhile.
func (t *transport) InstallSnapshot(id raft.ServerID, to raft.ServerAddress,
	req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader,
) error {
	heartbeat, answer := &raft.AppendEntriesRequest{RPCHeader: req.RPCHeader, Term: req.Term}, new(raft.AppendEntriesResponse)
	greet := func() error { return t.appendOnce(id, to, heartbeat, answer) }
	if retryStaleConns(greet) != nil {
		// The wait for the peer may be long. An open snapshot would pin its disk space, and be outdated in the end.
		if file, ok := data.(io.Closer); ok {
			_ = file.Close() // raft does so again
		}
		return errors.Join(errSnapshotOutdated, t.retryWhileLeading(req.Term, id, greet))
	}
	progressed := func() { t.needs.Progressed(string(id), req.LastLogIndex, time.Now()) }
	progressed()
	if first, _ := t.cfg.Storage.EntrySizes().Bounds(); first > req.LastLogIndex+1 {
		return errSnapshotOutdated
	}
	err := t.NetworkTransport.InstallSnapshot(id, to, req, resp, watchedReader{data, progressed})
	if err == nil && resp.Success {
		progressed()
	} else {
		t.needs.Failed(string(id))
	}
	return err
}

// A watchedReader reports each read.
type watchedReader struct {
	in   io.Reader
	read func()
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.read()
	return r.in.Read(p)
}
