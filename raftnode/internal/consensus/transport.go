package consensus

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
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

// A transport wraps raft's network transport in workarounds. The concrete type is embedded, since raft turns pre-vote
// off for a transport without RequestPreVote, which the Transport interface lacks.
type transport struct {
	*raft.NetworkTransport
	owner   *Raft
	cfg     *Config
	streams *streams
	inbox   *inbox
	log     raft.LogStore
	raft    atomic.Pointer[raft.Raft] // nil until raft.NewRaft has returned

	needs        retention.Needs
	heartbeats   heartbeatGate
	beats        sync.Map // from a termPeer to its *beat
	readdressing atomic.Pointer[readdressing]
}

func (r *Raft) newTransport(log raft.LogStore, logger hclog.Logger) *transport {
	dial := func(ctx context.Context, id string) (net.Conn, error) {
		return r.cfg.Dial(ctx, r.PeerAddr(id), peer.Hello{Purpose: peer.ForRaft, To: id})
	}
	s := &streams{cfg: &r.cfg, dial: dial, inbound: make(chan net.Conn)}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	t := &transport{owner: r, cfg: &r.cfg, streams: s, inbox: newInbox(&r.cfg, s.ctx.Done(), r.wakeView), log: log}
	t.heartbeats = heartbeatGate{electionTimeout: r.cfg.ElectionTimeout, delays: map[termPeer]delay{}}
	t.NetworkTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: s, ServerAddressProvider: s, Logger: logger, MaxPool: pooledConns,
		Timeout: 0, // an outboundStream sets its own deadlines
		// Pipelined replication deadlocks after one store error on a follower.
		MaxRPCsInFlight: 1,
	})
	go t.inbox.run(t.NetworkTransport.Consumer())
	return t
}

func (t *transport) Consumer() <-chan raft.RPC { return t.inbox.calls }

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
	grace := t.owner.timeouts.Load().silence - t.cfg.ElectionTimeout
	if grace <= 0 || !isHeartbeat(req) {
		return t.deliver(id, to, req, resp)
	}
	own := *req // raft reuses req and resp
	return t.vouch(termPeer{req.Term, id}, grace, func() error { return t.deliver(id, to, &own, new(raft.AppendEntriesResponse)) })
}

// deliver sends an append or a heartbeat, until the member answers or this node no longer leads.
func (t *transport) deliver(id raft.ServerID, to raft.ServerAddress,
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
	if t.owner.silentIn(req.Term) {
		return errSilent
	}
	err := t.NetworkTransport.AppendEntries(id, to, req, resp)
	switch last := lastIndex(req); {
	case last == 0: // a heartbeat says nothing: it fails while the peer installs a large snapshot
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

var errSnapshotOutdated = errors.New("there may be a later snapshot by now")

// InstallSnapshot first asks whether the peer has the snapshot's last entry, as it does if the reply to an earlier
// attempt was lost. That also shows whether the peer is up, since the call itself consumes data and cannot be repeated.
// The log after the snapshot is kept for the peer meanwhile.
func (t *transport) InstallSnapshot(id raft.ServerID, to raft.ServerAddress,
	req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader,
) error {
	question := &raft.AppendEntriesRequest{RPCHeader: req.RPCHeader, Term: req.Term, PrevLogEntry: req.LastLogIndex, PrevLogTerm: req.LastLogTerm}
	answer := new(raft.AppendEntriesResponse)
	greet := func() error { return t.appendOnce(id, to, question, answer) }
	if retryStaleConns(greet) != nil {
		// The wait for the peer may be long. An open snapshot would pin its disk space, and be outdated in the end.
		if file, ok := data.(io.Closer); ok {
			_ = file.Close() // raft does so again
		}
		return errors.Join(errSnapshotOutdated, t.retryWhileLeading(req.Term, id, greet))
	}
	if answer.Success {
		resp.Term, resp.Success = answer.Term, true
		return nil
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
