package raftnode

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/datadir"
	"github.com/incrd/incrd/raftnode/internal/forward"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A Node is one member of a cluster.
type Node struct {
	cfg    Config
	log    *slog.Logger
	self   peer.Member
	dir    *datadir.Dir
	leases leaseBook
	clock  *clock

	raft  *consensus.Raft
	views *consensus.Views

	membersMu sync.Mutex // held by the leader across a change of members

	leadership leadership
	directory  *directory
	addresses  peer.AddressBook
	endpoint   *peer.Endpoint
	control    *peer.ControlClient
	forwarder  *forward.Client
	sessions   sessionPool

	stopping atomic.Bool
	expelled chan error
	ctx      context.Context // ends with Close
	cancel   context.CancelFunc
	workers  sync.WaitGroup
}

// Open checks the data folder and starts Raft. Nothing is served until Lead is called.
func Open(cfg Config) (*Node, error) {
	n := &Node{
		cfg: cfg, log: cfg.Log, clock: newClock(cfg.Wall, cfg.Log),
		directory: newDirectory(), expelled: make(chan error, 1),
	}
	n.leases.elapsed = n.clock.elapsed
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.views = consensus.NewViews()
	if err := n.start(); err != nil {
		return nil, errors.Join(err, n.shutDown())
	}
	return n, nil
}

func (n *Node) start() (err error) {
	n.dir, err = datadir.Open(n.cfg.datadir(&n.leases))
	if err != nil {
		return err
	}
	n.self = peer.Member{ID: n.dir.NodeID(), Name: n.cfg.Name, Peer: n.cfg.PeerAddr}
	n.endpoint = &peer.Endpoint{Self: n.self, Data: n.dir, TLS: (*peer.TLS)(n.cfg.PeerTLS), Connect: n.cfg.Dial, Timeout: n.cfg.probeTimeout()}
	n.control = peer.NewControlClient(n.endpoint)
	n.raft, err = consensus.Start(n.ctx, consensus.Config{
		Self: n.self, Alone: n.alone(), Storage: n.dir, Dir: n.cfg.Dir, Dial: n.endpoint.Dial, Addresses: &n.addresses, Views: n.views,
		ElectionTimeout: n.cfg.ElectionTimeout, ProbeTimeout: n.cfg.probeTimeout(), CallTimeout: n.cfg.callTimeout(), CommitTimeout: n.cfg.commitTimeout(),
		SnapshotEntries: n.cfg.SnapshotEntries, Log: n.log, Fail: n.cfg.Fail,
	})
	if err != nil {
		return err
	}
	n.forwarder = forward.NewClient(n.ctx, forward.ClientConfig{
		WhileLeads: n.views.WhileLeads, CallTimeout: n.cfg.commitTimeout(), Linger: n.cfg.ElectionTimeout,
		Dial: func(ctx context.Context, leader string, term uint64) (net.Conn, error) {
			return n.endpoint.Dial(ctx, n.raft.PeerAddr(leader), peer.Hello{Purpose: peer.ForForwarding, To: leader, Term: term})
		},
	})
	if n.alone() {
		err = n.standAlone()
	} else {
		n.workers.Go(n.servePeers)
		err = n.checkBelonging(n.survey(), true)
	}
	if err == nil {
		n.workers.Go(n.tend)
	}
	return err
}

func (n *Node) alone() bool { return len(n.cfg.Join) == 0 }

func (n *Node) cluster() string { return n.dir.Cluster() }

// standAlone founds a one-node cluster on an empty folder, and refuses a
// folder that belongs to a larger one.
func (n *Node) standAlone() error {
	if n.cluster() == "" {
		n.log.Warn("STARTING FROM AN EMPTY DATA FOLDER: every counter begins anew. "+
			"If this server has issued IDs before, stop it and run incrd restore", "data", n.cfg.Dir)
		if err := n.claim([]peer.Member{n.self}); err != nil {
			return err
		}
	}
	members := n.raft.Members()
	if founders := n.dir.Founders(); len(members) == 0 && len(founders) == 1 {
		return n.raft.Bootstrap(n.ctx, founders)
	}
	if len(members) != 1 || members[0].ID != n.self.ID {
		return fmt.Errorf("%s belongs to a member of a larger cluster; start it with --join, "+
			"or use incrd restore if the other members are lost", n.cfg.Dir)
	}
	return nil
}

// Store is this node's copy of the state. On a follower it may lag.
func (n *Node) Store() *fsm.Store { return n.dir.Store() }

// Expelled delivers the reason if the node finds that it must not go on: it has
// been removed or refused, or its --join reaches another cluster.
func (n *Node) Expelled() <-chan error { return n.expelled }

func (n *Node) expel(reason error) {
	n.BeginStop()
	n.standDown()
	select {
	case n.expelled <- reason:
	default:
	}
}

// BeginStop tells the other members not to count on this one. It still serves.
func (n *Node) BeginStop() { n.stopping.Store(true) }

// Close stops the node without skipping a number:
//
//  1. A leader stops serving, gives its ranges back and releases its lease.
//  2. It hands leadership to a voter that is up to date.
//  3. If the cluster is about to lose its quorum, the leader gives its ranges back now.
//  4. Replies to forwarded requests are sent, and Raft and the files are closed.
func (n *Node) Close() error {
	n.BeginStop()
	if n.views.Current().Leader == n.self.ID && len(n.raft.Members().Voters()) > 1 {
		if err := n.transfer(""); err != nil {
			n.log.Info("stopping without a handover", "cause", err)
		}
	}
	n.standDown()
	n.announceDeparture()
	return n.shutDown()
}

func (n *Node) shutDown() (err error) {
	n.cancel()
	if n.cfg.Peers != nil {
		_ = n.cfg.Peers.Close() // nothing is lost if this fails
	}
	n.workers.Wait()
	if n.raft != nil {
		err = n.raft.Stop()
	}
	if n.control != nil {
		n.control.Close()
	}
	if n.dir != nil {
		err = errors.Join(err, n.dir.Close())
	}
	return err
}

// sleep waits for d, and reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

func (n *Node) servePeers() {
	links := &forward.Server{
		WriteTimeout: n.cfg.probeTimeout(), Linger: n.cfg.ElectionTimeout,
		AwaitService: func(ctx context.Context, term uint64) forward.Service {
			return n.views.AwaitService(ctx, n.self.ID, term)
		},
	}
	server := &peer.Server{Endpoint: n.endpoint, Removed: n.removed, Log: n.log, Handlers: map[peer.Purpose]peer.Handler{
		peer.ForRaft: n.raft.ServePeer, peer.ForForwarding: links.ServePeer, peer.ForControl: peer.ControlHandler(n.handleControl),
	}}
	server.Serve(n.ctx, n.cfg.Peers)
}

// Snapshot takes a snapshot of this node's store and compacts its log.
func (n *Node) Snapshot() error { return n.raft.Snapshot() }

const retryPause = 20 * time.Millisecond
