package raftnode

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/datadir"
	"github.com/incrd/incrd/raftnode/internal/fencing"
	"github.com/incrd/incrd/raftnode/internal/forward"
	"github.com/incrd/incrd/raftnode/internal/members"
	"github.com/incrd/incrd/raftnode/internal/peer"
	"github.com/incrd/incrd/raftnode/tenure"
)

// notesInterval is how much of the other members' progress a crash makes this one forget.
const notesInterval = time.Second

// A Node is one member of a cluster.
type Node struct {
	cfg  Config
	self peer.Member

	// The parts, in the order in which they are made. None changes after Open.
	clock      *members.Clock
	leases     *tenure.Book
	dir        *datadir.Dir
	fencer     *fencing.Fencer
	addresses  peer.AddressBook
	endpoint   *peer.Endpoint
	control    *peer.ControlClient
	views      *consensus.Views
	raft       *consensus.Raft
	roster     *members.Roster
	leadership *leadership
	manager    *members.Manager
	forwarder  *forward.Client

	majorityRoom atomic.Pointer[pipeline.Room] // see watchDisk

	sessions sessionPool
	expelled chan error
	ctx      context.Context // ends with Close
	cancel   context.CancelFunc
	workers  sync.WaitGroup
}

// Open checks the data folder and starts Raft. Nothing is served until Lead is called.
func Open(cfg Config) (*Node, error) {
	n := &Node{cfg: cfg, expelled: make(chan error, 1)}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	if err := n.start(); err != nil {
		return nil, errors.Join(err, n.shutDown())
	}
	return n, nil
}

func (n *Node) start() (err error) {
	if err := n.wire(); err != nil {
		return err
	}
	if err := n.manager.BootstrapSoleFounder(n.ctx); err != nil {
		return err
	}
	if n.cfg.alone() {
		err = n.manager.CheckAlone()
	} else {
		n.workers.Go(func() { n.peerServer().Serve(n.ctx, n.cfg.Peers) })
		err = n.manager.CheckStart(n.ctx)
	}
	if err == nil {
		n.workers.Go(n.reconcile)
		n.workers.Go(n.keepNotes)
		n.workers.Go(n.watchDisk)
	}
	return err
}

// reconcile runs until the node stops or is expelled.
func (n *Node) reconcile() {
	reason := n.manager.Reconcile(n.ctx, func() {
		n.leadership.raiseFormat()
		n.raft.Maintain()
	})
	if reason != nil {
		n.BeginStop()
		n.leadership.StandDown()
		n.expelled <- reason
	}
}

// keepNotes writes what the fencer has learnt, until the node stops.
func (n *Node) keepNotes() {
	for sleep.For(n.ctx, notesInterval) {
		n.fencer.Forget(n.roster.Removed)
		n.fencer.Flush()
	}
}

// Lead makes the node serve, through a new Leader, whenever Raft elects it.
func (n *Node) Lead(newLeader func(*Tenure) Leader) {
	n.workers.Go(func() { n.leadership.run(n.ctx, newLeader) })
}

// Store is this node's copy of the state. On a follower it may lag.
func (n *Node) Store() *fsm.Store { return n.dir.Store() }

// Expelled delivers the reason if the node finds that it must not go on: it has
// been removed or refused, is a copy or has been rolled back, or its --join reaches another cluster.
func (n *Node) Expelled() <-chan error { return n.expelled }

// BeginStop tells the other members not to count on this one. It still serves.
func (n *Node) BeginStop() { n.roster.BeginStop() }

// Close stops the node without skipping a number:
//
//  1. A leader stops serving, gives its range leases back and releases its leader lease.
//  2. It hands leadership to a voter that is up to date.
//  3. If the cluster is about to lose its quorum, the leader gives its range leases back now.
//  4. Replies to forwarded requests are sent, and Raft and the files are closed.
func (n *Node) Close() error {
	n.manager.Leave(n.ctx)
	return n.shutDown()
}

// shutDown stops whichever parts have been made.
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
	if n.fencer != nil {
		n.fencer.Flush()
	}
	if n.dir != nil {
		err = errors.Join(err, n.dir.Close())
	}
	return err
}
