package raftnode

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

	readdressing atomic.Pointer[readdressing]
}

func (n *Node) newTransport(logger hclog.Logger) *transport {
	s := &streams{node: n, inbound: make(chan net.Conn)}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	diskHung := func() bool { return n.disk.log.hung(n.cfg.commitTimeout()) }
	return &transport{streams: s, diskHung: diskHung, NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: s, ServerAddressProvider: s, Logger: logger, MaxPool: pooledConns,
		Timeout: 3 * n.cfg.probeTimeout(),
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
func (t *transport) persist(term uint64, peer raft.ServerID, call func() error) error {
	for {
		err := call()
		if err == nil || !sleep(t.streams.ctx, retryPause) {
			return err
		}
		r := t.raft.Load()
		if r == nil || r.State() != raft.Leader || r.CurrentTerm() != term ||
			!slices.ContainsFunc(r.GetConfiguration().Configuration().Servers, func(s raft.Server) bool { return s.ID == peer }) {
			return err
		}
	}
}

func (t *transport) AppendEntries(id raft.ServerID, to raft.ServerAddress,
	req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse,
) error {
	err := t.persist(req.Term, id, func() error {
		// raft's heartbeats never touch the disk, so a leader that cannot commit
		// would otherwise keep the others from electing one that can.
		if t.diskHung() {
			return errDiskHung
		}
		return t.NetworkTransport.AppendEntries(id, to, req, resp)
	})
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
		if err = call(); err == nil || time.Since(began) > retryPause {
			break
		}
	}
	return err
}

func (t *transport) RequestVote(id raft.ServerID, to raft.ServerAddress,
	req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse,
) error {
	return pastStaleConns(func() error { return t.NetworkTransport.RequestVote(id, to, req, resp) })
}

func (t *transport) RequestPreVote(id raft.ServerID, to raft.ServerAddress,
	req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse,
) error {
	return pastStaleConns(func() error { return t.NetworkTransport.RequestPreVote(id, to, req, resp) })
}

// streams is raft's stream layer. To raft, a node's address is its ID: the
// real address is looked up at each dial, and the handshake checks the ID.
type streams struct {
	node    *Node
	inbound chan net.Conn
	ctx     context.Context // ends with Close, and closes every stream
	cancel  context.CancelFunc
}

type nodeAddr string

func (nodeAddr) Network() string  { return "incrd" }
func (a nodeAddr) String() string { return string(a) }

func (s *streams) Addr() net.Addr { return nodeAddr(s.node.self.ID) }

func (s *streams) ServerAddr(id raft.ServerID) (raft.ServerAddress, error) {
	return raft.ServerAddress(id), nil
}

func (s *streams) Close() error {
	s.cancel()
	return nil
}

func (s *streams) Accept() (net.Conn, error) {
	select {
	case conn := <-s.inbound:
		return conn, nil
	case <-s.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s *streams) Dial(id raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	conn, err := s.node.dial(s.ctx, s.node.peerAddr(string(id)), hello{Purpose: forRaft, To: string(id)})
	if err != nil {
		return nil, err
	}
	return s.open(conn), nil
}

// serve hands an inbound connection to raft, and returns when it or ctx has ended.
func (s *streams) serve(ctx context.Context, conn net.Conn) {
	opened := s.open(conn)
	defer opened.cancel()
	defer context.AfterFunc(ctx, opened.cancel)()
	select {
	case s.inbound <- opened:
		<-opened.ctx.Done()
	case <-opened.ctx.Done():
	}
}

// A stream is a connection that also closes when its layer does.
type stream struct {
	net.Conn
	ctx    context.Context
	cancel context.CancelFunc
}

func (s *streams) open(conn net.Conn) *stream {
	ctx, cancel := context.WithCancel(s.ctx)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &stream{conn, ctx, cancel}
}

func (s *stream) Close() error {
	s.cancel()
	return nil
}
