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

	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	pooledConns = 2
	retryPause  = 20 * time.Millisecond
	// maxAppendBytes lets a follower on a slow link take one call's entries in time.
	maxAppendBytes = 4 << 20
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

	readdressing atomic.Pointer[readdressing]
}

func (r *Raft) newTransport(logger hclog.Logger) *transport {
	dial := func(ctx context.Context, id string) (net.Conn, error) {
		return r.cfg.Dial(ctx, r.PeerAddr(id), peer.Hello{Purpose: peer.ForRaft, To: id})
	}
	s := &streams{self: r.cfg.Self.ID, dial: dial, stallTimeout: r.cfg.CallTimeout, inbound: make(chan net.Conn)}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	diskHung := func() bool { return r.cfg.Storage.AppendHung(r.cfg.CommitTimeout) }
	return &transport{streams: s, diskHung: diskHung, reached: r.cfg.Reached, NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: s, ServerAddressProvider: s, Logger: logger, MaxPool: pooledConns,
		Timeout: r.cfg.CallTimeout,
		// Pipelined replication deadlocks after one store error on a follower.
		MaxRPCsInFlight: 1,
	})}
}

// SetHeartbeatHandler declines raft's fast path for heartbeats. It changes the
// term behind the main loop's back, which can stamp a deposed leader's entries
// with the new term and so lose a committed entry.
func (t *transport) SetHeartbeatHandler(func(raft.RPC)) {}

// persist repeats a call while this node leads in a term and the peer is a
// member. After a failure raft would back off for up to ten seconds, and not
// notice when the peer returns.
func (t *transport) persist(term uint64, id raft.ServerID, call func() error) error {
	for {
		err := call()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(retryPause):
		case <-t.streams.ctx.Done():
			return err
		}
		r := t.raft.Load()
		if r == nil || r.State() != raft.Leader || r.CurrentTerm() != term ||
			!slices.ContainsFunc(r.GetConfiguration().Configuration().Servers, func(s raft.Server) bool { return s.ID == id }) {
			return err
		}
	}
}

// trim cuts a request down to maxAppendBytes, or one entry; raft goes on from
// what is left of it. A follower commits as much of its log as it is told to,
// even a tail that the request has not checked, so the commit index is cut too.
func trim(req *raft.AppendEntriesRequest) {
	size := 0
	for i, entry := range req.Entries {
		size += len(entry.Data)
		if size > maxAppendBytes && i > 0 {
			req.Entries = req.Entries[:i]
			break
		}
	}
	req.LeaderCommitIndex = min(req.LeaderCommitIndex, req.PrevLogEntry+uint64(len(req.Entries)))
}

func (t *transport) AppendEntries(id raft.ServerID, to raft.ServerAddress,
	req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse,
) error {
	trim(req)
	err := t.persist(req.Term, id, func() error {
		// raft's heartbeats never touch the disk, so a leader that cannot commit
		// would otherwise keep the others from electing one that can.
		if t.diskHung() {
			return errDiskHung
		}
		return t.NetworkTransport.AppendEntries(id, to, req, resp)
	})
	if err == nil && resp.Success {
		t.noteAppended(id, req)
	}
	if t.readdressing.Load().holdsBack(id, to, req) {
		return errReaddressing
	}
	return err
}

// InstallSnapshot cannot be repeated, as it consumes its data, so it waits for
// the peer to answer a heartbeat first.
func (t *transport) InstallSnapshot(id raft.ServerID, to raft.ServerAddress,
	req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader,
) error {
	heartbeat := raft.AppendEntriesRequest{RPCHeader: req.RPCHeader, Term: req.Term}
	if err := t.AppendEntries(id, to, &heartbeat, new(raft.AppendEntriesResponse)); err != nil {
		return err
	}
	return t.NetworkTransport.InstallSnapshot(id, to, req, resp, data)
}

// pastStaleConns repeats a call that may have failed only because the peer has
// restarted since its connections were pooled. That would cost a whole election.
func pastStaleConns(call func() error) (err error) {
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
	return pastStaleConns(func() error { return t.NetworkTransport.RequestVote(id, to, &unnamed, resp) })
}

// RequestPreVote meets the same refusal, but must name someone. So it names each
// voter in turn, since the peer is sure to list some of them.
func (t *transport) RequestPreVote(id raft.ServerID, to raft.ServerAddress,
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
		err := pastStaleConns(func() error { return t.NetworkTransport.RequestPreVote(id, to, &named, resp) })
		if err != nil || resp.Granted {
			return err
		}
	}
	return nil
}
